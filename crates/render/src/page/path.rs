//! The critical path: what limits a step, and the path's parts.

use std::cmp::Reverse;

use kerntime_analysis::{CriticalPath, PathParts};

use super::Align::{Left, Right};
use super::{Cell, Table, View};
use crate::units::{UNKNOWN, counted, duration, percent_of};

const ROWS_LISTED: usize = 5;

type Part = fn(&PathParts) -> u64;

pub(crate) const KINDS: [(&str, Part); 7] = [
    ("the CPU's own code", |it| it.host_ns),
    ("launches", |it| it.launch_ns),
    ("kernels", |it| it.kernel_ns),
    ("gaps between kernels", |it| it.gap_ns),
    ("copies", |it| it.copy_ns),
    ("communication", |it| it.comm_ns),
    ("unexplained waits", |it| it.unexplained_ns),
];

fn limit_in_words(limit: &str) -> &str {
    match limit {
        "cpu" => "the CPU",
        "unexplained" => "waits that the trace does not explain",
        same => same,
    }
}

/// Such as "the CPU: 71.0% of the critical path", with the runner-up if that has a quarter.
pub(crate) fn limit(path: &CriticalPath) -> String {
    let mut all = path.parts.by_limit();
    all.sort_by_key(|&(_, ns)| Reverse(ns));
    let [(first, share), (second, its_share), ..] =
        all.map(|(limit, ns)| (limit_in_words(limit), percent_of(ns, path.parts.total_ns)));
    let next = if all[1].1 > path.parts.total_ns / 4 {
        format!("; then {second}, {its_share}")
    } else {
        String::new()
    };
    format!("{first}: {share} of the critical path{next}")
}

pub(crate) fn per_step_ns(path: &CriticalPath, ns: u64) -> u64 {
    ns / path.steps.len().max(1) as u64
}

/// By kind, operator, kernel and rank. Each group is a row, with its parts beneath it.
pub(crate) fn table(path: Option<&CriticalPath>, view: &View) -> Table {
    let title = match path.map_or(0, |path| path.steps.len()) {
        ..=1 => "Critical path".to_owned(),
        steps => format!("Critical path (mean of {})", counted(steps, "step")),
    };
    let rows = path.into_iter().flat_map(|path| {
        let kinds = KINDS.iter().map(|(name, part)| ((*name).to_owned(), part(&path.parts)));
        let operators =
            path.operators.iter().map(|it| (it.name.clone(), it.host_ns.saturating_add(it.gpu_ns)));
        let kernels = path.kernels.iter().map(|it| (it.name.clone(), it.total_ns));
        let rank =
            |rank: Option<u64>| rank.map_or(UNKNOWN.to_owned(), |rank| format!("rank {rank}"));
        let ranks =
            path.ranks.iter().filter(|_| path.ranks.len() > 1 || path.ranks[0].rank.is_some());
        let listed = if view.full { usize::MAX } else { ROWS_LISTED };
        let groups = [
            ("By kind", Vec::from_iter(kinds.filter(|(_, ns)| *ns > 0))),
            ("By operator", operators.take(listed).collect()),
            ("By kernel", kernels.take(listed).collect()),
            ("By rank", ranks.map(|it| (rank(it.rank), it.total_ns)).take(listed).collect()),
        ];
        groups.into_iter().filter(|(_, rows)| !rows.is_empty()).flat_map(move |(title, rows)| {
            let row = move |(name, ns)| {
                [
                    Cell::Indented(name),
                    duration(per_step_ns(path, ns)).into(),
                    percent_of(ns, path.parts.total_ns).into(),
                ]
            };
            [[title, "", ""].map(Cell::from)].into_iter().chain(rows.into_iter().map(row))
        })
    });
    Table::new([(&title, Left), ("Per step", Right), ("Share", Right)], rows)
}
