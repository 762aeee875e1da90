//! The view of training benchmarks: one run in detail, or many settings side by side.

pub(crate) mod attempt;
mod charts;
mod tables;

use std::collections::{BTreeMap, BTreeSet};

use kerntime_logs::training::{Attempt, Benchmark, Ending, Origin, Setting, Settings};
use kerntime_report::{FullReport, Report};

use super::{Block, View};
use crate::units;

/// Rows of a table in a summary.
const LISTED: usize = 16;
const FAILURES_LISTED: usize = 4;
/// How many times longer a table may be on a page that scrolls.
const ROOM_ON_A_PAGE: usize = 4;

pub(super) fn blocks(report: &FullReport, view: &View) -> Vec<Block> {
    let mut blocks = Vec::new();
    for benchmark in &report.benchmarks {
        let shown = Shown::new(benchmark, view);
        blocks.push(shown.title());
        match &benchmark.attempts[..] {
            [only] => blocks.extend(attempt::describe(only, report)),
            _ => shown.compare(report, &mut blocks),
        }
        let warnings = benchmark.warnings.iter().map(|it| Block::Warning(it.message.clone()));
        super::warn(warnings, view, &mut blocks);
    }
    blocks
}

struct Shown<'a> {
    benchmark: &'a Benchmark,
    /// The settings that every attempt has, which the title gives once.
    shared: Settings,
    is_full: bool,
    scrolls: bool,
}

impl<'a> Shown<'a> {
    fn new(benchmark: &'a Benchmark, view: &View) -> Self {
        let mut shared =
            benchmark.settings.first().map(|it| it.settings.clone()).unwrap_or_default();
        let all = || benchmark.settings.iter().map(|setting| &setting.settings);
        shared.retain(|name, value| all().all(|settings| settings.get(name) == Some(value)));
        Self { benchmark, shared, is_full: view.full, scrolls: view.scrolls }
    }

    fn label(&self, settings: &Settings) -> String {
        let mut own = settings.clone();
        own.retain(|name, _| !self.shared.contains_key(name));
        match self.benchmark.origin {
            _ if own.is_empty() => "all".to_owned(),
            Origin::Logs => own.into_values().collect(),
            _ => Benchmark::label(&own),
        }
    }

    fn title(&self) -> Block {
        let Benchmark { name, origin, attempts, .. } = self.benchmark;
        let (kind, noun) = match origin {
            Origin::Logs if attempts.len() == 1 => {
                return Block::Title(name.clone(), vec!["training log".to_owned()]);
            }
            Origin::Logs => (None, "log"),
            Origin::Sweep => (Some("sweep"), "attempt"),
            Origin::BenchmarkTable | Origin::ParallelismTable => (Some("table"), "row"),
            Origin::Campaign => (Some("campaign"), "run"),
        };
        let count = format!("{}: {}", units::counted(attempts.len(), noun), endings(attempts));
        Block::Title(name.clone(), kind.map(str::to_owned).into_iter().chain([count]).collect())
    }

    fn compare(&self, report: &Report, blocks: &mut Vec<Block>) {
        let benchmark = self.benchmark;
        if !self.shared.is_empty() && benchmark.origin != Origin::Logs {
            blocks.push(Block::Note(format!("All with {}.", Benchmark::label(&self.shared))));
        }
        let (groups, settings) = (benchmark.best.len(), benchmark.settings.len());
        let lists_settings = settings <= self.room(LISTED) || groups <= 1;
        // Where each group has one setting, its best says nothing new.
        let lists_best = !lists_settings || (1 < groups && groups < settings);
        let mut tables =
            [lists_settings.then(|| self.settings_table()), lists_best.then(|| self.best_table())];
        // A page is read from its top, and a terminal from its end.
        tables.rotate_left(usize::from(self.scrolls));
        blocks.extend(tables.into_iter().flatten().flatten());
        blocks.extend(self.curves());
        blocks.extend(self.frontier_table());
        blocks.extend(self.scaling_table());
        blocks.extend(self.scaling_chart());
        blocks.extend(self.failures());

        let is_own = matches!(benchmark.origin, Origin::Sweep | Origin::Logs | Origin::Campaign);
        if self.is_full && is_own {
            for attempt in &benchmark.attempts {
                blocks.push(Block::Heading(attempt.id.clone(), Vec::new()));
                blocks.extend(attempt::describe(attempt, report));
            }
        } else if let Some((setting, attempt)) = self.leader() {
            blocks.push(Block::Heading("Fastest".to_owned(), vec![attempt.id.clone()]));
            if !is_own {
                blocks.push(Block::Note(self.label(&setting.settings)));
            }
            if benchmark.measure.and_then(|measure| measure.value(attempt)) != setting.value {
                let note = "The tables have the median of this setting's repeats; this is the faster of the middle two.";
                blocks.push(Block::Note(note.to_owned()));
            }
            blocks.extend(attempt::describe(attempt, report));
        }
        blocks.extend(self.peaks());
    }

