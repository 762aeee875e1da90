//! What follows for each file from the files around it: which stored reports count, and which
//! refusals are failures.

use std::collections::{BTreeMap, BTreeSet};

use kerntime_report::Report;
use kerntime_report::parts::{self, JoinError};

use crate::file::base_name;
use crate::names::{export_stems, profile_stem};
use crate::repeats::count_once;
use crate::{Entry, File, Hashed, Holding, Refusal};

/// Afterwards every result in `entries` counts, and partial reports have become one whole in the
/// place of the first. No [`Refusal::DamagedReport`] is left.
pub fn select<T: Hashed>(entries: &mut Vec<Entry<T>>) -> Result<(), JoinError> {
    let files = Vec::from_iter(entries.iter().map(|entry| entry.file.clone()));
    let folders_with = |has: fn(&Entry<T>) -> bool| {
        let folders = entries.iter().filter(|entry| has(entry)).map(|entry| &entry.file.folder);
        BTreeSet::from_iter(folders.flatten().cloned())
    };
    let (with_results, with_parts) =
        (folders_with(Entry::is_measured), folders_with(Entry::is_part));
    refuse_named(entries);
    count_once(entries);
    pass_over_stored(entries, &files, |entry, folder| {
        with_results.contains(folder)
            || (with_parts.contains(folder) && entry.stored().is_some() && !entry.is_part())
    });
    // What lies beside the parts, such as a scheduler's logs, was no input of their run.
    entries.retain(|entry| {
        let is_beside_parts = |it: &String| with_parts.contains(it) && !with_results.contains(it);
        !matches!(entry.outcome, Err(Refusal::Bystander(_)))
            || !entry.file.folder.as_ref().is_some_and(is_beside_parts)
    });
    join_parts(entries)
}

/// The same for the share of one shard, which measures traces and logs alone. `all` are the files
/// of every shard. `entries` must also have those that [`crate::may_stand_for`] its own.
pub fn select_share<T: Hashed>(entries: &mut [Entry<T>], all: &[File]) {
    refuse_named(entries);
    count_once(entries);
    pass_over_stored(entries, all, |_, _| true);
    for entry in entries.iter_mut().filter(|entry| entry.stored().is_some()) {
        let why = "it is a kerntime report; give it when the parts are merged";
        entry.outcome = Err(Refusal::Failed(why.into()));
    }
}

/// A file that was named was meant to give a result, unless its export does that for it.
fn refuse_named<T>(entries: &mut [Entry<T>]) {
    let traces = entries.iter().filter(|entry| matches!(entry.outcome, Ok(Holding::Trace(_))));
    let exported = traces.flat_map(|entry| export_stems(&entry.file.path));
    let exported = BTreeSet::from_iter(exported.map(str::to_owned));
    for Entry { file, outcome, .. } in entries.iter_mut().filter(|it| it.file.folder.is_none()) {
        let Err(refusal) = outcome else { continue };
        let why = refusal.message().clone();
        let is_exported = profile_stem(&file.path).is_some_and(|stem| exported.contains(stem));
        *refusal = if is_exported { Refusal::Unread(why) } else { Refusal::Failed(why) };
    }
}

/// A stored report does not count beside a file that it covers, nor in a folder where `is_outranked`
/// says so. If it has results that nothing else has, it is then unread.
fn pass_over_stored<T: Hashed>(
    entries: &mut [Entry<T>],
    files: &[File],
    is_outranked: impl Fn(&Entry<T>, &String) -> bool,
) {
    let is_outranked =
        |entry: &Entry<T>| entry.file.folder.as_ref().is_some_and(|it| is_outranked(entry, it));
    let measured = BTreeSet::from_iter(entries.iter().flat_map(hashes_of_measured));
    let counted_parts = entries.iter().filter(|entry| entry.is_part() && !is_outranked(entry));
    let in_parts =
        BTreeSet::from_iter(counted_parts.flat_map(Entry::stored).flat_map(Report::hashes));
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    files
        .iter()
        .for_each(|file| by_name.entry(base_name(&file.path)).or_default().push(&file.path));

    let refusal_of = |entry: &Entry<T>| {
        if let Err(Refusal::DamagedReport(why)) = &entry.outcome {
            let refusal = if is_outranked(entry) { Refusal::Unread } else { Refusal::Failed };
            return Some(refusal(why.clone()));
        }
        let report = entry.stored()?;
        if !is_outranked(entry) && !report.hashes().any(|hash| measured.contains(hash)) {
            return None;
        }
        // A file of that name below the report has been written again since.
        let home = entry.file.path.strip_suffix(base_name(&entry.file.path)).unwrap_or_default();
        let is_superseded = |name: &str| {
            let mut namesakes = by_name.get(base_name(name)).into_iter().flatten();
            namesakes.any(|path| path.starts_with(home) && path.ends_with(name))
        };
        let lacking = report.sources().find(|&(name, hash)| {
            !measured.contains(hash) && !in_parts.contains(hash) && !is_superseded(name)
        });
        Some(match lacking {
            None => Refusal::Bystander(
                "it is an earlier report of these files, which would count twice; give it alone"
                    .into(),
            ),
            Some(_) => Refusal::Unread(
                "it is an earlier report with results of other files; give it alone, or move it"
                    .into(),
            ),
        })
    };
    let refusals = Vec::from_iter(entries.iter().map(refusal_of));
    for (entry, refusal) in entries.iter_mut().zip(refusals) {
        if let Some(refusal) = refusal {
            entry.outcome = Err(refusal);
        }
    }
}

pub(crate) fn hashes_of_measured<T: Hashed>(entry: &Entry<T>) -> Vec<&str> {
    match &entry.outcome {
        Ok(Holding::Trace(trace)) => vec![trace.sha256()],
        Ok(Holding::Runs(runs)) => runs.sources().into_iter().map(|(_, hash)| hash).collect(),
        Ok(Holding::Stored(_)) | Err(_) => Vec::new(),
    }
}

/// A folder with all the parts of a run is one result. The other parts must be one together.
fn join_parts<T>(entries: &mut Vec<Entry<T>>) -> Result<(), JoinError> {
    let parts = entries.iter().filter(|entry| entry.is_part());
    let folders = BTreeSet::from_iter(parts.filter_map(|entry| entry.file.folder.clone()));
    for folder in folders {
        // If they are not all there, the second try says so.
        let _ = join(entries, |file| file.folder.as_ref() == Some(&folder));
    }
    join(entries, |_| true)
}

fn join<T>(
    entries: &mut Vec<Entry<T>>,
    is_chosen: impl Fn(&File) -> bool,
) -> Result<(), JoinError> {
    let mut later_parts = BTreeSet::new();
    let chosen = entries.iter_mut().filter(|entry| is_chosen(&entry.file));
    parts::join(chosen.filter_map(|Entry { id, file, outcome }| {
        let Ok(Holding::Stored(report)) = outcome else { return None };
        if report.shard.as_ref()?.index > 0 {
            later_parts.insert(*id);
        }
        Some((file.path.clone(), &mut **report))
    }))?;
    entries.retain(|entry| !later_parts.contains(&entry.id));
    Ok(())
}
