//! The few events on the CPU that explain a gap by themselves, indexed by time.

use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use kerntime_joined::{Cursor, Gpu, Joined, LOADER_WORDS, Role};
use kerntime_replay::Graph;
use kerntime_trace::{ApiCall, HostKind, NameId, Span, Synchronisation, Thread, ThreadId};

use super::cause::Code;

/// No call takes this long unless it loads code, creates a context or waits.
pub(super) const SLOW_CALL_NS: u64 = 500_000;

/// Fragments of lower-case names of host events, and the cause that each shows.
const TELLING_NAMES: [(Code, &[&str]); 3] = [
    (Code::DataLoading, &LOADER_WORDS),
    (
        Code::WarmUp,
        &[
            "dynamo_timed",
            "compile_inner",
            "compile_fx",
            "backend_compile",
            "triton/compiler",
            "benchmark_all_configs",
            "autotuner._bench",
            "): _bench",
            "nvrtc",
            "compilefusion",
            "xlacompile",
        ],
    ),
    (
        Code::ProfilerOverhead,
        &["): start_trace", "): stop_trace", "): prepare_trace", "): _transit_action"],
    ),
];

/// The files whose own names may tell a cause.
const LIBRARIES: [&str; 3] = ["torch/", "triton/", "profiler.py"];

const WAITING_FRAMES: [&str; 3] =
    ["): try_to_block", "): block_until_ready", "): _engine_run_backward"];

/// Things in time order that do not overlap.
pub(super) struct Track<T>(Vec<(Span, T)>);

impl<T> Track<T> {
    /// `items` is sorted by start; each loses what an earlier one covers.
    fn new(items: impl Iterator<Item = (Span, T)>) -> Self {
        let mut covered = i64::MIN;
        let own_part = |(span, item): (Span, T)| {
            let own = span.overlap(Span::new(covered, i64::MAX))?;
            covered = own.end_ns;
            Some((own, item))
        };
        Self(items.filter_map(own_part).collect())
    }

    /// The parts of items that lie within `span`.
    pub fn within(&self, span: Span) -> impl Iterator<Item = (Span, &T)> {
        self.starting_at(self.0.partition_point(|(item, _)| item.end_ns <= span.start_ns), span)
    }

    /// The same for a track that is asked about every gap in turn.
    pub fn next_within<'t>(
        &'t self,
        span: Span,
        cursor: &mut Cursor,
    ) -> impl Iterator<Item = (Span, &'t T)> + use<'t, T> {
        self.starting_at(cursor.partition_point(&self.0, |it| it.0.end_ns <= span.start_ns), span)
    }

    fn starting_at(&self, first: usize, span: Span) -> impl Iterator<Item = (Span, &T)> {
        self.0[first..].iter().map_while(move |(own, item)| Some((own.overlap(span)?, item)))
    }
}

pub(super) struct ThreadClues<'a> {
    /// Calls that block, allocate, set something up, or are slow; and whether each is the first of
    /// its name.
    pub calls: Track<(&'a ApiCall, bool)>,
    /// The outermost events with a telling name.
    pub events: Track<(Code, NameId)>,
    /// Python calls that only wait for other threads.
    pub waits: Track<()>,
    /// While the thread captured a CUDA graph, and so ran nothing.
    pub graph_captures: Track<()>,
    /// When each `cudaStreamWaitEvent` was called.
    pub stream_waits: Vec<i64>,
    pub free_count: usize,
}

pub(super) struct Clues<'a> {
    threads: Vec<ThreadClues<'a>>,
    pub overheads: Track<(Code, NameId)>,
    /// By the correlation of each copy of pageable memory: its name, and its size if known.
    pub pageable: HashMap<i64, (NameId, Option<u64>)>,
    /// By device, stream and time.
    pub waits_between_streams: Vec<&'a Synchronisation>,
    /// For each process that drives several devices: when any of them was busy.
    pub busy_devices: HashMap<NameId, Track<()>>,
    joined: &'a Joined,
    awaited_gpus: OnceLock<HashMap<(i64, i64), i64>>,
}

impl<'a> Clues<'a> {
    pub fn new(joined: &'a Joined) -> Self {
        let trace = &joined.trace;
        let mut codes = vec![None; trace.names.iter().len()];
        let overheads = trace.overheads.iter().filter_map(|row| {
            Some((row.span, (overhead_code(trace.names.get(row.name))?, row.name)))
        });
        let copies = joined
            .gpus
            .iter()
            .flat_map(|gpu| gpu.work())
            .filter(|work| !work.is_kernel())
            .map(|work| work.row());
        let pageable = copies.filter(|copy| copy.copy.is_some_and(|it| it.is_pageable));
        Self {
            threads: trace
                .threads
                .iter()
                .map(|thread| ThreadClues::new(thread, joined, &mut codes))
                .collect(),
            overheads: Track::new(overheads),
            pageable: pageable
                .filter_map(|copy| {
                    Some((copy.correlation.get()?, (copy.name, copy.bytes.unsigned())))
                })
                .collect(),
            waits_between_streams: trace
                .synchronisations
                .iter()
                .filter(|it| it.is_between_streams())
                .collect(),
            busy_devices: busy_devices(&joined.gpus),
            joined,
            awaited_gpus: OnceLock::new(),
        }
    }

