//! The tables. A file here defines each column of a table, with the words that `DESCRIBE` shows.

pub(crate) mod attempts;
mod collectives;
mod event;
mod events;
mod windows;

use kerntime_joined::{Joined, StepsError};
use kerntime_logs::training::Benchmark;
use kerntime_ranks::Job;
use kerntime_report::Report;

use self::event::Events;
use crate::{Frame, Table, Wanted};

const FILE: &str = "The input, as the report names it";
const RANK: &str = "The rank in a distributed job";
const DEVICE: &str = "The GPU's number in the trace";
const SIMULATED: &str = "Whether the trace is simulated";
const PREDICTED: &str = "Whether `whatif` predicted its times";

impl Table {
    pub fn is_of_events(self) -> bool {
        matches!(self, Self::Events | Self::Kernels)
    }

    /// Its columns, with no rows.
    pub fn empty(self, wanted: &Wanted) -> Frame {
        self.of_results(&Results::new(&Report::default(), 0, wanted), wanted)
    }

    fn of_results(self, results: &Results, wanted: &Wanted) -> Frame {
        let Results { report, first_step, jobs, benchmarks } = results;
        match self {
            Self::Events | Self::Kernels => events::frame(self, None, wanted),
            Self::Steps => windows::steps(report, *first_step, wanted),
            Self::Ranks => windows::ranks(report, jobs, wanted),
            Self::Attempts => attempts::frame(benchmarks, wanted),
            Self::Collectives => collectives::frame(report, jobs, wanted),
        }
    }
}

/// A report, and as much of what follows from it as the wanted tables need.
pub struct Results<'a> {
    report: &'a Report,
    first_step: usize,
    jobs: Vec<Job>,
    benchmarks: Vec<Benchmark>,
}

impl<'a> Results<'a> {
    /// `first_step` is the position of the first step that the report kept.
    pub fn new(report: &'a Report, first_step: usize, wanted: &Wanted) -> Self {
        let needs_jobs = wanted.has_table(Table::Ranks) || wanted.has_table(Table::Collectives);
        let jobs = needs_jobs.then(|| kerntime_ranks::jobs_listing(&report.traces, usize::MAX));
        let benchmarks = wanted.has_table(Table::Attempts).then(|| report.benchmarks());
        let (jobs, benchmarks) = (jobs.unwrap_or_default(), benchmarks.unwrap_or_default());
        Self { report, first_step, jobs, benchmarks }
    }

    /// All but those of single traces. Each starts with what it is about.
    pub fn warnings(&self) -> Vec<String> {
        let mut all = Vec::new();
        for job in &self.jobs {
            all.extend(job.warnings.iter().map(|it| format!("job {}: {}", job.name, it.message)));
        }
        for Benchmark { name, warnings, .. } in &self.benchmarks {
            all.extend(warnings.iter().map(|it| format!("{name}: {}", it.message)));
        }
        for run in &self.report.runs.collective_benchmarks {
            let doubts = run
                .message
                .as_deref()
                .into_iter()
                .chain(run.warnings.iter().map(|it| &*it.message));
            all.extend(doubts.map(|doubt| format!("{}: {doubt}", run.file)));
        }
        all
    }
}

/// The rows of the wanted tables, in parts. Each trace's events are a part, so that the trace can
/// be dropped as soon as it is read.
#[derive(Debug, Default)]
pub struct Tables(Vec<(Table, Frame)>);

impl Tables {
    pub fn of_events(file: &str, joined: &Joined, wanted: &Wanted) -> Result<Self, StepsError> {
        if wanted.needs_windows() {
            joined.windows()?;
        }
        let events = &Events::new(joined);
        let tables = wanted.tables.iter().filter(|table| table.is_of_events());
        let part = |&table: &Table| (table, events::frame(table, Some((file, events)), wanted));
        Ok(Self(tables.map(part).collect()))
    }

    pub fn of_results(results: &Results, wanted: &Wanted) -> Self {
        let tables = wanted.tables.iter().filter(|table| !table.is_of_events());
        Self(tables.map(|&table| (table, table.of_results(results, wanted))).collect())
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// The table that says most about the inputs.
    pub fn main(&self) -> Table {
        let has_rows =
            |table: &Table| self.0.iter().any(|(of, part)| of == table && part.height > 0);
        [Table::Attempts].into_iter().chain(Table::ALL).find(has_rows).unwrap_or(Table::Events)
    }

    /// Removes the parts of `table`. There is at least one, and all have the same columns.
    pub fn take(&mut self, table: Table, wanted: &Wanted) -> Vec<Frame> {
        let parts = self.0.extract_if(.., |(of, _)| *of == table);
        let parts = Vec::from_iter(parts.map(|(_, part)| part));
        if parts.is_empty() { vec![table.empty(wanted)] } else { parts }
    }
}
