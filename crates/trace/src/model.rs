//! A trace in memory, whoever produced it: a table for each class of event.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use crate::ignored::Ignored;
use crate::producers::Unplaced;
use crate::{
    ApiCall, AutogradLink, Collective, CopyKind, Damage, DeviceProperties, Fault, GpuAnnotation,
    GraphNode, HostEvent, Id, LaunchConfig, MemorySample, NameId, NamedLaunch, Names, NvmlSample,
    OperatorInputs, Overhead, Span, Synchronisation, Table, ThreadId, Work, WorkKind,
};

/// What the analysis needs of a trace.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub producer: Producer,
    pub work: Vec<Work>,
    pub threads: Vec<Thread>,
    /// By correlation.
    pub named_launches: Vec<NamedLaunch>,
    pub overheads: Vec<Overhead>,
    /// By device, stream and time.
    pub synchronisations: Vec<Synchronisation>,
    pub gpu_annotations: Vec<GpuAnnotation>,
    pub autograd_links: Vec<AutogradLink>,
    pub memory: Vec<MemorySample>,
    pub nvml: Vec<NvmlSample>,
    pub names: Names,
    pub launch_configs: Table<LaunchConfig>,
    pub graph_nodes: Table<GraphNode>,
    pub operator_inputs: Table<OperatorInputs>,
    pub collectives: Table<Collective>,
    pub metadata: Metadata,
    pub damage: Damage,
    /// Entries of the event list, kept or not.
    pub event_count: u64,
    /// Whether CUPTI's range profiler ran, which turns kernel timing off.
    pub has_counter_ranges: bool,
    /// Whether any entry has the `ph` key that makes it a Chrome trace event.
    pub(crate) has_chrome_events: bool,
    pub(crate) unplaced: Unplaced,
    pub(crate) ignored: Ignored,
    /// The ranks that each thread's calls name, in a merged file.
    pub(crate) thread_ranks: HashSet<(ThreadId, u32)>,
    thread_ids: HashMap<(NameId, NameId), ThreadId>,
    last_thread: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Producer {
    Kineto,
    NsightSystems,
    /// JAX and TensorFlow 2 share one profiler.
    Xla,
    TensorFlow1,
    Rpd,
    Rocprofv3,
    #[default]
    Unknown,
}

impl Producer {
    /// As reports have it.
    pub fn name(self) -> Option<&'static str> {
        Some(match self {
            Self::Kineto => "kineto",
            Self::NsightSystems => "nsys",
            Self::Xla => "xla",
            Self::TensorFlow1 => "tf1",
            Self::Rpd => "rpd",
            Self::Rocprofv3 => "rocprofv3",
            Self::Unknown => return None,
        })
    }
}

/// One CPU thread. In a finished trace its events and calls are sorted by start, the outer first.
#[derive(Clone, Debug)]
pub struct Thread {
    /// The `pid` and `tid` as text, since producers write numbers and strings.
    pub process: NameId,
    pub id: NameId,
    /// Empty if it has none.
    pub name: NameId,
    pub events: Vec<HostEvent>,
    pub calls: Vec<ApiCall>,
}

/// The top-level facts that we understand. The rest can identify people, and is never kept.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metadata {
    pub rank: Option<u64>,
    pub world_size: Option<u64>,
    pub host: Option<String>,
    /// Only so that `--redact` can find it in names.
    pub user: Option<String>,
    pub device_names: BTreeMap<i64, String>,
    pub device_properties: BTreeMap<i64, DeviceProperties>,
    /// What the times count from, in nanoseconds since 1970.
    pub base_time_ns: Option<i64>,
    pub simulated: bool,
    /// Whether its times come from a replay.
    pub predicted: bool,
    pub capture: Capture,
    /// What the source of an export had lost. [`Trace::damage`] includes it.
    pub earlier_damage: Damage,
}

impl Metadata {
    pub fn device_name(&self, device: i64) -> Option<&str> {
        own_or_only(&self.device_names, device).map(String::as_str)
    }

    pub fn device_properties(&self, device: i64) -> Option<&DeviceProperties> {
        own_or_only(&self.device_properties, device)
    }

    pub fn describe_device(&mut self, device: i64, name: &str, multiprocessors: Option<u64>) {
        self.device_names.extend((!name.is_empty()).then(|| (device, name.to_owned())));
        self.device_properties.entry(device).or_default().multiprocessors = multiprocessors;
    }
}

