//! The critical path: a track of its pieces, and a line along each track while the path runs there.

use std::collections::BTreeSet;

use foldhash::HashMap;
use kerntime_joined::{Joined, Union};
use kerntime_replay::{Arrival, Change, Graph, PathPiece, PathPlace, Steps, gpus_by_process};
use kerntime_trace::Span;

use super::lane::{Item, Lane, Slice, pack};
use super::tracks::{Owner, outer_first};
use super::{Colour, Member, Timeline};
use crate::Session;

/// With more events than this, the path waits until it is asked for.
const QUICK_EVENTS: u64 = 500_000;

/// What each kind of piece is called, and its colour.
const KINDS: [(&str, Colour); 7] = [
    ("the CPU's own code", Colour::Operator),
    ("a launch", Colour::Call),
    ("a kernel", Colour::Compute),
    ("a gap between kernels", Colour::Gap),
    ("a copy", Colour::Copy),
    ("communication", Colour::Comm),
    ("an unexplained wait", Colour::Overhead),
];

/// Each by the id of a member, and a track of it.
#[derive(Default)]
pub struct Path {
    pub pieces: Vec<PathPiece>,
    lanes: HashMap<(u64, Owner), Lane>,
    lines: HashMap<(u64, Owner), Union>,
}

pub fn kind_in_words(piece: &PathPiece) -> &'static str {
    KINDS[piece.kind as usize].0
}

impl Path {
    /// Each piece comes with the member and the GPU whose track has it.
    fn new<'a>(all: impl Iterator<Item = (&'a Member, usize, PathPiece)>) -> Self {
        let (mut slices, mut spans) = <(HashMap<_, Vec<_>>, HashMap<_, Vec<_>>)>::default();
        let mut path = Self::default();
        for ((member, gpu, piece), at) in all.zip(0..) {
            let (span, name, colour) = (piece.span, piece.name, KINDS[piece.kind as usize].1);
            slices.entry((member.id, Owner::Path(gpu))).or_default().push(Slice {
                span,
                item: Item::Piece(at),
                name,
                colour,
            });
            let track = member.events.as_ref().and_then(|events| match piece.place {
                PathPlace::Work(gpu, at) => Some(Owner::Stream(
                    gpu,
                    events.joined.gpus[gpu].work_at(at as usize).row().stream.get(),
                )),
                PathPlace::Thread(thread) => Some(Owner::Thread(thread.index())),
                PathPlace::Between => None,
            });
            // Only in a job can it leave a GPU's activity row.
            for owner in track.into_iter().chain(member.gpu.map(Owner::Activity)) {
                spans.entry((member.id, owner)).or_default().push(span);
            }
            path.pieces.push(piece);
        }
        for (key, mut own) in slices {
            own.sort_by_key(outer_first);
            path.lanes.extend(pack(own.into_iter()).0.into_iter().next().map(|lane| (key, lane)));
        }
        path.lines.extend(spans.into_iter().map(|(key, own)| (key, Union::new(own))));
        path
    }

    pub fn lane(&self, member: u64, owner: Owner) -> Option<&Lane> {
        self.lanes.get(&(member, owner))
    }

    /// The first and last pixel of each stretch in which it runs on a track.
    pub fn line(&self, member: u64, owner: Owner, pixels: &[Span]) -> Vec<[usize; 2]> {
        let mut rest = self.lines.get(&(member, owner)).map_or(&[][..], Union::spans);
        let mut runs = Vec::<[usize; 2]>::new();
        for (at, &pixel) in pixels.iter().enumerate() {
            rest = &rest[rest.partition_point(|it| it.end_ns <= pixel.start_ns)..];
            // By its middle, or many short visits would look like one long one.
            let next = rest.get(rest.partition_point(|it| it.end_ns <= pixel.middle_ns()));
            match runs.last_mut() {
                _ if next.is_none_or(|it| it.start_ns > pixel.middle_ns()) => {}
                Some([_, last]) if *last + 1 == at => *last = at,
                _ => runs.push([at, at]),
            }
        }
        runs
    }
}

