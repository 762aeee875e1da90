//! `kerntime diff`: what changed between two results.

use std::path::PathBuf;
use std::process::ExitCode;
use std::slice;

use anyhow::{Error, Result, bail};
use clap::{Args, ValueEnum};
use kerntime_compare::diff::Diff;
use kerntime_render::{View, diff as render};

use crate::graph_captures::CaptureFlags;
use crate::options::{AnalysisFlags, ReadingFlags};
use crate::output_flags::{OutputFlags, TextCopy};
use crate::run_flags::RunFlags;
use crate::{inputs, results, unused_flags};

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
    #[command(flatten)]
    text_copy: TextCopy,
    /// Show every GPU and row in text and Markdown
    #[arg(long, help_heading = "Output")]
    full: bool,
    #[command(flatten)]
    analysis: AnalysisFlags,
    #[command(flatten)]
    captures: CaptureFlags,
    #[command(flatten)]
    runs: RunFlags,
    #[command(flatten)]
    reading: ReadingFlags,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
    Html,
}

pub fn run(flags: &Flags) -> Result<ExitCode> {
    let options = flags.captures.apply(flags.analysis.apply(flags.reading.options())?)?;
    let run_options = flags.runs.options()?;
    let destination = flags.output.destination()?;
    let read = |path| {
        results::side(
            &inputs::expand(slice::from_ref(path), &options)?,
            &options,
            &run_options,
            &destination,
        )
    };
    let (before, after) = (read(&flags.before)?, read(&flags.after)?);
    unused_flags::refuse(&flags.analysis, &flags.runs, &options, [&before, &after])?;
    let ([before], [after]) = (&before[..], &after[..]) else {
        bail!("one side holds no trace or log; check the paths");
    };
    let diff = kerntime_compare::diff::checked(before, after).map_err(Error::msg)?;

    let view = View { full: flags.full, ..View::default() };
    flags.text_copy.write(|| Format::Text.render(&diff, &view))?;
    destination.write(&flags.output.format().render(&diff, &view))?;
    Ok(ExitCode::SUCCESS)
}

impl Format {
    pub fn render(self, diff: &Diff, view: &View) -> String {
        match self {
            Self::Text => render::text(diff, view),
            Self::Json => render::json(diff),
            Self::Markdown => render::markdown(diff, view),
            Self::Html => kerntime_render::html::diff(diff),
        }
    }
}
