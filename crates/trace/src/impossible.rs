//! Drops and counts the records that cannot be true, whoever produced them.
//!
//! A profiler writes 0 for a start that it did not get, and a huge number for such an end. Yet some
//! clocks do start at 0 and some kernels do hang, so a record goes only if others contradict it.

use std::cell::LazyCell;

use foldhash::HashSet;

use crate::stream_order::out_of_order;
use crate::{ApiCall, Fault, Span, Trace, Work};

const SECOND_NS: i64 = 1_000_000_000;
const MINUTE_NS: i64 = 60 * SECOND_NS;
const HOUR_NS: i64 = 60 * MINUTE_NS;
const DAY_NS: u64 = 24 * HOUR_NS as u64;
/// Work may seem to start this long before its launch, since two clocks are never quite in step.
const SKEW_NS: i64 = 1_000_000;
/// Checking a record against the others takes a pass over them. With more suspects than this the
/// rest are judged by their own times, so that no file can make reading slow.
const MAX_SUSPECTS: usize = 256;
/// Strays are at most this fraction of the records.
const STRAY_DIVISOR: usize = 10;

/// `trace` is sorted.
pub(crate) fn drop_impossible(trace: &mut Trace) {
    let before = record_count(trace);
    drop_repeated_work(&mut trace.work);
    for thread in &mut trace.threads {
        thread.calls.dedup_by(|a, b| {
            a.correlation.get().is_some()
                && (a.span, a.name, a.correlation) == (b.span, b.name, b.correlation)
        });
    }
    let distinct = record_count(trace);
    trace.damage.note_many(Fault::Repeated, before - distinct);
    drop_mistimed(trace);
    trace.damage.note_many(Fault::ImpossibleTime, distinct - record_count(trace));
}

/// Drops the few records that lie over a day from all the others, and would stretch the window.
pub(crate) fn drop_strays(trace: &mut Trace) {
    let spans = || {
        let events = trace.threads.iter().flat_map(|thread| &thread.events).map(|it| it.span);
        events.chain(trace.calls().map(|it| it.span)).chain(trace.work.iter().map(|it| it.span))
    };
    if spans().reduce(Span::hull).is_none_or(|all| all.len_ns() <= DAY_NS) {
        return;
    }
    let mut times = Vec::from_iter(spans().flat_map(|span| [span.start_ns, span.end_ns]));
    times.sort_unstable();
    let stretches = times.chunk_by(|&earlier, &later| later.abs_diff(earlier) <= DAY_NS);
    let Some(most @ [first, .., last]) = stretches.max_by_key(|it| it.len()) else { return };
    // Any more may be a second capture. One record has two times.
    let others = times.len() - most.len();
    if others > (times.len() / STRAY_DIVISOR).max(2) || others >= most.len() {
        return;
    }
    let is_within = |span: Span| *first <= span.start_ns && span.end_ns <= *last;
    let strays = spans().filter(|&span| !is_within(span)).count();
    trace.damage.note_many(Fault::ImpossibleTime, strays as u64);
    trace.work.retain(|work| is_within(work.span));
    for thread in &mut trace.threads {
        thread.calls.retain(|call| is_within(call.span));
        thread.events.retain(|event| is_within(event.span));
    }
}

/// Far above what any GPU shows on this gauge of NVML, and far below a counter that has wrapped.
pub(crate) fn highest_sample(gauge: &str) -> u64 {
    match gauge {
        _ if gauge.ends_with("_percent") => 100,
        "memory_used_bytes" => 2 << 40,
        "power_milliwatts" => 5_000_000,
        "sm_clock_mhz" | "memory_clock_mhz" => 100_000,
        "temperature_celsius" => 150,
        _ => u64::MAX,
    }
}

fn record_count(trace: &Trace) -> u64 {
    let on_host: usize = trace.threads.iter().map(|it| it.calls.len() + it.events.len()).sum();
    (trace.work.len() + on_host) as u64
}

fn drop_repeated_work(all: &mut Vec<Work>) {
    // Starts come nearly in order and few are shared, so sorting them is cheaper than hashing rows.
    let mut starts = Vec::from_iter(all.iter().map(|work| work.span.start_ns));
    starts.sort();
    let shared: HashSet<i64> =
        starts.windows(2).filter(|pair| pair[0] == pair[1]).map(|pair| pair[0]).collect();
    if shared.is_empty() {
        return;
    }
    let mut seen = HashSet::default();
    all.retain(|work| {
        let Work { span, device, stream, correlation, name, collective, .. } = *work;
        let place = (device, stream.get(), correlation.get(), collective);
        !shared.contains(&span.start_ns) || seen.insert((span.start_ns, span.end_ns, name, place))
    });
}

