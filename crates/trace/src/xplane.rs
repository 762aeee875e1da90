//! The XSpace protobuf of JAX and TensorFlow 2, after `tsl/profiler/protobuf/xplane.proto`.
//!
//! A plane is a GPU or the host, and a line one of its streams or threads. A plane names its events
//! only after the last of them, so one is held at a time, still encoded. Its events become the rows
//! that its Chrome form would have, so that both forms measure alike.

use std::borrow::Cow;
use std::io::{self, Read};

use foldhash::HashMap;
use prost::Message;
use prost::bytes::Bytes;

use crate::producers::{Detail, Range};
use crate::{Error, Fault, Foreign, Limits, NameId, Span, ThreadId, Trace, time};

/// The key of field 1 with a length. Host names, errors and warnings follow the planes.
const PLANE_KEY: u8 = b'\n';
const OTHER_KEYS: [u8; 3] = [0x12, 0x1a, 0x22];
/// No protobuf can be written that is larger.
const MAX_PLANE_BYTES: usize = i32::MAX as usize;
const PLANE_NAMES: [&[u8]; 3] = [b"/host:", b"/device:", b"Task Environment"];

#[derive(Message)]
struct Plane {
    #[prost(bytes = "bytes", tag = "2")]
    name: Bytes,
    #[prost(bytes = "bytes", repeated, tag = "3")]
    lines: Vec<Bytes>,
    #[prost(message, repeated, tag = "4")]
    event_kinds: Vec<EventEntry>,
    #[prost(message, repeated, tag = "5")]
    stat_kinds: Vec<StatEntry>,
    #[prost(message, repeated, tag = "6")]
    stats: Vec<Stat>,
}

#[derive(Message)]
struct Line {
    #[prost(int64, tag = "1")]
    id: i64,
    #[prost(bytes = "bytes", tag = "2")]
    name: Bytes,
    #[prost(int64, tag = "3")]
    timestamp_ns: i64,
    #[prost(bytes = "bytes", repeated, tag = "4")]
    events: Vec<Bytes>,
    #[prost(int64, tag = "10")]
    display_id: i64,
    #[prost(bytes = "bytes", tag = "11")]
    display_name: Bytes,
}

#[derive(Message)]
struct Event {
    #[prost(int64, tag = "1")]
    kind: i64,
    #[prost(int64, tag = "2")]
    offset_ps: i64,
    #[prost(int64, tag = "3")]
    duration_ps: i64,
    #[prost(message, repeated, tag = "4")]
    stats: Vec<Stat>,
    /// In place of an offset, for an event that sums up many.
    #[prost(int64, optional, tag = "5")]
    occurrences: Option<i64>,
}

#[derive(Message)]
struct Stat {
    #[prost(int64, tag = "1")]
    kind: i64,
    #[prost(uint64, optional, tag = "3")]
    unsigned: Option<u64>,
    #[prost(int64, optional, tag = "4")]
    signed: Option<i64>,
    #[prost(bytes = "bytes", tag = "5")]
    text: Bytes,
    /// A text that recurs is stored once, as the name of a kind of stat.
    #[prost(int64, optional, tag = "7")]
    reference: Option<i64>,
}

#[derive(Message)]
struct EventEntry {
    #[prost(int64, tag = "1")]
    key: i64,
    #[prost(message, required, tag = "2")]
    value: EventKind,
}

#[derive(Message)]
struct EventKind {
    #[prost(bytes = "bytes", tag = "2")]
    name: Bytes,
    #[prost(bytes = "bytes", tag = "4")]
    display_name: Bytes,
    #[prost(message, repeated, tag = "5")]
    stats: Vec<Stat>,
}

#[derive(Message)]
struct StatEntry {
    #[prost(int64, tag = "1")]
    key: i64,
    #[prost(message, required, tag = "2")]
    value: StatKind,
}

#[derive(Message)]
struct StatKind {
    #[prost(bytes = "bytes", tag = "2")]
    name: Bytes,
}

/// Whether `head` opens a plane and names it. The key is a line feed, which may also start a text.
pub(crate) fn starts(head: &[u8]) -> bool {
    let start = &head[..head.len().min(48)];
    let name_at = PLANE_NAMES.iter().filter_map(|name| memchr::memmem::find(start, name)).min();
    start.first() == Some(&PLANE_KEY) && name_at.is_some_and(|at| at >= 4 && start[at - 2] == 0x12)
}

pub(crate) fn read(mut content: impl Read, limits: &Limits) -> Result<Trace, Error> {
    let mut reader =
        Reader { trace: Trace::default(), limits, planes: 0, has_tpu: false, has_its_end: false };
    let mut bytes = io::BufReader::new(&mut content);
    loop {
        match next_field(&mut bytes) {
            Ok(Some((PLANE_KEY, plane))) => reader.plane(Plane::decode(plane).map_err(damaged)?)?,
            Ok(Some(_)) => reader.has_its_end = true,
            Ok(None) => {
                reader.trace.damage.note_many(Fault::CutText, (!reader.has_its_end).into());
                break;
            }
            Err(Error::Io(error)) if error.kind() == io::ErrorKind::UnexpectedEof => {
                if reader.trace.event_count == 0 {
                    return Err(damaged("it ends before its first events are named"));
                }
                reader.trace.damage.note(Fault::CutText);
                break;
            }
            Err(error) => return Err(error),
        }
    }
    if reader.has_tpu {
        return Err(Error::NotATrace(Foreign::TpuProfile));
    }
    Ok(reader.trace)
}

