//! The ranges with which inference servers mark a forward pass.

use crate::Batch;

/// What a range's name says of its batch, if it is a marker of SGLang or vLLM.
pub(crate) fn batch_of(name: &str) -> Option<Batch> {
    let (phase, batch_size) = sglang(name).or_else(|| vllm(name))?;
    Some(Batch { phase: Some(phase), batch_size: Some(batch_size) })
}

/// `step[DECODE bs=32]`; SGLang calls prefill `EXTEND`.
fn sglang(name: &str) -> Option<(String, u64)> {
    let (mode, rest) = name.strip_prefix("step[")?.split_once(" bs=")?;
    let phase =
        if mode == "EXTEND" { "prefill".to_owned() } else { format!("{mode:.32}").to_lowercase() };
    Some((phase, leading_number(rest)?))
}

/// `execute_context_1(888)_generation_31(31)`: the requests in prefill and in decode.
fn vllm(name: &str) -> Option<(String, u64)> {
    let name = name.strip_prefix("execute")?;
    let requests = |label| leading_number(name.split_once(label)?.1);
    let (prefill, decode) = (requests("_context_")?, requests("_generation_")?);
    let phase = match (prefill, decode) {
        (0, 0) => "idle",
        (0, _) => "decode",
        (_, 0) => "prefill",
        _ => "mixed",
    };
    Some((phase.to_owned(), prefill.checked_add(decode)?))
}

fn leading_number(text: &str) -> Option<u64> {
    text.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}
