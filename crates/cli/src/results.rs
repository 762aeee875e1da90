//! Results to compare, from whatever holds them: traces, folders, stored reports or evidence.

use std::path::Path;

use anyhow::Result;
use kerntime_analysis::Options;
use kerntime_report::{FileNote, Given, Report, StoredError};

use crate::inputs::{self, Input, Source};
use crate::output::Destination;
use crate::{load, report};

/// A thousand ranks with all their tables come to a fraction of this.
const MAX_STORED_BYTES: u64 = 1_000_000_000;

/// What could not be read is in the report's `errors`.
pub fn read(
    path: &Path,
    options: &Options,
    run_options: &kerntime_runs::Options,
    threads: usize,
    destination: &Destination,
) -> Result<Given> {
    let is_folder = path.is_dir();
    let inputs = inputs::expand(&[path.to_owned()])?;
    let outcomes = load::analyse_all(&inputs, options, run_options, threads)?;
    // A report that lies beside its traces would count them twice.
    let has_traces = outcomes.iter().any(Result::is_ok);
    let mut report = Report::default();
    for (input, outcome) in inputs.iter().zip(outcomes) {
        match (has_traces, outcome) {
            (true, Err(load::Refusal::Skipped(why))) => {
                if input.is_named_like_a_trace() {
                    crate::output::skipped(&format!("{}: {why}", input.label()));
                }
                continue;
            }
            (false, Err(refusal)) => match stored(input) {
                Some(Ok(stored)) => report.absorb(stored),
                Some(Err(error)) => report
                    .errors
                    .push(FileNote { file: input.name.clone(), message: error.to_string() }),
                None if input.is_found && matches!(refusal, load::Refusal::Skipped(_)) => continue,
                None => report::add(&mut report, input, Err(refusal)),
            },
            (_, outcome) => report::add(&mut report, input, outcome),
        }
        destination.spare(input)?;
    }
    Ok(Given { label: path.display().to_string(), is_folder, report })
}

/// `None` if the file is neither a report nor evidence.
fn stored(input: &Input) -> Option<Result<Report, StoredError>> {
    // Only a regular file can be read a second time.
    let is_file = matches!(&input.source, Source::File(path) if path.is_file());
    if !is_file || (input.is_found && !input.is_named_like_a_trace()) {
        return None;
    }
    let head = kerntime_trace::read_text(input.open().ok()?, 64 << 10).ok()?;
    Report::may_start(&head).then(|| {
        Report::from_stored(&kerntime_trace::read_text(input.open().ok()?, MAX_STORED_BYTES).ok()?)
    })?
}
