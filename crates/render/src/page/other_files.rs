//! The files that gave no result: those that failed, logs of runs that may have died, those that
//! may hold results, and the rest.

use kerntime_logs::training::SweptFiles;
use kerntime_report::{FileNote, Report, unread_logs};

use super::{Block, View};

const ERRORS_EXPLAINED: usize = 3;
/// Files named in one sentence before the rest are only counted.
const FILES_NAMED: usize = 12;

/// The warnings, and what was only skipped.
pub(super) fn blocks(report: &Report, view: &View) -> [Vec<Block>; 2] {
    let mut blocks = Vec::new();
    let errors = Vec::from_iter(&report.errors);
    if view.full || errors.len() <= ERRORS_EXPLAINED {
        let explain = |it: &&FileNote| format!("No result for {}: {}.", it.file, it.message);
        blocks.extend(errors.iter().map(explain).map(Block::Warning));
    } else {
        blocks.push(Block::Warning(format!("No result for {}.", list(&errors, view))));
    }

    let swept = SweptFiles::new(&report.runs.sweep_records);
    let mut skipped = Vec::from_iter(report.skipped.iter().filter(|it| !swept.has(&it.file, "")));
    let logs = unread_logs(&report.runs, skipped.iter().copied());
    skipped.retain(|note| !logs.contains(note));
    if !logs.is_empty() {
        let files = list(&logs, view);
        blocks.push(Block::Warning(format!("A run may have died, and left no result in {files}.")));
    }
    let (unread, skipped): (Vec<_>, Vec<_>) = skipped.into_iter().partition(|note| note.unread);
    if view.full || unread.len() <= ERRORS_EXPLAINED {
        let explain =
            |it: &&FileNote| format!("{} may hold a result, but {}.", it.file, it.message);
        blocks.extend(unread.iter().map(explain).map(Block::Warning));
    } else {
        let files = list(&unread, view);
        blocks.push(Block::Warning(format!("Not read, though they may hold results: {files}.")));
    }
    let warnings = std::mem::take(&mut blocks);
    let (captures, skipped): (Vec<_>, Vec<_>) =
        skipped.into_iter().partition(|note| note.message.as_str() == FileNote::GRAPH_CAPTURE);
    if !captures.is_empty() {
        blocks.push(Block::Paragraph(format!(
            "Taken as captures of graphs: {}.",
            list(&captures, view)
        )))
    }
    if !skipped.is_empty() {
        blocks.push(Block::Paragraph(format!("Skipped, as not traces: {}.", list(&skipped, view))));
    }
    if !view.full && [errors, logs, unread, skipped].iter().any(|notes| notes.len() > FILES_NAMED) {
        blocks.push(Block::Hint("--full names them all.".to_owned()));
    }
    [warnings, blocks]
}

fn list(notes: &[&FileNote], view: &View) -> String {
    let named = if view.full { notes.len() } else { notes.len().min(FILES_NAMED) };
    let names = Vec::from_iter(notes[..named].iter().map(|note| note.file.as_str())).join(", ");
    match notes.len() - named {
        0 => names,
        more => format!("{names} and {more} more"),
    }
}
