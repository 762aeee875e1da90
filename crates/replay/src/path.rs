//! Follows the edges that held things up, back from the last step's end, and cuts that path into steps.
//!
//! A path from each step's own end would begin with its last kernels, even where the next step never
//! waits for them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use kerntime_joined::{Class, JoinedWork, short_name};
use kerntime_trace::{NameId, Span};

use crate::graph::{Edge, LATENCY_NS, Link, Moment, NodeId, Work};
use crate::operators::{Stretch, stretches};
use crate::pace::in_proportion;
use crate::pieces::{PathKind, PathPiece, PathPlace};
use crate::replay::Replay;
use crate::results::{CriticalPath, PathKernel, PathOperator, PathParts, PathRank, PathStep};
use crate::steps::Steps;

const LISTED: usize = 15;
const NO_OPERATOR: &str = "(no operator)";

/// The time on the path so far. Names go by process, since each trace numbers its own.
struct Tally<'r> {
    replay: &'r Replay<'r>,
    all: PathParts,
    steps: Vec<PathStep>,
    /// The time that is still to be booked, the latest last: of each step, and between steps.
    left: Vec<(Option<usize>, u64)>,
    /// Negative delays, which come off the next pieces.
    owed_ns: u64,
    process: usize,
    operators: HashMap<(usize, Option<NameId>), [u64; 2]>,
    kernels: HashMap<(usize, NameId), u64>,
    /// For each process.
    processes: Vec<u64>,
    /// Empty between uses.
    stretches: Vec<Stretch>,
    /// How far back the path has come, on the clock of `process`.
    reached_ns: i64,
    /// The latest first, if they are wanted.
    pieces: Option<Vec<PathPiece>>,
}

impl Replay<'_> {
    /// `ranks` has that of each process. `length_ns` gives a step's time as a report has it, by its
    /// position; that differs from the replay's only where the graph lacks what ended the step.
    pub fn critical_path(
        &self,
        steps: &Steps,
        ranks: &[Option<u64>],
        length_ns: impl Fn(usize) -> Option<u64>,
    ) -> CriticalPath {
        self.tally(steps, length_ns, None).finish(ranks)
    }

    /// The same path, from its start to its end, with what lies between the steps.
    pub fn critical_pieces(&self, steps: &Steps) -> Vec<PathPiece> {
        let mut pieces = self.tally(steps, |_| None, Some(Vec::new())).pieces.unwrap_or_default();
        pieces.reverse();
        pieces
    }

    fn tally(
        &self,
        steps: &Steps,
        length_ns: impl Fn(usize) -> Option<u64>,
        pieces: Option<Vec<PathPiece>>,
    ) -> Tally<'_> {
        let mut tally = Tally {
            replay: self,
            all: PathParts::default(),
            steps: Vec::new(),
            left: Vec::new(),
            owed_ns: 0,
            process: steps.process,
            operators: HashMap::default(),
            kernels: HashMap::default(),
            processes: vec![0; self.graph.processes.len()],
            stretches: Vec::new(),
            reached_ns: 0,
            pieces,
        };
        let (reached, mut previous_ns) = (steps.reached(self), None);
        for (at, (&position, [start, end])) in steps.positions.iter().zip(&reached).enumerate() {
            let own_ns = (end.time_ns - start.time_ns).max(0) as u64;
            let length_ns = length_ns(position).unwrap_or(own_ns);
            let unexplained_ns = length_ns.saturating_sub(own_ns);
            let parts =
                PathParts { total_ns: unexplained_ns, unexplained_ns, ..PathParts::default() };
            tally.steps.push(PathStep { position, parts });
            tally.all.add(unexplained_ns, PathKind::Unexplained);
            add(&mut tally.processes[steps.process], unexplained_ns);
            let before_ns = previous_ns.replace(end.time_ns).map_or(0, |it| start.time_ns - it);
            let between_ns = before_ns.max(0) as u64 + own_ns.saturating_sub(length_ns);
            tally.left.extend([(None, between_ns), (Some(at), own_ns.min(length_ns))]);
        }
        if let Some(([_, end], [_, boundary])) = reached.last().zip(steps.boundaries.last()) {
            tally.reached_ns = end.time_ns;
            if let Some(node) = end.node {
                tally.take(end.time_ns - self.time_ns(node), PathKind::Unexplained);
            }
            let node =
                end.node.or_else(|| Some(tally.back_to_a_node(boundary.host_ns?, end.time_ns)));
            node.into_iter().for_each(|node| tally.follow(node));
        }
        let rest_ns = tally.left.iter().map(|it| it.1).fold(tally.owed_ns, u64::saturating_add);
        tally.take(rest_ns.try_into().unwrap_or(i64::MAX), PathKind::Unexplained);
        tally
    }
}

impl PathParts {
    fn add(&mut self, ns: u64, part: PathKind) {
        add(part.part_of(self), ns);
        add(&mut self.total_ns, ns);
    }
}

