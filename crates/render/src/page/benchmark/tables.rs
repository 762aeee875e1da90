//! A benchmark's settings, the best of each group, the frontier of memory, and scaling.

use std::collections::BTreeSet;

use kerntime_logs::training::{Benchmark, Best, Ending, Frontier, Measure, Scaling, Setting};

use super::{LISTED, Shown, endings, rate};
use crate::page::Align::{self, Left, Right};
use crate::page::{Block, Cell, Table};
use crate::units::{self, duration, percent, size};

const LABEL_CHARS: usize = 40;
/// Rows in a summary, for the tables below the first.
const FEW: usize = 8;

/// A table without the columns that no row fills.
fn sparse<const N: usize>(columns: [(&str, Align); N], rows: Vec<[Option<Cell>; N]>) -> Block {
    let is_filled = Vec::from_iter((0..N).map(|at| rows.iter().any(|row| row[at].is_some())));
    let columns = columns.into_iter().zip(&is_filled).filter(|it| *it.1);
    let cells = |row: [Option<Cell>; N]| {
        let kept = row.into_iter().zip(&is_filled).filter(|it| *it.1);
        kept.map(|(cell, _)| cell.unwrap_or("".into())).collect()
    };
    Block::Table(Table {
        targets: Vec::new(),
        columns: columns.map(|((title, align), _)| (title.to_owned(), align)).collect(),
        rows: rows.into_iter().map(cells).collect(),
    })
}

fn name(label: String) -> Option<Cell> {
    Some(Cell::Name(label, LABEL_CHARS))
}

fn number(value: Option<f64>, show: fn(f64) -> String) -> Option<Cell> {
    value.map(|value| show(value).into())
}

fn share(ratio: Option<f64>) -> Option<Cell> {
    number(ratio, |ratio| percent(Some(ratio)))
}

impl Shown<'_> {
    pub(super) fn unit(&self) -> &'static str {
        self.benchmark.measure.map_or("", Measure::unit)
    }

    pub(super) fn settings_table(&self) -> Vec<Block> {
        let mut settings = Vec::from_iter(&self.benchmark.settings);
        // In a long list the best come first, so that the slowest are those left out.
        if settings.len() > if self.scrolls { LISTED } else { self.room(LISTED) } {
            settings.sort_by(|a, b| b.value.unwrap_or(0.0).total_cmp(&a.value.unwrap_or(0.0)));
        }
        let row = |setting: &Setting| {
            let attempts = || self.benchmark.attempts_of(setting);
            let has_faults = attempts().any(|attempt| attempt.outcome != Ending::Complete);
            [
                name(self.label(&setting.settings)),
                number(setting.step_time_ns.map(|ns| ns as f64), |ns| duration(ns as u64)),
                number(setting.value, rate),
                share(setting.spread),
                share(setting.mfu),
                number(setting.peak_allocated_bytes.map(|it| it as f64), |it| size(it as u64)),
                (has_faults || setting.value.is_none()).then(|| endings(attempts()).into()),
            ]
        };
        let columns = [
            ("Setting", Left),
            ("Step", Right),
            (self.unit(), Right),
            ("Spread", Right),
            ("MFU", Right),
            ("Memory", Right),
            ("Outcomes", Left),
        ];
        let table =
            sparse(columns, settings.iter().copied().take(self.room(LISTED)).map(row).collect());
        [table].into_iter().chain(self.more(settings.len(), LISTED)).collect()
    }

    pub(super) fn best_table(&self) -> Vec<Block> {
        let all = &self.benchmark.best;
        let rows = all.iter().take(self.room(LISTED)).map(|best| {
            let mfu = self.benchmark.settings[best.setting].mfu;
            let [group, choice] = [&best.group, &best.choice].map(|it| name(self.label(it)));
            [group, choice, number(Some(best.value), rate), share(mfu)]
        });
        let columns =
            [("Group", Left), ("Best setting", Left), (self.unit(), Right), ("MFU", Right)];
        [sparse(columns, rows.collect())].into_iter().chain(self.more(all.len(), LISTED)).collect()
    }

    pub(super) fn frontier_table(&self) -> Vec<Block> {
        let all = &self.benchmark.oom_frontier;
        let Some(Frontier { parameter, .. }) = all.first() else { return Vec::new() };
        // First the lines that hold a best setting, then those on which something fits.
        let Benchmark { best, settings, .. } = self.benchmark;
        let mut telling = Vec::from_iter(all);
        telling.sort_by_cached_key(|frontier| {
            let is_on_it = |best: &Best| {
                let own = &settings[best.setting].settings;
                frontier.others.iter().all(|(name, value)| own.get(name) == Some(value))
            };
            (!best.iter().take(FEW).any(is_on_it), frontier.largest_complete.is_none())
        });
        let rows = telling.into_iter().take(self.room(FEW)).map(|it| {
            let fits = it.largest_complete.map_or("none".to_owned(), |size| size.to_string());
            [
                name(self.label(&it.others)),
                Some(fits.into()),
                Some(it.smallest_out_of_memory.to_string().into()),
            ]
        });
        let fits = format!("Largest {parameter}");
        let columns = [("Memory runs out", Left), (&*fits, Right), ("Fails at", Right)];
        [sparse(columns, rows.collect())].into_iter().chain(self.more(all.len(), FEW)).collect()
    }

    pub(super) fn scaling_table(&self) -> Vec<Block> {
        let all = &self.benchmark.scaling;
        let shown = &all[..all.len().min(self.room(FEW))];
        let counts = BTreeSet::from_iter(shown.iter().flat_map(|it| &it.points).map(|it| it.gpus));
        let row = |scaling: &Scaling| {
            let at =
                |gpus| share(Some(scaling.points.iter().find(|it| it.gpus == gpus)?.efficiency));
            let cells = [name(self.label(&scaling.group))]
                .into_iter()
                .chain(counts.iter().copied().map(at));
            cells.map(|cell| cell.unwrap_or("".into())).collect()
        };
        let columns = counts.iter().map(|&gpus| (units::count(gpus), Right));
        let columns =
            [("Efficiency by GPUs".to_owned(), Left)].into_iter().chain(columns).collect();
        let table = Block::Table(Table {
            columns,
            rows: shown.iter().map(row).collect(),
            targets: Vec::new(),
        });
        let note = format!("The best {} on that many GPUs, over that on the fewest.", self.unit());
        let blocks = [table, Block::Note(note)].into_iter().filter(|_| !all.is_empty());
        blocks.chain(self.more(all.len(), FEW)).collect()
    }
}
