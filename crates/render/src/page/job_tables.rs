//! The tables and the heat map of a job.

use std::cmp::Reverse;

use kerntime_analysis::Device;
use kerntime_notice::Code;
use kerntime_ranks::{Job, Rank, RankSpread, Waiting, rank_list};
use kerntime_report::TraceReport;

use super::Align::{Left, Right};
use super::chart::{Chart, HeatCell, HeatMap, HeatRow, Plot};
use super::device::by_compute_ratio;
use super::{Block, Cell, GpuId, Split, Table, Target, View};
use crate::units::{self, UNKNOWN, duration, percent};

const RANKS_LISTED: usize = 8;
const TRAFFIC_LISTED: usize = 3;
const OUTLIERS_NAMED: usize = 3;
const NAME_CHARS: usize = 30;

fn device<'a>(rank: &Rank, traces: &'a [TraceReport]) -> Option<&'a Device> {
    traces[rank.trace].analysis.devices.iter().find(|device| device.device == rank.device)
}

fn or_unknown(text: Option<String>) -> Cell {
    text.unwrap_or_else(|| UNKNOWN.to_owned()).into()
}

pub(super) fn spread(job: &Job) -> Option<Block> {
    fn row<T: Copy>(name: &str, spread: &RankSpread<T>, show: fn(T) -> String) -> [Cell; 5] {
        let mut outliers = Vec::from_iter(spread.outliers.iter().copied().take(OUTLIERS_NAMED));
        outliers.sort_unstable();
        let outliers = match spread.outliers.len() {
            0 => "none".to_owned(),
            count @ ..=OUTLIERS_NAMED => rank_list(&outliers, count as u64),
            count => units::counted(count, "rank"),
        };
        let end = |value, rank| format!("{} ({rank})", show(value));
        let (min, max) = (end(spread.min, spread.min_rank), end(spread.max, spread.max_rank));
        [name.to_owned(), min, show(spread.median), max, outliers].map(Cell::from)
    }
    let ratio = |ratio| percent(Some(ratio));
    let rows = [
        job.step_time_ns.as_ref().map(|spread| row("Step time", spread, duration)),
        job.activity_ratio.as_ref().map(|spread| row("Activity", spread, ratio)),
        job.compute_ratio.as_ref().map(|spread| row("Compute", spread, ratio)),
    ];
    let columns = [
        ("", Left),
        ("Least (rank)", Right),
        ("Median", Right),
        ("Most (rank)", Right),
        ("Outliers", Left),
    ];
    let table = Table::new(columns, rows.into_iter().flatten());
    (!table.rows.is_empty()).then_some(Block::Table(table))
}

const WAITING_IS_SUMMED: &str =
    "Caused and Waited are sums over all steps, and Caused over the other ranks too.";

pub(super) fn ranks(job: &Job, traces: &[TraceReport], view: &View) -> Vec<Block> {
    let mut ranks =
        Vec::from_iter(job.ranks.iter().filter_map(|it| Some((it, device(it, traces)?))));
    let is_matched = job.collective_count > 0;
    let is_cut = !view.full && ranks.len() > RANKS_LISTED;
    if is_cut {
        if !is_matched {
            ranks.sort_by(|a, b| by_compute_ratio(a.1, b.1));
        }
        ranks.truncate(RANKS_LISTED);
    }
    if view.scrolls && !is_cut {
        ranks.sort_by_key(|(rank, _)| rank.rank);
    }
    let targets =
        ranks.iter().map(|(rank, _)| Some(Target::Overview { trace: rank.trace })).collect();
    let rows = ranks.into_iter().map(|(rank, device)| {
        let waiting =
            |ns: fn(&Waiting) -> u64| or_unknown(rank.waiting.as_ref().map(ns).map(duration));
        [
            rank.rank.to_string().into(),
            device.device.to_string().into(),
            waiting(|own| own.caused_wait_ns),
            waiting(|own| own.wait_ns),
            or_unknown(device.step_time.median_ns.map(duration)),
            percent(device.in_window.activity_ratio).into(),
            percent(device.in_window.compute_ratio).into(),
            Cell::Bar(Split::from_activity(&device.in_window)),
        ]
    });
    let titles = ["Rank", "GPU", "Caused", "Waited", "Step", "Activity", "Compute", ""];
    let columns = titles.map(|title| (title, if title.is_empty() { Left } else { Right }));
    let order = match (is_matched, is_cut) {
        (true, true) => {
            format!("The {RANKS_LISTED} that caused the most waiting. {WAITING_IS_SUMMED}")
        }
        (true, false) => WAITING_IS_SUMMED.to_owned(),
        (false, true) => format!("The {RANKS_LISTED} with the lowest compute ratios."),
        (false, false) => String::new(),
    };
    let notes = [Some(order), start_skew(job)];
    let notes = notes.into_iter().flatten().filter(|note| !note.is_empty()).map(Block::Note);
    [Block::Table(Table { targets, ..Table::new(columns, rows) }), Block::Legend]
        .into_iter()
        .chain(notes)
        .collect()
}

