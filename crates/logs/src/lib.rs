//! The logs of nccl-tests, DCGM, telemetry and training, and the records of sweeps, to results.
//!
//! [`read`] knows a file by its content. A new format is one file and one line in `FORMATS`; a new
//! kind of result is a field of [`Runs`], which `check`, `diff`, `seal` and `verify` then handle
//! through [`Runs::measurements`], [`Runs::attempts`] and its JSON.

pub mod acceptance;
pub mod collectives;
mod delimiter;
pub mod diagnostics;
mod ending;
mod hosts;
pub mod json;
mod log;
mod measurement;
mod options;
mod outcome;
mod results;
pub mod scenario;
pub mod secrets;
mod stopped;
pub mod telemetry;
pub mod training;
pub mod typed;
pub mod words;

pub use crate::delimiter::DELIMITERS;
pub use crate::ending::bad_ending;
pub use crate::log::{Log, Text};
pub use crate::measurement::{Attempt, Measurement, RunMetric, Unit, Verdict};
pub use crate::options::Options;
pub use crate::outcome::Outcome;
pub use crate::results::{METRICS, Runs, Summarised};

/// One kind of file.
struct Format {
    /// Is given the start of a file, which may end anywhere.
    recognises: fn(&str, &Options) -> bool,
    /// Adds the file's results. An error is the cause and the remedy; the caller names the file.
    read: fn(&Log, &Options, &mut Runs) -> Result<(), String>,
}

const FORMATS: &[Format] = &[
    Format { recognises: collectives::table::recognises, read: collectives::table::read },
    Format { recognises: collectives::document::recognises, read: collectives::document::read },
    Format { recognises: diagnostics::table::recognises, read: diagnostics::table::read },
    Format { recognises: diagnostics::document::recognises, read: diagnostics::document::read },
    Format { recognises: telemetry::dmon::recognises, read: telemetry::dmon::read },
    Format { recognises: telemetry::exporter::recognises, read: telemetry::exporter::read },
    Format { recognises: stopped::recognises, read: stopped::read },
    Format { recognises: training::formats::is_log, read: training::formats::read_log },
    Format { recognises: training::formats::is_record, read: training::formats::read_record },
    // Last, since rows without a header count only in a file that holds nothing else.
    Format { recognises: telemetry::query::recognises, read: telemetry::query::read },
];

/// Whether a file that starts like this is worth reading whole.
pub fn recognises(head: &Text, options: &Options) -> bool {
    FORMATS.iter().any(|format| (format.recognises)(head, options))
}

/// Adds the results in `log` to `runs`. A job's log may hold several formats, and each is read.
pub fn read(log: &Log, options: &Options, mut runs: Runs) -> Result<Runs, String> {
    for format in FORMATS.iter().filter(|format| (format.recognises)(&log.text, options)) {
        (format.read)(log, options, &mut runs)?;
    }
    if runs.is_empty() {
        return Err("it starts like the log of a run, but holds no result; run it again".to_owned());
    }
    stopped::after_tests(log, options, &mut runs);
    if !can_be_stored(&mut runs) {
        return Err("some of its numbers are too large or too small to compute with; correct them"
            .to_owned());
    }
    Ok(runs)
}

/// JSON has no infinity, so a report that held one would be read again as another, or not at all.
fn can_be_stored(runs: &mut Runs) -> bool {
    // These can be long, and hold only numbers as they were logged.
    let training_logs = std::mem::take(&mut runs.training_logs);
    let read_back =
        serde_json::to_vec(&*runs).and_then(|json| serde_json::from_slice::<Runs>(&json));
    let can = read_back.is_ok_and(|read_back| read_back == *runs);
    runs.training_logs = training_logs;
    can
}
