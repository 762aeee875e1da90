//! All that is known of one event.

use kerntime_analysis::{KernelSource, kernel_source, tidy_shapes};
use kerntime_joined::{Class, Origin};
use kerntime_render::html::details::{Details, Fact, Link};
use kerntime_render::html::pieces::named_selector;
use kerntime_replay::{PathPiece, PathPlace};
use kerntime_trace::{HostEvent, HostKind, Span, ThreadId};

use super::lane::{Item, Slice};
use super::selection::Picked;
use super::tracks::Owner;
use super::{EventId, Member, Row, Timeline, path};
use crate::events::Events;

type Facts = Vec<(&'static str, Fact)>;

impl Timeline {
    /// `None` if the member has no such event.
    pub(super) fn describe(&self, member: &Member, id: EventId) -> Option<Picked> {
        if let EventId::Gap(gpu, offset_ns) = id {
            return self.describe_gap(member, gpu, offset_ns);
        }
        let events = member.events.as_ref()?;
        let (row, slice) = self.locate(member, events, id)?;
        let owner = member.owner(row.1)?;
        let title = self.title(member, owner, slice);
        let track = member.track(row.1);
        let place = [
            track.and_then(|it| it.gpu).map(|gpu| member.name_of(gpu)),
            track.map(|it| it.title.clone()),
        ];
        let mut facts = vec![("Kind", Fact::Text(self.kind(events, owner, slice)))];
        facts.extend(track.map(|_| {
            ("Where", Fact::Text(Vec::from_iter(place.into_iter().flatten()).join(" · ")))
        }));
        facts.push((
            if member.shift_ns == 0 { "Start" } else { "Start in its trace" },
            Fact::Duration((slice.span.start_ns - member.extent().start_ns).max(0) as u64),
        ));
        facts.push(("Duration", Fact::Duration(slice.span.len_ns())));

        let (mut details, mut marks, mut companion) = (Details::default(), Vec::new(), None);
        match (owner, slice.item) {
            (Owner::Stream(gpu, _), Item::Work(at)) => {
                let all = &events.joined.gpus[gpu];
                if self.is_job() && all.work_at(at as usize).class == Class::Comm {
                    let position =
                        all.work().take(at as usize).filter(|it| it.class == Class::Comm).count();
                    marks = self.across_ranks(member, position as u32, &mut details);
                }
                facts.extend(member.of_work(events, gpu, at, title));
                details.facts(title, &facts);
                let name = events.joined.trace.names.get(slice.name);
                if name != title {
                    details.full_name(name);
                }
                details.what_if(
                    member.trace,
                    "What if all of this name were faster?",
                    &named_selector("kernel", title),
                );
            }
            (Owner::Steps(gpu), _) => {
                details.facts(title, &facts);
                details.activity(
                    &member.name_of(gpu),
                    &member.gpu_at(gpu)?.timeline.activity(&[slice.span]),
                );
            }
            (_, Item::Piece(at)) => {
                let piece = &self.path.as_ref()?.pieces[at as usize];
                facts.extend(member.of_piece(events, piece));
                details.facts(title, &facts);
                if let PathPlace::Thread(thread) = piece.place {
                    companion = member
                        .number_of(Owner::Thread(thread.index()))
                        .map(|it| Row(member.id, it, 0));
                }
            }
            _ => {
                facts.extend(member.of_host(events, owner, slice));
                details.facts(title, &facts);
            }
        }
        let mut picked =
            self.picked_event(member, member.id_of(owner, slice)?, row, slice.span, details);
        (picked.arrows, picked.marks, picked.companion) =
            (member.arrows_of(owner, slice), marks, companion);
        Some(picked)
    }

    fn locate<'a>(
        &'a self,
        member: &'a Member,
        events: &Events,
        id: EventId,
    ) -> Option<(Row, &'a Slice)> {
        let (joined, trace) = (&events.joined, &events.joined.trace);
        let (owner, span, item) = match id {
            EventId::Work(gpu, at) => {
                let work = joined.gpus.get(gpu)?.work().nth(at as usize)?;
                (Owner::Stream(gpu, work.row().stream.get()), work.span, Item::Work(at))
            }
            EventId::Collective(gpu, position) => {
                let all = joined.gpus.get(gpu)?.work().zip(0..);
                let (_, at) = all.filter(|it| it.0.class == Class::Comm).nth(position as usize)?;
                return self.locate(member, events, EventId::Work(gpu, at));
            }
            EventId::Step(gpu, at) => {
                (Owner::Steps(gpu), *member.gpu_at(gpu)?.steps.get(at as usize)?, Item::Step(at))
            }
            EventId::Event(thread, at) => {
                let event = trace.threads.get(thread)?.events.get(at as usize)?;
                let owner =
                    if event.kind == HostKind::Frame { Owner::Python } else { Owner::Thread };
                (owner(thread), event.span, Item::Event(at))
            }
            EventId::Call(thread, at) => (
                Owner::Thread(thread),
                trace.threads.get(thread)?.calls.get(at as usize)?.span,
                Item::Call(at),
            ),
            EventId::Annotation(at) => {
                let range = trace.gpu_annotations.get(at as usize)?;
                let gpu = joined.gpus.iter().position(|it| it.device == range.device)?;
                (
                    Owner::Annotations(gpu, range.stream.get(), range.row),
                    range.span,
                    Item::Annotation(at),
                )
            }
            EventId::Overhead(at) => {
                (Owner::Overhead, trace.overheads.get(at as usize)?.span, Item::Overhead(at))
            }
            EventId::Piece(gpu, offset_ns) => {
                member.gpu_at(gpu)?;
                let row = Row(member.id, member.number_of(Owner::Path(gpu))?, 0);
                let (lane, time_ns) = (self.lane(row)?, member.extent().start_ns + offset_ns);
                return Some((
                    row,
                    lane.slices()[lane.touching(Span::new(time_ns, time_ns + 1))].first()?,
                ));
            }
            EventId::Gap(..) => return None,
        };
        member.row_of(owner, span, item)
    }

    fn kind(&self, events: &Events, owner: Owner, slice: &Slice) -> String {
        let kind = match (owner, slice.item) {
            (Owner::Stream(gpu, _), Item::Work(at)) => {
                match events.joined.gpus[gpu].work_at(at as usize).class {
                    Class::Copy => "copy or fill",
                    Class::Comm => "communication kernel",
                    Class::Compute => "compute kernel",
                }
            }
            (Owner::Thread(thread) | Owner::Python(thread), Item::Event(at)) => {
                match events.joined.trace.threads[thread].events[at as usize].kind {
                    HostKind::Step | HostKind::Annotation => "annotation, as the CPU ran it",
                    HostKind::Frame => "Python call",
                    HostKind::Operator => "operator",
                }
            }
            (_, Item::Piece(at)) => {
                let kind = self
                    .path
                    .as_ref()
                    .map_or("", |it| path::kind_in_words(&it.pieces[at as usize]));
                return format!("on the critical path: {kind}");
            }
            (_, Item::Call(_)) => "API call",
            (_, Item::Step(_)) => "step, as this GPU ran it",
            (_, Item::Annotation(_)) => "annotation, as this GPU ran it",
            _ => "overhead of profiling",
        };
        kind.to_owned()
    }
}

