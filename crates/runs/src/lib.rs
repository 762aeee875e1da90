//! Logs and tables to the results of runs.
//!
//! [`read`] knows a file by its content. A new format is one file and one line in `FORMATS`; a new
//! kind of result is a field of [`Runs`], which `check`, `diff`, `seal` and `verify` then handle
//! through [`Runs::measurements`], [`Runs::attempts`] and its JSON.

pub mod collectives;
pub mod diagnostics;
mod log;
mod measurement;
mod options;
mod results;
pub mod statistics;
pub mod telemetry;
pub mod training;

pub use crate::log::{Log, Text};
pub use crate::measurement::{Attempt, Measurement, RunMetric, Unit, Verdict};
pub use crate::options::Options;
pub use crate::results::{METRICS, Outcome, Runs};

/// One kind of file.
struct Format {
    /// Is given the start of a file, which may end anywhere.
    recognises: fn(&str, &Options) -> bool,
    /// Adds the file's results. An error is the cause and the remedy; the caller names the file.
    read: fn(&Log, &Options, &mut Runs) -> Result<(), String>,
}

const FORMATS: &[Format] = &[training::LOG, training::RECORD, training::TABLE];

/// Whether a file that starts like this is worth reading whole.
pub fn recognises(head: &Text, options: &Options) -> bool {
    FORMATS.iter().any(|format| (format.recognises)(head, options))
}

/// The results in `log`. A job's log may hold several formats, and each is read.
pub fn read(log: &Log, options: &Options) -> Result<Runs, String> {
    let mut runs = Runs::default();
    for format in FORMATS.iter().filter(|format| (format.recognises)(&log.text, options)) {
        (format.read)(log, options, &mut runs)?;
    }
    if runs.is_empty() {
        return Err("it starts like the log of a run, but holds no result; run it again".to_owned());
    }
    Ok(runs)
}
