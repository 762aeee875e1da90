//! Builds the embedded parts with a nested cargo, so that no build output is committed.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SOURCES: [&str; 5] =
    ["Cargo.toml", "Cargo.lock", "capture/cupti-sys", "capture/inject", "capture/spool"];
/// What the outer cargo, clippy or a coverage tool set for the outer build alone.
const INHERITED: [&str; 5] = [
    "RUSTC_WRAPPER",
    "RUSTC_WORKSPACE_WRAPPER",
    "RUSTFLAGS",
    "CARGO_ENCODED_RUSTFLAGS",
    "CARGO_BUILD_BUILD_DIR",
];

fn main() -> Result<()> {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("../..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for source in SOURCES {
        println!("cargo::rerun-if-changed={}", root.join(source).display());
    }
    let target = env::var("TARGET")?;
    let library = if target.ends_with("-linux-gnu") {
        let folder = build(&root, &out, "kerntime-inject", "inject", &target)?;
        fs::read(folder.join("libkerntime_inject.so"))?
    } else {
        Vec::new()
    };
    Ok(fs::write(out.join("inject.so"), library)?)
}

/// Returns the folder that holds the package's output.
fn build(root: &Path, out: &Path, package: &str, profile: &str, target: &str) -> Result<PathBuf> {
    // Beside the `build` folder, so that check, clippy and test builds share the work.
    let builds = out.ancestors().find(|folder| folder.ends_with("build"));
    let target_folder = builds.unwrap_or(out).with_file_name("embedded");
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.current_dir(root).args(["build", "--locked", "--package", package]);
    cargo.args(["--profile", profile, "--target", target, "--target-dir"]).arg(&target_folder);
    for name in INHERITED {
        cargo.env_remove(name);
    }
    if !cargo.status()?.success() {
        return Err(format!("the nested build of {package} failed").into());
    }
    Ok(target_folder.join(target).join(profile))
}