impl Member {
    fn link(&self, text: &str, id: EventId, key: char) -> Fact {
        Fact::Link(Link {
            text: text.to_owned(),
            member: self.id,
            event: id.to_string(),
            key: Some(key),
        })
    }

    pub(super) fn link_to_work(&self, gpu: usize, at: u32) -> Option<Fact> {
        let events = self.events.as_ref()?;
        let name = events.joined.gpus[gpu].work_at(at as usize).name;
        Some(self.link(
            events.tracks().short_names[name.index()].as_deref()?,
            EventId::Work(gpu, at),
            'k',
        ))
    }

    fn link_to_range(
        &self,
        events: &Events,
        thread: ThreadId,
        event: &HostEvent,
        key: char,
    ) -> Option<Fact> {
        let trace = &events.joined.trace;
        let at = trace.threads[thread.index()].events.element_offset(event)?;
        Some(self.link(trace.names.get(event.name), EventId::Event(thread.index(), at as u32), key))
    }

    /// To the operator and the launch of some work.
    pub(super) fn links_to_origin(&self, gpu: usize, at: u32) -> Facts {
        let Some(events) = &self.events else { return Vec::new() };
        let (joined, work) = (&events.joined, events.joined.gpus[gpu].work_at(at as usize));
        let Some((call, id)) = work.launch().zip(work.launch_id()) else { return Vec::new() };
        // A graph's operator may be in the trace of its capture.
        let operator = joined.origin(work).and_then(|origin| {
            let event = origin.operator()?;
            let link = std::ptr::eq(origin.joined, &**joined)
                .then(|| self.link_to_range(events, origin.thread, event, 'o'));
            Some((
                "Operator",
                link.flatten().unwrap_or_else(|| Fact::Text(origin.name(event).to_owned())),
            ))
        });
        let launch = self.link(
            joined.trace.names.get(call.name),
            EventId::Call(id.thread.index(), id.call),
            'l',
        );
        operator.into_iter().chain([("Launched by", launch)]).collect()
    }

