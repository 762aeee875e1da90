//! The commands for a GPU host: `record`, `trigger` and `doctor`. They work on Linux alone.

mod flags;
#[cfg(target_os = "linux")]
mod run;
#[cfg(target_os = "linux")]
mod trigger;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Run a CUDA program, record its GPU work, and print the report
    #[command(
        after_help = flags::EXAMPLES,
        override_usage = "kerntime record [OPTIONS] -- <COMMAND>...\n       kerntime record --recover <DIR>"
    )]
    Record(flags::Record),
    /// Take a capture in a recording that is running, and print the paths of its traces
    Trigger(flags::Trigger),
    /// Say whether this host can record, and what to fix
    #[command(after_help = "Exit status: 0 if a recording of known work came out right, else 1.")]
    Doctor(flags::Doctor),
}

#[cfg(target_os = "linux")]
pub fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Record(flags) => run::run(flags),
        Command::Trigger(flags) => trigger::run(&flags),
        Command::Doctor(flags) => match flags.probe {
            Some(probe) => crate::doctor::run_probe(probe == flags::Probe::LaunchCost),
            None => crate::doctor::run(flags.cupti),
        },
    }
}

#[cfg(not(target_os = "linux"))]
pub fn run(_: Command) -> Result<ExitCode> {
    anyhow::bail!("recording needs Linux; record on the GPU host, and report on its traces here")
}
