//! JAX and TensorFlow 2.
//!
//! A GPU is a process named `/device:GPU:N`. Only its `Stream #N` rows hold work; its other rows,
//! such as `XLA Ops`, repeat or span that work, and are kept only to be drawn.

use super::leading_number;
use super::unplaced::{Detail, Range, Unplaced};
use crate::{ApiCall, GpuAnnotation, HostEvent, HostKind, NameId, Trace, Work, WorkKind};

const GPU: &str = "/device:GPU:";
const HOST: &str = "/host:";

#[derive(Clone, Copy)]
enum Row {
    Stream { device: i64, stream: Option<i64> },
    Derived { device: i64, stream: Option<i64> },
    Host,
    Other,
}

pub(super) fn is_its_process(name: &str) -> bool {
    name.contains(GPU) || name.contains(HOST)
}

pub(super) fn place(trace: &mut Trace, unplaced: &Unplaced) {
    let rows = unplaced.rows(trace, |process, thread| {
        let device = process.split_once(GPU).and_then(|(_, rest)| leading_number(rest));
        match (device, thread.strip_prefix("Stream #")) {
            (Some(device), Some(rest)) => Row::Stream { device, stream: leading_number(rest) },
            (Some(device), None) => {
                let stream = thread.rsplit_once(" - from #").and_then(|it| leading_number(it.1));
                Row::Derived { device, stream }
            }
            _ if process.contains(HOST) => Row::Host,
            _ => Row::Other,
        }
    });
    for range in &unplaced.ranges {
        match rows[range.thread.index()] {
            Row::Stream { device, stream } => add_work(trace, range, device, stream),
            Row::Derived { device, stream } => {
                let Range { span, name, thread, .. } = *range;
                let (stream, row) = (stream.into(), trace.threads[thread.index()].name);
                let annotation = GpuAnnotation { span, device, stream, name, row };
                trace.gpu_annotations.extend((row != NameId::EMPTY).then_some(annotation));
                trace.ignore(b"");
            }
            Row::Host => add_host_range(trace, range),
            Row::Other => trace.ignore(b""),
        }
    }
}

fn add_work(trace: &mut Trace, range: &Range, device: i64, stream: Option<i64>) {
    let kind = if range.detail == Detail::Kernel { WorkKind::Kernel } else { WorkKind::Copy };
    // Copy details read like `kind_src:pinned kind_dst:device size:4096`; ROCm gives size 0.
    let details = trace.names.get(range.text).split(' ').filter(|_| range.detail == Detail::Copy);
    let bytes = details
        .filter_map(|detail| leading_number(detail.strip_prefix("size:")?))
        .find(|&bytes| bytes > 0);
    let work = Work::new(kind, range.name, device, range.span);
    trace.work.push(Work {
        correlation: range.correlation,
        stream: stream.into(),
        bytes: bytes.into(),
        ..work
    });
}

fn add_host_range(trace: &mut Trace, range: &Range) {
    let Range { span, correlation, thread, name, .. } = *range;
    if correlation.get().is_some() {
        trace.add_call(ApiCall { span, correlation, name, thread });
        // API calls have rows of their own, and name their operator in an argument instead.
        if range.detail == Detail::Operator && range.text != NameId::EMPTY {
            trace.add_host_event(thread, HostEvent::new(HostKind::Operator, range.text, span));
        }
        if range.module != NameId::EMPTY {
            let frame = format!("nn.Module: {}", trace.names.get(range.module));
            let frame = trace.names.intern(frame.as_bytes());
            trace.add_host_event(thread, HostEvent::new(HostKind::Frame, frame, span));
        }
        return;
    }
    let (kind, renamed) = match (range.detail, trace.names.get(name).strip_prefix('$')) {
        (Detail::Step, _) => {
            (HostKind::Step, Some(format!("step {}", trace.names.get(range.text))))
        }
        (_, Some(frame)) => (HostKind::Frame, Some(as_kineto_frame(frame))),
        _ => (HostKind::Annotation, None),
    };
    let name = renamed.map_or(name, |renamed| trace.names.intern(renamed.as_bytes()));
    trace.add_host_event(thread, HostEvent::new(kind, name, span));
}

/// `train.py:12 main` becomes `train.py(12): main`.
fn as_kineto_frame(frame: &str) -> String {
    let parts = frame
        .split_once(' ')
        .and_then(|(place, function)| Some((place.rsplit_once(':')?, function)));
    parts.map_or_else(
        || frame.to_owned(),
        |((file, line), function)| format!("{file}({line}): {function}"),
    )
}