    /// The middle attempt of the best setting of all.
    fn leader(&self) -> Option<(&Setting, &Attempt)> {
        let benchmark = self.benchmark;
        let setting = &benchmark.settings[benchmark.best.first()?.setting];
        let measured = benchmark
            .attempts_of(setting)
            .filter_map(|it| Some((benchmark.measure?.value(it)?, it)));
        let mut measured = Vec::from_iter(measured);
        measured.sort_by(|a, b| a.0.total_cmp(&b.0));
        Some((setting, measured.get(measured.len() / 2)?.1))
    }

    /// A published table's failures are only counted, since it says little of them.
    fn failures(&self) -> Vec<Block> {
        let is_own = matches!(self.benchmark.origin, Origin::Sweep | Origin::Logs);
        let mut failed = Vec::from_iter(
            self.benchmark.attempts.iter().filter(|it| it.outcome != Ending::Complete),
        );
        if failed.is_empty() || !is_own || self.is_full {
            return Vec::new();
        }
        failed.sort_by_key(|attempt| std::cmp::Reverse(attempt.outcome));
        let line = |it: &&Attempt| {
            Some(Block::Note(format!("- {}: {:.200}", it.id, it.why_not_complete()?)))
        };
        let mut blocks = vec![Block::Heading("Not complete".to_owned(), Vec::new())];
        blocks.extend(failed.iter().take(self.room(FAILURES_LISTED)).filter_map(line));
        blocks.extend(self.more(failed.len(), FAILURES_LISTED));
        blocks
    }

    /// An MFU is never shown without its formula and its peak.
    fn peaks(&self) -> Option<Block> {
        let (mut formulas, mut peaks) = (BTreeSet::new(), BTreeMap::<_, BTreeSet<_>>::new());
        for attempt in &self.benchmark.attempts {
            let Some(mfu) = &attempt.mfu else { continue };
            formulas.insert(attempt::formula(mfu));
            let (peak, source) = attempt::peak(attempt, mfu);
            peaks.entry(source).or_default().insert(peak);
        }
        let count: usize = peaks.values().map(BTreeSet::len).sum();
        let leader_says_it = self.leader().is_some_and(|(_, attempt)| attempt.mfu.is_some());
        let is_formula_said = formulas.len() == 1 && leader_says_it;
        if count == 0 || (count == 1 && is_formula_said) {
            return None;
        }
        let list = |(source, peaks)| format!("{} ({source})", Vec::from_iter(peaks).join(", "));
        let peaks = Vec::from_iter(peaks.into_iter().map(list)).join("; ");
        let formulas = Vec::from_iter(formulas).join(", or ");
        let start =
            if is_formula_said { "All".to_owned() } else { format!("MFU = {formulas}. All") };
        Some(Block::Paragraph(format!("{start} peaks in TFLOP/s: {peaks}.")))
    }

    /// The rows to show of a table that has `in_summary` in a terminal.
    fn room(&self, in_summary: usize) -> usize {
        match (self.is_full, self.scrolls) {
            (true, _) => usize::MAX,
            (_, true) => in_summary * ROOM_ON_A_PAGE,
            _ => in_summary,
        }
    }

    fn more(&self, count: usize, in_summary: usize) -> Option<Block> {
        let more = count.checked_sub(self.room(in_summary)).filter(|&more| more > 0)?;
        let place = if self.scrolls { "the JSON has" } else { "--full lists" };
        Some(Block::Note(format!("And {} more; {place} them all.", units::count(more as u64))))
    }
}

/// "9 complete, 2 out of memory".
fn endings<'a>(attempts: impl IntoIterator<Item = &'a Attempt>) -> String {
    let mut counts = [0; 4];
    attempts.into_iter().for_each(|attempt| counts[attempt.outcome as usize] += 1);
    let counts = Ending::ALL.into_iter().zip(counts).filter(|&(_, count)| count > 0);
    Vec::from_iter(counts.map(|(it, count)| format!("{} {}", units::count(count), it.in_words())))
        .join(", ")
}

fn rate(value: f64) -> String {
    if value == 0.0 { "0".to_owned() } else { units::quantity(value, kerntime_logs::Unit::Number) }
}
