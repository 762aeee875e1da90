//! The export's tables, row by row into a trace.

use foldhash::{HashMap, HashSet};
use kerntime_trace::{
    ApiCall, Error, Fault, HostEvent, HostKind, NameId, Producer, Span, ThreadId, Trace, Work,
    WorkKind,
};

use crate::database::Database;
use crate::names;

/// Runtime and driver calls. Other classes repeat them.
const CALL_CLASSES: [i64; 2] = [0, 1];
/// Push and pop, and start and end, from NVTX itself and from its text format.
const RANGE_TYPES: [i64; 4] = [59, 60, 70, 71];
/// The columns that all GPU work has; the first three are required.
const WORK_COLUMNS: [&str; 7] =
    ["start", "end", "deviceId", "streamId", "correlationId", "globalPid", "bytes"];

struct Reader<'a> {
    database: &'a Database,
    trace: Trace,
    strings: HashMap<i64, String>,
    /// The process of each row of `trace.work`.
    work_processes: Vec<i64>,
    /// The lowest correlation among each process's calls.
    first_calls: HashMap<i64, i64>,
}

pub(crate) fn read(database: &Database) -> Result<Trace, Error> {
    let mut strings = HashMap::default();
    database.each("StringIds", &["id", "value"], 2, |row| {
        strings.extend(row.integers::<1>()[0].zip(row.text(1).map(Into::into)));
    })?;
    let mut reader = Reader {
        database,
        trace: Trace::default(),
        strings,
        work_processes: Vec::new(),
        first_calls: HashMap::default(),
    };
    reader.work(
        "CUPTI_ACTIVITY_KIND_KERNEL",
        ["demangledName", "shortName", "mangledName"],
        WorkKind::Kernel,
        |strings, ids| ids.iter().find_map(|&id| strings.get(&id?)).cloned().unwrap_or_default(),
    )?;
    reader.work(
        "CUPTI_ACTIVITY_KIND_MEMCPY",
        ["copyKind", "srcKind", "dstKind"],
        WorkKind::Copy,
        |_, [kind, from, to]| names::copy(kind, from, to),
    )?;
    reader.work(
        "CUPTI_ACTIVITY_KIND_MEMSET",
        ["memKind", "", ""],
        WorkKind::Copy,
        |_, [memory, ..]| names::fill(memory),
    )?;
    reader.calls()?;
    reader.ranges()?;
    reader.separate_correlations();

    let mut trace = reader.trace;
    database.each("TARGET_INFO_GPU", &["cuDevice", "id", "name"], 0, |row| {
        let [ordinal, id] = row.integers();
        trace.metadata.device_names.extend(ordinal.or(id).zip(row.text(2).map(Into::into)));
    })?;
    trace.producer = Producer::NsightSystems;
    trace.event_count = database.rows_read();
    Ok(trace)
}

