//! Predictions, as `kerntime whatif` makes them.

use std::collections::BTreeSet;
use std::sync::Arc;

use kerntime_compare::whatif::{Changes, predict};
use kerntime_render::html::prediction::{self, Choice};
use kerntime_report::{Given, Report};
use serde::{Deserialize, Serialize};

use crate::Session;
use crate::entry::{Arrival, Entry};
use crate::events::{Events, Outline};

#[derive(Clone, PartialEq, Deserialize)]
pub struct WhatIf {
    /// Each as `--scale` takes it.
    scales: Vec<String>,
    /// Whether all ranks of the trace's job are replayed.
    whole_job: bool,
    rank: Option<u64>,
}

pub struct Prediction {
    asked: (usize, WhatIf),
    pub shown: Shown,
    /// Of the trace that was asked for.
    pub events: Arc<Events>,
    pub outline: Arc<Outline>,
}

#[derive(Serialize)]
pub struct Shown {
    summary: String,
    tables: String,
}

impl Session {
    pub(crate) fn choices(&self, trace: usize) -> Result<Vec<Choice>, String> {
        let analysis = &self.trace(trace)?.analysis;
        Ok(prediction::choices(analysis, &analysis.devices[self.gpu(trace, None)?]))
    }

    pub(crate) fn prediction(
        &mut self,
        trace: usize,
        what_if: &WhatIf,
    ) -> Result<&Prediction, String> {
        let asked = (trace, what_if.clone());
        let known = self.prediction.take().filter(|it| it.asked == asked);
        let prediction = known.map_or_else(|| self.predict(trace, what_if), Ok)?;
        Ok(self.prediction.insert(prediction))
    }

    fn predict(&mut self, trace: usize, what_if: &WhatIf) -> Result<Prediction, String> {
        // It may hold the prediction before this one.
        self.timeline = None;
        let scales =
            what_if.scales.iter().map(|it| it.parse().map_err(|why| format!("{it}: {why}")));
        let changes =
            Changes { scales: Result::from_iter(scales)?, cuda_graphs: false, rank: what_if.rank };
        let job = self.job_of(trace).filter(|_| what_if.whole_job);
        let ranks = job.iter().flat_map(|&job| &self.report().jobs[job].ranks);
        let traces = Vec::from_iter(BTreeSet::from_iter(ranks.map(|it| it.trace).chain([trace])));
        let joined = self.events(&traces)?.iter().map(|it| it.joined.clone()).collect();

        let mut report = Report::default();
        report.traces.extend(traces.iter().map(|&at| self.report().traces[at].clone()));
        let label = job.map_or(self.trace(trace)?.file.clone(), |_| "the job".to_owned());
        let recorded = Given { label, is_folder: false, files: Vec::new(), report };
        let (mut positions, mut events) = (traces.iter(), None);
        let diff = predict(recorded, joined, &changes, |joined, analysis| {
            if positions.next() == Some(&trace) {
                events = Some(Events::new(Arc::new(joined), analysis));
            }
        });
        let (diff, events) =
            (diff.map_err(|error| error.to_string())?, events.ok_or("nothing was predicted")?);
        let summary = prediction::summary(&diff, &self.command(&traces, &changes));
        Ok(Prediction {
            asked: (trace, what_if.clone()),
            shown: Shown { summary, tables: prediction::tables(&diff) },
            outline: Arc::new(Outline::new(&events.joined)),
            events,
        })
    }

    /// For a POSIX shell, in the folder that the files were given from.
    fn command(&self, traces: &[usize], changes: &Changes) -> String {
        let entries = Vec::from_iter(traces.iter().filter_map(|&at| self.entry_of(at)));
        let is_among_them = |entry: &Entry| entries.iter().any(|it| it.id == entry.id);
        let whole_folder = entries[0].file.folder.clone().filter(|folder| {
            let mut within =
                self.entries.iter().filter(|it| it.file.folder.as_ref() == Some(folder));
            entries.iter().all(|it| it.file.folder.as_ref() == Some(folder))
                && within.all(|it| {
                    is_among_them(it) || (it.outcome.is_err() && self.failure(it).is_none())
                })
        });
        let paths = whole_folder
            .map_or_else(|| entries.iter().map(|it| it.path()).collect(), |it| vec![it]);
        let mut words = match entries[0].arrival {
            Arrival::Sample => vec!["--sample".to_owned()],
            _ => paths
                .into_iter()
                .map(|it| if it.starts_with('-') { format!("./{it}") } else { it })
                .collect(),
        };
        let captures = self.entries.iter().filter(|it| self.captured().used.contains(&it.id));
        let options = self
            .chosen
            .flags()
            .into_iter()
            .chain(captures.map(|it| ("--graph-capture", it.path())));
        for (flag, value) in
            changes.flags().into_iter().chain(options.map(|(flag, it)| (flag, Some(it))))
        {
            match value {
                Some(value) if value.starts_with('-') => words.push(format!("{flag}={value}")),
                value => words.extend([flag.to_owned()].into_iter().chain(value)),
            }
        }
        let words = ["kerntime", "whatif"].into_iter().chain(words.iter().map(String::as_str));
        shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default()
    }
}
