//! The outcome of `kerntime check`, for people and for CI.

use kerntime_compare::check::{Check, Gate, Status};
use kerntime_report::{FileKind, GivenFile};

use crate::ci::{self, Case, Outcome};
use crate::page::Align::{Left, Right};
use crate::page::{Block, Cell, Table, View};
use crate::units;

/// Past this many checks, those that passed are only counted.
const CHECKS_LISTED: usize = 16;
/// Past this many files in one line, the rest are only counted. JSON names them all.
const FILES_NAMED: usize = 8;

pub fn text(gate: &Gate) -> String {
    crate::text::draw_all(&blocks(gate), &View::default())
}

pub fn markdown(gate: &Gate) -> String {
    crate::markdown::draw_all(&blocks(gate))
}

pub fn json(gate: &Gate) -> String {
    crate::json::pretty(gate)
}

pub fn junit(gate: &Gate) -> String {
    ci::junit("kerntime check", &what_was_judged(gate), &cases(gate))
}

pub fn github(gate: &Gate) -> String {
    ci::github(&what_was_judged(gate), &cases(gate))
}

pub fn badge(gate: &Gate) -> String {
    let marks = [gate.simulated.then_some("simulated"), gate.as_stated.then_some("as stated")];
    let label = match Vec::from_iter(marks.into_iter().flatten()).join(", ") {
        marks if marks.is_empty() => "GPU check".to_owned(),
        marks => format!("GPU check ({marks})"),
    };
    ci::badge(&label, word(gate.verdict), outcome(gate.verdict))
}

pub(crate) fn blocks(gate: &Gate) -> Vec<Block> {
    let title = match gate.verdict {
        Status::Pass | Status::Allowed => "Passed",
        Status::Inconclusive => "Cannot tell",
        Status::Fail => "Failed",
        Status::Unusable => "Unusable input",
    };
    let count = |status| gate.checks.iter().filter(|check| check.status == status).count();
    let counts =
        [Status::Unusable, Status::Fail, Status::Inconclusive, Status::Pass, Status::Allowed]
            .map(|status| (count(status), word(status)));
    let facts = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, word)| format!("{count} {word}"));
    let marks = [
        gate.simulated.then(|| "simulated, not measured".to_owned()),
        gate.as_stated.then(|| "as stated, not recomputed".to_owned()),
    ];
    let facts = facts.chain(marks.into_iter().flatten());
    let mut blocks = vec![Block::Title(title.to_owned(), facts.collect())];

    let mut checks = Vec::from_iter(
        gate.checks
            .iter()
            .filter(|check| check.status != Status::Pass || gate.checks.len() <= CHECKS_LISTED),
    );
    checks.sort_by_key(|check| std::cmp::Reverse(check.status));
    let measured = Vec::from_iter(checks.iter().copied().filter(|check| check.found.is_some()));
    if !measured.is_empty() {
        blocks.push(Block::Table(table(&measured)));
    }
    // A budget's failure only names its file.
    let is_plain = |check: &Check| {
        gate.inputs.len() == 1
            && check.status == Status::Fail
            && check.found.is_some()
            && check.compared.is_none()
    };
    let explained = checks.iter().filter(|check| !is_plain(check)).filter_map(|check| {
        Some(format!(
            "{}, {} ({}): {}",
            check.subject,
            check.claim,
            word(check.status),
            check.message.as_ref()?
        ))
    });
    blocks.extend(explained.map(Block::Warning));
    let judged = what_was_judged(gate).into_iter().map(|(label, text)| format!("{label}: {text}."));
    blocks.push(Block::Paragraph(Vec::from_iter(judged).join(" ")));
    blocks
}

fn table(checks: &[&Check]) -> Table {
    let rows = checks.iter().map(|check| {
        // The baseline has a column of its own.
        let rule =
            check.claim.strip_suffix(" of the baseline").filter(|_| check.compared.is_some());
        let cells = [
            word(check.status).to_owned(),
            check.subject.clone(),
            rule.unwrap_or(&check.claim).to_owned(),
            baseline(check).unwrap_or_default(),
            found(check).unwrap_or_default(),
        ];
        cells.map(Cell::from)
    });
    let columns =
        [("", Left), ("Subject", Left), ("Rule", Left), ("Baseline", Right), ("Found", Right)];
    let mut table = Table::new(columns, rows);
    if checks.iter().all(|check| check.compared.is_none()) {
        table.columns.remove(3);
        table.rows.iter_mut().for_each(|row| drop(row.remove(3)));
    }
    table
}

fn baseline(check: &Check) -> Option<String> {
    check.compared.and(Some(units::quantity(check.expected?, check.unit?)))
}

/// What was found and, against a baseline, how that differs.
fn found(check: &Check) -> Option<String> {
    let value = check.found?;
    let mut text = units::quantity(value, check.unit?);
    if let Some(before) = check.compared.and(check.expected).filter(|&before| before > 0.0) {
        text += &format!(", {}", units::relative(before, value));
        text.extend(check.noise.map(|noise| format!(" ± {:.1}%", noise / before * 100.0)));
    }
    Some(text)
}

/// What was found, and any explanation, in one line.
pub fn detail(check: &Check) -> String {
    let found = found(check).map(|found| format!("found {found}"));
    let baseline = baseline(check).map(|baseline| format!("the baseline has {baseline}"));
    Vec::from_iter([found, baseline, check.message.clone()].into_iter().flatten()).join("; ")
}

/// A label and a list for each thing that the verdict rests on.
fn what_was_judged(gate: &Gate) -> Vec<(&'static str, String)> {
    let lists = [
        ("Judged", files(&gate.inputs)),
        ("Baseline", files(&gate.baseline)),
        ("Budgets", gate.budgets.clone().unwrap_or_default()),
        ("Not results", list(gate.bystanders.clone())),
    ];
    lists.into_iter().filter(|(_, list)| !list.is_empty()).collect()
}

/// Those that were not measured now come first, so that they are never only counted.
fn files(files: &[GivenFile]) -> String {
    let mut named = Vec::from_iter(files.iter().map(|GivenFile { file, kind }| match kind {
        FileKind::Evidence => (0, format!("{file} (evidence, as stated)")),
        FileKind::Report => (1, format!("{file} (a stored report)")),
        FileKind::Trace | FileKind::Log => (2, file.clone()),
    }));
    named.sort_by_key(|&(place, _)| place);
    list(named.into_iter().map(|(_, name)| name).collect())
}

fn list(names: Vec<String>) -> String {
    match names.split_at_checked(FILES_NAMED) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

fn cases(gate: &Gate) -> Vec<Case> {
    let case = |check: &Check| Case {
        group: check.subject.clone(),
        name: check.claim.clone(),
        outcome: outcome(check.status),
        detail: detail(check),
    };
    gate.checks.iter().map(case).collect()
}

fn word(status: Status) -> &'static str {
    match status {
        Status::Allowed => "allowed",
        Status::Pass => "passed",
        Status::Inconclusive => "inconclusive",
        Status::Fail => "failed",
        Status::Unusable => "unusable",
    }
}

fn outcome(status: Status) -> Outcome {
    match status {
        Status::Allowed => Outcome::Skipped,
        Status::Pass => Outcome::Pass,
        Status::Fail => Outcome::Fail,
        Status::Inconclusive | Status::Unusable => Outcome::Error,
    }
}
