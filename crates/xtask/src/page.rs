//! Runs the page's tests and benchmark, which need Node, Chromium and a binary with the wasm.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::shell;

/// Node, set up for the scripts of `tests/page`; or what is lacking.
pub fn node(binary: &Path) -> Result<Result<Command, &'static str>> {
    let has = |program| shell::output(Command::new(program).arg("--version")).is_some();
    let site = tempfile::tempdir()?;
    if shell::output(Command::new(binary).args(["view", "--export"]).arg(site.path())).is_none() {
        return Ok(Err("Rust's target wasm32-unknown-unknown"));
    }
    if !has("npm") || !["chromium", "chromium-browser", "google-chrome"].into_iter().any(has) {
        return Ok(Err("Node, npm and Chromium"));
    }
    if !shell::root().join("node_modules/playwright-core").is_dir() {
        shell::run(Command::new("npm").args(["ci", "--silent"]).current_dir(shell::root()))?;
    }
    let mut node = Command::new("node");
    node.current_dir(shell::root().join("tests/page")).env("KERNTIME", binary.canonicalize()?);
    Ok(Ok(node))
}

pub fn test(binary: &Path) -> Result<()> {
    let mut node = match node(binary)? {
        Ok(node) => node,
        Err(lacking) => {
            anyhow::ensure!(
                std::env::var_os("KERNTIME_NO_SKIPS").is_none(),
                "the page's tests need {lacking}"
            );
            println!("SKIPPED: the page's tests, which need {lacking}");
            return Ok(());
        }
    };
    // Without a path, it runs every `*.test.js` here.
    shell::run(node.args(["--test", "--test-concurrency=2", "--test-reporter=spec"]))
}
