//! Reads inputs of any format side by side, with a progress bar.

use std::collections::{BTreeMap, BTreeSet};
use std::slice;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, bail};
use kerntime_analysis::{Error, Options};
use kerntime_inputs::{Content, Entry, Hashed, Holding, Reader, Refusal};
use kerntime_joined::Joined;
use kerntime_report::FileNote;
use kerntime_trace::{DiskReader, Foreign, OnDisk, Reading, StoredTrace};

use crate::drafts;
use crate::inputs::Input;
use crate::output::{self, Destination};
use crate::progress::Progress;

/// An entry for each input, whose `id` is its position.
pub fn analyse(
    inputs: &[Input],
    options: &Options,
    run_options: &kerntime_logs::Options,
) -> Vec<Entry> {
    entries(inputs, options, run_options, |_, joined| {
        kerntime_analysis::analyse(joined).map(Box::new)
    })
}

/// The same, but each trace is read by itself, as evidence and shards need.
pub fn analyse_apart(
    inputs: &[Input],
    options: &Options,
    run_options: &kerntime_logs::Options,
) -> Vec<Entry> {
    let keep = |_: &Input, joined: Arc<Joined>| kerntime_analysis::analyse(&joined).map(Box::new);
    numbered(inputs, outcomes(inputs, options, run_options, keep))
}

