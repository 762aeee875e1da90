//! `kerntime report`: reads the inputs side by side and writes one report.

mod flags;

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use kerntime_analysis::{Analysis, Error, ErrorKind, Options, Trace};
use kerntime_render::Detail;
use kerntime_report::{FileNote, Report, TraceReport};
use rayon::prelude::*;

use self::flags::Format;
pub use self::flags::{EXAMPLES, Flags};
use crate::inputs::{self, Input, Source};
use crate::output::{self, Destination};
use crate::progress::Progress;

enum Outcome {
    Analysed(Analysis),
    Skipped(String),
    Failed(String),
}

pub fn run(flags: &Flags) -> Result<ExitCode> {
    let options = flags.options()?;
    let format = flags.format();
    let destination = Destination::new(flags.output.as_deref())?;
    let inputs = if flags.sample { vec![Input::sample()] } else { inputs::expand(&flags.inputs)? };
    let outcomes = analyse_all(&inputs, &options, flags.threads())?;

    let has_results = outcomes.iter().any(|outcome| matches!(outcome, Outcome::Analysed(_)));
    // The other formats carry their own warnings and skipped files.
    let needs_notes = format == Format::Csv || !has_results;
    let mut report = Report::default();
    for (input, outcome) in inputs.iter().zip(outcomes) {
        let is_earlier_report = matches!(outcome, Outcome::Skipped(_));
        if input.path().is_some_and(|path| destination.would_overwrite(path)) {
            if is_earlier_report || (input.is_found && input.size_bytes == 0) {
                continue;
            }
            bail!("{}: -o would overwrite this input; choose another name", input.label());
        }
        announce(input, &outcome, needs_notes);
        let file = input.name.clone();
        match outcome {
            Outcome::Analysed(analysis) => report.traces.push(TraceReport { file, analysis }),
            Outcome::Skipped(message) => report.skipped.push(FileNote { file, message }),
            Outcome::Failed(message) => report.errors.push(FileNote { file, message }),
        }
    }

    if has_results {
        let detail = if flags.full { Detail::Full } else { Detail::Summary };
        destination.write(&match format {
            Format::Text => kerntime_render::text(&report, detail),
            Format::Json => kerntime_render::json(&report),
            Format::Markdown => kerntime_render::markdown(&report, detail),
            Format::Csv => kerntime_render::csv(&report),
        })?;
    } else if report.errors.is_empty() {
        let folders = Vec::from_iter(flags.inputs.iter().map(|path| path.display().to_string()));
        bail!("{}: no trace was found; check where the profiler writes", folders.join(", "));
    }
    Ok(if report.errors.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::from(crate::COULD_NOT_RUN)
    })
}

fn announce(input: &Input, outcome: &Outcome, needs_notes: bool) {
    let about = |message| format!("{}: {message}", input.label());
    match outcome {
        Outcome::Failed(message) => output::error(&about(message)),
        Outcome::Skipped(message) if needs_notes => output::skipped(&about(message)),
        Outcome::Analysed(analysis) if needs_notes => {
            analysis.warnings.iter().for_each(|warning| output::warning(&about(&warning.message)));
        }
        _ => {}
    }
}

fn analyse_all(inputs: &[Input], options: &Options, threads: usize) -> Result<Vec<Outcome>> {
    let total_bytes: u64 = inputs.iter().map(|input| input.size_bytes).sum();
    let is_size_known = inputs.iter().all(|input| input.is_found || input.size_bytes > 0);
    let progress = Progress::new(is_size_known.then_some(total_bytes));
    if let [only] = inputs {
        return Ok(vec![analyse(only, &options.clone().threads(threads), &progress)]);
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.min(inputs.len())).build();
    let outcomes = inputs.par_iter().with_max_len(1).map(|input| {
        // By its share of the bytes, so that one large file among small ones is not left on one core.
        let share = input.size_bytes as f64 / total_bytes.max(1) as f64;
        let own_threads = (share * threads as f64).round().max(1.0) as usize;
        analyse(input, &options.clone().threads(own_threads), &progress)
    });
    Ok(pool.context("cannot start threads; try --threads 1")?.install(|| outcomes.collect()))
}

fn analyse(input: &Input, options: &Options, progress: &Progress) -> Outcome {
    let is_bystander = input.is_found && !input.is_named_like_a_trace();
    let source = match (input.open(), &input.source) {
        (Ok(source), _) => progress.watch(source),
        (Err(why), Source::Special(_)) => return Outcome::Skipped(why),
        (Err(why), Source::File(_)) if is_bystander => return Outcome::Skipped(why),
        (Err(why), _) => return Outcome::Failed(why),
    };
    match Trace::read(source, options).and_then(|trace| trace.analyse(options)) {
        Ok(analysis) => Outcome::Analysed(analysis),
        Err(error) => match error.kind() {
            ErrorKind::OtherJson if input.is_found => Outcome::Skipped(error.to_string()),
            ErrorKind::NotATrace if is_bystander => Outcome::Skipped(error.to_string()),
            _ => Outcome::Failed(with_remedy(&error)),
        },
    }
}

/// The library knows the limit that was passed; the flag that raises it is ours.
fn with_remedy(error: &Error) -> String {
    let flag = match error.kind() {
        ErrorKind::DepthLimit => "--max-depth",
        ErrorKind::ValueLimit => "--max-value-size",
        ErrorKind::EventLimit => "--max-events",
        ErrorKind::ExpansionLimit => "--max-expansion",
        _ => return error.to_string(),
    };
    format!("{error}; if you trust the file, raise the limit with {flag}")
}
