//! One trace of a timeline, or one rank of it.

use std::sync::Arc;

use kerntime_trace::Span;

use super::Row;
use super::lane::{Item, Slice};
use super::tracks::{Owner, Track};
use crate::events::{Events, GpuOutline, Outline};

/// Each GPU has an activity row and a critical path, which are numbered before the trace's own tracks.
const OWN_TRACKS: usize = 2;

pub struct Member {
    /// In a job, its rank.
    pub id: u64,
    pub label: String,
    /// The position in the report's `traces`.
    pub trace: usize,
    /// The position of a rank's GPU in that trace; `None` for a whole trace.
    pub gpu: Option<usize>,
    /// Where its trace starts in the timeline.
    pub shift_ns: i64,
    pub is_predicted: bool,
    /// `None` if only a stored report has it.
    pub outline: Option<Arc<Outline>>,
    /// They are there while a question needs them.
    pub events: Option<Arc<Events>>,
}

impl Member {
    pub fn unload(&mut self) {
        self.events.take_if(|_| !self.is_predicted);
    }

    pub fn extent(&self) -> Span {
        self.outline.as_ref().map_or(Span::new(0, 0), |it| it.extent)
    }

    /// Each with its position in the trace.
    pub fn gpus(&self) -> impl Iterator<Item = (usize, &GpuOutline)> + Clone {
        let all = self.outline.iter().flat_map(|it| &it.gpus).enumerate();
        all.filter(|(at, _)| self.gpu.is_none_or(|own| own == *at))
    }

    pub fn gpu_at(&self, position: usize) -> Option<&GpuOutline> {
        self.outline.as_ref()?.gpus.get(position)
    }

    /// From the timeline's time to its own. It is kept where any two times can be subtracted.
    pub fn instant(&self, time: f64) -> i64 {
        let offset_ns = (time.round() as i64).saturating_sub(self.shift_ns);
        self.extent().start_ns.saturating_add(offset_ns).clamp(i64::MIN / 2 + 1, i64::MAX / 2)
    }

    /// From its own time to the timeline's.
    pub fn place(&self, time_ns: i64) -> i64 {
        time_ns.saturating_sub(self.extent().start_ns).saturating_add(self.shift_ns)
    }

    fn first_track(&self) -> usize {
        OWN_TRACKS * self.outline.as_ref().map_or(0, |it| it.gpus.len())
    }

    /// The GPU whose activity row has this number.
    pub fn activity_at(&self, track: usize) -> Option<usize> {
        (track < self.first_track() && track.is_multiple_of(OWN_TRACKS))
            .then_some(track / OWN_TRACKS)
    }

    pub fn activity_row(&self, gpu: usize) -> Row {
        Row(self.id, gpu * OWN_TRACKS, 0)
    }

    pub fn owner(&self, track: usize) -> Option<Owner> {
        match self.activity_at(track) {
            Some(gpu) => Some(Owner::Activity(gpu)),
            None if track < self.first_track() => Some(Owner::Path(track / OWN_TRACKS)),
            None => Some(self.track(track)?.owner),
        }
    }

    pub fn track(&self, number: usize) -> Option<&Track> {
        self.events.as_ref()?.tracks().all.get(number.checked_sub(self.first_track())?)
    }

    pub fn number_of(&self, owner: Owner) -> Option<usize> {
        match owner {
            Owner::Activity(gpu) => Some(gpu * OWN_TRACKS),
            Owner::Path(gpu) => Some(gpu * OWN_TRACKS + 1),
            _ => Some(self.first_track() + self.events.as_ref()?.tracks().positions.get(&owner)?),
        }
    }

    /// Those that it shows, with their numbers. A rank has its GPU's, and the threads of its process.
    pub fn tracks(&self) -> impl Iterator<Item = (usize, &Track)> {
        self.events.iter().flat_map(move |events| {
            let is_alone = events.joined.gpus.len() == 1;
            let is_own = move |track: &Track| {
                self.gpu.is_none_or(|own| match (track.owner, track.gpu) {
                    (Owner::Thread(thread) | Owner::Python(thread), gpu) => {
                        let process = Some(events.joined.trace.threads[thread].process);
                        is_alone
                            || gpu
                                .map_or(events.joined.gpus[own].process == process, |it| it == own)
                    }
                    (_, gpu) => gpu.is_none_or(|gpu| gpu == own),
                })
            };
            (self.first_track()..).zip(&events.tracks().all).filter(move |(_, it)| is_own(it))
        })
    }

    /// Where an event is drawn, unless it lies too deep.
    pub fn row_of(&self, owner: Owner, span: Span, item: Item) -> Option<(Row, &Slice)> {
        let number = self.number_of(owner)?;
        let start = Span::new(span.start_ns, span.start_ns + 1);
        self.track(number)?.lanes.iter().enumerate().find_map(|(at, lane)| {
            let slice = lane.slices()[lane.touching(start)].iter().find(|it| it.item == item)?;
            Some((Row(self.id, number, at), slice))
        })
    }

    /// The name without a kernel's templates and parameters.
    pub fn title<'a>(&'a self, owner: Owner, slice: &Slice) -> &'a str {
        let Some(events) = &self.events else { return "" };
        match (owner, slice.item) {
            (Owner::Steps(gpu), Item::Step(step)) => {
                events.analysis.devices[gpu].steps.get(step as usize).map_or("", |it| &it.name)
            }
            (_, Item::Work(_) | Item::Piece(_)) => {
                let short = events.tracks().short_names[slice.name.index()].as_deref();
                short.unwrap_or(events.joined.trace.names.get(slice.name))
            }
            _ => events.joined.trace.names.get(slice.name),
        }
    }
}
