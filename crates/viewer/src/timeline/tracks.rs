//! Sorts a trace's events into tracks: each GPU's steps, annotations and streams, then host threads.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use kerntime_joined::{Class, Gpu, GpuWindow, Joined};
use kerntime_render::printable;
use kerntime_trace::{HostKind, NameId, Thread, WorkKind};

use super::Colour;
use super::arrows::Launches;
use super::lane::{Item, Lane, Slice, pack};

/// Whose events a track holds, by position among the trace's GPUs or threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    Steps(usize),
    /// These two are no tracks of the trace's: they come from its outline, and from a replay.
    Activity(usize),
    Path(usize),
    /// With the stream, and the name of one of XLA's rows.
    Annotations(usize, Option<i64>, NameId),
    Stream(usize, Option<i64>),
    Thread(usize),
    Python(usize),
    Overhead,
}

pub struct Track {
    pub owner: Owner,
    /// The GPU that it is of or, for a thread, that it drives.
    pub gpu: Option<usize>,
    pub title: String,
    pub lanes: Vec<Lane>,
    pub too_deep: u64,
    pub starts_folded: bool,
}

pub struct Tracks {
    pub all: Vec<Track>,
    pub positions: HashMap<Owner, usize>,
    /// Of the work, by name.
    pub short_names: Vec<Option<String>>,
    pub launches: Launches,
}

impl Track {
    fn new(
        owner: Owner,
        gpu: Option<usize>,
        title: &str,
        slices: impl IntoIterator<Item = Slice>,
    ) -> Self {
        let (lanes, too_deep) = pack(slices.into_iter());
        Self { owner, gpu, title: printable(title), lanes, too_deep, starts_folded: false }
    }

    fn folded(self, starts_folded: bool) -> Self {
        Self { starts_folded, ..self }
    }
}

impl Tracks {
    pub fn new(joined: &Joined) -> Self {
        let trace = &joined.trace;
        let shades = Vec::from_iter(trace.names.iter().map(shade));
        let mut all =
            Vec::from_iter((0..joined.gpus.len()).flat_map(|at| of_gpu(joined, at, &shades)));
        all.extend(of_threads(joined, &shades));
        let overheads = trace.overheads.iter().zip(0..).map(|(it, at)| Slice {
            span: it.span,
            item: Item::Overhead(at),
            name: it.name,
            colour: Colour::Overhead,
        });
        all.push(Track::new(Owner::Overhead, None, "Overhead", overheads));
        all.retain(|track| !track.lanes.is_empty());

        let mut short_names = vec![None; shades.len()];
        for work in &trace.work {
            short_names[work.name.index()]
                .get_or_insert_with(|| kerntime_joined::short_name(trace.names.get(work.name)));
        }
        let positions = all.iter().enumerate().map(|(at, track)| (track.owner, at)).collect();
        Self { all, positions, short_names, launches: Launches::new(joined) }
    }
}

/// Each stream comes beneath its annotations.
fn of_gpu(joined: &Joined, at: usize, shades: &[usize]) -> Vec<Track> {
    let (gpu, names) = (&joined.gpus[at], &joined.trace.names);
    let window = joined.windows().ok().map(|windows| &windows[at]);
    let steps = Track::new(Owner::Steps(at), Some(at), "Steps", window.into_iter().flat_map(steps));
    let titled = |title: &str, stream: Option<i64>| {
        stream.map_or(title.to_owned(), |it| format!("{title} {it}"))
    };

    let mut rows = BTreeMap::<_, (NameId, Vec<Slice>)>::new();
    for (range, position) in
        joined.trace.gpu_annotations.iter().zip(0..).filter(|it| it.0.device == gpu.device)
    {
        let (item, colour) = (Item::Annotation(position), Colour::Annotation);
        let row = rows
            .entry((range.stream.get(), names.get(range.row)))
            .or_insert((range.row, Vec::new()));
        row.1.push(Slice { span: range.span, item, name: range.name, colour });
    }
    let annotations = rows.into_iter().map(|((stream, name), (row, mut slices))| {
        slices.sort_by_key(outer_first);
        let name = name.split(" - from #").next().filter(|it| !it.is_empty());
        let title = name.map_or_else(|| titled("Annotations", stream), str::to_owned);
        (stream, Track::new(Owner::Annotations(at, stream, row), Some(at), &title, slices))
    });
    let streams = streams(gpu, shades).into_iter().map(|(stream, slices)| {
        (stream, Track::new(Owner::Stream(at, stream), Some(at), &titled("Stream", stream), slices))
    });
    let mut tracks = Vec::from_iter(annotations.chain(streams));
    tracks.sort_by_key(|(stream, _)| *stream);
    [steps].into_iter().chain(tracks.into_iter().map(|it| it.1)).collect()
}

