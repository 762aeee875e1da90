//! `cargo xtask test`.

use std::process::Command;

use anyhow::{Result, ensure};
use clap::Args;

use crate::shell;

#[derive(Args)]
pub struct Flags {
    /// Fail, rather than skip, if ../shared or Python is missing
    #[arg(long)]
    require_shared: bool,
}

pub fn run(flags: &Flags) -> Result<()> {
    let shared = shell::shared();
    let conformance = shared.join("tools/conformance.py");
    let can_conform =
        conformance.is_file() && shell::output(Command::new("python3").arg("--version")).is_some();
    ensure!(
        can_conform || !flags.require_shared,
        "the conformance checks need {} and python3",
        conformance.display()
    );

    let tests = || {
        let mut cargo = shell::cargo();
        cargo.args(["test", "--locked", "--workspace"]);
        cargo
    };
    shell::run(&mut tests())?;
    // The tests built it. Building it alone would choose other features, and so build much again.
    let binary = shell::binary("debug");
    crate::page::test(&binary)?;
    if !can_conform {
        println!("SKIPPED: the checks against real traces, which need ../shared and python3");
        return Ok(());
    }
    shell::run(tests().args(["--test", "cli", "--", "--ignored", "corpus", "--skip", "query::"]))?;
    let check = |folder| {
        shell::run(Command::new("python3").arg(&conformance).arg(&binary).arg(shared.join(folder)))
    };
    check("corpus")?;
    check("damaged")?;
    for cases in ["verdicts.toml", "numbers.toml", "whatif.toml", "kernels.toml", "formats.toml"] {
        let mut python = Command::new("python3");
        python
            .arg(shared.join("tools/cases.py"))
            .arg(&binary)
            .arg(shared.join("cases").join(cases));
        shell::run(&mut python)?;
    }
    Ok(())
}