/// A process that sees one GPU may list it as 0, while its kernels have the host's number.
fn own_or_only<T>(by_device: &BTreeMap<i64, T>, device: i64) -> Option<&T> {
    by_device.get(&device).or(by_device.values().next().filter(|_| by_device.len() == 1))
}

/// What `kerntime record` says of its own trace.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Capture {
    /// False for a trace from any other recorder.
    pub is_recording: bool,
    pub dropped_records: u64,
    pub untimed_records: u64,
    pub cut_short: bool,
    pub nvml_unavailable: Option<String>,
    /// By device: PyTorch's peaks of allocated and of reserved bytes.
    pub torch_memory: BTreeMap<i64, (Option<u64>, Option<u64>)>,
}

impl Trace {
    pub fn calls(&self) -> impl Iterator<Item = &ApiCall> + Clone {
        self.threads.iter().flat_map(|thread| &thread.calls)
    }

    pub fn thread_ids(&self) -> impl Iterator<Item = ThreadId> + use<> {
        (0..self.threads.len() as u32).map(ThreadId)
    }

    /// Our own recordings have the format of PyTorch's profiler, and none of its options.
    pub fn has_pytorch_profiler(&self) -> bool {
        self.producer == Producer::Kineto && !self.metadata.capture.is_recording
    }

    pub fn process_of(&self, call: &ApiCall) -> NameId {
        self.threads[call.thread.index()].process
    }

    /// The thread with this `pid` and `tid`, added if it is new.
    #[inline]
    pub fn thread(&mut self, process: &[u8], id: &[u8]) -> ThreadId {
        let is = |name, text| self.names.get(name).as_bytes() == text;
        if !self
            .threads
            .get(self.last_thread)
            .is_some_and(|last| is(last.id, id) && is(last.process, process))
        {
            let (process, id) = (self.names.intern(process), self.names.intern(id));
            let next = ThreadId(self.threads.len() as u32);
            self.last_thread = self.thread_ids.entry((process, id)).or_insert(next).index();
            if self.last_thread == next.index() {
                self.threads.push(Thread {
                    process,
                    id,
                    name: NameId::EMPTY,
                    events: Vec::new(),
                    calls: Vec::new(),
                });
            }
        }
        ThreadId(self.last_thread as u32)
    }

    /// An operator's input shapes as text, or nothing.
    pub fn shapes(&self, event: &HostEvent) -> &str {
        shapes(&self.operator_inputs, event)
    }

    pub fn kernel_named_by(&self, call: &ApiCall) -> Option<NameId> {
        let correlation = call.correlation.get()?;
        let at = self.named_launches.partition_point(|it| it.correlation < correlation);
        self.named_launches.get(at).filter(|it| it.correlation == correlation).map(|it| it.kernel)
    }

    /// The rank whose work it is, in a merged file.
    pub fn rank_of(&self, work: &Work) -> Option<u64> {
        self.collectives[work.collective?].rank
    }

    /// `None` for work outside any graph, whose ids are missing or 0.
    #[inline]
    pub fn graph_node(&mut self, ids: GraphNode) -> Option<Id<GraphNode>> {
        let [graph, node] = [ids.graph, ids.node].map(|id| id.unwrap_or(0));
        let key = [&graph.to_le_bytes()[..], &node.to_le_bytes()];
        (graph != 0 || node != 0).then(|| self.graph_nodes.intern(&key, || ids))
    }

    /// `None`, and counted as damage, for a record that has no usable time.
    #[inline]
    pub fn span_between(&mut self, start_ns: Option<i64>, end_ns: Option<i64>) -> Option<Span> {
        let ends = start_ns.zip(end_ns);
        let span = ends.and_then(|(start, end)| Span::of_event(start, end.checked_sub(start)?));
        self.damage.note_many(Fault::Untimed, span.is_none().into());
        span
    }

    pub fn add_call(&mut self, call: ApiCall) {
        self.threads[call.thread.index()].calls.push(call);
    }

    pub fn add_host_event(&mut self, thread: ThreadId, event: HostEvent) {
        self.threads[thread.index()].events.push(event);
    }

