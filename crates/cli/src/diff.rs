//! `kerntime diff`: what changed between two results.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};
use kerntime_render::{View, diff as render};

use crate::options::{AnalysisFlags, ReadingFlags};
use crate::output::OutputFlags;
use crate::results;
use crate::run_flags::RunFlags;

pub const EXAMPLES: &str = "\
Examples:
  kerntime diff before.json.gz after.json.gz    Two traces
  kerntime diff baseline.json logs/             A stored report and a folder
  kerntime diff old/ new/ --format markdown     For a pull request

Exit status: 0 whatever changed, or 2 if it could not compare. `kerntime check` gates.";

#[derive(Args)]
pub struct Flags {
    /// A trace, a log, a folder of ranks or runs, a stored report, or evidence
    before: PathBuf,
    /// The same, after the change
    after: PathBuf,
    #[command(flatten)]
    output: OutputFlags<Format>,
    /// Show every GPU and row in text and Markdown
    #[arg(long, help_heading = "Output")]
    full: bool,
    #[command(flatten)]
    analysis: AnalysisFlags,
    #[command(flatten)]
    runs: RunFlags,
    #[command(flatten)]
    reading: ReadingFlags,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Markdown,
    Html,
}

pub fn run(flags: &Flags) -> Result<ExitCode> {
    let options = flags.analysis.apply(flags.reading.options())?;
    let run_options = flags.runs.options()?;
    let destination = flags.output.destination()?;
    let read = |path: &PathBuf| {
        let given =
            results::read(path, &options, &run_options, flags.reading.threads(), &destination)?;
        let (label, report) = (&given.label, &given.report);
        if let Some(error) = report.errors.first() {
            let within = if label.ends_with(&error.file) {
                String::new()
            } else {
                format!("{}: ", error.file)
            };
            bail!("{label}: {within}{}", error.message);
        }
        ensure!(
            !report.runs.is_empty()
                || report.traces.iter().any(|trace| !trace.analysis.devices.is_empty()),
            "{label}: it has no GPU work to compare; `kerntime report` says why"
        );
        Ok(given)
    };
    let diff = kerntime_report::diff::diff(&read(&flags.before)?, &read(&flags.after)?);
    ensure!(
        !diff.devices.is_empty()
            || !diff.runs.is_empty()
            || diff.warnings.iter().any(|warning| warning.code == "attempt_not_passed"),
        "{} and {} have no rank or GPU in common, and no measured run; name one file of each",
        diff.before,
        diff.after
    );

    let view = View { full: flags.full, ..View::default() };
    destination.write(&match flags.output.format() {
        Format::Text => render::text(&diff, &view),
        Format::Json => render::json(&diff),
        Format::Markdown => render::markdown(&diff, &view),
        Format::Html => kerntime_render::html::diff(&diff),
    })?;
    Ok(ExitCode::SUCCESS)
}