/// The key and the content of a field of the XSpace, all of which have a length.
fn next_field(source: &mut impl io::BufRead) -> Result<Option<(u8, Bytes)>, Error> {
    let mut bytes = source.bytes();
    let Some(key) = bytes.next().transpose()? else { return Ok(None) };
    if key != PLANE_KEY && !OTHER_KEYS.contains(&key) {
        return Err(damaged("a plane is followed by other data"));
    }
    let mut length = Vec::new();
    while length.last().is_none_or(|last| last & 0x80 != 0) && length.len() < 10 {
        length.push(bytes.next().unwrap_or(Err(io::ErrorKind::UnexpectedEof.into()))?);
    }
    let length = prost::decode_length_delimiter(&length[..]).map_err(damaged)?;
    if length > MAX_PLANE_BYTES {
        return Err(damaged("a plane claims more than 2 GB"));
    }
    let mut content = Vec::new();
    if source.take(length as u64).read_to_end(&mut content)? < length {
        return Err(Error::Io(io::ErrorKind::UnexpectedEof.into()));
    }
    Ok(Some((key, content.into())))
}

fn damaged(detail: impl ToString) -> Error {
    Error::Damaged { what: "an XPlane profile", detail: detail.to_string() }
}

struct Reader<'a> {
    trace: Trace,
    limits: &'a Limits,
    planes: u32,
    has_tpu: bool,
    /// The host's events and its name come after the GPUs. Nothing else shows a cut between planes.
    has_its_end: bool,
}

/// What the numbers in one plane's events stand for.
struct Kinds<'a> {
    events: HashMap<i64, &'a EventKind>,
    stats: HashMap<i64, &'a [u8]>,
}

impl Reader<'_> {
    fn plane(&mut self, plane: Plane) -> Result<(), Error> {
        self.planes += 1;
        self.has_tpu |= plane.name.starts_with(b"/device:TPU");
        self.has_its_end |= plane.name.starts_with(b"/host:CPU");
        let kinds = Kinds {
            events: plane.event_kinds.iter().map(|it| (it.key, &it.value)).collect(),
            stats: plane.stat_kinds.iter().map(|it| (it.key, &*it.value.name)).collect(),
        };
        let start = plane.stats.iter().find(|it| kinds.name(it) == b"profile_start_time");
        if let Some(start) = start {
            self.trace.metadata.base_time_ns = time::integer(&kinds.text(start));
        }
        // As in the Chrome form, which gives the host a number above those of the GPUs.
        let process = self.planes + if plane.name.starts_with(b"/host:") { 700 } else { 0 };
        for line in &plane.lines {
            let line = Line::decode(line.clone()).map_err(damaged)?;
            self.trace.event_count += line.events.len() as u64;
            if self.trace.event_count > self.limits.max_events {
                return Err(Error::TooManyEvents { limit: self.limits.max_events });
            }
            let id = if line.display_id == 0 { line.id } else { line.display_id } as u32;
            let thread =
                self.trace.thread(process.to_string().as_bytes(), id.to_string().as_bytes());
            self.trace.name_row(thread, &plane.name, shown(&line.display_name, &line.name));
            for event in &line.events {
                let event = Event::decode(event.clone()).map_err(damaged)?;
                self.event(&event, line.timestamp_ns, thread, &kinds);
            }
        }
        Ok(())
    }

    fn event(&mut self, event: &Event, base_ns: i64, thread: ThreadId, kinds: &Kinds) {
        let trace = &mut self.trace;
        let Some(kind) = kinds.events.get(&event.kind) else {
            return trace.damage.note(Fault::SpoiltField);
        };
        if event.duration_ps == 0 || event.occurrences.is_some() {
            return trace.ignore(b"");
        }
        let start_ns = base_ns.checked_add(nanoseconds(event.offset_ps));
        let span = start_ns.and_then(|it| Span::of_event(it, nanoseconds(event.duration_ps)));
        let Some(span) = span else { return trace.damage.note(Fault::Untimed) };

        let stats = || kind.stats.iter().chain(&event.stats);
        let find = |name: &str| stats().rfind(|it| kinds.name(it) == name.as_bytes());
        let operator = || ["name", "hlo_op", "hlo_module"].into_iter().find_map(find);
        let (detail, text) = if find("kernel_details").is_some() {
            (Detail::Kernel, operator())
        } else if let Some(details) = find("memcpy_details") {
            (Detail::Copy, Some(details))
        } else if let Some(step) = find("step_name").or_else(|| find("step_num")) {
            (Detail::Step, Some(step))
        } else {
            (Detail::Operator, operator())
        };
        let mut intern = |stat: Option<&Stat>| {
            stat.map_or(NameId::EMPTY, |stat| trace.names.intern(&kinds.text(stat)))
        };
        let range = Range {
            span,
            correlation: find("correlation_id")
                .and_then(|it| time::integer(&kinds.text(it)))
                .into(),
            thread,
            text: intern(text),
            module: intern(find("hlo_module")),
            name: trace.names.intern(shown(&kind.display_name, &kind.name)),
            detail,
        };
        trace.add_unplaced(range);
    }
}

impl<'a> Kinds<'a> {
    fn name(&self, stat: &Stat) -> &'a [u8] {
        self.stats.get(&stat.kind).copied().unwrap_or_default()
    }

    fn text(&self, stat: &'a Stat) -> Cow<'a, [u8]> {
        let number = stat.signed.map(i128::from).or(stat.unsigned.map(i128::from));
        match (number, stat.reference) {
            (Some(number), _) => number.to_string().into_bytes().into(),
            (_, Some(id)) => self.stats.get(&id).copied().unwrap_or_default().into(),
            _ => (*stat.text).into(),
        }
    }
}

fn shown<'a>(display_name: &'a [u8], name: &'a [u8]) -> &'a [u8] {
    if display_name.is_empty() { name } else { display_name }
}

fn nanoseconds(picoseconds: i64) -> i64 {
    picoseconds.saturating_add(500).div_euclid(1000)
}
