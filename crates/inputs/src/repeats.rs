//! One result can come in several files, and counts once.

use std::collections::BTreeMap;

use kerntime_logs::words::unpacked;
use kerntime_report::FileNote;

use crate::file::base_name;
use crate::select::hashes_of_measured;
use crate::{Entry, File, Hashed, Holding, Refusal};

const XPLANE: &str = ".xplane.pb";
/// JAX writes this beside the profile, if asked.
const FOR_PERFETTO: &str = "perfetto_trace.json";
/// By their suffixes: the form that counts, and one that gives way to it.
const FORMS: [(&str, &str); 8] = [
    // The Chrome form stops at a million events.
    (XPLANE, ".trace.json"),
    (XPLANE, ".json"),
    ("_results.db", "_results.json"),
    ("_results.db", "_kernel_trace.csv"),
    ("_results.json", "_kernel_trace.csv"),
    (".sqlite", ".nsys-rep"),
    (".sqlite3", ".nsys-rep"),
    (".db", ".nsys-rep"),
];

/// Makes bystanders of the lesser forms of a profile, and of an archive's copies of other inputs.
pub fn count_once<T: Hashed>(entries: &mut [Entry<T>]) {
    let is_trace = |entry: &Entry<T>| matches!(entry.outcome, Ok(Holding::Trace(_)));
    let better = entries.iter().filter(|it| is_trace(it) && may_be_better_form(&it.file));
    let better = Vec::from_iter(better.map(|entry| entry.file.clone()));
    let mut by_hash = BTreeMap::<_, Vec<&File>>::new();
    for entry in entries.iter() {
        hashes_of_measured(entry)
            .first()
            .iter()
            .for_each(|&&it| by_hash.entry(it).or_default().push(&entry.file));
    }
    let reasons = Vec::from_iter(entries.iter().map(|entry| {
        let (own, hash) = (&entry.file, *hashes_of_measured(entry).first()?);
        if is_trace(entry) && better.iter().any(|other| is_lesser_form(own, other)) {
            return Some(FileNote::OTHER_FORM);
        }
        // Healthy hosts can write the same log, and each may have an archive of its own.
        let within = own.path.strip_prefix(own.archive.as_ref()?)?;
        let is_original = |other: &&File| match is_trace(entry) {
            true => other.archive < own.archive,
            false => other.archive.is_none() && format!("/{}", other.path).ends_with(within),
        };
        by_hash[hash].iter().any(is_original).then_some(FileNote::PACKED_COPY)
    }));
    for (entry, why) in entries.iter_mut().zip(reasons) {
        if let Some(why) = why {
            entry.outcome = Err(Refusal::Bystander(why.into()));
        }
    }
}

/// Whether `other` must be read to know if `own` counts. Each comes with its size.
pub fn may_stand_for((other, other_bytes): (&File, u64), (own, bytes): (&File, u64)) -> bool {
    (other_bytes == bytes && other.archive < own.archive)
        || (may_be_better_form(other) && is_lesser_form(own, other))
}

fn may_be_better_form(file: &File) -> bool {
    FORMS.iter().any(|(counts, _)| unpacked(&file.path).ends_with(counts))
}

fn is_lesser_form(own: &File, other: &File) -> bool {
    let [own, other] = [own, other].map(|file| unpacked(&file.path));
    let is_beside = || own.strip_suffix(FOR_PERFETTO) == other.strip_suffix(base_name(other));
    let has_its_stem = |(counts, lesser): &(&str, &str)| {
        other.strip_suffix(counts).is_some_and(|stem| own.strip_suffix(lesser) == Some(stem))
    };
    FORMS.iter().any(has_its_stem) || (other.ends_with(XPLANE) && is_beside())
}
