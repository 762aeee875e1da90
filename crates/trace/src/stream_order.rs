//! Finds the work whose time the order of its stream contradicts.
//!
//! A stream runs work in the order of its launches. Some producers give several streams one number,
//! though, so only a lone and gross exception counts.

use foldhash::{HashMap, HashSet};

use crate::{NameId, Span, Work};

/// Threads that race, and kernels that start early by design, disturb the order by less.
const GROSS_NS: i64 = 10_000_000;
/// So many launches must contradict a record. One or two could themselves be wrong.
const WITNESSES: usize = 3;
/// A stream in which over this fraction is out of order is not one stream.
const DISORDER_DIVISOR: usize = 100;

/// Positions in `work`. `recorded` is when the profiler is known to have run.
pub(crate) fn out_of_order(work: &[Work], recorded: Span) -> Vec<usize> {
    let doubtful = doubtful_streams(work);
    let mut streams = HashMap::<_, Vec<(i64, usize)>>::default();
    for (position, work) in work.iter().enumerate().take_while(|_| !doubtful.is_empty()) {
        if let Some((stream, id)) = stream_and_id(work).filter(|it| doubtful.contains(&it.0)) {
            streams.entry(stream).or_default().push((id, position));
        }
    }
    let mut found = Vec::new();
    for mut stream in streams.into_values() {
        stream.sort();
        let launches = || stream.chunk_by(|a, b| a.0 == b.0);
        let mut suspects = behind(launches().rev(), |at| work[at].span.end_ns);
        suspects.extend(behind(launches(), |at| -work[at].span.start_ns));
        if suspects.is_empty() || suspects.len() > (stream.len() / DISORDER_DIVISOR).max(2) {
            continue;
        }
        let mut counts = HashMap::<NameId, [usize; 2]>::default();
        stream.iter().for_each(|&(_, at)| counts.entry(work[at].name).or_default()[0] += 1);
        suspects.iter().for_each(|&at| counts.entry(work[at].name).or_default()[1] += 1);
        found.extend(suspects.into_iter().filter(|&at| {
            let [all, suspect] = counts[&work[at].name];
            // If its like often do the same, it runs on a stream of its own.
            suspect * 3 <= all || recorded.hull(work[at].span).len_ns() > 2 * recorded.len_ns()
        }));
    }
    found
}

fn stream_and_id(work: &Work) -> Option<((i64, i64), i64)> {
    Some(((work.device, work.stream.get()?), work.correlation.get().filter(|&id| id > 0)?))
}

/// All but those that the file lists in the order of their launches, and of time, as it does most.
fn doubtful_streams(work: &[Work]) -> HashSet<(i64, i64)> {
    let (mut latest, mut doubtful) = (HashMap::default(), HashSet::default());
    for work in work {
        let Some((stream, id)) = stream_and_id(work) else { continue };
        let Span { start_ns, end_ns } = work.span;
        let (last_id, last) = latest.entry(stream).or_insert((id, work.span));
        if id < *last_id || start_ns + GROSS_NS < last.start_ns || end_ns + GROSS_NS < last.end_ns {
            doubtful.insert(stream);
        }
        (*last_id, *last) = (id, Span::new(start_ns.max(last.start_ns), end_ns.max(last.end_ns)));
    }
    doubtful
}

/// The work whose `time` is far beyond that of several launches that come before it in `launches`.
fn behind<'a>(
    launches: impl Iterator<Item = &'a [(i64, usize)]>,
    time: impl Fn(usize) -> i64,
) -> Vec<usize> {
    let mut lowest = [i64::MAX; WITNESSES];
    let mut found = Vec::new();
    for launch in launches {
        let positions = launch.iter().map(|&(_, position)| position);
        let limit = lowest[WITNESSES - 1].saturating_add(GROSS_NS);
        found.extend(positions.clone().filter(|&position| time(position) > limit));
        let earliest = positions.map(&time).fold(lowest[WITNESSES - 1], i64::min);
        lowest[WITNESSES - 1] = earliest;
        lowest.sort_unstable();
    }
    found
}
