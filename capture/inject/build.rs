fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        // The driver and NVTX may unload the library while its thread and callbacks live on.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
}
