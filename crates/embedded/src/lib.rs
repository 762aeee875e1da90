//! The parts that the `kerntime` binary carries within it, so that one install gives everything.

/// `capture/inject` as a shared library. Empty where the target cannot load one into a workload.
pub static INJECTED_LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/inject.so"));

/// `crates/viewer` as WebAssembly. Empty if Rust's wasm target was not installed.
pub static WASM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/kerntime_bg.wasm"));

/// The JavaScript that loads [`WASM`].
pub static WASM_GLUE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/kerntime.js"));
