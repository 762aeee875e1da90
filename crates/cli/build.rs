//! Builds the page's engine: `kerntime.js` and `kerntime_bg.wasm`, which are empty in a build without
//! the wasm.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use kerntime_embedded::{Result, build, cargo, linker_variable, shared_folder, watch};

const WASM_TARGET: &str = "wasm32-unknown-unknown";
/// `0` leaves the wasm out, which saves time while working on something else. `1` demands it.
const WASM_SWITCH: &str = "KERNTIME_EMBED_WASM";
/// maturin turns this off to keep zig from linking macros, which would build the wasm anew.
const HOST_SWITCH: &str = "CARGO_TARGET_APPLIES_TO_HOST";

const WASM_SOURCES: &[&str] = &[
    "crates/analysis/src",
    "crates/archive/src",
    "crates/compare/src",
    "crates/evidence/src",
    "crates/inputs/src",
    "crates/joined/src",
    "crates/logs/src",
    "crates/notice/src",
    "crates/published/src",
    "crates/ranks/src",
    "crates/render/src",
    "crates/replay/src",
    "crates/report/src",
    "crates/roofline/src",
    "crates/statistics/src",
    "crates/trace/src",
    "crates/viewer/src",
];

fn main() -> Result<()> {
    let root = &PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let out = &PathBuf::from(env::var("OUT_DIR")?);
    if !wants_wasm()? {
        fs::write(out.join("kerntime.js"), "")?;
        return Ok(fs::write(out.join("kerntime_bg.wasm"), "")?);
    }
    watch(root, WASM_SOURCES);
    let profile = if env::var("PROFILE")? == "release" { "wasm" } else { "wasm-quick" };
    let mut cargo = cargo(root, "rustc", "kerntime-viewer");
    cargo.args(["--lib", "--crate-type", "cdylib"]);
    if env::var(HOST_SWITCH).as_deref() == Ok("false") {
        cargo.env_remove(HOST_SWITCH).env_remove(linker_variable()?);
    }
    let built = build(&mut cargo, &shared_folder(out)?, profile, WASM_TARGET)?;
    let module = built.join("kerntime_viewer.wasm");
    let mut glue = wasm_bindgen_cli_support::Bindgen::new();
    glue.input_path(module).out_name("kerntime").web(true)?.remove_name_section(true);
    Ok(glue.omit_default_module_path(true).generate(out)?)
}

fn wants_wasm() -> Result<bool> {
    println!("cargo::rerun-if-env-changed={WASM_SWITCH}");
    if let Ok(switch @ ("0" | "1")) = env::var(WASM_SWITCH).as_deref() {
        return Ok(switch == "1");
    }
    let mut rustc = Command::new(env::var("RUSTC")?);
    let printed = rustc.args(["--print", "target-libdir", "--target", WASM_TARGET]).output()?;
    let libraries = PathBuf::from(String::from_utf8(printed.stdout)?.trim());
    if !libraries.is_dir() {
        println!(
            "cargo::warning=the page will not take dropped files; for that, run `rustup target add {WASM_TARGET}` and build again"
        );
        // Adding a target changes the folder that holds them all.
        if let Some(targets) = libraries.ancestors().nth(2) {
            println!("cargo::rerun-if-changed={}", targets.display());
        }
    }
    Ok(libraries.is_dir())
}
