//! How work reaches the device and moves on it: copies, streams and the launch queue.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kerntime_joined::{Gpu, JoinedWork, Union};
use kerntime_statistics::ratio;
use kerntime_trace::{CopyKind, Direction};

use super::sorted;
use crate::statistics::spread;
use crate::{CopyRow, LaunchStatistics, StreamRow, WindowTables};

/// `None` if they would be those of the entire file.
pub(crate) fn window_tables(gpu: &Gpu, window: &Union) -> Option<WindowTables> {
    let is_inside = |work: &JoinedWork| window.contains(work.span.start_ns);
    gpu.work().any(|work| !is_inside(&work)).then(|| {
        let work = || gpu.work().filter(is_inside);
        WindowTables {
            copies: copies(work()),
            streams: streams(work()),
            launches: launches(work()),
        }
    })
}

pub(crate) fn copies<'a>(all: impl Iterator<Item = JoinedWork<'a>>) -> Vec<CopyRow> {
    // With the time of the copies whose size is known.
    let mut rows = BTreeMap::<Direction, (CopyRow, u64)>::new();
    for copy in all.filter(|work| !work.is_kernel()) {
        let Some(CopyKind { direction, is_pageable }) = copy.row().copy else { continue };
        let (row, sized_ns) = rows.entry(direction).or_insert_with(|| {
            let direction = direction.as_str().to_owned();
            (
                CopyRow {
                    direction,
                    count: 0,
                    pageable_count: 0,
                    total_ns: 0,
                    total_bytes: None,
                    bytes_per_second: None,
                },
                0,
            )
        });
        row.count += 1;
        row.pageable_count += u64::from(is_pageable);
        row.total_ns = row.total_ns.saturating_add(copy.span.len_ns());
        if let Some(bytes) = copy.row().bytes.unsigned() {
            row.total_bytes = Some(bytes.saturating_add(row.total_bytes.unwrap_or(0)));
            *sized_ns = sized_ns.saturating_add(copy.span.len_ns());
        }
    }
    let rows = rows.into_values().map(|(row, sized_ns)| CopyRow {
        bytes_per_second: row.total_bytes.and_then(|bytes| Some(ratio(bytes, sized_ns)? * 1e9)),
        ..row
    });
    sorted(rows, |row| (row.total_ns, &row.direction))
}

pub(crate) fn streams<'a>(all: impl Iterator<Item = JoinedWork<'a>>) -> Vec<StreamRow> {
    // With the time until which the stream is known to be busy.
    let mut rows = BTreeMap::<Option<i64>, (StreamRow, i64)>::new();
    for work in all {
        let stream = work.row().stream.get();
        let (row, busy_until) = rows.entry(stream).or_insert((
            StreamRow { stream, kernel_count: 0, copy_count: 0, active_ns: 0 },
            i64::MIN,
        ));
        *if work.is_kernel() { &mut row.kernel_count } else { &mut row.copy_count } += 1;
        let from = work.span.start_ns.max(*busy_until);
        *busy_until = work.span.end_ns.max(from);
        row.active_ns += busy_until.abs_diff(from);
    }
    let mut rows = Vec::from_iter(rows.into_values().map(|(row, _)| row));
    rows.sort_by_key(|row| Reverse(row.active_ns));
    rows
}

pub(crate) fn launches<'a>(
    all: impl Iterator<Item = JoinedWork<'a>> + Clone,
) -> Option<LaunchStatistics> {
    let launched =
        || all.clone().filter_map(|work| Some((work.launch()?.span, work.span.start_ns)));
    let mut asked = Vec::from_iter(launched().map(|(launch, _)| launch.start_ns));
    asked.sort();
    let mut starts = launched().map(|(_, start)| start).peekable();
    let (mut started, count) = (0, asked.len() as u64);
    let depths = asked.into_iter().zip(0_u64..).map(|(time, earlier)| {
        while starts.next_if(|&start| start <= time).is_some() {
            started += 1;
        }
        earlier.saturating_sub(started)
    });
    let queue_depth = spread(depths.collect())?;
    Some(LaunchStatistics {
        count,
        queue_depth,
        call_ns: spread(launched().map(|(launch, _)| launch.len_ns()).collect())?,
        latency_ns: spread(
            launched()
                .map(|(launch, start)| start.max(launch.end_ns).abs_diff(launch.end_ns))
                .collect(),
        )?,
    })
}