impl Reader<'_> {
    /// `name` makes the name of a piece of work from its three `naming` columns.
    fn work(
        &mut self,
        table: &str,
        naming: [&str; 3],
        kind: WorkKind,
        name: impl Fn(&HashMap<i64, String>, [Option<i64>; 3]) -> String,
    ) -> Result<(), Error> {
        let mut names = HashMap::<_, NameId>::default();
        self.database.each(table, &[&WORK_COLUMNS[..], &naming].concat(), 3, |row| {
            let [start, end, device, stream, correlation, process, bytes, naming @ ..] =
                row.integers::<10>();
            let Some(span) = self.span(start, end) else { return };
            let Some(device) = device else { return self.trace.damage.note(Fault::NoDevice) };
            let name = *names
                .entry(naming)
                .or_insert_with(|| self.trace.names.intern(name(&self.strings, naming).as_bytes()));
            let work = Work::new(kind, name, device, span);
            self.trace.work.push(Work {
                stream: stream.into(),
                correlation: correlation.into(),
                bytes: bytes.into(),
                ..work
            });
            self.work_processes.push(process_of(process));
        })
    }

    fn calls(&mut self) -> Result<(), Error> {
        let columns = ["start", "end", "globalTid", "correlationId", "nameId", "eventClass"];
        self.database.each("CUPTI_ACTIVITY_KIND_RUNTIME", &columns, 2, |row| {
            let [start, end, thread, correlation, name, class] = row.integers();
            if class.is_some_and(|class| !CALL_CLASSES.contains(&class)) {
                return;
            }
            let Some(span) = self.span(start, end) else { return };
            if let Some(correlation) = correlation {
                let first = self.first_calls.entry(process_of(thread)).or_insert(correlation);
                *first = correlation.min(*first);
            }
            let name =
                name.and_then(|id| self.strings.get(&id)).map_or("", |name| names::call(name));
            let name = self.trace.names.intern(name.as_bytes());
            let thread = self.thread(thread);
            self.trace.add_call(ApiCall { span, correlation: correlation.into(), name, thread });
        })
    }

    fn ranges(&mut self) -> Result<(), Error> {
        let columns = ["start", "end", "eventType", "globalTid", "textId", "text"];
        self.database.each("NVTX_EVENTS", &columns, 3, |row| {
            let [start, end, kind, thread, text_id] = row.integers();
            // A range that was still open when the capture stopped has no end.
            if end.is_none() || !kind.is_some_and(|kind| RANGE_TYPES.contains(&kind)) {
                return;
            }
            let Some(span) = self.span(start, end) else { return };
            let (thread, own_text) = (self.thread(thread), row.text(5));
            let text = own_text
                .as_deref()
                .or_else(|| Some(self.strings.get(&text_id?)?))
                .unwrap_or_default();
            let (kind, (name, shapes)) = match names::operator(text) {
                Some(operator) => (HostKind::Operator, operator),
                None => (HostKind::Annotation, (text, "")),
            };
            let [name, shapes] =
                [name, shapes].map(|text| self.trace.names.intern(text.as_bytes()));
            self.trace
                .add_host_event(thread, HostEvent { shapes, ..HostEvent::new(kind, name, span) });
        })
    }

    /// Correlation ids repeat across processes, so each process gets a range of its own. Work from
    /// before its process's first call keeps its small id, which is what marks it as such.
    fn separate_correlations(&mut self) {
        let processes: HashSet<_> = self.first_calls.keys().chain(&self.work_processes).collect();
        if processes.len() < 2 {
            return;
        }
        let own = |process: i64, id: i64| (process + 1) << 32 | (id & 0xffff_ffff);
        for thread in &mut self.trace.threads {
            let process = self.trace.names.get(thread.process).parse().unwrap_or(0);
            for call in &mut thread.calls {
                call.correlation = call.correlation.get().map(|id| own(process, id)).into();
            }
        }
        for (work, &process) in self.trace.work.iter_mut().zip(&self.work_processes) {
            let is_early = |id| self.first_calls.get(&process).is_some_and(|&first| id < first);
            work.correlation = work
                .correlation
                .get()
                .map(|id| if is_early(id) { id } else { own(process, id) })
                .into();
        }
    }

    fn span(&mut self, start: Option<i64>, end: Option<i64>) -> Option<Span> {
        let span =
            start.zip(end).and_then(|(start, end)| Span::of_event(start, end.checked_sub(start)?));
        if span.is_none() {
            self.trace.damage.note(Fault::Untimed);
        }
        span
    }

    fn thread(&mut self, global_id: Option<i64>) -> ThreadId {
        let thread = global_id.unwrap_or(0) & 0xff_ffff;
        self.trace
            .thread(process_of(global_id).to_string().as_bytes(), thread.to_string().as_bytes())
    }
}

/// A global id packs the process above the thread, in 24 bits each.
fn process_of(global_id: Option<i64>) -> i64 {
    global_id.unwrap_or(0) >> 24 & 0xff_ffff
}
