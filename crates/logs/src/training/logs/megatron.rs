//! Megatron-LM and its DeepSpeed fork: `iteration N/ TOTAL | key: value | ...`, after a dump of
//! the arguments.

use std::collections::BTreeMap;

use super::scan::{MIB, after, before, count, count_after, number_after, scaled};
use super::{Framework, LoggedStep, Mark, Reader};
use crate::training::Workload;
use crate::training::model::Transformer;

const TIME: &str = "elapsed time per iteration (ms):";

pub(super) fn line(reader: &mut Reader, line: &str) {
    if line.contains(TIME) {
        reader.push(Framework::Megatron, None, step(line));
        // It leaves a loss that is not finite out of the line, and counts it instead.
        let counted = count_after(line, "number of nan iterations:").map(|_| "nan");
        reader.note_loss(counted.or(after(line, "lm loss:")));
    } else if line.contains("using world size:") {
        reader.mark = Some(Mark::Start);
    } else if line.contains("memory (MB) |") {
        let peak = |mark| scaled(number_after(line, mark)?, MIB);
        reader.note_memory(peak("max allocated:"), peak("max reserved:"));
    } else if let Some(size) =
        after(line, "padded vocab").and_then(|it| count_after(it, "new size:"))
    {
        reader.arguments.insert("padded_vocab_size".to_owned(), size.to_string());
    } else if let Some((name, value)) = before(line, " ...").zip(after(line, " ...")) {
        let name = name.rsplit([' ', ':']).next().unwrap_or_default();
        // DeepSpeed's own dump comes later, and its `world_size` counts data-parallel ranks alone.
        if ARGUMENTS.contains(&name) && !reader.arguments.contains_key(name) {
            let value = value.trim_start_matches('.').trim();
            reader.arguments.insert(name.to_owned(), value.to_owned());
        }
    }
}

fn step(line: &str) -> Option<LoggedStep> {
    // The last field of a line that was cut off may lack digits.
    let line = line.rsplit_once('|')?.0;
    let head = before(line, TIME)?;
    Some(LoggedStep {
        step: count_after(head, "iteration ")?,
        time_ns: Some(scaled(number_after(line, TIME)?, 1e6)?),
        loss: number_after(line, "lm loss:"),
        samples: count_after(line, "global batch size:"),
        tflops_per_gpu: number_after(line, "(TFLOP/s/GPU):").or(number_after(line, "TFLOPs:")),
        ..LoggedStep::default()
    })
}

const ARGUMENTS: [&str; 21] = [
    "world_size",
    "global_batch_size",
    "train_batch_size",
    "seq_length",
    "num_layers",
    "hidden_size",
    "ffn_hidden_size",
    "num_attention_heads",
    "kv_channels",
    "group_query_attention",
    "num_query_groups",
    "num_key_value_heads",
    "num_experts",
    "swiglu",
    "add_bias_linear",
    "untie_embeddings_and_output_weights",
    "position_embedding_type",
    "use_rotary_position_embeddings",
    "max_position_embeddings",
    "fp16",
    "bf16",
];

pub(super) fn workload(arguments: &BTreeMap<String, String>) -> Workload {
    let text = |name: &str| arguments.get(name).map(String::as_str);
    let number = |name| text(name)?.parse().ok().filter(|&it: &f64| it >= 1.0);
    let is_set = |name| text(name) == Some("True");
    let shape = || {
        let (hidden, heads) = (number("hidden_size")?, number("num_attention_heads")?);
        let head_size = number("kv_channels").unwrap_or(hidden / heads);
        let groups = number("num_query_groups").filter(|_| is_set("group_query_attention"));
        let has_learned_positions = !is_set("use_rotary_position_embeddings")
            && matches!(text("position_embedding_type"), None | Some("learned_absolute"));
        matches!(text("num_experts"), None | Some("None" | "1" | "[1]")).then_some(Transformer {
            layers: number("num_layers")?,
            hidden,
            query_width: heads * head_size,
            key_width: groups.or(number("num_key_value_heads")).unwrap_or(heads) * head_size,
            ffn_width: number("ffn_hidden_size").unwrap_or(4.0 * hidden),
            is_gated: is_set("swiglu"),
            has_biases: text("add_bias_linear") != Some("False"),
            vocabulary: number("padded_vocab_size")?,
            is_tied: !is_set("untie_embeddings_and_output_weights"),
            learned_positions: number("max_position_embeddings")
                .filter(|_| has_learned_positions)
                .unwrap_or(0.0),
        })
    };
    Workload {
        gpus: number("world_size").and_then(count),
        global_batch: number("global_batch_size").or(number("train_batch_size")).and_then(count),
        seq_len: number("seq_length").and_then(count),
        precision: ["bf16", "fp16"].into_iter().find(|&name| is_set(name)).map(str::to_owned),
        ..shape().map(|shape| shape.workload()).unwrap_or_default()
    }
}