    fn of_work(&self, events: &Events, gpu: usize, at: u32, title: &str) -> Facts {
        let work = events.joined.gpus[gpu].work_at(at as usize);
        let mut facts =
            Vec::from_iter(work.row().bytes.unsigned().map(|bytes| ("Size", Fact::Size(bytes))));
        facts.extend(self.links_to_origin(gpu, at));
        let delay_ns = work
            .launch()
            .and_then(|call| u64::try_from(work.span.start_ns - call.span.start_ns).ok());
        facts.extend(delay_ns.map(|ns| ("Since launch", Fact::Duration(ns))));
        let KernelSource {
            shapes,
            forward_operator,
            module,
            source,
            grid,
            block,
            registers_per_thread,
            shared_memory_bytes,
            ..
        } = kernel_source(work, title, &events.joined);
        facts.extend(texts([
            ("Shapes", shapes.filter(|it| has_sizes(it))),
            ("Gradient of", forward_operator),
            ("Module", module),
            ("Source", source),
            ("Grid", grid),
            ("Block", block),
        ]));
        facts.extend(registers_per_thread.map(|count| ("Registers", Fact::Count(count))));
        facts.extend(shared_memory_bytes.map(|bytes| ("Shared memory", Fact::Size(bytes))));
        facts.extend(
            events.calls(gpu).roofline_of(at as usize).map(|row| ("Roofline", Fact::Roofline(row))),
        );
        facts
    }

    fn of_host(&self, events: &Events, owner: Owner, slice: &Slice) -> Facts {
        let (Owner::Thread(position) | Owner::Python(position)) = owner else { return Vec::new() };
        let (joined, mut facts) = (&events.joined, Vec::new());
        let Some(thread) = joined.trace.thread_ids().nth(position) else { return facts };
        let origin = Origin::at(joined, thread, slice.span.start_ns);
        let event = if let Item::Event(at) = slice.item {
            joined.trace.threads[position].events.get(at as usize)
        } else {
            None
        };
        if event.is_none_or(|it| it.kind == HostKind::Operator) {
            let holds_it = |it: &&HostEvent| {
                it.kind != HostKind::Frame
                    && it.span.end_ns >= slice.span.end_ns
                    && event.is_none_or(|own| std::ptr::from_ref(*it) < own)
            };
            let around = origin
                .stack()
                .find(holds_it)
                .and_then(|it| self.link_to_range(events, thread, it, 'o'));
            facts.extend(around.map(|link| ("Within", link)));
            let shapes =
                event.map(|it| tidy_shapes(joined.trace.shapes(it))).filter(|it| has_sizes(it));
            let source = origin.source().map(str::to_owned);
            facts.extend(texts([
                ("Shapes", shapes),
                ("Module", origin.module_path()),
                ("Source", source),
            ]));
        }
        let launched = self.launched_by(owner, slice);
        if let Some((gpu, at)) = launched.clone().next() {
            let durations =
                launched.map(|(gpu, at)| joined.gpus[gpu].work_at(at as usize).span.len_ns());
            facts.push(("Launched by this thread", Fact::Count(durations.clone().count() as u64)));
            facts.push((
                "Their summed time",
                Fact::Duration(durations.fold(0, u64::saturating_add)),
            ));
            facts.extend(self.link_to_work(gpu, at).map(|link| ("The first", link)));
        }
        facts
    }

    fn of_piece(&self, events: &Events, piece: &PathPiece) -> Facts {
        match piece.place {
            PathPlace::Work(gpu, at) => {
                let own = self.link_to_work(gpu, at).map(|link| ("Work", link));
                own.into_iter().chain(self.links_to_origin(gpu, at)).collect()
            }
            PathPlace::Thread(thread) => {
                let origin = Origin::at(&events.joined, thread, piece.span.middle_ns());
                let operator =
                    origin.operator().and_then(|it| self.link_to_range(events, thread, it, 'o'));
                let texts = texts([
                    ("Module", origin.module_path()),
                    ("Source", origin.source().map(str::to_owned)),
                ]);
                operator.map(|link| ("Within", link)).into_iter().chain(texts).collect()
            }
            PathPlace::Between => Vec::new(),
        }
    }
}

fn has_sizes(shapes: &str) -> bool {
    shapes.contains(|it: char| it.is_ascii_digit())
}

/// Those that are known.
fn texts<const N: usize>(
    all: [(&'static str, Option<String>); N],
) -> impl Iterator<Item = (&'static str, Fact)> {
    all.into_iter().filter_map(|(label, text)| Some((label, Fact::Text(text?))))
}
