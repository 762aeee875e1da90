//! The export's tables, row by row into a trace.

use foldhash::{HashMap, HashSet};
use kerntime_trace::{
    ApiCall, Error, Fault, GraphNode, HostEvent, HostKind, LaunchConfig, NameId, NvtxOperator,
    OperatorInputs, Producer, ThreadId, Trace, Work, WorkKind, side_by_side,
};

use crate::database::Database;
use crate::names::process_of;
use crate::{gpus, names, synchronisation};

/// Runtime and driver calls. Other classes repeat them.
const CALL_CLASSES: [i64; 2] = [0, 1];
/// Push and pop, and start and end, from NVTX itself and from its text format.
const RANGE_TYPES: [i64; 4] = [59, 60, 70, 71];
/// The columns that all GPU work has; the first three are required.
const WORK_COLUMNS: [&str; 9] = [
    "start",
    "end",
    "deviceId",
    "streamId",
    "correlationId",
    "globalPid",
    "bytes",
    "graphId",
    "graphNodeId",
];
const LAUNCH_COLUMNS: [&str; 9] = [
    "gridX",
    "gridY",
    "gridZ",
    "blockX",
    "blockY",
    "blockZ",
    "registersPerThread",
    "staticSharedMemory",
    "dynamicSharedMemory",
];

type Strings = HashMap<i64, String>;

/// Reads some of the tables, on a connection of its own.
struct Reader<'a> {
    database: &'a Database,
    strings: &'a Strings,
    trace: Trace,
    /// The process of each row of `trace.work`.
    work_processes: Vec<u32>,
    threads: HashMap<Option<i64>, ThreadId>,
}

type Part = fn(&mut Reader) -> Result<(), Error>;

/// The large tables, which can be read side by side. The one that may be much the largest starts first.
const PARTS: [Part; 3] = [|it| it.ranges(), |it| it.all_work(), |it| it.calls()];

/// `meanwhile` runs on this thread, while others read.
pub(crate) fn read(
    database: &Database,
    threads: usize,
    meanwhile: impl FnOnce() -> Result<(), Error>,
) -> Result<Trace, Error> {
    let mut strings = Strings::default();
    database.each("StringIds", &["id", "value"], 2, |row| {
        strings.extend(row.integers::<1>()[0].zip(row.text(1).map(Into::into)));
    })?;
    let strings = &strings;
    let tasks = PARTS.map(|read| {
        let own = database.open_again();
        move || {
            let database = own?;
            let mut reader = Reader::new(&database, strings);
            read(&mut reader)?;
            Ok::<_, Error>((reader.trace, reader.work_processes, database.rows_read()))
        }
    });
    let (parts, done) = side_by_side(threads, tasks, meanwhile);
    done?;
    let mut reader = Reader::new(database, strings);
    for part in parts {
        let (trace, work_processes, rows) = part?;
        database.count_rows(rows)?;
        reader.trace.append_events(trace);
        reader.work_processes.extend(work_processes);
    }
    reader.thread_names()?;
    synchronisation::read(database, &mut reader.trace)?;
    reader.separate_correlations();

    let mut trace = reader.trace;
    gpus::identify(database, &mut trace, &reader.work_processes)?;
    database.each("TARGET_INFO_SESSION_START_TIME", &["utcEpochNs"], 0, |row| {
        [trace.metadata.base_time_ns] = row.integers();
    })?;
    trace.producer = Producer::NsightSystems;
    trace.event_count = database.rows_read();
    Ok(trace)
}

impl<'a> Reader<'a> {
    fn new(database: &'a Database, strings: &'a Strings) -> Self {
        let (trace, work_processes, threads) = Default::default();
        Self { database, strings, trace, work_processes, threads }
    }

