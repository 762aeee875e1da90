//! The kernels of optimizers. A training step is one update, whatever else comes round more rarely.

use foldhash::HashMap;
use kerntime_trace::Trace;

use crate::gpu::Gpu;
use crate::work::{Class, JoinedWork};

/// Fragments of lower-case names. PyTorch and Apex update all parameters by `multi_tensor_apply`,
/// and Inductor by a `triton_for_…` kernel.
const UPDATES: [&str; 13] = [
    "adam",
    "sgd",
    "adagrad",
    "adafactor",
    "adadelta",
    "rmsprop",
    "lion",
    "lamb",
    "muon",
    "optimizer",
    "apply_gradient",
    "multi_tensor_apply",
    "triton_for_",
];
/// `hadamard` holds `adam`, and FSDP copies each layer's parameters by `multi_tensor_apply`.
const LOOK_ALIKES: [&str; 2] = ["hadamard", "copy"];

/// In the order of `work`.
pub(super) fn updates<'a>(gpu: &'a Gpu, trace: &Trace) -> Vec<JoinedWork<'a>> {
    let mut known = HashMap::default();
    let kernels = gpu.work().filter(|work| work.class == Class::Compute);
    let updates = kernels.filter(|kernel| {
        let name = kernel.name;
        *known.entry(name).or_insert_with(|| is_update(trace.names.get(name)))
    });
    updates.collect()
}

fn is_update(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace("lambda", "");
    let has_any = |fragments: &[&str]| fragments.iter().any(|fragment| name.contains(fragment));
    has_any(&UPDATES) && !has_any(&LOOK_ALIKES)
}
