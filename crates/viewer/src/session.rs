//! The files given so far, and their report.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use kerntime_analysis::Options;
use kerntime_inputs::{File, Holding, Refusal, is_draft, keep_folders};
use kerntime_render::html::pieces::Outcome;
use kerntime_report::{FileNote, FullReport, Report, TraceReport};
use kerntime_trace::Reading;

use crate::captures::Captured;
use crate::entry::{Arrival, Entry, Results, Source};
use crate::events::Events;
use crate::options::{Chosen, Values};
use crate::timeline::Timeline;
use crate::verify::Signers;
use crate::whatif::Prediction;

#[derive(Default)]
pub struct Session {
    /// What `kerntime view` was started with, what the page has added to that, and both together.
    pub(crate) flags: Chosen,
    pub(crate) values: Values,
    pub(crate) chosen: Chosen,
    pub(crate) signers: Option<Signers>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) next_id: u32,
    /// With the ids of their entries, the latest first.
    pub(crate) loaded: Vec<(u32, Arc<Events>)>,
    // These follow from the entries, and go when those change.
    shown: OnceCell<Shown>,
    pub(crate) captured: OnceCell<Captured>,
    pub(crate) verifications: OnceCell<Vec<Outcome>>,
    pub(crate) timeline: Option<Timeline>,
    pub(crate) prediction: Option<Prediction>,
}

/// What `kerntime report` would give, with the files that failed kept apart.
struct Shown {
    report: FullReport<'static>,
    /// The paths of the stored reports that count in it.
    stored: Vec<String>,
    /// By the id of their entry.
    failures: BTreeMap<usize, String>,
    has_evidence: bool,
    /// For each trace of the report, the position of its entry; none for a stored report's.
    entries: Vec<Option<usize>>,
}

impl Session {
    pub fn new(options: Options, run_options: kerntime_logs::Options) -> Self {
        let flags = Chosen { options, run_options, graph_capture: None };
        Self { chosen: flags.clone(), flags, ..Self::default() }
    }

    /// With the options that hold now. A trace's hash may be left out unless `hashes`.
    pub fn read(
        &mut self,
        file: &File,
        source: &dyn Source,
        hashes: bool,
    ) -> Result<Results, Refusal> {
        self.make_room();
        let reading = Reading { hashes, ..self.chosen.reading() };
        Results::new(source.content(file, reading, &self.chosen.run_options)?, &self.chosen.options)
    }

    pub fn add(
        &mut self,
        file: File,
        source: Box<dyn Source>,
        results: Result<Results, Refusal>,
        arrival: Arrival,
    ) {
        let id = self.next_id;
        self.next_id += 1;
        if file.folder.is_some() && is_draft(file.own_name()) {
            return;
        }
        let joined = results.as_ref().ok().and_then(|it| it.events.clone());
        let mut entry = Entry::new(id, file, source, arrival);
        entry.hold(results, &self.chosen.run_options);
        self.retain(|earlier| !earlier.is_replaced_by(&entry));
        self.loaded
            .extend(joined.zip(entry.analysis()).map(|(it, own)| (id, Events::new(it, own))));
        self.entries.push(entry);
    }

    /// Frees the events of all traces, since the next may need the memory.
    pub(crate) fn make_room(&mut self) {
        (self.loaded, self.timeline, self.prediction) = Default::default();
    }

    /// Whether the page would have more to show than errors.
    pub fn has_content(&self) -> bool {
        self.has_results() || self.has_evidence()
    }

    /// The files that should have given results, with their folders, and why they did not.
    pub fn failures(&self) -> Vec<FileNote> {
        let failure = |entry: &Entry| {
            let message = self.failure(entry)?.to_owned();
            Some(FileNote::new(entry.file.label().to_owned(), message.into()))
        };
        self.entries.iter().filter_map(failure).collect()
    }

    /// Where there is evidence, any file may have been given because that speaks of it.
    pub(crate) fn failure<'a>(&'a self, entry: &'a Entry) -> Option<&'a str> {
        let is_only_attached =
            matches!(entry.outcome, Err(Refusal::Bystander(_) | Refusal::Unread(_)))
                && self.shown().has_evidence;
        let failure = self.shown().failures.get(&(entry.id as usize));
        let failure = failure.filter(|_| entry.evidence.is_none() && !is_only_attached);
        entry.fault_as_evidence.as_ref().or(failure).map(String::as_str)
    }

    /// With an archive go its files.
    pub(crate) fn remove(&mut self, ids: &[u32]) {
        let archives = self.entries.iter().filter(|it| ids.contains(&it.id) && it.is_archive());
        let archives = Vec::from_iter(archives.map(|it| it.file.archive.clone()));
        self.retain(|it| !ids.contains(&it.id) && !archives.contains(&it.file.archive));
    }

    pub(crate) fn retain(&mut self, keeps: impl Fn(&Entry) -> bool) {
        self.entries.retain(keeps);
        self.loaded.retain(|(id, _)| self.entries.iter().any(|entry| entry.id == *id));
        (self.shown, self.captured, self.verifications) = Default::default();
        (self.timeline, self.prediction) = Default::default();
    }

    pub(crate) fn has_results(&self) -> bool {
        self.entries.iter().any(|entry| entry.outcome.is_ok())
    }

