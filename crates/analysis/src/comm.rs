//! Which kernel names are communication.

use regex::Regex;

/// Lower case. Plain `ccl` would also catch ROCm's `__amd_rocclr_*` fills and copies.
const FRAGMENTS: [&str; 16] = [
    "nccl",
    "rccl",
    "nvshmem",
    "mscclpp",
    "deep_ep::",
    "cross_device_reduce",
    "allreduce",
    "all_reduce",
    "allgather",
    "all_gather",
    "reducescatter",
    "reduce_scatter",
    "alltoall",
    "all_toall",
    "allto_all",
    "all_to_all",
];

pub(crate) fn is_comm(name: &str, extra_patterns: &[Regex]) -> bool {
    // Otherwise the `all` in `small_reduce` would read as a collective.
    let bare = name.to_ascii_lowercase().replace("small", "");
    FRAGMENTS.iter().any(|fragment| bare.contains(fragment))
        || extra_patterns.iter().any(|pattern| pattern.is_match(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_told_apart() {
        for name in [
            "ncclDevKernel_Generic",
            "multimem_all_reduce_kernel",
            "AllToAll",
            "moe_all_to_all",
            "small_allreduce",
            "deep_ep::dispatch",
        ] {
            assert!(is_comm(name, &[]), "{name}");
        }
        for name in
            ["__amd_rocclr_copyBuffer.kd", "SmallReduceKernel", "small_gather", "reduce_kernel"]
        {
            assert!(!is_comm(name, &[]), "{name}");
        }
    }

    #[test]
    fn a_users_pattern_sees_the_whole_name() {
        assert!(is_comm("small_push", &[Regex::new("small_push").unwrap()]));
    }
}