/// If it is over 1% of a step.
fn start_skew(job: &Job) -> Option<String> {
    let waits = job.ranks.iter().filter_map(|rank| Some(rank.waiting.as_ref()?.start_skew_ns));
    let step_ns = job.step_time_ns.as_ref().map_or(0, |spread| spread.median);
    let most_ns = waits.max().filter(|&ns| ns > step_ns / 100)?;
    let caused = |rank: &&Rank| rank.waiting.as_ref().map(|own| own.caused_start_skew_ns);
    let last = job.ranks.iter().max_by_key(caused)?.rank;
    Some(format!(
        "Left out as possible start skew: waits of up to {}, most for rank {last}.",
        duration(most_ns)
    ))
}

pub(super) fn traffic(job: &Job, view: &View) -> Option<Block> {
    let listed = if view.full { usize::MAX } else { TRAFFIC_LISTED };
    let rows = job.traffic.iter().take(listed).map(|row| {
        [
            row.operation.as_str().into(),
            or_unknown(row.size_bytes.map(units::size)),
            units::count(row.ranks).into(),
            units::count(row.count).into(),
            duration(row.transfer_ns).into(),
            duration(row.mean_wait_ns).into(),
            or_unknown(row.bus_bytes_per_second.map(|rate| units::size(rate as u64) + "/s")),
        ]
    });
    let name = match job.traffic.len() {
        kinds if kinds > listed => format!("Top {listed} of {}", units::count(kinds as u64)),
        _ => "Collective".to_owned(),
    };
    let titles = [&name, "Size", "Ranks", "Count", "Total transfer", "Total wait/rank", "Bus rate"];
    let columns = titles.map(|title| (title, if title == name { Left } else { Right }));
    (!job.traffic.is_empty()).then(|| Block::Table(Table::new(columns, rows)))
}

/// A row for each job or capture; of many, those with the most costly stragglers.
pub(super) fn jobs(jobs: &[Job], listed: usize) -> Vec<Block> {
    let mut shown = Vec::from_iter(jobs);
    if shown.len() > listed {
        shown
            .sort_by_cached_key(|job| Reverse(job.findings.first().map(|finding| finding.cost_ns)));
    }
    let rows = shown.into_iter().take(listed).map(|job| {
        let name = match (&*job.name, job.captures) {
            (name, 1) => name.to_owned(),
            (".", _) => format!("capture {}", job.capture),
            (name, _) => format!("{name}, capture {}", job.capture),
        };
        let verdict = match job.findings.first() {
            Some(worst) => format!(
                "rank {}{}, {}",
                worst.rank,
                if worst.suspect { " (suspect)" } else { "" },
                percent(Some(worst.share))
            ),
            None if job.collective_count == 0 => "ranks not matched".to_owned(),
            None if is_in_doubt(job) => "none seen".to_owned(),
            None => "none".to_owned(),
        };
        let present = job.ranks.len() as u64;
        let ranks = match job.missing_count {
            0 => present.to_string(),
            missing => format!("{present}/{}", present.saturating_add(missing)),
        };
        let step = job.step_time_ns.as_ref().map(|spread| duration(spread.median));
        [Cell::Name(name, NAME_CHARS), ranks.into(), or_unknown(step), verdict.into()]
    });
    let columns = [("Job", Left), ("Ranks", Right), ("Step", Right), ("Straggler", Left)];
    let note = match jobs.len() {
        count if count > listed => format!("{listed} of {count}; --full describes each."),
        _ => "--full describes each.".to_owned(),
    };
    vec![Block::Table(Table::new(columns, rows)), Block::Hint(note)]
}

/// Ranks that meet take equally long, so the waiting that each caused tells more than its time.
pub(super) fn heat_map(job: &Job, traces: &[TraceReport]) -> Option<Block> {
    let is_matched = job.collective_count > 0;
    let mut ranks = Vec::from_iter(&job.ranks);
    ranks.sort_by_key(|rank| rank.rank);
    let row = |rank: &Rank| {
        let steps = &device(rank, traces)?.steps;
        let cell = |(column, position): (usize, &Option<u32>)| {
            let step = steps.get((*position)? as usize)?;
            let ns = match is_matched {
                true => *rank.waiting.as_ref()?.caused_wait_by_step_ns.get(column)?,
                false => step.activity.window_ns,
            };
            let gpu = GpuId { trace: rank.trace, device: rank.device };
            Some(HeatCell { value: ns as f64, target: Some(Target::step(gpu, step, true)) })
        };
        let cells = rank.step_positions.iter().enumerate().map(cell).collect();
        Some(HeatRow { name: format!("rank {}", rank.rank), cells })
    };
    let what = if is_matched { "Waiting caused" } else { "Step time" };
    let whose = if job.name == "." { String::new() } else { format!(", in {}", job.name) };
    (!job.steps.is_empty()).then(|| {
        Block::Chart(Chart {
            title: format!("{what} by rank and step{whose}"),
            plot: Plot::HeatMap(HeatMap {
                label: |ns| duration(ns as u64),
                columns: job.steps.clone(),
                rows: ranks.into_iter().filter_map(row).collect(),
            }),
        })
    })
}

/// Whether a straggler could have gone unseen.
pub(super) fn is_in_doubt(job: &Job) -> bool {
    job.warnings
        .iter()
        .any(|warning| warning.is(Code::MissingRanks) || warning.is(Code::RanksNotMatched))
}
