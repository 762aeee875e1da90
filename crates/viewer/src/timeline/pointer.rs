//! What lies under the pointer, and where a drag means to end.

use kerntime_render::html::details::tooltip;
use kerntime_trace::Span;
use serde::Deserialize;

use super::lane::{Item, Slice};
use super::selection::Picked;
use super::tracks::Owner;
use super::{EventId, Member, Row, Timeline};

#[derive(Deserialize)]
pub struct Pointer {
    pub row: Row,
    time: f64,
    /// How far off an event may be, since most are narrower than a pixel.
    reach: f64,
}

#[derive(Deserialize)]
pub struct Drag {
    /// Where it began; `None` on the ruler.
    pub row: Option<Row>,
    from: f64,
    to: f64,
    /// How far an end moves to meet a step or an event.
    reach: f64,
}

impl Pointer {
    /// The nanosecond itself, and then all within reach.
    fn spans(&self, member: &Member) -> [Span; 2] {
        [0.0, self.reach.abs()]
            .map(|it| Span::new(member.instant(self.time - it), member.instant(self.time + it) + 1))
    }
}

impl Timeline {
    pub(super) fn tooltip(&self, pointer: &Pointer) -> Option<String> {
        let member = self.member(pointer.row.0)?;
        let (owner, spans) = (member.owner(pointer.row.1)?, pointer.spans(member));
        if let Some(slice) = self.slice_under(pointer.row, spans) {
            return Some(tooltip(self.title(member, owner, slice), slice.span.len_ns()));
        }
        let Owner::Activity(gpu) = owner else { return None };
        if let Some(gap) = member.gap_under(gpu, spans) {
            return Some(tooltip("idle", gap.len_ns()));
        }
        let (collective, part) = spans.into_iter().find_map(|it| self.collective_in(member, it))?;
        Some(tooltip(collective.operation.as_str(), part.duration_ns))
    }

    pub(super) fn under(&self, pointer: &Pointer) -> Option<EventId> {
        let member = self.member(pointer.row.0)?;
        let (owner, spans) = (member.owner(pointer.row.1)?, pointer.spans(member));
        if let Some(slice) = self.slice_under(pointer.row, spans) {
            return member.id_of(owner, slice);
        }
        let (Owner::Activity(gpu) | Owner::Stream(gpu, _)) = owner else { return None };
        if let Some(gap) = member.gap_under(gpu, spans) {
            return Some(EventId::Gap(gpu, gap.start_ns - member.extent().start_ns));
        }
        let mut spans = spans.into_iter().filter(|_| owner == Owner::Activity(gpu));
        let collective = spans.clone().find_map(|it| self.collective_in(member, it));
        collective
            .map(|(_, part)| EventId::Collective(gpu, part.position))
            .or_else(|| spans.find_map(|it| member.work_in(gpu, it)))
    }

    fn slice_under(&self, row: Row, spans: [Span; 2]) -> Option<&Slice> {
        let lane = self.lane(row)?;
        spans.into_iter().find_map(|span| {
            let touching = lane.touching(span);
            (!touching.is_empty()).then(|| lane.typical(&touching, span))
        })
    }

    /// A drag on a GPU's activity row measures that GPU, and any other measures all.
    pub(super) fn dragged(
        &self,
        &Drag { row, from, to, reach }: &Drag,
        trace: usize,
    ) -> Result<Picked, String> {
        let known = || self.members.iter().filter(|it| it.outline.is_some());
        let member = row.and_then(|row| self.member(row.0)).filter(|it| it.outline.is_some());
        let member = member
            .or(known().find(|it| it.trace == trace))
            .or(known().next())
            .ok_or("there is nothing to measure")?;
        let gpu = row.filter(|row| row.0 == member.id).and_then(|row| member.activity_at(row.1));
        let ends = [from.min(to), from.max(to)].map(|time| member.instant(time));
        let snapped = ends.map(|time_ns| self.snapped(member, row, time_ns, reach.abs() as u64));
        let [start_ns, end_ns] = if snapped[0] < snapped[1] { snapped } else { ends };
        Ok(self.range(member, gpu, Span::new(start_ns, end_ns)))
    }

