//! The `kerntime` binary: flags, files, progress and exit codes.

mod archives;
mod check;
mod completions;
mod diff;
#[cfg(target_os = "linux")]
mod doctor;
mod drafts;
mod evidence_files;
mod export;
mod folder_lock;
mod graph_captures;
mod guide_traces;
mod help;
mod inputs;
mod load;
mod man;
mod options;
mod output;
mod output_flags;
mod progress;
mod query;
mod record;
mod report;
mod results;
mod run_flags;
mod seal;
mod shard;
mod sweep;
mod unused_flags;
mod verify;
mod view;
mod whatif;
mod workload_flags;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

/// The command could not do all that was asked. 1 and 3 are kept for checks.
const COULD_NOT_RUN: u8 = 2;

/// Exact GPU activity from profiler traces: how much of the time kernels ran, where the rest
/// went, and what to change.
#[derive(Parser)]
#[command(
    version = help::version(),
    arg_required_else_help = true,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    max_term_width = 100,
    override_usage = "kerntime [report] [OPTIONS] <INPUT>...\n       kerntime [report] [OPTIONS] --sample\n       kerntime <COMMAND> [OPTIONS] ...",
    after_help = help::START
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    report: report::Flags,
}

#[derive(Subcommand)]
enum Command {
    /// Analyse traces, logs and sweeps (the default command)
    #[command(after_help = report::EXAMPLES)]
    Report(report::Flags),
    /// Open results in a browser, with a timeline
    #[command(after_help = view::EXAMPLES)]
    View(view::Flags),
    /// Say what changed between two results, and what it cost
    #[command(after_help = diff::EXAMPLES)]
    Diff(diff::Flags),
    /// Predict what a change would gain, by replaying traces
    #[command(after_help = whatif::EXAMPLES)]
    Whatif(whatif::Flags),
    /// Hold results against budgets or a baseline, for CI
    #[command(after_help = check::examples())]
    Check(check::Flags),
    /// Write evidence that binds a report to its files
    #[command(after_help = seal::EXAMPLES)]
    Seal(seal::Flags),
    /// Check evidence: its hashes, its signature and, by recomputing, its numbers
    #[command(after_help = verify::EXAMPLES)]
    Verify(verify::Flags),
    /// Write a clean Kineto trace, Parquet, or results in a published form
    #[command(after_help = export::EXAMPLES)]
    Export(export::Flags),
    /// Run a command over settings and repeats, keeping every attempt
    #[command(after_help = sweep::EXAMPLES)]
    Sweep(sweep::Flags),
    /// Run SQL over events, kernels, steps, ranks, attempts and collectives
    #[command(after_help = query::EXAMPLES)]
    Query(query::Flags),
    #[command(flatten)]
    Recording(record::Command),
    /// Write the guide's two simulated traces, of a model before and after a fix
    #[command(after_help = guide_traces::EXAMPLES)]
    GuideTraces(guide_traces::Flags),
    /// Print the script with which a shell completes commands and flags
    #[command(after_help = completions::EXAMPLES)]
    Completions(completions::Flags),
    /// Print the manual page
    #[command(after_help = man::EXAMPLES)]
    Man,
}

fn main() -> ExitCode {
    let matches = help::shortened(Cli::command()).try_get_matches();
    let outcome = match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        _ if let Some(slip) = help::misspelt_command::<Command>() => Err(slip),
        Ok(cli) => run(cli),
        Err(mistake) if mistake.use_stderr() => sweep::without_secret(mistake).exit(),
        // clap would not notice that the help or the version was lost.
        Err(help) => output::printed(help.print()).map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        output::error(&format!("{error:#}"));
        ExitCode::from(COULD_NOT_RUN)
    })
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    match cli.command.unwrap_or(Command::Report(cli.report)) {
        Command::Report(flags) => report::run(&flags),
        Command::View(flags) => view::run(&flags),
        Command::Diff(flags) => diff::run(&flags),
        Command::Whatif(flags) => whatif::run(&flags),
        Command::Check(flags) => check::run(&flags),
        Command::Seal(flags) => seal::run(&flags),
        Command::Verify(flags) => verify::run(&flags),
        Command::Export(flags) => export::run(&flags),
        Command::Sweep(flags) => sweep::run(&flags),
        Command::Query(flags) => query::run(&flags),
        Command::Recording(command) => record::run(command),
        Command::GuideTraces(flags) => guide_traces::run(&flags),
        Command::Completions(flags) => completions::run(&flags, Cli::command()),
        Command::Man => man::run(Cli::command()),
    }
}
