//! The events of traces. An outline of each is kept; the rest is read again when it is needed.

use std::sync::{Arc, OnceLock};

use kerntime_analysis::{Analysis, OperatorCalls};
use kerntime_inputs::Holding;
use kerntime_joined::{Joined, Settings};
use kerntime_trace::{Reading, Span, StoredTrace};

use crate::Session;
use crate::entry::Entry;
use crate::timeline::{Spellings, Tracks};

const IS_IN_BROWSER: bool = cfg!(target_arch = "wasm32");
/// Traces that are not in use stay in memory up to this many events in all, at some 150 bytes each.
const KEPT_EVENTS: u64 = if IS_IN_BROWSER { 4_000_000 } else { 20_000_000 };
/// So many can be in use together. A browser gives the engine 4 GB.
const MAX_EVENTS: u64 =
    if IS_IN_BROWSER { 12_000_000 } else { kerntime_compare::whatif::MAX_EVENTS };
/// September 2001. An earlier time does not count from 1970.
const EARLIEST_NS: i64 = 1_000_000_000_000_000_000;

/// Enough to draw a trace's activity: a few hundredths of its size.
pub struct Outline {
    pub extent: Span,
    pub gpus: Vec<GpuOutline>,
    pub event_count: u64,
    /// Since 1970, if the trace says.
    pub recorded_ns: Option<i64>,
    pub replays_graphs: bool,
    pub captures_graphs: bool,
}

pub struct GpuOutline {
    pub device: i64,
    pub span: Span,
    pub steps: Vec<Span>,
    pub timeline: kerntime_joined::Timeline,
}

impl Outline {
    pub fn new(joined: &Joined) -> Self {
        let windows = joined.windows().unwrap_or_default();
        let gpus = joined.gpus.iter().enumerate().map(|(at, gpu)| GpuOutline {
            device: gpu.device,
            span: gpu.span,
            steps: windows.get(at).iter().flat_map(|it| &it.steps).map(|it| it.1).collect(),
            timeline: gpu.timeline.clone(),
        });
        let start_ns = joined.extent.start_ns;
        let from_base = joined.trace.metadata.base_time_ns.and_then(|it| it.checked_add(start_ns));
        Self {
            extent: joined.extent,
            gpus: gpus.collect(),
            event_count: joined.trace.event_count,
            recorded_ns: [start_ns].into_iter().chain(from_base).find(|&ns| ns > EARLIEST_NS),
            replays_graphs: joined.replays_graphs(),
            captures_graphs: joined.captures_graphs(),
        }
    }
}

/// A whole trace. Its indexes wait until they are asked for, so that the overview comes sooner.
pub struct Events {
    pub joined: Arc<Joined>,
    pub analysis: Analysis,
    tracks: OnceLock<Tracks>,
    spellings: OnceLock<Spellings>,
    calls: Vec<OnceLock<OperatorCalls>>,
}

impl Events {
    pub fn new(joined: Arc<Joined>, analysis: &Analysis) -> Arc<Self> {
        let calls = joined.gpus.iter().map(|_| OnceLock::new()).collect();
        let (tracks, spellings) = Default::default();
        Arc::new(Self { joined, analysis: analysis.clone(), tracks, spellings, calls })
    }

    pub fn tracks(&self) -> &Tracks {
        self.tracks.get_or_init(|| Tracks::new(&self.joined))
    }

    pub fn spellings(&self) -> &Spellings {
        self.spellings.get_or_init(|| Spellings::new(self))
    }

    pub fn calls(&self, gpu: usize) -> &OperatorCalls {
        self.calls[gpu].get_or_init(|| OperatorCalls::new(&self.joined.gpus[gpu], &self.joined))
    }
}

impl Session {
    /// Of the traces at these positions of the report.
    pub(crate) fn events(&mut self, traces: &[usize]) -> Result<Vec<Arc<Events>>, String> {
        let no_events = "a stored report has no events; add its trace to see them";
        let entries = traces.iter().map(|&trace| self.entry_of(trace).ok_or(no_events));
        let counted =
            |entry: &Entry| (entry.id, entry.outline.as_ref().map_or(0, |it| it.event_count));
        let mut wanted = Result::<Vec<_>, _>::from_iter(entries.map(|it| it.map(counted)))?;
        let ids = Vec::from_iter(wanted.iter().map(|it| it.0));
        wanted.sort_unstable();
        wanted.dedup();
        let mut count: u64 = wanted.iter().map(|it| it.1).sum();
        if wanted.len() > 1 && count > MAX_EVENTS {
            let way = if IS_IN_BROWSER {
                "`kerntime view` holds more"
            } else {
                "`kerntime export --steps` cuts them down"
            };
            return Err(format!(
                "that needs {} traces at once, which have over {} million events together; {way}",
                wanted.len(),
                MAX_EVENTS / 1_000_000
            ));
        }
        // The latest come first. Others are freed before any is read.
        self.loaded.sort_by_key(|(id, _)| !ids.contains(id));
        self.loaded.retain(|(id, events)| {
            ids.contains(id) || {
                count += events.joined.trace.event_count;
                count <= KEPT_EVENTS
            }
        });
        traces.iter().zip(ids).map(|(&trace, id)| self.load(trace, id)).collect()
    }

    fn load(&mut self, trace: usize, id: u32) -> Result<Arc<Events>, String> {
        let graph_captures = self.captured().captures_of(id);
        let is_current =
            |it: &Events| it.joined.settings.graph_captures.len() == graph_captures.len();
        self.loaded.retain(|(own, events)| *own != id || is_current(events));
        if let Some((_, events)) = self.loaded.iter().find(|it| it.0 == id) {
            return Ok(events.clone());
        }
        let entry = self.entries.iter().find(|it| it.id == id).ok_or("its file is gone")?;
        let settings = Settings { graph_captures, ..self.chosen.options.settings().clone() };
        let joined = Arc::new(Joined::new(self.read_again(entry)?, &settings));
        let events = Events::new(joined, &self.report().traces[trace].analysis);
        self.loaded.insert(0, (id, events.clone()));
        Ok(events)
    }

    pub(crate) fn read_again(&self, entry: &Entry) -> Result<Arc<StoredTrace>, String> {
        // A browser refuses to read a file that changed after it was picked.
        let reading = Reading { hashes: !IS_IN_BROWSER, ..self.chosen.reading() };
        let why = match entry.source.content(&entry.file, reading, &self.chosen.run_options) {
            Ok(Holding::Trace(trace))
                if IS_IN_BROWSER || Some(&*hex::encode(trace.sha256)) == entry.sha256() =>
            {
                return Ok(trace);
            }
            Ok(_) => "it has changed since it was analysed; start `kerntime view` again".to_owned(),
            Err(refusal) => refusal.to_string(),
        };
        Err(format!("{}: {why}", entry.path()))
    }
}
