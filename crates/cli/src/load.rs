//! Reads inputs of any format, side by side, and explains those that give no result.

use anyhow::{Context, Result};
use kerntime_analysis::{Analysis, Error, ErrorKind, Options, Trace, internal};
use kerntime_report::{Content, Unread};
use kerntime_runs::Runs;
use kerntime_trace::{DatabaseReader, Foreign, Reading};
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

/// The results of one input.
pub enum Loaded {
    Trace(Box<Analysis>),
    Runs(Runs),
}

pub fn analyse_all(
    inputs: &[Input],
    options: &Options,
    run_options: &kerntime_runs::Options,
    threads: usize,
) -> Result<Vec<Result<Loaded, Refusal>>> {
    side_by_side(inputs, threads, |input, threads, progress| {
        let reading = Reading { threads, ..internal::reading(options) };
        match read_content(input, &reading, run_options, progress)? {
            Content::Runs(runs) => Ok(Loaded::Runs(runs)),
            Content::Trace(trace) => match trace.analyse(options) {
                Ok(analysis) => Ok(Loaded::Trace(Box::new(analysis))),
                Err(error) => Err(Refusal::Failed(error.to_string())),
            },
        }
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
    if let [only] = inputs {
        return Ok(vec![task(only, threads, &progress)]);
    }
    in_parallel(inputs, threads, |input| {
        // By its share of the bytes, so that one large file among small ones is not left on one core.
        let share = input.size_bytes as f64 / total_bytes.max(1) as f64;
        task(input, (share * threads as f64).round().max(1.0) as usize, &progress)
    })
}

pub fn in_parallel<I: Sync, T: Send>(
    items: &[I],
    threads: usize,
    task: impl Fn(&I) -> T + Sync,
) -> Result<Vec<T>> {
    if items.len() < 2 {
        return Ok(items.iter().map(task).collect());
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.min(items.len())).build();
    let outcomes = items.par_iter().with_max_len(1).map(&task);
    Ok(pool.context("cannot start threads; try --threads 1")?.install(|| outcomes.collect()))
}

/// For the commands that take nothing but traces.
pub fn read(input: &Input, reading: &Reading, progress: &Progress) -> Result<Trace, Refusal> {
    let why = "it is the log of a run, not a trace; `kerntime report` reads it".to_owned();
    match read_content(input, reading, &Default::default(), progress)? {
        Content::Trace(trace) => Ok(*trace),
        Content::Runs(_) if input.is_found => Err(Refusal::Skipped(why)),
        Content::Runs(_) => Err(Refusal::Failed(why)),
    }
}

pub fn read_content(
    input: &Input,
    reading: &Reading,
    run_options: &kerntime_runs::Options,
    progress: &Progress,
) -> Result<Content, Refusal> {
    let is_bystander = input.is_found && !input.is_named_like_a_trace();
    let mut source = match (input.open(), &input.source) {
        (Ok(source), _) => progress.watch(source),
        (Err(why), Source::Special(_)) => return Err(Refusal::Skipped(why)),
        (Err(why), Source::File(_)) if is_bystander => return Err(Refusal::Skipped(why)),
        (Err(why), _) => return Err(Refusal::Failed(why)),
    };
    let database: DatabaseReader =
        &|content, limits| kerntime_nsys::read(content, input.path(), limits);
    let read =
        kerntime_report::read_input(&input.name, &mut source, reading, run_options, Some(database));
    read.map_err(|unread| {
        let (error, foreign) = match unread {
            Unread::Trace(error, foreign) => (error, foreign),
            Unread::Log(why) => return Refusal::Failed(why),
        };
        let conversion = foreign.and_then(|foreign| conversion(foreign, input));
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