    fn all_work(&mut self) -> Result<(), Error> {
        self.work(
            "CUPTI_ACTIVITY_KIND_KERNEL",
            ["demangledName", "shortName", "mangledName"],
            WorkKind::Kernel,
            |strings, ids| {
                ids.iter().find_map(|&id| strings.get(&id?)).cloned().unwrap_or_default()
            },
        )?;
        self.graphs()?;
        self.work(
            "CUPTI_ACTIVITY_KIND_MEMCPY",
            ["copyKind", "srcKind", "dstKind"],
            WorkKind::Copy,
            |_, [kind, from, to]| names::copy(kind, from, to),
        )?;
        self.work(
            "CUPTI_ACTIVITY_KIND_MEMSET",
            ["memKind", "", ""],
            WorkKind::Copy,
            |_, [memory, ..]| names::fill(memory),
        )
    }

    /// `name` makes the name of a piece of work from its three `naming` columns.
    fn work(
        &mut self,
        table: &str,
        naming: [&str; 3],
        kind: WorkKind,
        name: impl Fn(&Strings, [Option<i64>; 3]) -> String,
    ) -> Result<(), Error> {
        let (mut names, mut configs) = (HashMap::<_, NameId>::default(), HashMap::default());
        self.database.each(
            table,
            &[&WORK_COLUMNS[..], &naming, &LAUNCH_COLUMNS].concat(),
            3,
            |row| {
                let [
                    start,
                    end,
                    device,
                    stream,
                    correlation,
                    process,
                    bytes,
                    graph,
                    node,
                    rest @ ..,
                ] = row.integers::<21>();
                let [first, second, third, launch @ ..] = rest;
                let naming = [first, second, third];
                let Some(span) = self.trace.span_between(start, end) else { return };
                let Some(device) = device else { return self.trace.damage.note(Fault::NoDevice) };
                let name = *names.entry(naming).or_insert_with(|| {
                    self.trace.names.intern(name(self.strings, naming).as_bytes())
                });
                let work = Work::new(kind, name, device, span);
                let launch_config = *configs.entry(launch).or_insert_with(|| {
                    let (key, config) = (format!("{launch:?}"), launch_config(launch));
                    (config != LaunchConfig::default())
                        .then(|| self.trace.launch_configs.intern(&[key.as_bytes()], || config))
                });
                let graph_node = self.trace.graph_node(GraphNode { graph, node });
                self.trace.work.push(Work {
                    launch_config,
                    graph_node,
                    stream: stream.into(),
                    correlation: correlation.into(),
                    bytes: bytes.into(),
                    ..work
                });
                self.work_processes.push(process_of(process));
            },
        )
    }

    /// By default Nsight records each run of a graph as one range. That stands for the graph's
    /// kernels, unless those are on record too. Call it when the work so far is the kernels.
    fn graphs(&mut self) -> Result<(), Error> {
        let kernels = self.trace.work.len();
        self.work(
            "CUPTI_ACTIVITY_KIND_GRAPH_TRACE",
            ["graphId", "", ""],
            WorkKind::Kernel,
            |_, [graph, ..]| names::graph(graph),
        )?;
        if self.trace.work.len() == kernels {
            return Ok(());
        }
        let graphs = self.trace.work.split_off(kernels);
        let processes = self.work_processes.split_off(kernels);
        let launch =
            |work: &Work, process| Some((process, work.correlation.get().filter(|&id| id != 0)?));
        let answered = self.trace.work.iter().zip(&self.work_processes);
        let answered =
            HashSet::from_iter(answered.filter_map(|(it, &process)| launch(it, process)));
        for (graph, process) in graphs.into_iter().zip(processes) {
            if launch(&graph, process).is_none_or(|launch| !answered.contains(&launch)) {
                self.trace.damage.note(Fault::OpaqueGraph);
                self.trace.work.push(graph);
                self.work_processes.push(process);
            }
        }
        Ok(())
    }

