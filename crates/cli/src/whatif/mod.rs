//! `kerntime whatif`: replays traces with some changes, and shows the difference.

mod save;

use std::path::PathBuf;
use std::process::ExitCode;
use std::slice;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, bail, ensure};
use clap::{ArgGroup, Args, ValueEnum};
use kerntime_analysis::{Analysis, Options, analyse};
use kerntime_compare::whatif::{Changes, MAX_EVENTS, Scale, predict};
use kerntime_inputs::{Entry, Hashed, Holding, Refusal};
use kerntime_joined::Joined;
use kerntime_render::{TableName, View};
use kerntime_report::Given;
use kerntime_trace::Reading;

use self::save::Saving;
use crate::diff::Format;
use crate::graph_captures::CaptureFlags;
use crate::inputs::{self, Input};
use crate::options::{AnalysisFlags, ReadingFlags};
use crate::output::Destination;
use crate::output_flags::{OutputFlags, TextCopy};
use crate::{load, unused_flags};

pub const EXAMPLES: &str = "\
Selectors:
  compute, comm, copy    All kernels that compute or communicate, or all copies
  kernel:REGEX           The kernels and copies of such a name
  op:REGEX               The work launched inside such an operator, annotation or module
  host                   The CPU's own time, but not its waiting for the GPU
  host:REGEX             The same, inside such ranges
  finding:CODE           What a finding's advice would take away
  family:NAME            The work of a table's row; so are module:PATH, call:OPERATOR,
                         annotation:NAME, stream:N, copy:DIRECTION and comm:OPERATION

Examples:
  kerntime whatif --sample --scale host:DataLoader=0    With a loader that takes no time
  kerntime whatif --sample --scale family:gemm=0.5      With matrix products twice as fast
  kerntime whatif trace.json.gz --cuda-graphs           With CUDA graphs
  kerntime whatif logs/ --scale compute=1.2 --rank 1    With one slow GPU in a job

Exit status: 0, or 2 if it could not predict.";