    /// The other GPU that held up the work which starts then. Few traces need the whole graph for this.
    pub fn awaited_gpu(&self, device: i64, start_ns: i64) -> Option<i64> {
        let find = || Graph::whole([self.joined]).waits_for_other_gpus().collect();
        self.awaited_gpus.get_or_init(find).get(&(device, start_ns)).copied()
    }

    pub fn thread(&self, thread: ThreadId) -> &ThreadClues<'a> {
        &self.threads[thread.index()]
    }
}

impl<'a> ThreadClues<'a> {
    /// `codes` remembers what each name tells.
    fn new(thread: &'a Thread, joined: &Joined, codes: &mut [Option<Option<Code>>]) -> Self {
        let with_role =
            |role| thread.calls.iter().filter(move |call| joined.roles.role(call) == role);
        let mut seen = HashSet::default();
        let calls = thread.calls.iter().filter_map(|call| {
            let is_first = seen.insert(call.name);
            let tells = match joined.roles.role(call) {
                Role::Synchronise | Role::Copy | Role::Allocate | Role::Free | Role::SetUp => true,
                _ => call.span.len_ns() >= SLOW_CALL_NS,
            };
            tells.then_some((call.span, (call, is_first)))
        });
        let events =
            thread.events.iter().filter(|event| event.kind != HostKind::Step).filter_map(|event| {
                let code = *codes[event.name.index()]
                    .get_or_insert_with(|| event_code(joined.trace.names.get(event.name)));
                Some((event.span, (code?, event.name)))
            });
        let frames = thread.events.iter().filter(|event| event.kind == HostKind::Frame);
        let waits = frames.filter(|frame| {
            WAITING_FRAMES.iter().any(|end| joined.trace.names.get(frame.name).ends_with(end))
        });
        let mut ends = with_role(Role::EndCapture).map(|call| call.span);
        let graph_captures = with_role(Role::BeginCapture).map_while(|begin| {
            let end = ends.find(|end| end.start_ns >= begin.span.start_ns)?;
            Some((begin.span.hull(end), ()))
        });
        Self {
            graph_captures: Track::new(graph_captures),
            waits: Track::new(waits.map(|frame| (frame.span, ()))),
            calls: Track::new(calls),
            events: Track::new(events),
            stream_waits: with_role(Role::StreamWait).map(|call| call.span.start_ns).collect(),
            free_count: with_role(Role::Free).count(),
        }
    }
}

/// The words of a path by which the cause of an event is told, and which its alias must keep.
pub fn telling_words(path: &str) -> Vec<&'static str> {
    let lower = path.to_ascii_lowercase();
    let words = LIBRARIES.iter().chain(TELLING_NAMES.iter().flat_map(|(_, words)| *words));
    words.copied().filter(|word| lower.contains(word)).collect()
}

fn event_code(name: &str) -> Option<Code> {
    let lower = name.to_ascii_lowercase();
    // A script's own file may be called `dataloader_bench.py`, and is around everything.
    let is_library = |file: &str| LIBRARIES.iter().any(|library| file.contains(library));
    let telling = match lower.find(".py(") {
        Some(at) if !is_library(&lower[..at + 3]) => &lower[at..],
        _ => &lower,
    };
    TELLING_NAMES
        .iter()
        .find(|(_, fragments)| fragments.iter().any(|fragment| telling.contains(fragment)))
        .map(|&(code, _)| code)
}

fn overhead_code(name: &str) -> Option<Code> {
    if ["Loading", "Compiler"].iter().any(|word| name.contains(word)) {
        Some(Code::WarmUp)
    } else {
        // A full command buffer means that the CPU is far ahead, which is no fault.
        (name != "Command Buffer Full").then_some(Code::ProfilerOverhead)
    }
}

fn busy_devices(gpus: &[Gpu]) -> HashMap<NameId, Track<()>> {
    let mut by_process = HashMap::<NameId, Vec<&Gpu>>::default();
    for gpu in gpus {
        gpu.process
            .into_iter()
            .for_each(|process| by_process.entry(process).or_default().push(gpu));
    }
    let shared =
        by_process.into_iter().filter(|(_, gpus)| gpus.len() > 1).map(|(process, gpus)| {
            let mut busy =
                Vec::from_iter(gpus.iter().flat_map(|gpu| gpu.work().map(|work| (work.span, ()))));
            busy.sort();
            (process, Track::new(busy.into_iter()))
        });
    shared.collect()
}