    fn calls(&mut self) -> Result<(), Error> {
        let columns = ["start", "end", "globalTid", "correlationId", "nameId", "eventClass"];
        let mut known = HashMap::default();
        self.database.each("CUPTI_ACTIVITY_KIND_RUNTIME", &columns, 2, |row| {
            let [start, end, thread, correlation, name, class] = row.integers();
            if class.is_some_and(|class| !CALL_CLASSES.contains(&class)) {
                return;
            }
            let Some(span) = self.trace.span_between(start, end) else { return };
            let name = *known.entry(name).or_insert_with(|| {
                let text = name.and_then(|id| self.strings.get(&id));
                self.trace.names.intern(text.map_or("", |text| names::call(text)).as_bytes())
            });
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
            let Some(span) = self.trace.span_between(start, end) else { return };
            let (thread, own_text) = (self.thread(thread), row.text(5));
            let text = own_text
                .as_deref()
                .or_else(|| Some(self.strings.get(&text_id?)?))
                .unwrap_or_default();
            let (kind, (name, shapes)) = match NvtxOperator::parse(text) {
                Some(operator) => (HostKind::Operator, (operator.name, operator.shapes)),
                None => (HostKind::Annotation, (text, "")),
            };
            let (name, shapes) = (self.trace.names.intern(name.as_bytes()), shapes.as_bytes());
            let parse = || OperatorInputs::new(shapes, b"", b"", b"");
            let inputs =
                (!shapes.is_empty()).then(|| self.trace.operator_inputs.intern(&[shapes], parse));
            self.trace
                .add_host_event(thread, HostEvent { inputs, ..HostEvent::new(kind, name, span) });
        })
    }

    /// Those of the threads that have a range or a call.
    fn thread_names(&mut self) -> Result<(), Error> {
        let mut names = HashMap::default();
        self.database.each("ThreadNames", &["globalTid", "nameId"], 0, |row| {
            let [thread, name] = row.integers();
            names.extend(name.and_then(|id| self.strings.get(&id)).map(|it| (ids_of(thread), it)));
        })?;
        let Trace { threads, names: texts, .. } = &mut self.trace;
        for thread in threads {
            let ids = [thread.process, thread.id].map(|id| texts.get(id).to_owned());
            thread.name = names.get(&ids).map_or(NameId::EMPTY, |it| texts.intern(it.as_bytes()));
        }
        Ok(())
    }

    /// Correlation ids repeat across processes.
    fn separate_correlations(&mut self) {
        let process = |pid: &str| pid.parse().ok();
        let callers = self.trace.threads.iter().filter(|thread| !thread.calls.is_empty());
        let callers = callers.filter_map(|thread| process(self.trace.names.get(thread.process)));
        if HashSet::from_iter(callers.chain(self.work_processes.iter().copied())).len() > 1 {
            let of_work = Vec::from_iter(self.work_processes.iter().copied().map(Some));
            self.trace.separate_correlations(process, &of_work);
        }
    }

    fn thread(&mut self, global_id: Option<i64>) -> ThreadId {
        *self.threads.entry(global_id).or_insert_with(|| {
            let [process, thread] = ids_of(global_id);
            self.trace.thread(process.as_bytes(), thread.as_bytes())
        })
    }
}

/// A thread's `pid` and `tid`.
fn ids_of(global_id: Option<i64>) -> [String; 2] {
    [process_of(global_id).to_string(), (global_id.unwrap_or(0) & 0xff_ffff).to_string()]
}

/// From [`LAUNCH_COLUMNS`].
fn launch_config(columns: [Option<i64>; 9]) -> LaunchConfig {
    let [a, b, c, x, y, z, registers_per_thread, fixed, dynamic] =
        columns.map(|it| u64::try_from(it?).ok());
    let extents = |x: Option<u64>, y: Option<u64>, z: Option<u64>| Some([x?, y?, z?]);
    LaunchConfig {
        grid: extents(a, b, c),
        block: extents(x, y, z),
        registers_per_thread,
        shared_memory_bytes: fixed.into_iter().chain(dynamic).reduce(u64::saturating_add),
    }
}