#[derive(Args)]
#[command(group = ArgGroup::new("asked").args(["scale", "cuda_graphs", "table"]).required(true).multiple(true))]
pub struct Flags {
    /// Traces, or folders with the ranks of a job
    #[arg(value_name = "INPUT", required_unless_present = "sample")]
    inputs: Vec<PathBuf>,
    /// Use the simulated trace that comes with kerntime
    #[arg(long, conflicts_with = "inputs")]
    sample: bool,
    /// Multiply some time: 0.5 is twice as fast, 0 is gone, 3 is slower; may be repeated
    #[arg(long, value_name = "SELECTOR=FACTOR", help_heading = "Changes")]
    scale: Vec<Scale>,
    /// Take away the CPU's time that CUDA graphs would
    #[arg(long, help_heading = "Changes")]
    cuda_graphs: bool,
    /// Change only this rank
    #[arg(long, value_name = "N", help_heading = "Changes")]
    rank: Option<u64>,
    #[command(flatten)]
    output: OutputFlags<Format>,
    #[command(flatten)]
    text_copy: TextCopy,
    /// Write the predicted trace to this file, or those of several inputs to this folder
    #[arg(long, value_name = "PATH", help_heading = "Output")]
    save: Option<PathBuf>,
    /// Show the predicted critical path by kind, operator, kernel and rank
    #[arg(long, value_enum, value_name = "NAME", help_heading = "Output")]
    table: Option<TableFlag>,
    /// Show every GPU and row in text and Markdown
    #[arg(long, help_heading = "Output")]
    full: bool,
    #[command(flatten)]
    analysis: AnalysisFlags,
    #[command(flatten)]
    captures: CaptureFlags,
    #[command(flatten)]
    reading: ReadingFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum TableFlag {
    CriticalPath,
}

struct Recorded(Joined, Box<Analysis>);

impl Hashed for Recorded {
    fn sha256(&self) -> &str {
        &self.1.sha256
    }
}

pub fn run(flags: &Flags) -> Result<ExitCode> {
    let options = flags.captures.apply(flags.analysis.apply(flags.reading.options())?)?;
    let destination = flags.output.destination()?;
    let inputs =
        if flags.sample { vec![Input::sample()] } else { inputs::expand(&flags.inputs, &options)? };
    let (recorded, traces) = read(&inputs, &options, flags.save.is_some(), &destination)?;
    unused_flags::refuse_patterns(&options, &[&recorded.report])?;
    let saving = flags
        .save
        .as_deref()
        .map(|path| Saving::new(path, &recorded.report, &inputs, flags.output.path()));
    let saving = saving.transpose()?;

    let changes =
        Changes { scales: flags.scale.clone(), cuda_graphs: flags.cuda_graphs, rank: flags.rank };
    let mut predicted = Vec::new();
    let diff = predict(recorded, traces, &changes, |trace, _| {
        predicted.extend(saving.is_some().then_some(trace))
    })?;
    saving.map_or(Ok(()), |saving| saving.write(predicted))?;
    let tables = Vec::from_iter(flags.table.map(|_| TableName::CriticalPath));
    let view = View { full: flags.full, tables, ..View::default() };
    flags.text_copy.write(|| Format::Text.render(&diff, &view))?;
    destination.write(&flags.output.format().render(&diff, &view))?;
    Ok(ExitCode::SUCCESS)
}

/// The report of the traces among `inputs`, and each of those traces.
fn read(
    inputs: &[Input],
    options: &Options,
    keep_arguments: bool,
    destination: &Destination,
) -> Result<(Given, Vec<Arc<Joined>>)> {
    let (reading, events) =
        (Reading { keep_arguments, ..options.settings().reading }, AtomicU64::new(0));
    let is_too_many = || events.load(Ordering::Relaxed) > MAX_EVENTS;
    let outcomes = load::side_by_side(inputs, reading.threads, |input, threads, progress| {
        if is_too_many() {
            return Err(Refusal::Unread("it was not reached".into()));
        }
        let content =
            load::read(input, &Reading { threads, ..reading }, &Default::default(), progress)?;
        let trace = content.into_trace()?;
        events.fetch_add(trace.event_count, Ordering::Relaxed);
        Holding::Trace(trace).map_trace(|trace| {
            let joined = Joined::new(trace, options.settings());
            analyse(&joined).map(|analysis| Recorded(joined, Box::new(analysis)))
        })
    });
    ensure!(
        !is_too_many(),
        "the traces have more than {} million events together, and a replay holds them all; \
         `kerntime export --steps` cuts a trace down, and `kerntime report` gives gains for any size",
        MAX_EVENTS / 1_000_000
    );
    let entries = inputs.iter().zip(outcomes).enumerate();
    let mut entries = Vec::from_iter(entries.map(|(id, (input, outcome))| Entry {
        id,
        file: input.file.clone(),
        outcome,
    }));
    load::select(&mut entries, inputs, slice::from_ref(destination))?;

    let mut labels = Vec::from_iter(entries.iter().map(|entry| entry.file.given_as().to_owned()));
    labels.dedup();
    let (mut traces, mut measured) = (Vec::new(), Vec::new());
    for Entry { id, file, outcome } in entries {
        let outcome = match outcome {
            Err(Refusal::Failed(why)) => bail!("{}: {why}", file.label()),
            outcome => outcome.and_then(|holding| {
                holding.map_trace(|Recorded(joined, analysis)| {
                    traces.push(Arc::new(joined));
                    Ok(analysis)
                })
            }),
        };
        measured.push(Entry { id, file, outcome });
    }
    let label = match &labels[..] {
        [first, _, ..] => format!("{first} and {} more", labels.len() - 1),
        _ => labels.concat(),
    };
    ensure!(
        !traces.is_empty(),
        "{label}: no trace was found; `kerntime report` says what the files are"
    );
    let is_folder = labels.len() == 1 && measured[0].file.folder.is_some();
    Ok((
        Given { label, is_folder, files: Vec::new(), report: kerntime_inputs::report(measured) },
        traces,
    ))
}
