//! The parts that the `kerntime` binary carries within it, so that one install gives everything.

/// `capture/inject` as a shared library. Empty where the target cannot load one into a workload.
pub static INJECTED_LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/inject.so"));