impl Timeline {
    pub(super) fn is_path_quick(&self) -> bool {
        let counts =
            self.members.iter().map(|it| Some((it.trace, it.outline.as_ref()?.event_count)));
        let counts = Option::<BTreeSet<_>>::from_iter(counts);
        counts.is_some_and(|all| all.iter().map(|it| it.1).sum::<u64>() <= QUICK_EVENTS)
    }
}

impl Session {
    pub(super) fn find_path(&mut self, timeline: &mut Timeline) -> Result<(), String> {
        if timeline.path.is_some() {
            return Ok(());
        }
        self.load_members(timeline, &Vec::from_iter(timeline.members.iter().map(|it| it.id)))?;
        let members = &timeline.members;
        timeline.path = Some(match timeline.is_job() {
            true => Path::new(self.across_ranks(members)?.into_iter()),
            false => Path::new(members.iter().flat_map(|member| {
                let pieces = member.events.iter().flat_map(|events| of_each_gpu(&events.joined));
                pieces.map(move |(gpu, piece)| (member, gpu, piece))
            })),
        });
        Ok(())
    }

    /// Back from the rank whose steps end last, and at each collective on to the rank that came last.
    fn across_ranks<'a>(
        &self,
        members: &'a [Member],
    ) -> Result<Vec<(&'a Member, usize, PathPiece)>, String> {
        let lacks =
            "the critical path needs every rank's trace, and some are only in a stored report";
        let traces = members.iter().map(|it| Some((it.trace, &*it.events.as_ref()?.joined)));
        let mut traces = Option::<Vec<_>>::from_iter(traces).ok_or(lacks)?;
        traces.sort_by_key(|it| it.0);
        traces.dedup_by_key(|it| it.0);
        let position = |trace| traces.binary_search_by_key(&trace, |it| it.0).ok();
        let mut graph = Graph::whole(traces.iter().map(|it| it.1));
        graph.join_ranks(kerntime_ranks::arrivals(&self.report().traces).into_iter().map(|all| {
            all.into_iter()
                .filter_map(|it| Some(Arrival { trace: position(it.trace)?, ..it }))
                .collect()
        }));

        let process_of = |member: &Member| {
            let is_its_own = |it: &kerntime_replay::Process| {
                Some(it.trace) == position(member.trace)
                    && member.gpu.is_some_and(|gpu| it.gpus.contains(&gpu))
            };
            graph.processes().iter().position(is_its_own)
        };
        let end_ns = |it: &&Member| {
            it.place(it.steps().last().map_or(it.extent().end_ns, |step| step.end_ns))
        };
        let last = members.iter().rev().max_by_key(end_ns);
        let Some((process, gpu)) = last.and_then(|it| process_of(it).zip(it.gpu)) else {
            return Ok(Vec::new());
        };
        let pieces =
            Change::new(&graph)
                .replay()
                .critical_pieces(&Steps::new(&graph, process, gpu, |_| true));
        let by_gpu = HashMap::from_iter(members.iter().map(|it| ((it.trace, it.gpu), it)));
        let with_member = |piece: PathPiece| {
            let own = if let PathPlace::Work(gpu, _) = piece.place { gpu } else { piece.gpu };
            let member = [own, piece.gpu]
                .into_iter()
                .find_map(|gpu| by_gpu.get(&(traces[piece.trace].0, Some(gpu))))?;
            // It may lead to a rank that had not begun to record.
            let span = piece.span.overlap(member.extent())?;
            Some((*member, member.gpu?, PathPiece { span, ..piece }))
        };
        Ok(pieces.into_iter().filter_map(with_member).collect())
    }
}

/// As in a report, each process is replayed by itself.
fn of_each_gpu(joined: &Joined) -> Vec<(usize, PathPiece)> {
    let mut all = Vec::new();
    for gpus in gpus_by_process(joined) {
        let graph = Graph::of_process(joined, gpus.clone(), None);
        let replay = Change::new(&graph).replay();
        for gpu in gpus {
            let pieces = replay.critical_pieces(&Steps::new(&graph, 0, gpu, |_| true));
            all.extend(pieces.into_iter().map(|piece| (gpu, piece)));
        }
    }
    all
}
