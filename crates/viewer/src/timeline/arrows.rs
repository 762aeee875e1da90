//! Arrows from launches to the work that they launched.

use kerntime_joined::{Joined, LaunchId};
use kerntime_trace::Span;
use serde::Serialize;

use super::lane::{Item, Slice};
use super::tracks::Owner;
use super::{Member, Row, Timeline};

/// More than this would hide the events.
const UNASKED_ARROWS: usize = 40;
const ARROWS_OF_ONE_EVENT: usize = 200;

/// The row and time of its tail, and of its head.
#[derive(Serialize)]
pub struct Arrow(Row, i64, Row, i64);

/// Thread, call, device and work, each by position; sorted.
pub struct Launches(Vec<[u32; 4]>);

impl Launches {
    pub fn new(joined: &Joined) -> Self {
        let mut launches = Vec::new();
        for (device, gpu) in (0..).zip(&joined.gpus) {
            launches.extend((0..).zip(gpu.work()).filter_map(|(work, linked)| {
                linked.launch_id().map(|LaunchId { thread, call, .. }| {
                    [thread.index() as u32, call, device, work]
                })
            }));
        }
        launches.sort_unstable();
        Self(launches)
    }
}

impl Timeline {
    /// To all the work that is visible, once there is little of it.
    pub(super) fn arrows_within(&self, [from, to]: [f64; 2], rows: &[Row]) -> Vec<Arrow> {
        let visible = rows.iter().filter_map(|&row| {
            let (member, lane) = (self.member(row.0)?, self.lane(row)?);
            let Owner::Stream(gpu, _) = member.owner(row.1)? else { return None };
            let span = Span::new(member.instant(from), member.instant(to) + 1);
            Some(lane.slices()[lane.touching(span)].iter().map(move |it| (member, gpu, it.item)))
        });
        let visible = Vec::from_iter(visible.flatten().take(UNASKED_ARROWS + 1));
        let few = visible.iter().filter(|_| visible.len() <= UNASKED_ARROWS);
        Vec::from_iter(few.filter_map(|&(member, gpu, item)| match item {
            Item::Work(work) => member.arrow_to(gpu, work),
            _ => None,
        }))
    }
}

impl Member {
    pub(super) fn arrows_of(&self, owner: Owner, slice: &Slice) -> Vec<Arrow> {
        match (owner, slice.item) {
            (Owner::Stream(gpu, _), Item::Work(work)) => Vec::from_iter(self.arrow_to(gpu, work)),
            _ => {
                let launched = self.launched_by(owner, slice).take(ARROWS_OF_ONE_EVENT);
                launched.filter_map(|(gpu, work)| self.arrow_to(gpu, work)).collect()
            }
        }
    }

    /// The GPU and position of the work that a call launched, or the calls within a host event.
    pub(super) fn launched_by(
        &self,
        owner: Owner,
        slice: &Slice,
    ) -> impl Iterator<Item = (usize, u32)> + Clone {
        let launches = self.events.as_ref().and_then(|events| {
            let (thread, calls) = match (owner, slice.item) {
                (Owner::Thread(thread), Item::Call(call)) => (thread, [call, call + 1]),
                (Owner::Thread(thread) | Owner::Python(thread), _) => {
                    let calls = &events.joined.trace.threads[thread].calls;
                    let before =
                        |time| calls.partition_point(|call| call.span.start_ns < time) as u32;
                    (thread, [slice.span.start_ns, slice.span.end_ns].map(before))
                }
                _ => return None,
            };
            let all = &events.tracks().launches.0;
            let [first, end] =
                calls.map(|call| all.partition_point(|it| *it < [thread as u32, call, 0, 0]));
            Some(&all[first..end])
        });
        launches.into_iter().flatten().map(|&[_, _, gpu, work]| (gpu as usize, work))
    }

    pub(super) fn arrow_to(&self, gpu: usize, position: u32) -> Option<Arrow> {
        let linked = self.events.as_ref()?.joined.gpus[gpu].work_at(position as usize);
        let LaunchId { thread, call, .. } = linked.launch_id()?;
        let (launch, work) = (linked.launch()?.span, linked.row());
        let (tail, _) = self.row_of(Owner::Thread(thread.index()), launch, Item::Call(call))?;
        let (head, _) =
            self.row_of(Owner::Stream(gpu, work.stream.get()), work.span, Item::Work(position))?;
        Some(Arrow(tail, self.place(launch.start_ns), head, self.place(work.span.start_ns)))
    }
}
