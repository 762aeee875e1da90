//! From the entries that [`crate::select`] has gone through to a report, or to a side of a
//! comparison.

use std::collections::{BTreeMap, BTreeSet};

use kerntime_logs::training::SweptFiles;
use kerntime_logs::words::{unpacked, without_digits};
use kerntime_report::{FileKind, FileNote, Given, GivenFile, Report, TraceReport, unread_logs};

use crate::names::{export_stems, profile_stem};
use crate::{Entry, Holding, Refusal};

pub fn report(entries: impl IntoIterator<Item = Entry>) -> Report {
    let mut report = report_of_share(entries);
    mark_unread(&mut report);
    report
}

/// Settles which of its skipped files may be results, now that its traces are known.
pub fn mark_unread(report: &mut Report) {
    LostResults::among([&*report]).mark(report);
}

/// What depends on the files of other shards is left until the parts are merged.
pub fn report_of_share(entries: impl IntoIterator<Item = Entry>) -> Report {
    let mut report = Report::default();
    entries.into_iter().for_each(|entry| add(&mut report, entry));
    report
}

/// What each file or folder that was given holds, in the order given.
pub fn side(entries: impl IntoIterator<Item = Entry>) -> Vec<Given> {
    let (mut side, mut positions) = (Vec::new(), BTreeMap::new());
    for entry in entries {
        let label = entry.file.given_as().to_owned();
        let is_folder = entry.file.folder.is_some();
        let position = *positions.entry(label.clone()).or_insert(side.len());
        if position == side.len() {
            side.push(Given { label, is_folder, files: Vec::new(), report: Report::default() });
        }
        let kind = match &entry.outcome {
            Ok(Holding::Trace(_)) => Some(FileKind::Trace),
            Ok(Holding::Runs(_)) => Some(FileKind::Log),
            Ok(Holding::Stored(report)) if report.as_stated => Some(FileKind::Evidence),
            Ok(Holding::Stored(_)) => Some(FileKind::Report),
            Err(_) => None,
        };
        side[position]
            .files
            .extend(kind.map(|kind| GivenFile { file: entry.file.path.clone(), kind }));
        add(&mut side[position].report, entry);
    }
    let lost = LostResults::among(side.iter().map(|given| &given.report));
    side.iter_mut().for_each(|given| lost.mark(&mut given.report));
    side
}

fn add(report: &mut Report, Entry { file, outcome, .. }: Entry) {
    let file = file.name;
    let is_stored = matches!(outcome, Ok(Holding::Stored(_)));
    report.redacted &= is_stored;
    match outcome {
        Ok(Holding::Trace(analysis)) => {
            report.traces.push(TraceReport { file, analysis: *analysis })
        }
        Ok(Holding::Runs(runs)) => report.runs.append(runs),
        Ok(Holding::Stored(stored)) => report.absorb(*stored),
        Err(Refusal::Bystander(why)) => report.skipped.push(FileNote::new(file, why)),
        Err(Refusal::Unread(why)) => {
            report.skipped.push(FileNote { file, message: why, unread: true });
        }
        Err(Refusal::Failed(why) | Refusal::DamagedReport(why)) => {
            report.errors.push(FileNote::new(file, why));
        }
    }
}

/// What the results say of the skipped files around them. It goes by names alone, so that merged
/// parts come to the same as one run.
struct LostResults {
    /// The stems of the profiles that were read through their exports.
    exported: BTreeSet<String>,
    /// The traces' names without their numbers, which a lost rank's or run's would share.
    shapes: BTreeSet<String>,
}

impl LostResults {
    fn among<'a>(reports: impl IntoIterator<Item = &'a Report>) -> Self {
        let traces = Vec::from_iter(reports.into_iter().flat_map(|report| &report.traces));
        let stems = traces.iter().flat_map(|trace| export_stems(&trace.file));
        Self {
            exported: stems.map(str::to_owned).collect(),
            shapes: traces.iter().map(|trace| without_digits(unpacked(&trace.file))).collect(),
        }
    }

    fn mark(&self, report: &mut Report) {
        // Its names are aliases, and it was marked while they were not.
        if report.redacted {
            return;
        }
        // An attempt is judged by its record, whatever else it left in its folder.
        let swept = SweptFiles::new(&report.runs.sweep_records);
        let logs = unread_logs(&report.runs, &report.skipped).into_iter();
        let logs = BTreeSet::from_iter(logs.map(|note| note.file.clone()));
        for note in report.skipped.iter_mut().filter(|note| !note.is_repeat()) {
            if profile_stem(&note.file).is_some_and(|stem| self.exported.contains(stem)) {
                *note = FileNote::new(note.file.clone(), "it is read through its export".into());
            } else if swept.has(&note.file, "") {
                note.unread = false;
            } else {
                let shape = without_digits(unpacked(&note.file));
                note.unread |= self.shapes.contains(&shape) || logs.contains(&note.file);
            }
        }
    }
}
