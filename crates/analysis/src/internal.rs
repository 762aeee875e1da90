//! For the other crates of kerntime. Nothing here is stable.

use std::io::{self, Write};

use foldhash::HashSet;
use kerntime_trace::{HostEvent, Reading, Selection, Span, StoredTrace, Work};

use crate::context::Context;
use crate::error::Cause;
use crate::steps::StepFinder;
use crate::{Error, Options, Trace, window, work};

pub fn reading(options: &Options) -> Reading {
    options.reading
}

/// Wraps the outcome of reading with `kerntime-trace` directly.
pub fn adopt(read: Result<StoredTrace, kerntime_trace::Error>) -> Result<Trace, Error> {
    Ok(Trace(read.map_err(Cause::Read)?))
}

/// Writes the trace as Kineto JSON: all of it, or what the steps that `options` selects need.
pub fn export(trace: &Trace, options: &Options, sink: impl Write) -> Result<io::Result<()>, Error> {
    let trace = &trace.0.trace;
    if !options.chooses_steps() {
        return Ok(kerntime_trace::export(trace, &Selection::EVERYTHING, sink));
    }
    let context = Context::new(trace, options);
    let mut finder = StepFinder::new(&context)?;
    let (mut kept_work, mut on_host) = (HashSet::default(), None);
    for work in work::by_device(&context) {
        let steps = window::choose(&work, &mut finder, &context)?.steps;
        let (first, last) = (steps[0], steps[steps.len() - 1]);
        let (marked, measured) = (first.0.span.hull(last.0.span), first.1.hull(last.1));
        on_host = Some(marked.hull(on_host.unwrap_or(marked)));
        // The work that only touches the window moved its start; the next explains its last gap.
        let next = work
            .pieces
            .iter()
            .position(|piece| piece.span.start_ns >= measured.end_ns && !piece.span.is_empty());
        let kept = work.pieces.iter().enumerate().filter(|&(position, piece)| {
            let is_launched = piece.launch.is_some_and(|launch| {
                (marked.start_ns..marked.end_ns).contains(&launch.span.start_ns)
            });
            is_launched
                || next == Some(position)
                || (piece.span.end_ns >= measured.start_ns && piece.span.start_ns < measured.end_ns)
        });
        kept_work.extend(kept.map(|(_, piece)| std::ptr::from_ref(piece.work)));
    }
    let span: Span =
        on_host.ok_or_else(|| Cause::Steps("it has no GPU work, and so no steps".to_owned()))?;
    let keeps_work = |work: &Work| kept_work.contains(&std::ptr::from_ref(work));
    let keeps_event = |event: &HostEvent| event.span.overlap(span).is_some();
    Ok(kerntime_trace::export(
        trace,
        &Selection { span, keeps_work: &keeps_work, keeps_event: &keeps_event },
        sink,
    ))
}
