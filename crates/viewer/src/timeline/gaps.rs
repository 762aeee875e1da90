//! A stretch in which a GPU was idle, and what the CPU was doing meanwhile.

use std::cmp::Reverse;

use foldhash::HashMap;
use kerntime_joined::{Joined, Origin, is_user_code};
use kerntime_render::html::details::{Details, Fact, Link};
use kerntime_trace::{HostKind, NameId, Span, ThreadId};

use super::lane::{Item, Slice};
use super::selection::Picked;
use super::tracks::{Owner, outer_first};
use super::{EventId, Member, Row, Timeline};

/// For each name of an innermost range: its time, and the event that had most of it.
type Times = Vec<(u64, Option<(Owner, Slice)>)>;

impl Timeline {
    /// `offset_ns` is a time within it.
    pub(super) fn describe_gap(
        &self,
        member: &Member,
        gpu: usize,
        offset_ns: i64,
    ) -> Option<Picked> {
        let (timeline, extent) = (&member.gpu_at(gpu)?.timeline, member.extent());
        let instant = Span::new(extent.start_ns + offset_ns, extent.start_ns + offset_ns + 1);
        let gap =
            timeline.gaps(instant).find(|it| it.overlap(instant).is_some())?.overlap(extent)?;
        let idle = timeline.activity(&[gap]).idle;
        let causes = [
            ("The CPU had not asked", idle.host_ns),
            ("Inside the launch", idle.launch_ns),
            ("Queued", idle.queued_ns),
            ("No launch recorded", idle.unknown_ns),
        ];
        let mut facts = vec![
            ("Start", Fact::Duration(gap.start_ns.abs_diff(extent.start_ns))),
            ("Duration", Fact::Duration(gap.len_ns())),
        ];
        facts.extend(
            causes.into_iter().filter(|it| it.1 > 0).map(|(why, ns)| (why, Fact::Duration(ns))),
        );
        let next = member.work_from(gpu, gap.end_ns);
        facts.extend(next.and_then(|at| Some(("Ended by", member.link_to_work(gpu, at)?))));
        facts.extend(next.into_iter().flat_map(|at| member.links_to_origin(gpu, at)));
        let mut details = Details::default();
        details.facts(&format!("{} was idle", member.name_of(gpu)), &facts);
        let companion = member.explain_idle(gpu, gap, Some(&mut details));
        let id = EventId::Gap(gpu, gap.start_ns - extent.start_ns);
        let mut picked = self.picked_event(member, id, member.activity_row(gpu), gap, details);
        (picked.companion, picked.arrows) =
            (companion, next.and_then(|at| member.arrow_to(gpu, at)).into_iter().collect());
        Some(picked)
    }
}

impl Member {
    /// The position of the first work that starts at or after a time.
    fn work_from(&self, gpu: usize, time_ns: i64) -> Option<u32> {
        let mut work = self.events.as_ref()?.joined.gpus[gpu].work();
        Some(work.position(|it| it.span.start_ns >= time_ns && !it.span.is_empty())? as u32)
    }

