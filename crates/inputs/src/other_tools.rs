//! What people take for a profile or a log of ours, with the tool that reads it.

use crate::detect::Head;

/// Each with the words that its start must all have.
const KINDS: [(&[&str], &str); 7] = [
    (&["segments", "segment_type", "total_size"], MEMORY_SNAPSHOT),
    (&["pg_config", "version"], FLIGHT_RECORDER),
    (&["entries", "profiling_name", "time_created_ns"], FLIGHT_RECORDER),
    (&["\"log_history\"", "\"global_step\""], HUGGING_FACE),
    (&["{'loss':", "'epoch':"], HUGGING_FACE),
    (&["RunningAvgSamplesPerSec="], DEEPSPEED),
    (&["Correlation_Id", "Start_Timestamp"], ROCPROF_TABLE),
];

const MEMORY_SNAPSHOT: &str = "it is a memory snapshot of PyTorch, which has no kernels; \
    open it at https://pytorch.org/memory_viz";
const FLIGHT_RECORDER: &str = "it is a dump of PyTorch's flight recorder, which has no kernels; \
    `torchfrtrace` reads a folder of them";
const HUGGING_FACE: &str = "it is a log of Hugging Face's Trainer, which has no step times; \
    TensorBoard shows its numbers, and `kerntime record` measures the job";
const DEEPSPEED: &str = "it is a log of DeepSpeed's engine, which kerntime does not read; \
    TensorBoard shows its numbers, and `kerntime record` measures the job";

const ROCPROF_TABLE: &str = "it is a table of rocprofv3, but not that of its kernels; \
    its database or JSON gives kerntime the copies and calls too";

pub(crate) fn recognise(head: &Head) -> Option<&'static str> {
    let is_it = |words: &[&str]| words.iter().all(|word| head.has(word.as_bytes()));
    KINDS.iter().find(|(words, _)| is_it(words)).map(|&(_, message)| message)
}