fn drop_mistimed(trace: &mut Trace) {
    let Some(recorded) = recorded_span(trace) else { return };
    let length_ns = recorded.len_ns() as i64;
    let is_zero_far = recorded.start_ns > length_ns.max(MINUTE_NS);
    let overrun_ns = |work: &Work| work.span.end_ns - recorded.end_ns;
    let is_absurd = |work: &Work| {
        (work.span.start_ns == 0 && is_zero_far)
            || work.span.len_ns() > DAY_NS
            || overrun_ns(work) > HOUR_NS
    };
    trace.work.retain(|work| !is_absurd(work));
    if is_zero_far {
        for thread in &mut trace.threads {
            thread.calls.retain(|call| call.span.start_ns != 0);
            thread.events.retain(|event| event.span.start_ns != 0);
        }
    }

    let on_host = host_span(trace).unwrap_or(recorded);
    let is_early = |work: &Work| on_host.start_ns - work.span.start_ns > SECOND_NS;
    // If most work is early, its clock is another.
    let are_few_early = LazyCell::new(|| {
        trace.work.iter().filter(|it| is_early(it)).count() * 2 <= trace.work.len()
    });
    let is_suspect = |work: &Work| {
        work.span.start_ns == 0
            || (is_early(work) && *are_few_early)
            || overrun_ns(work) > length_ns.max(SECOND_NS)
    };
    let mut suspects =
        Vec::from_iter(trace.work.iter().enumerate().filter(|(_, work)| is_suspect(work)));
    // The longest do most harm.
    suspects.sort_by_key(|(_, work)| {
        let Work { span, device, stream, correlation, .. } = **work;
        (-span.end_ns, span.start_ns, device, stream.get(), correlation.get())
    });
    suspects.truncate(MAX_SUSPECTS);
    suspects.retain(|(_, work)| is_contradicted(work, trace));
    let mut dropped: HashSet<usize> = suspects.into_iter().map(|(position, _)| position).collect();
    dropped.extend(out_of_order(&trace.work, on_host));
    if !dropped.is_empty() {
        let mut positions = 0..;
        trace.work.retain(|_| positions.next().is_some_and(|at| !dropped.contains(&at)));
    }
}

/// When the profiler is known to have run, without the times that are in doubt: the ends of work,
/// and all starts at zero.
fn recorded_span(trace: &Trace) -> Option<Span> {
    let starts = trace.work.iter().map(|work| Span::new(work.span.start_ns, work.span.start_ns));
    starts.filter(|span| span.start_ns != 0).chain(host_span(trace)).reduce(Span::hull)
}

/// The same, by the CPU's records alone.
fn host_span(trace: &Trace) -> Option<Span> {
    let events = trace.threads.iter().flat_map(|thread| &thread.events).map(|event| event.span);
    let records = events.chain(trace.calls().map(|call| call.span));
    records.filter(|span| span.start_ns != 0).reduce(Span::hull)
}

fn is_contradicted(work: &Work, trace: &Trace) -> bool {
    let is_its_launch =
        |call: &&ApiCall| work.correlation.get().is_some() && call.correlation == work.correlation;
    let launch_ns = trace.calls().filter(is_its_launch).map(|call| call.span.start_ns).min();
    match launch_ns {
        Some(launch_ns) if work.span.start_ns == 0 => launch_ns > SKEW_NS,
        Some(launch_ns) if launch_ns - work.span.start_ns > SECOND_NS => true,
        _ => is_overtaken(work, trace) || outlasts_synchronisation(work, trace),
    }
}

/// A stream runs its work in order, so later work cannot be over long before this is.
fn is_overtaken(work: &Work, trace: &Trace) -> bool {
    let stream = |work: &Work| (work.device, work.stream, work.collective);
    work.stream.get().is_some()
        && trace.work.iter().any(|later| {
            stream(later) == stream(work)
                && later.span.start_ns > work.span.start_ns
                && later.span.end_ns < work.span.end_ns - SKEW_NS
        })
}

/// A call that waits for the whole device cannot return while this runs. It does not say which
/// device it waited for, so there must be only one.
fn outlasts_synchronisation(work: &Work, trace: &Trace) -> bool {
    let returned_early = |call: &ApiCall| {
        call.span.start_ns > work.span.start_ns
            && call.span.end_ns < work.span.end_ns - SECOND_NS
            && trace.names.get(call.name).contains("DeviceSynchronize")
    };
    trace.work.iter().all(|other| other.device == work.device) && trace.calls().any(returned_early)
}