/// `keep` makes of each trace what is needed of it. A trace in which graphs are only captured is no run,
/// if another in its folder replays them.
pub fn entries<T: Send>(
    inputs: &[Input],
    options: &Options,
    run_options: &kerntime_logs::Options,
    keep: impl Fn(&Input, &Joined) -> Result<T, Error> + Sync,
) -> Vec<Entry<T>> {
    let (captures, replays) = (Mutex::new(BTreeMap::new()), Mutex::new(BTreeSet::new()));
    let mut all = outcomes(inputs, options, run_options, |input, joined| {
        match (input.is_found(), joined.replays_graphs()) {
            (true, true) => drop(locked(&replays).insert(input.file.path.clone())),
            (true, false) if joined.captures_graphs() => {
                drop(locked(&captures).insert(input.file.path.clone(), joined.clone()))
            }
            _ => {}
        }
        keep(input, &joined)
    });
    let (captures, replays) = (locked(&captures), locked(&replays));
    for (at, input) in inputs
        .iter()
        .enumerate()
        .filter(|(_, it)| !captures.is_empty() && replays.contains(&it.file.path))
    {
        // Servers keep their captures in a folder beside the replay.
        let folder = &input.file.path[..input.file.path.rfind('/').map_or(0, |at| at + 1)];
        let beside = Vec::from_iter(inputs.iter().enumerate().filter_map(|(at, it)| {
            captures
                .get(&it.file.path)
                .filter(|_| it.file.path.starts_with(folder))
                .map(|capture| (at, capture))
        }));
        let with =
            beside.iter().fold(options.clone(), |options, it| options.graph_capture(it.1.clone()));
        let is_matched = AtomicBool::new(false);
        let again = outcomes(slice::from_ref(input), &with, run_options, |input, joined| {
            is_matched.store(joined.graph_kernels.uses_other_traces(), Ordering::Relaxed);
            keep(input, &joined)
        });
        if is_matched.into_inner() {
            all.splice(at..=at, again);
            beside.iter().for_each(|&(at, _)| {
                all[at] = Err(Refusal::Bystander(FileNote::GRAPH_CAPTURE.into()))
            });
        }
    }
    numbered(inputs, all)
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn outcomes<T: Send>(
    inputs: &[Input],
    options: &Options,
    run_options: &kerntime_logs::Options,
    keep: impl Fn(&Input, Arc<Joined>) -> Result<T, Error> + Sync,
) -> Vec<Result<Holding<T>, Refusal>> {
    let reading = options.settings().reading;
    side_by_side(inputs, reading.threads, |input, threads, progress| {
        let content = read(input, &Reading { threads, ..reading }, run_options, progress)?;
        content.map_trace(|trace| keep(input, Arc::new(Joined::new(trace, options.settings()))))
    })
}

fn numbered<T>(inputs: &[Input], outcomes: Vec<Result<Holding<T>, Refusal>>) -> Vec<Entry<T>> {
    let entries = inputs.iter().zip(outcomes).enumerate();
    entries.map(|(id, (input, outcome))| Entry { id, file: input.file.clone(), outcome }).collect()
}

/// Settles what counts among the `entries` of `inputs`, and fails if writing would replace it.
pub fn select<T: Hashed>(
    entries: &mut Vec<Entry<T>>,
    inputs: &[Input],
    destinations: &[Destination],
) -> Result<()> {
    let spare =
        |entry: &Entry<T>| destinations.iter().try_for_each(|it| it.spare(&inputs[entry.id]));
    // What an earlier run wrote into the folder that it covers is no input of this one.
    let is_earlier_output = |entry: &Entry<T>| {
        let is_skipped = matches!(entry.outcome, Err(Refusal::Bystander(_) | Refusal::Unread(_)));
        is_skipped && entry.file.folder.is_some() && spare(entry).is_err()
    };
    let parts = || entries.iter().filter(|entry| entry.is_part());
    parts().try_for_each(spare)?;
    let first_part = parts().next().map(|entry| entry.file.given_as().to_owned());
    if let Err(error) = kerntime_inputs::select(entries) {
        // One of the failures may be a part that is missing.
        entries.iter().for_each(announce_failure);
        bail!("{}: {error}", first_part.unwrap_or_default());
    }
    entries.retain(|entry| !is_earlier_output(entry));
    entries.iter().try_for_each(spare)
}

pub fn announce_failure<T>(entry: &Entry<T>) {
    if let Err(Refusal::Failed(why)) = &entry.outcome {
        output::error(&format!("{}: {why}", entry.file.label()));
    }
}

/// Runs `task` on each input, telling it how many threads it may use.
pub fn side_by_side<T: Send>(
    inputs: &[Input],
    threads: usize,
    task: impl Fn(&Input, usize, &Progress) -> T + Sync,
) -> Vec<T> {
    let total_bytes: u64 = inputs.iter().map(|input| input.size_bytes).sum();
    let is_size_known = inputs.iter().all(|input| input.is_found() || input.size_bytes > 0);
    let progress = Progress::new(is_size_known.then_some(total_bytes));
    if let [only] = inputs {
        return vec![task(only, threads, &progress)];
    }
    let mut order = Vec::from_iter(inputs.iter().enumerate());
    order.sort_by_key(|(_, input)| input.place_in_archive());
    let (task, progress) = (&task, &progress);
    let tasks = order.into_iter().map(|(at, input)| {
        // By its share of the bytes, so that one large file among small ones is not left on one core.
        let share = input.size_bytes as f64 / total_bytes.max(1) as f64;
        move || (at, task(input, (share * threads as f64).round().max(1.0) as usize, progress))
    });
    let (mut outcomes, ()) = kerntime_trace::side_by_side(threads, tasks, || {});
    outcomes.sort_by_key(|(at, _)| *at);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}

/// For the commands that take nothing but traces.
pub fn trace(
    input: &Input,
    reading: &Reading,
    progress: &Progress,
) -> Result<Arc<StoredTrace>, Refusal> {
    read(input, reading, &Default::default(), progress)?.into_trace()
}

pub fn read(
    input: &Input,
    reading: &Reading,
    run_options: &kerntime_logs::Options,
    progress: &Progress,
) -> Result<Content, Refusal> {
    let mut source = progress.watch(input.open()?);
    let disk: DiskReader = &|format, content, reading| {
        // Exporting takes minutes, and would give what is read anyway.
        let is_exported = || input.path().is_some_and(|it| it.with_extension("sqlite").is_file());
        if format == OnDisk::NsightReport && input.is_found() && is_exported() {
            return Err(kerntime_trace::Error::NotATrace(Foreign::NsightReport));
        }
        kerntime_sqlite::read(format, content, input.path(), reading, drafts::temporary)
    };
    let reader = Reader { reading: *reading, run_options, disk: Some(disk) };
    kerntime_inputs::read(&input.file, &mut source, &reader)
}