    /// To the nearest end of a step within reach, or else of an event in that row.
    fn snapped(&self, member: &Member, row: Option<Row>, time_ns: i64, reach_ns: u64) -> i64 {
        let nearest = |edges: &mut dyn Iterator<Item = i64>| {
            edges
                .filter(|it| it.abs_diff(time_ns) <= reach_ns)
                .min_by_key(|it| it.abs_diff(time_ns))
        };
        let ends = |span: &Span| [span.start_ns, span.end_ns];
        let row = row.filter(|row| row.0 == member.id);
        let gpu = row.and_then(|row| member.activity_at(row.1).or(member.track(row.1)?.gpu));
        let gpu = gpu
            .or(member.stepping_gpu())
            .or(member.gpus().next().map(|it| it.0))
            .and_then(|at| member.gpu_at(at));
        let of_steps = nearest(&mut gpu.iter().flat_map(|it| &it.steps).flat_map(ends));
        let of_events = || match row.and_then(|row| self.lane(row)) {
            Some(lane) => {
                let around = Span::new(
                    time_ns.saturating_sub_unsigned(reach_ns),
                    time_ns.saturating_add_unsigned(reach_ns),
                );
                nearest(
                    &mut lane.slices()[lane.touching(around)].iter().flat_map(|it| ends(&it.span)),
                )
            }
            None => nearest(&mut gpu?.timeline.edges_around(time_ns).iter().copied()),
        };
        of_steps.or_else(of_events).unwrap_or(time_ns)
    }
}

impl Member {
    pub(super) fn id_of(&self, owner: Owner, slice: &Slice) -> Option<EventId> {
        Some(match (owner, slice.item) {
            (Owner::Stream(gpu, _), Item::Work(at)) => EventId::Work(gpu, at),
            (Owner::Steps(gpu), Item::Step(at)) => EventId::Step(gpu, at),
            (Owner::Path(gpu), _) => {
                EventId::Piece(gpu, slice.span.start_ns - self.extent().start_ns)
            }
            (Owner::Thread(thread) | Owner::Python(thread), Item::Event(at)) => {
                EventId::Event(thread, at)
            }
            (Owner::Thread(thread), Item::Call(at)) => EventId::Call(thread, at),
            (_, Item::Annotation(at)) => EventId::Annotation(at),
            (_, Item::Overhead(at)) => EventId::Overhead(at),
            _ => return None,
        })
    }

    /// The gap at the pointer if that can be seen; or the longest near it, if the GPU is mostly idle there.
    fn gap_under(&self, gpu: usize, [exact, near]: [Span; 2]) -> Option<Span> {
        let timeline = &self.gpu_at(gpu)?.timeline;
        let gaps = |span: Span| {
            timeline.gaps(span).filter_map(move |it| {
                it.overlap(self.extent()).filter(|it| it.overlap(span).is_some())
            })
        };
        let is_idle = timeline.activity(&[near]).idle_ns > near.len_ns() / 2;
        let seen = gaps(exact).find(|it| it.len_ns() > near.len_ns() / 4);
        seen.or_else(|| gaps(near).max_by_key(|it| it.len_ns()).filter(|_| is_idle))
    }

    /// The work that fills most of `span`, on any stream.
    fn work_in(&self, gpu: usize, span: Span) -> Option<EventId> {
        let streams =
            self.tracks().filter(|(_, it)| matches!(it.owner, Owner::Stream(own, _) if own == gpu));
        let slices = streams.flat_map(|(_, track)| {
            track
                .lanes
                .iter()
                .flat_map(move |lane| &lane.slices()[lane.touching(span)])
                .map(|it| (track.owner, it))
        });
        let (owner, slice) =
            slices.max_by_key(|(_, it)| it.span.overlap(span).map(Span::len_ns))?;
        self.id_of(owner, slice)
    }
}
