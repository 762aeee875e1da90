//! Reads inputs of any format as traces, side by side, and explains those that give none.

use anyhow::{Context, Result};
use kerntime_analysis::{Analysis, Error, ErrorKind, Options, Trace, internal};
use kerntime_trace::{Foreign, Reading};
use rayon::prelude::*;

use crate::inputs::{Input, Source};
use crate::progress::Progress;

/// Why an input gave no result.
pub enum Refusal {
    /// It was found in a folder, and is some other file.
    Skipped(String),
    Failed(String),
}

impl Refusal {
    pub fn message(&self) -> &str {
        let (Self::Skipped(message) | Self::Failed(message)) = self;
        message
    }
}

pub fn analyse_all(
    inputs: &[Input],
    options: &Options,
    threads: usize,
) -> Result<Vec<Result<Analysis, Refusal>>> {
    side_by_side(inputs, threads, |input, threads, progress| {
        let trace = read(input, &Reading { threads, ..internal::reading(options) }, progress)?;
        trace.analyse(options).map_err(|error| Refusal::Failed(error.to_string()))
    })
}

/// Runs `task` on each input, telling it how many threads it may use.
pub fn side_by_side<T: Send>(
    inputs: &[Input],
    threads: usize,
    task: impl Fn(&Input, usize, &Progress) -> T + Sync,
) -> Result<Vec<T>> {
    let total_bytes: u64 = inputs.iter().map(|input| input.size_bytes).sum();
    let is_size_known = inputs.iter().all(|input| input.is_found || input.size_bytes > 0);
    let progress = Progress::new(is_size_known.then_some(total_bytes));
    if inputs.len() < 2 {
        return Ok(inputs.iter().map(|only| task(only, threads, &progress)).collect());
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.min(inputs.len())).build();
    let outcomes = inputs.par_iter().with_max_len(1).map(|input| {
        // By its share of the bytes, so that one large file among small ones is not left on one core.
        let share = input.size_bytes as f64 / total_bytes.max(1) as f64;
        task(input, (share * threads as f64).round().max(1.0) as usize, &progress)
    });
    Ok(pool.context("cannot start threads; try --threads 1")?.install(|| outcomes.collect()))
}

pub fn read(input: &Input, reading: &Reading, progress: &Progress) -> Result<Trace, Refusal> {
    let is_bystander = input.is_found && !input.is_named_like_a_trace();
    let source = match (input.open(), &input.source) {
        (Ok(source), _) => progress.watch(source),
        (Err(why), Source::Special(_)) => return Err(Refusal::Skipped(why)),
        (Err(why), Source::File(_)) if is_bystander => return Err(Refusal::Skipped(why)),
        (Err(why), _) => return Err(Refusal::Failed(why)),
    };
    let read = kerntime_trace::read_with_database(source, reading, &|content, limits| {
        kerntime_nsys::read(content, input.path(), limits)
    });
    let conversion = match &read {
        Err(kerntime_trace::Error::NotATrace(foreign)) => conversion(*foreign, input),
        _ => None,
    };
    internal::adopt(read).map_err(|error| {
        let message = conversion.unwrap_or_else(|| with_remedy(&error));
        match error.kind() {
            ErrorKind::OtherJson if input.is_found => Refusal::Skipped(message),
            ErrorKind::NotATrace if is_bystander => Refusal::Skipped(message),
            _ => Refusal::Failed(message),
        }
    })
}

/// The message for a format that one command turns into a trace, with that command.
fn conversion(foreign: Foreign, input: &Input) -> Option<String> {
    let is_unrecognised = matches!(foreign, Foreign::Binary | Foreign::Text);
    let foreign =
        Foreign::from_file_name(&input.name).filter(|_| is_unrecognised).unwrap_or(foreign);
    let path = input.path().map_or("FILE".into(), |path| path.to_string_lossy());
    let path = if path.starts_with('-') { format!("./{path}") } else { path.into_owned() };
    Some(format!("{foreign}: {}", foreign.conversion(&shlex::try_quote(&path).ok()?)?))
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