    pub(crate) fn has_evidence(&self) -> bool {
        self.entries.iter().any(|entry| entry.evidence.is_some())
    }

    pub(crate) fn report(&self) -> &FullReport<'static> {
        &self.shown().report
    }

    pub(crate) fn stored_reports(&self) -> &[String] {
        &self.shown().stored
    }

    /// Exactly what `kerntime report` gives for the same files.
    pub(crate) fn whole_report(&self) -> Result<Report, String> {
        Ok(kerntime_inputs::report(self.select(&self.entries)?))
    }

    fn shown(&self) -> &Shown {
        self.shown.get_or_init(|| {
            let mut entries = self.with_their_captures(&self.entries);
            let joined = kerntime_inputs::select(&mut entries);
            let mut failures = BTreeMap::new();
            for entry in &entries {
                if let Err(Refusal::Failed(why)) = &entry.outcome {
                    failures.insert(entry.id, why.to_string());
                }
            }
            entries.retain(|entry| !failures.contains_key(&entry.id) && !entry.is_part());
            let stored = entries.iter().filter(|entry| entry.stored().is_some());
            let stored = stored.map(|entry| entry.file.path.clone()).collect();
            let mut report = kerntime_inputs::report(entries);
            let unjoined = |why: String| FileNote::new("these parts".to_owned(), why.into());
            report.errors.extend(joined.err().map(|error| unjoined(error.to_string())));
            let report = FullReport::new(Cow::Owned(report));
            let measured = self.entries.iter().enumerate();
            let measured = measured.filter_map(|(at, it)| Some((&it.analysis()?.sha256, at)));
            let measured = HashMap::<_, _>::from_iter(measured);
            let entries = report.traces.iter().map(|it| measured.get(&it.analysis.sha256).copied());
            let entries = entries.collect();
            Shown { report, stored, failures, has_evidence: self.has_evidence(), entries }
        })
    }

    /// What counts among `members`.
    pub(crate) fn select<'a>(
        &self,
        members: impl IntoIterator<Item = &'a Entry>,
    ) -> Result<Vec<kerntime_inputs::Entry>, String> {
        let mut entries = self.with_their_captures(members);
        kerntime_inputs::select(&mut entries).map_err(|error| error.to_string())?;
        Ok(entries)
    }

    fn with_their_captures<'a>(
        &self,
        members: impl IntoIterator<Item = &'a Entry>,
    ) -> Vec<kerntime_inputs::Entry> {
        let captured = self.captured();
        // One that was named for an option is no input.
        let is_input = |it: &&Entry| {
            !it.is_archive() && (it.file.folder.is_some() || !captured.used.contains(&it.id))
        };
        let members = members.into_iter().filter(is_input).map(|it| (it, it.file.clone()));
        let mut entries = self.named(members);
        for entry in &mut entries {
            if let Some(analysis) = captured.analysis_of(entry.id as u32) {
                entry.outcome = Ok(Holding::Trace(Box::new(analysis.clone())));
            } else if captured.used.contains(&(entry.id as u32)) {
                entry.outcome = Err(Refusal::Bystander(FileNote::GRAPH_CAPTURE.into()));
            }
        }
        entries
    }

    /// Each by itself, under the name that its file has among the others, which changes as they come and go.
    pub(crate) fn named<'a>(
        &self,
        members: impl IntoIterator<Item = (&'a Entry, File)>,
    ) -> Vec<kerntime_inputs::Entry> {
        let (members, mut files): (Vec<_>, Vec<_>) = members.into_iter().unzip();
        keep_folders(&mut files);
        let Chosen { options, run_options, .. } = &self.chosen;
        let entries = members.into_iter().zip(files).map(|(entry, file)| {
            let outcome = match &entry.outcome {
                // A log's scenario follows from its name.
                Ok(Holding::Runs(_)) if file.name != entry.file.name => {
                    let reading = Reading { hashes: true, ..self.chosen.reading() };
                    entry
                        .source
                        .content(&file, reading, run_options)
                        .and_then(|it| it.analyse(options))
                }
                outcome => outcome.clone(),
            };
            kerntime_inputs::Entry { id: entry.id as usize, file, outcome }
        });
        entries.collect()
    }

    /// The entry that a trace of the report came from; none for a stored report's.
    pub(crate) fn entry_of(&self, trace: usize) -> Option<&Entry> {
        Some(&self.entries[(*self.shown().entries.get(trace)?)?])
    }

    pub(crate) fn trace(&self, trace: usize) -> Result<&TraceReport, &'static str> {
        self.report().traces.get(trace).ok_or("there is no such trace; choose another")
    }

    /// The position of a GPU among those of a trace; without a number, of the first.
    pub(crate) fn gpu(&self, trace: usize, device: Option<i64>) -> Result<usize, &'static str> {
        let mut devices = self.trace(trace)?.analysis.devices.iter();
        let position = devices.position(|it| device.is_none_or(|own| own == it.device));
        position.ok_or("this trace has no GPU work; the overview says why")
    }

    /// The position of the job that has this trace.
    pub(crate) fn job_of(&self, trace: usize) -> Option<usize> {
        self.report().jobs.iter().position(|job| job.ranks.iter().any(|it| it.trace == trace))
    }
}
