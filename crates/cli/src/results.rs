//! Results to compare or export, from whatever holds them: traces, logs, folders, stored reports or
//! evidence.

use std::path::PathBuf;
use std::slice;

use anyhow::{Result, anyhow, bail};
use kerntime_analysis::Options;
use kerntime_report::{FileNote, Given, Report, unread_logs};

use crate::inputs::{self, Input};
use crate::load;
use crate::output::Destination;

/// What each file or folder among `inputs` holds. What could not be read is in its `errors`.
pub fn side(
    inputs: &[Input],
    options: &Options,
    run_options: &kerntime_logs::Options,
    destination: &Destination,
) -> Result<Vec<Given>> {
    let mut entries = load::analyse(inputs, options, run_options);
    load::select(&mut entries, inputs, slice::from_ref(destination))?;
    Ok(kerntime_inputs::side(entries))
}

/// One report of all `paths`. A file that was not read stops it, since a table without that
/// attempt would look better than the truth.
pub fn whole(
    paths: &[PathBuf],
    options: &Options,
    run_options: &kerntime_logs::Options,
    destination: &Destination,
) -> Result<Report> {
    let (mut report, mut unread) = (Report::default(), None);
    for given in side(&inputs::expand(paths, options)?, options, run_options, destination)? {
        let about = |note: &FileNote| format!("{}: {}", given.path_of(&note.file), note.message);
        if let Some(error) = given.report.errors.first() {
            bail!(about(error));
        }
        unread = unread.or(given.report.skipped.iter().find(|note| note.unread).map(about));
        report.absorb(given.report);
    }
    if let Some(FileNote { file, .. }) = unread_logs(&report.runs, &report.skipped).first() {
        bail!("{file}: it holds no result, so its run may have died; if it is no run's, move it");
    }
    unread.map_or(Ok(report), |why| Err(anyhow!("{why}; if it holds no result, move it")))
}
