//! A job that dies before its first result leaves a log that nothing recognises.

use std::collections::BTreeSet;

use kerntime_logs::Runs;
use kerntime_logs::training::SweptFiles;
use kerntime_logs::words::{unpacked, without_digits};
use kerntime_trace::Foreign;

use crate::FileNote;

const SUFFIXES: [&str; 3] = [".log", ".out", ".stdout"];

/// Those of `skipped` that seem to be logs of runs like the ones in `runs`.
pub fn unread_logs<'a>(
    runs: &Runs,
    skipped: impl IntoIterator<Item = &'a FileNote>,
) -> Vec<&'a FileNote> {
    let swept = SweptFiles::new(&runs.sweep_records);
    let shapes = BTreeSet::from_iter(runs.sources().into_iter().map(|(file, _)| shape(file)));
    let of_training = runs.training_logs.iter().filter(|log| !swept.has(&log.file, &log.sha256));
    let of_training = BTreeSet::from_iter(of_training.map(|log| shape(&log.file)));

    let is_a_log = |note: &&FileNote| {
        let shape = shape(&note.file);
        let name = own_name(&shape);
        let is_empty = *note.message == Foreign::Empty.to_string();
        let is_named_so = SUFFIXES.iter().any(|suffix| name.ends_with(suffix));
        // Any log among those of tests is a test's. A training job has others, such as its tools'.
        let is_of_a_test = runs.has_tests()
            && (is_named_so || (name.ends_with(".txt") && (is_empty || name.contains("diag"))));
        let is_of_training = !swept.has(&note.file, "")
            && of_training.iter().any(|other| is_of_like_run(&shape, other, is_empty));
        // macOS keeps a file's attributes in a `._` twin.
        (is_of_a_test || is_of_training || shapes.contains(&shape)) && !name.starts_with("._")
    };
    skipped.into_iter().filter(|note| !note.is_repeat()).filter(is_a_log).collect()
}

/// As `b/train.log` is beside `a/train.log`, `train-b.log` beside `train-a.log`, and an empty
/// `b.log` beside `a.log`. A log of errors is another kind, and is best empty.
fn is_of_like_run(shape: &str, read: &str, is_empty: bool) -> bool {
    let (name, read_name) = (own_name(shape), own_name(read));
    let is_beside = shape.strip_suffix(name) == read.strip_suffix(read_name);
    let words = |name| str::split(name, |it: char| !it.is_alphabetic());
    let (first, suffix) = (|name| words(name).next(), |name| words(name).next_back());
    let is_alike =
        suffix(name) == suffix(read_name) && (is_empty || first(name) == first(read_name));
    name == read_name || (is_beside && is_alike && !name.contains("err"))
}

fn shape(file: &str) -> String {
    without_digits(unpacked(file))
}

fn own_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
