//! What the events of a Chrome trace mean, a file for each producer.
//!
//! Kineto's events carry a category, and are placed as they are read. The others mean something
//! only through the name of their row, which can come anywhere, so they wait as [`Unplaced`].

mod arguments;
mod event;
mod kineto;
mod labelled;
mod memory;
mod merged;
mod metadata;
mod rpd;
mod tensorflow1;
mod unplaced;
mod xla;

pub(crate) use event::Event;
pub(crate) use metadata::MetadataKey;
pub(crate) use unplaced::{Detail, Range, Unplaced};

use crate::scan::fields::Field;
use crate::{Fault, Producer, Trace};

/// Who wrote it, whether a process's name is one of theirs, and what adds the rows to the trace.
type Format = (Producer, fn(&str) -> bool, fn(&mut Trace, &Unplaced));

/// The formats other than Kineto's. The first that knows the name of some process decides.
const FORMATS: [Format; 3] = [
    (Producer::TensorFlow1, tensorflow1::is_its_process, tensorflow1::place),
    (Producer::Xla, xla::is_its_process, xla::place),
    (Producer::Rpd, rpd::is_its_process, rpd::place),
];

#[inline]
pub(crate) fn add_event(trace: &mut Trace, event: Event) {
    trace.event_count += 1;
    trace.has_chrome_events |= event.has(Field::Phase);
    let category = event.utf8(Field::Category);
    match (&*event.utf8(Field::Phase), &*category) {
        (b"s" | b"f", rpd::FLOW_CATEGORY) => unplaced::add_flow(trace, event),
        (end @ (b"s" | b"f"), kineto::AUTOGRAD_CATEGORY) => {
            kineto::add_autograd_link(trace, event, end == b"s")
        }
        (b"s" | b"f", category) => trace.ignore(category),
        (b"X", b"" | tensorflow1::CATEGORY) => unplaced::add_range(trace, event),
        // `B` opens a range and has no duration: let through, it is counted as untimed.
        (b"X" | b"B" | b"", category) => kineto::add_range(trace, event, category),
        (b"i" | b"I", category) => match memory::sample(trace, event) {
            Some(sample) => trace.memory.push(sample),
            None => trace.ignore(category),
        },
        (b"C", kineto::NVML_CATEGORY) => kineto::add_nvml_sample(trace, event),
        (b"M", _) => unplaced::add_row_name(trace, event),
        // An asynchronous range, which no producer uses for anything that we read.
        (b"b", category) => kineto::ignore_range(trace, event, category),
        (_, category) => trace.ignore(category),
    }
}

/// Decides who produced the trace, and places what was waiting for that.
pub(crate) fn finish(trace: &mut Trace) {
    let unplaced = std::mem::take(&mut trace.unplaced);
    unplaced.name_threads(trace);
    let has_rows = |thread: &crate::Thread| !thread.events.is_empty() || !thread.calls.is_empty();
    if !trace.work.is_empty() || trace.threads.iter().any(has_rows) {
        trace.producer = Producer::Kineto;
        memory::renumber(trace);
        if !labelled::separate_ranks(trace) {
            merged::separate_ranks(trace);
        }
        return unplaced.ignore_all(trace);
    }
    let found =
        FORMATS.iter().find(|(_, is_its_process, _)| unplaced.has_process(trace, *is_its_process));
    let Some(&(producer, _, place)) = found else { return unplaced.ignore_all(trace) };
    trace.producer = producer;
    place(trace, &unplaced);
    trace.damage.note_many(Fault::Untimed, unplaced.untimed);
}

/// The number that `text` starts with.
fn leading_number(text: &str) -> Option<i64> {
    text[..text.bytes().take_while(u8::is_ascii_digit).count()].parse().ok()
}
