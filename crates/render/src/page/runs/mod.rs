//! The results of logs: a section for each kind that the report has.

mod acceptance;
mod collectives;
mod diagnostics;
mod telemetry;

use kerntime_logs::Runs;
use kerntime_logs::training::SweptFiles;

use super::{Block, View};
use crate::units;

const ROWS_LISTED: usize = 20;
const WARNINGS_LISTED: usize = 8;

pub(super) fn describe(runs: &Runs, view: &View, blocks: &mut Vec<Block>) {
    collectives::describe(&runs.collective_benchmarks, view, blocks);
    diagnostics::describe(&runs.diagnostics, view, blocks);
    // A sweep's own view has the utilisation of each attempt.
    let swept = SweptFiles::new(&runs.sweep_records);
    let shown = runs.telemetry.iter().filter(|it| view.full || !swept.has(&it.file, &it.sha256));
    telemetry::describe(&Vec::from_iter(shown.cloned()), view, blocks);
    runs.acceptance_summaries.iter().for_each(|it| acceptance::describe(it, view, blocks));
}

/// Cuts `rows` to what a summary has room for, keeping those of the lowest `order`, and says so.
fn shorten<T, K: Ord>(rows: &mut Vec<T>, view: &View, order: impl Fn(&T) -> K) -> Vec<Block> {
    if view.full || rows.len() <= ROWS_LISTED {
        return Vec::new();
    }
    let all = units::counted(rows.len(), "row");
    rows.sort_by_key(order);
    rows.truncate(ROWS_LISTED);
    with_hint(format!("These are the {ROWS_LISTED} most troubled of {all}."))
}

fn with_hint(note: String) -> Vec<Block> {
    vec![Block::Note(note), Block::Hint("--full shows each.".to_owned())]
}

fn warn(warnings: impl Iterator<Item = String>, view: &View, blocks: &mut Vec<Block>) {
    let mut warnings = Vec::from_iter(warnings);
    warnings.dedup();
    let listed = if view.full { warnings.len() } else { warnings.len().min(WARNINGS_LISTED) };
    let more = warnings.len() - listed;
    let rest = (more > 0).then(|| with_hint(format!("And {more} more.")));
    let warnings = warnings.into_iter().take(listed).map(Block::Warning);
    super::warn(warnings.chain(rest.into_iter().flatten()), view, blocks);
}

/// "3 complete", "1 failed": those that are not zero.
fn tally<const N: usize>(counts: [(usize, &str); N]) -> Vec<String> {
    let facts = counts.into_iter().filter(|&(count, _)| count > 0);
    facts.map(|(count, what)| format!("{} {what}", units::count(count as u64))).collect()
}

fn or_unknown<T>(value: Option<T>, show: impl Fn(T) -> String) -> String {
    value.map_or(units::UNKNOWN.to_owned(), show)
}