impl Tally<'_> {
    fn take(&mut self, length_ns: i64, part: PathKind) -> u64 {
        self.take_of(length_ns, part, NameId::EMPTY, |_| PathPlace::Between)
    }

    /// Books as much of a piece as lies within steps. `place` is asked where it was at some time.
    fn take_of(
        &mut self,
        length_ns: i64,
        part: PathKind,
        name: NameId,
        place: impl FnOnce(i64) -> PathPlace,
    ) -> u64 {
        let end_ns = self.reached_ns.saturating_sub_unsigned(self.owed_ns);
        self.reached_ns = self.reached_ns.saturating_sub(length_ns);
        let Ok(length_ns) = u64::try_from(length_ns) else {
            self.owed_ns = self.owed_ns.saturating_add(length_ns.unsigned_abs());
            return 0;
        };
        let repaid_ns = length_ns.min(self.owed_ns);
        self.owed_ns -= repaid_ns;
        let (mut rest_ns, mut taken_ns) = (length_ns - repaid_ns, 0);
        while let Some((step, left_ns)) = self.left.last_mut() {
            let own_ns = rest_ns.min(*left_ns);
            (rest_ns, *left_ns) = (rest_ns - own_ns, *left_ns - own_ns);
            if let Some(step) = *step {
                self.steps[step].parts.add(own_ns, part);
                taken_ns += own_ns;
            }
            if *left_ns > 0 {
                break;
            }
            self.left.pop();
        }
        let span =
            Span::new(end_ns.saturating_sub_unsigned(length_ns - repaid_ns - rest_ns), end_ns);
        if let Some(pieces) = self.pieces.as_mut().filter(|_| !span.is_empty()) {
            let process = &self.replay.graph.processes[self.process];
            let (trace, gpu, place) = (process.trace, process.gpus[0], place(span.middle_ns()));
            pieces.push(PathPiece { kind: part, trace, gpu, span, name, place });
        }
        self.all.add(taken_ns, part);
        add(&mut self.processes[self.process], taken_ns);
        taken_ns
    }

    /// Books the CPU's time before a recorded instant of the main chain.
    fn back_to_a_node(&mut self, recorded_ns: i64, time_ns: i64) -> NodeId {
        let graph = self.replay.graph;
        let nodes = &graph.chains[graph.processes[self.process].chains.start].nodes;
        let next = nodes.partition_point(|&node| graph.time_ns(node) <= recorded_ns);
        // Within a call that waits, the path is that of its return.
        if let Some(&node) = nodes.get(next).filter(|&&it| {
            graph.edges_of(it).len() > 1 && graph.time_ns(nodes[next.max(1) - 1]) < recorded_ns
        }) {
            self.take(time_ns - self.replay.time_ns(node), PathKind::Host);
            return node;
        }
        let node = nodes[next.saturating_sub(1)];
        self.host(
            Span::new(graph.time_ns(node), recorded_ns),
            time_ns - self.replay.time_ns(node),
            None,
        );
        node
    }

    fn follow(&mut self, mut node: NodeId) {
        let (replay, graph) = (self.replay, self.replay.graph);
        while let Some(edge) = replay.holder(node).filter(|_| !self.left.is_empty()) {
            match (edge.link, graph.node(edge.from).moment) {
                (Link::Meet, Moment::Start) => {
                    self.process = graph.work_of(edge.from).process as usize
                }
                (Link::Meet, _) => {}
                _ => self.edge(edge, node),
            }
            node = edge.from;
        }
    }

    fn edge(&mut self, edge: &Edge, to: NodeId) {
        let (replay, graph) = (self.replay, self.replay.graph);
        let length_ns = replay.time_ns(to) - replay.time_ns(edge.from);
        let recorded = Span::new(graph.time_ns(edge.from), graph.time_ns(to));
        let moment = graph.node(to).moment;
        self.reached_ns = replay.time_ns(to);
        match (graph.owner(edge, to), edge.link) {
            (Some(work), _) => self.work(&graph.work[work], length_ns),
            _ if graph.is_unexplained(edge, to)
                && length_ns
                    > replay.graph.processes[self.process].typical_ns[edge.link as usize] =>
            {
                self.take(length_ns, PathKind::Unexplained);
            }
            (_, Link::Host) => {
                let launched =
                    (moment == Moment::Launch).then(|| graph.joined_work(graph.work_of(to)));
                self.host(recorded, length_ns, launched);
            }
            (_, Link::Call | Link::Wake) if moment == Moment::Returned => {
                self.host(recorded, length_ns, None)
            }
            (_, Link::Queue) => drop(self.take(length_ns, PathKind::Gap)),
            _ => drop(self.take(length_ns, PathKind::Launch)),
        }
    }

    fn work(&mut self, own: &Work, length_ns: i64) {
        let work = self.replay.graph.joined_work(own);
        let part: PathKind = match work.class {
            Class::Compute => PathKind::Kernel,
            Class::Comm => PathKind::Comm,
            Class::Copy => PathKind::Copy,
        };
        let place = PathPlace::Work(own.gpu as usize, own.at);
        let taken_ns = self.take_of(length_ns, part, work.name, |_| place);
        add(self.kernels.entry((self.process, work.name)).or_default(), taken_ns);
        add(
            &mut self
                .operators
                .entry((self.process, work.operator().map(|it| it.name)))
                .or_default()[1],
            taken_ns,
        );
    }

    /// `recorded` is now `length_ns` long, and ends in the launch of `launched`.
    fn host(&mut self, recorded: Span, length_ns: i64, launched: Option<JoinedWork>) {
        let call = launched.and_then(|work| work.launch());
        let call_ns = call.map_or(recorded.end_ns, |call| {
            call.span.start_ns.clamp(recorded.start_ns, recorded.end_ns)
        });
        let operator = launched.and_then(|work| work.operator()).map(|it| it.name);
        let mut pieces = std::mem::take(&mut self.stretches);
        if launched.is_some() && call_ns - recorded.start_ns <= LATENCY_NS {
            pieces.push((recorded.start_ns, operator));
        } else {
            let (graph, own) = (self.replay.graph, &self.replay.graph.processes[self.process]);
            let main = graph.chains[own.chains.start].threads.first().copied();
            let mut threads = Vec::from_iter(call.map(|call| call.thread).into_iter().chain(main));
            threads.dedup();
            stretches(own.joined, &threads, Span::new(recorded.start_ns, call_ns), &mut pieces);
            pieces.dedup_by_key(|piece| piece.1);
        }
        pieces.push((call_ns, operator));
        // Each piece keeps its share. The last is the call itself.
        let whole_ns = (recorded.end_ns - recorded.start_ns).max(1);
        let (mut booked_ns, mut part): (i64, PathKind) = (0, PathKind::Launch);
        while let Some((start_ns, operator)) = pieces.pop() {
            let until_ns = if pieces.is_empty() {
                length_ns
            } else {
                in_proportion(recorded.end_ns - start_ns, length_ns, whole_ns)
            };
            let own_ns = until_ns - std::mem::replace(&mut booked_ns, until_ns);
            let (graph, process) = (self.replay.graph, self.process);
            let taken_ns =
                self.take_of(own_ns, part, operator.unwrap_or(NameId::EMPTY), |time_ns| {
                    let thread = graph.thread_at(process, launched, time_ns);
                    thread.map_or(PathPlace::Between, PathPlace::Thread)
                });
            add(&mut self.operators.entry((self.process, operator)).or_default()[0], taken_ns);
            part = PathKind::Host;
        }
        self.stretches = pieces;
    }

    fn finish(self, ranks: &[Option<u64>]) -> CriticalPath {
        let joined = |process: usize| self.replay.graph.processes[process].joined;
        let operators = self.operators.into_iter().map(|((process, name), times)| {
            (name.map_or(NO_OPERATOR.to_owned(), |name| joined(process).host.label(name)), times)
        });
        // Shortening a name takes long, so it is done for those that may be listed.
        let names = self
            .kernels
            .into_iter()
            .map(|((process, name), ns)| (joined(process).trace.names.get(name), [ns, 0]));
        let kernels = longest(names)
            .map(|(name, [total_ns, _])| PathKernel { name: short_name(name), total_ns });
        let of_ranks = self.processes.into_iter().zip(ranks).map(|(ns, &rank)| (rank, [ns, 0]));
        let limit = self.all.by_limit().into_iter().min_by_key(|&(_, ns)| Reverse(ns));
        CriticalPath {
            limit: limit.map_or("", |(limit, _)| limit).to_owned(),
            parts: self.all,
            steps: self.steps,
            operators: longest(operators)
                .map(|(name, [host_ns, gpu_ns])| PathOperator { name, host_ns, gpu_ns })
                .collect(),
            kernels: kernels.collect(),
            ranks: longest(of_ranks)
                .map(|(rank, [total_ns, _])| PathRank { rank, total_ns })
                .collect(),
        }
    }
}

fn add(total_ns: &mut u64, ns: u64) {
    *total_ns = total_ns.saturating_add(ns);
}

/// Adds up the rows of each key, and gives those with the most time.
fn longest<K: Ord>(
    rows: impl Iterator<Item = (K, [u64; 2])>,
) -> impl Iterator<Item = (K, [u64; 2])> {
    let mut totals = BTreeMap::<K, [u64; 2]>::new();
    for (key, times) in rows.filter(|(_, times)| *times != [0; 2]) {
        totals.entry(key).or_default().iter_mut().zip(times).for_each(|(total, ns)| add(total, ns));
    }
    let mut totals = Vec::from_iter(totals);
    totals.sort_by_key(|(_, [first, second])| Reverse(first.saturating_add(*second)));
    totals.into_iter().take(LISTED)
}
