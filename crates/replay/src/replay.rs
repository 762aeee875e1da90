//! Works the times out again. A node moves as far as the latest of its edges makes it.

use kerntime_joined::Cursor;
use kerntime_trace::Span;

use crate::change::Change;
use crate::graph::{Edge, Graph, Link, Moment, NodeId};
use crate::pace::{Pace, in_proportion, scaled};

/// The CPU keeps this much between two launches, so that its events keep their order and nesting.
const LEAST_HOST_NS: i64 = 100;
/// 36 years. No time that moves this far can overflow.
const MAX_SHIFT_NS: i64 = 1 << 60;

pub struct Replay<'g> {
    pub(crate) graph: &'g Graph<'g>,
    /// How much later each node is than it was recorded.
    shifts_ns: Vec<i64>,
    /// The edge that holds each node up.
    holders: Vec<u32>,
    paces: Vec<Pace>,
}

/// From the recorded times of one chain to the predicted ones. Between two of these pairs, time
/// passes evenly.
pub(crate) struct Warp(Vec<(i64, i64)>);

impl<'g> Change<'g> {
    pub fn replay(&self) -> Replay<'g> {
        let graph = self.graph;
        let paces = Vec::from_iter(self.layers.iter().map(|layers| Pace::new(layers)));
        let mut factors = self.factors.clone();
        // The ranks of a collective end together, at the pace of the slowest.
        for parts in &graph.collectives {
            let slowest = parts.iter().map(|&at| factors[at as usize]).fold(0.0, f64::max);
            parts.iter().for_each(|&at| factors[at as usize] = slowest);
        }
        let mut cuts =
            vec![Some(i64::MAX); if self.cuts.is_empty() { 0 } else { graph.edges.len() }];
        self.cuts.iter().for_each(|&(edge, length_ns)| cuts[edge] = cuts[edge].min(length_ns));
        // For each node of a chain: that chain, and the node before.
        let mut places = vec![(0, 0); graph.nodes.len()];
        for (chain, at) in graph.chains.iter().zip(0_u32..) {
            chain
                .nodes
                .array_windows()
                .for_each(|&[before, node]| places[node as usize] = (at, before));
        }

        let mut cursors = Vec::from_iter(paces.iter().map(|_| Cursor::default()));
        let mut new_length_ns = |edge: &Edge, to: NodeId, length_ns: i64| {
            if let Some(work) = graph.owner(edge, to) {
                return scaled(length_ns, factors[work]);
            }
            let is_on_host = matches!(edge.link, Link::Host | Link::Call | Link::Wake);
            if !is_on_host || length_ns <= 0 || graph.is_unexplained(edge, to) {
                return length_ns;
            }
            // The time before a call began is on an edge of its own.
            let ((chain, before), end_ns) = (places[to as usize], graph.time_ns(to));
            let own_ns = length_ns.min(end_ns - graph.time_ns(before));
            let (pace, cursor) = (&paces[chain as usize], &mut cursors[chain as usize]);
            let paced_ns = pace.length_ns(Span::new(end_ns - own_ns, end_ns), cursor);
            (length_ns - own_ns).saturating_add(paced_ns.max(own_ns.min(LEAST_HOST_NS)))
        };
        let mut shifts_ns = vec![0_i64; graph.nodes.len()];
        let mut holders = Vec::from_iter(graph.nodes.iter().map(|node| node.first_edge));
        let mut settle = |node: NodeId| {
            let mut latest = None;
            for at in graph.edges_of(node) {
                let Some(most_ns) = cuts.get(at).copied().unwrap_or(Some(i64::MAX)) else {
                    continue;
                };
                let edge = &graph.edges[at];
                let length_ns = graph.length_ns(edge, node);
                let change_ns = new_length_ns(edge, node, length_ns).min(most_ns) - length_ns;
                let shift_ns = shifts_ns[edge.from as usize]
                    .saturating_add(change_ns)
                    .saturating_sub(edge.slack_ns);
                if Some(shift_ns) > latest {
                    (latest, holders[node as usize]) = (Some(shift_ns), at as u32);
                }
            }
            shifts_ns[node as usize] = latest.unwrap_or(0).clamp(-MAX_SHIFT_NS, MAX_SHIFT_NS);
        };
        match &graph.order {
            Some(order) => order.iter().copied().for_each(&mut settle),
            None => (0..graph.nodes.len() as NodeId).for_each(settle),
        }
        Replay { graph, shifts_ns, holders, paces }
    }
}

impl Replay<'_> {
    /// Whether some time would lie decades from where it was.
    pub fn is_out_of_range(&self) -> bool {
        self.shifts_ns.contains(&MAX_SHIFT_NS)
    }

    pub(crate) fn time_ns(&self, node: NodeId) -> i64 {
        self.graph.time_ns(node) + self.shifts_ns[node as usize]
    }

    pub(crate) fn holder(&self, node: NodeId) -> Option<&Edge> {
        (self.graph.node(node).moment != Moment::Origin)
            .then(|| &self.graph.edges[self.holders[node as usize] as usize])
    }

    pub(crate) fn warp(&self, chain: usize) -> Warp {
        self.warp_of(chain, &self.graph.chains[chain].nodes)
    }

    /// What one recorded time on a chain becomes.
    pub(crate) fn host_time_ns(&self, chain: usize, time_ns: i64) -> i64 {
        let nodes = &self.graph.chains[chain].nodes;
        let next = nodes.partition_point(|&node| self.graph.time_ns(node) <= time_ns);
        let around = &nodes[next.saturating_sub(1)..nodes.len().min(next + 1)];
        self.warp_of(chain, around).at(time_ns, &mut Cursor::default())
    }

    fn warp_of(&self, chain: usize, nodes: &[NodeId]) -> Warp {
        let (pace, mut pairs) = (&self.paces[chain], Vec::<(i64, i64)>::with_capacity(nodes.len()));
        let cursor = &mut Cursor::default();
        for &node in nodes {
            let (to_ns, new_to_ns) = (self.graph.time_ns(node), self.time_ns(node));
            if let Some(&(from_ns, new_from_ns)) = pairs.last() {
                let span = Span::new(from_ns, to_ns);
                let mut bends = pace.bends(span, cursor).peekable();
                // A wait stretches evenly, as does what is left of time that is gone.
                if bends.peek().is_some() && pace.length_ns(span, cursor) == new_to_ns - new_from_ns
                {
                    pairs.extend(bends.map(|it| {
                        (it, new_from_ns + pace.length_ns(Span::new(from_ns, it), cursor))
                    }));
                }
            }
            pairs.push((to_ns, new_to_ns));
        }
        Warp(pairs)
    }
}

impl Warp {
    /// Before its first pair and after its last, time passes as it did.
    pub fn at(&self, time_ns: i64, cursor: &mut Cursor) -> i64 {
        let next = cursor.partition_point(&self.0, |pair| pair.0 <= time_ns);
        let (from_ns, new_from_ns) = self.0[next.saturating_sub(1)];
        let passed_ns = time_ns - from_ns;
        let to = self.0.get(next).filter(|_| next > 0);
        new_from_ns
            + to.map_or(passed_ns, |to| {
                in_proportion(passed_ns, to.1 - new_from_ns, to.0 - from_ns)
            })
    }
}