    /// Orders the tables by time, breaking ties by content so that the file's order leaves no mark,
    /// and reads the names of copies. It may be called again.
    pub fn finish(&mut self) {
        let mut kinds = HashMap::default();
        for copy in self.work.iter_mut().filter(|work| work.kind == WorkKind::Copy) {
            let kind = || CopyKind::named(self.names.get(copy.name));
            copy.copy = Some(*kinds.entry(copy.name).or_insert_with(kind));
        }
        let outer_first = |span: Span| (span.start_ns, Reverse(span.end_ns));
        let text = |name| self.names.get(name);
        for thread in &mut self.threads {
            thread.events.sort_by(|a, b| {
                let content = |event: &HostEvent| {
                    (event.kind, text(event.name), shapes(&self.operator_inputs, event))
                };
                outer_first(a.span)
                    .cmp(&outer_first(b.span))
                    .then_with(|| content(a).cmp(&content(b)))
            });
            thread.calls.sort_by(|a, b| {
                let content = |call: &ApiCall| (text(call.name), call.correlation.get());
                outer_first(a.span)
                    .cmp(&outer_first(b.span))
                    .then_with(|| content(a).cmp(&content(b)))
            });
        }
        self.named_launches.sort_by_key(|it| (it.correlation, text(it.kernel)));
        self.overheads.sort_by_key(|overhead| (outer_first(overhead.span), text(overhead.name)));
        self.synchronisations.sort_by_key(|it| {
            (it.device, it.stream.get(), it.span, it.wait_on_stream.get(), it.correlation.get())
        });
    }

    /// Adds the events that another thread has read from what follows ours.
    pub fn append_events(&mut self, part: Trace) {
        let names =
            Vec::from_iter(part.names.iter().map(|name| self.names.intern(name.as_bytes())));
        let name = |id: NameId| names[id.index()];
        let inputs = self.operator_inputs.append(part.operator_inputs);
        let launch_config = self.launch_configs.append(part.launch_configs);
        let graph_node = self.graph_nodes.append(part.graph_nodes);
        let collective = self.collectives.append(part.collectives);
        let text = |id| part.names.get(id).as_bytes();
        let threads = Vec::from_iter(
            part.threads.iter().map(|thread| self.thread(text(thread.process), text(thread.id))),
        );
        for (from, &thread) in part.threads.into_iter().zip(&threads) {
            let to = &mut self.threads[thread.index()];
            append(&mut to.calls, from.calls, |call| ApiCall {
                name: name(call.name),
                thread,
                ..call
            });
            append(&mut to.events, from.events, |event| HostEvent {
                name: name(event.name),
                inputs: event.inputs.map(&inputs),
                arguments: name(event.arguments),
                ..event
            });
        }
        let thread = |id: ThreadId| threads[id.index()];
        append(&mut self.work, part.work, |work| Work {
            name: name(work.name),
            arguments: name(work.arguments),
            collective: work.collective.map(&collective),
            launch_config: work.launch_config.map(&launch_config),
            graph_node: work.graph_node.map(&graph_node),
            ..work
        });
        let named = part.named_launches.iter();
        self.named_launches.extend(named.map(|it| NamedLaunch { kernel: name(it.kernel), ..*it }));
        self.overheads
            .extend(part.overheads.iter().map(|row| Overhead { name: name(row.name), ..*row }));
        self.memory.extend(
            part.memory.iter().map(|row| MemorySample { thread: thread(row.thread), ..*row }),
        );
        self.nvml.extend(part.nvml.iter().map(|row| NvmlSample { gauge: name(row.gauge), ..*row }));
        let waits = part.synchronisations.iter();
        self.synchronisations
            .extend(waits.map(|it| Synchronisation { process: name(it.process), ..*it }));
        let ranges = part.gpu_annotations.iter();
        self.gpu_annotations.extend(ranges.map(|it| GpuAnnotation {
            name: name(it.name),
            row: name(it.row),
            ..*it
        }));
        let links = part.autograd_links.iter();
        self.autograd_links
            .extend(links.map(|it| AutogradLink { thread: thread(it.thread), ..*it }));
        self.thread_ranks.extend(part.thread_ranks.iter().map(|&(id, rank)| (thread(id), rank)));
        self.unplaced.append(part.unplaced, name, thread);
        self.ignored.append(part.ignored, name);
        self.damage.add(&part.damage);
        self.event_count += part.event_count;
        self.has_chrome_events |= part.has_chrome_events;
        self.has_counter_ranges |= part.has_counter_ranges;
    }
}

/// The first rows keep their memory, since a whole table would otherwise be there twice.
fn append<T>(to: &mut Vec<T>, rows: Vec<T>, renumber: impl FnMut(T) -> T) {
    let rows = rows.into_iter().map(renumber);
    if to.is_empty() { *to = rows.collect() } else { to.extend(rows) }
}

fn shapes<'a>(table: &'a Table<OperatorInputs>, event: &HostEvent) -> &'a str {
    event.inputs.map_or("", |id| &table[id].shapes)
}