/// The processes and threads that call a GPU's API come first.
fn of_threads(joined: &Joined, shades: &[usize]) -> Vec<Track> {
    let (trace, driven) = (&joined.trace, driven_gpus(joined));
    let drivers = HashSet::from_iter(
        trace.threads.iter().filter(|it| !it.calls.is_empty()).map(|it| it.process),
    );
    let is_main = |at: usize| {
        joined.host.main_thread(trace.threads[at].process).is_some_and(|it| it.index() == at)
    };
    let mut threads = Vec::from_iter(trace.threads.iter().enumerate());
    let natural = |name| (trace.names.get(name).len(), trace.names.get(name));
    threads.sort_by_cached_key(|&(at, it)| {
        (
            !drivers.contains(&it.process),
            natural(it.process),
            it.calls.is_empty(),
            !is_main(at),
            natural(it.id),
        )
    });
    let tracks = threads.into_iter().flat_map(|(at, thread)| {
        let ([python, others], id) = (host(thread, shades), trace.names.get(thread.id));
        let title = thread_title(trace.names.get(thread.name), id);
        let is_idle = !drivers.is_empty() && thread.calls.is_empty() && driven[at].is_none();
        [
            Track::new(Owner::Thread(at), driven[at], &title, others).folded(is_idle),
            Track::new(Owner::Python(at), driven[at], &format!("Python of {id}"), python)
                .folded(true),
        ]
    });
    tracks.collect()
}

/// PyTorch writes `thread 7 (python)`, and XLA `python/7`.
fn thread_title(name: &str, id: &str) -> String {
    let wrapped = name.strip_prefix(&format!("thread {id} (")).and_then(|it| it.strip_suffix(')'));
    match wrapped.or(name.strip_suffix(&format!("/{id}"))).unwrap_or(name).trim() {
        "" => format!("Thread {id}"),
        name => format!("{name} · {id}"),
    }
}

/// For each thread, the GPU on which it launches most. A main thread that launches nothing goes with its process.
fn driven_gpus(joined: &Joined) -> Vec<Option<usize>> {
    let mut counts = HashMap::<_, usize>::default();
    for (at, gpu) in joined.gpus.iter().enumerate() {
        for launch in gpu.work().filter_map(|work| work.launch_id()) {
            *counts.entry((launch.thread.index(), at)).or_default() += 1;
        }
        let main = gpu.process.and_then(|process| joined.host.main_thread(process));
        counts.extend(
            main.map(|it| (it.index(), at))
                .filter(|key| !counts.contains_key(key))
                .map(|key| (key, 0)),
        );
    }
    let mut most = vec![None; joined.trace.threads.len()];
    for ((thread, gpu), count) in counts {
        most[thread] = most[thread].max(Some((count, Reverse(gpu))));
    }
    most.into_iter().map(|it| Some(it?.1.0)).collect()
}

/// One of three, by the name alone, so that repeats look alike and neighbours mostly differ.
fn shade(name: &str) -> usize {
    name.bytes().fold(0_u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into())) as usize
        % 3
}

fn steps(window: &GpuWindow) -> Vec<Slice> {
    let mut steps = Vec::from_iter(window.steps.iter().zip(0..).map(|(&(_, span), at)| Slice {
        span,
        item: Item::Step(at),
        name: NameId::EMPTY,
        colour: Colour::Step,
    }));
    steps.sort_by_key(outer_first);
    steps
}

fn streams(device: &Gpu, shades: &[usize]) -> BTreeMap<Option<i64>, Vec<Slice>> {
    let mut streams = BTreeMap::<_, Vec<_>>::new();
    for (linked, at) in device.work().zip(0..) {
        let work = linked.row();
        let colour = match work.kind {
            WorkKind::Copy => Colour::Copy,
            _ if linked.class == Class::Comm => Colour::Comm,
            _ => Colour::COMPUTE[shades[work.name.index()]],
        };
        let slice = Slice { span: work.span, item: Item::Work(at), name: work.name, colour };
        streams.entry(work.stream.get()).or_default().push(slice);
    }
    streams
}

/// A thread's Python frames, and its other events with its API calls nested in them.
fn host<'a>(thread: &'a Thread, shades: &'a [usize]) -> [Box<dyn Iterator<Item = Slice> + 'a>; 2] {
    let events = thread.events.iter().zip(0..).map(|(event, at)| Slice {
        span: event.span,
        item: Item::Event(at),
        name: event.name,
        colour: match event.kind {
            HostKind::Step | HostKind::Annotation => Colour::Annotation,
            HostKind::Frame => Colour::Python,
            HostKind::Operator => Colour::OPERATOR[shades[event.name.index()]],
        },
    });
    let calls = thread.calls.iter().zip(0..).map(|(call, at)| Slice {
        span: call.span,
        item: Item::Call(at),
        name: call.name,
        colour: Colour::Call,
    });
    let python = events.clone().filter(|slice| slice.colour == Colour::Python);
    let mut events = events.filter(|slice| slice.colour != Colour::Python).peekable();
    let mut calls = calls.peekable();
    let others = std::iter::from_fn(move || match (events.peek(), calls.peek()) {
        (Some(event), Some(call)) if outer_first(call) < outer_first(event) => calls.next(),
        _ => events.next().or_else(|| calls.next()),
    });
    [Box::new(python), Box::new(others)]
}

pub fn outer_first(slice: &Slice) -> (i64, Reverse<i64>) {
    (slice.span.start_ns, Reverse(slice.span.end_ns))
}