    /// Returns the row of the thread that the GPU waited for longest in `span`.
    pub(super) fn explain_idle(
        &self,
        gpu: usize,
        span: Span,
        details: Option<&mut Details>,
    ) -> Option<Row> {
        let joined = &self.events.as_ref()?.joined;
        let gaps = self.gpu_at(gpu)?.timeline.gaps(span).filter_map(|it| it.overlap(span));
        let longest =
            gaps.max_by_key(|it| it.len_ns()).unwrap_or(Span::new(span.start_ns, span.start_ns));
        let next =
            self.work_from(gpu, longest.end_ns).map(|at| joined.gpus[gpu].work_at(at as usize));
        let launcher = next.and_then(|work| work.launch()).map(|call| call.thread);
        let main = joined.gpus[gpu].process.and_then(|process| joined.host.main_thread(process));
        let row = |thread: ThreadId| {
            Some(Row(self.id, self.number_of(Owner::Thread(thread.index()))?, 0))
        };
        let Some(details) = details else { return row(launcher.or(main)?) };

        // The thread that launches may have been waiting for the main one.
        let is_mostly_known = |times: &Times| {
            times.iter().filter(|it| it.1.is_none()).map(|it| it.0).sum::<u64>() < span.len_ns() / 2
        };
        let all = Vec::from_iter(
            launcher.into_iter().chain(main).map(|it| (it, self.innermost(joined, it, span))),
        );
        let (thread, times) = all.iter().find(|it| is_mostly_known(&it.1)).or(all.first())?;
        let origin = Origin::at(joined, *thread, longest.middle_ns());
        let around = origin.stack().find(|it| it.kind == HostKind::Annotation);
        let [within, source] = match longest == span {
            true => ["Within", "Source"],
            false => ["Longest gap within", "Its source"],
        };
        let facts = [
            ("Thread", self.track(row(*thread)?.1).map(|it| &*it.title)),
            (within, around.map(|it| origin.name(it))),
            (source, origin.source()),
        ];
        let facts = facts
            .into_iter()
            .filter_map(|(label, text)| Some((label, Fact::Text(text?.to_owned()))));
        let links = times.iter().map(|(ns, event)| {
            let text = event
                .map_or("(nothing recorded)", |(owner, slice)| self.title(owner, &slice))
                .to_owned();
            let id = event.and_then(|(owner, slice)| self.id_of(owner, &slice));
            (
                Link {
                    text,
                    member: self.id,
                    event: id.map_or(String::new(), |it| it.to_string()),
                    key: None,
                },
                *ns,
            )
        });
        details.host_time(&Vec::from_iter(facts), &Vec::from_iter(links), span.len_ns());
        row(*thread)
    }

    /// Among calls, operators, annotations and the user's own functions. The most time comes first.
    fn innermost(&self, joined: &Joined, thread: ThreadId, span: Span) -> Times {
        let mut is_own_code = HashMap::<NameId, bool>::default();
        let mut slices = Vec::new();
        for owner in [Owner::Python(thread.index()), Owner::Thread(thread.index())] {
            let lanes = self
                .number_of(owner)
                .and_then(|it| self.track(it))
                .into_iter()
                .flat_map(|it| &it.lanes);
            let own =
                lanes.flat_map(|lane| &lane.slices()[lane.touching(span)]).filter(|it| {
                    match (owner, it.item) {
                        (Owner::Python(_), _) => *is_own_code
                            .entry(it.name)
                            .or_insert_with(|| is_user_code(joined.trace.names.get(it.name))),
                        (_, item) => {
                            matches!(item, Item::Call(_)) || !joined.host.is_profiler_step(it.name)
                        }
                    }
                });
            slices.extend(own.map(|slice| (owner, *slice)));
        }
        slices.sort_by_key(|(_, slice)| outer_first(slice));

        let mut times = HashMap::<Option<NameId>, (u64, u64, Option<(Owner, Slice)>)>::default();
        let (mut open, mut now_ns) = (Vec::<(Owner, Slice)>::new(), span.start_ns);
        for next in slices.into_iter().map(Some).chain([None]) {
            let until_ns = next.map_or(span.end_ns, |it| it.1.span.start_ns);
            while now_ns < until_ns {
                while open.pop_if(|it| it.1.span.end_ns <= now_ns).is_some() {}
                let top = open.last().copied();
                let end_ns = top.map_or(until_ns, |it| it.1.span.end_ns.min(until_ns));
                let (total_ns, longest_ns, example) =
                    times.entry(top.map(|it| it.1.name)).or_default();
                let ns = end_ns.abs_diff(std::mem::replace(&mut now_ns, end_ns));
                *total_ns += ns;
                if ns > *longest_ns {
                    (*longest_ns, *example) = (ns, top);
                }
            }
            open.extend(next);
        }
        let mut times = Vec::from_iter(times.into_values().map(|(ns, _, example)| (ns, example)));
        times.sort_by_key(|(ns, example)| (Reverse(*ns), example.map(|it| outer_first(&it.1))));
        times
    }
}
