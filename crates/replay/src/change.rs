//! A change to a graph: what takes more or less time, and who no longer waits.

use kerntime_joined::{Gpu, JoinedWork, Union};
use kerntime_trace::{Span, ThreadId};

use crate::graph::{Graph, Link, Moment, NodeId};

/// Changes add up: each method leaves the earlier ones in force.
pub struct Change<'g> {
    pub(crate) graph: &'g Graph<'g>,
    /// For each piece of work.
    pub(crate) factors: Vec<f64>,
    /// For each chain, stretches of time and their factors.
    pub(crate) layers: Vec<Vec<(Union, f64)>>,
    /// Edges, and the length that each is cut to. `None` takes the edge away.
    pub(crate) cuts: Vec<(usize, Option<i64>)>,
}

impl<'g> Change<'g> {
    /// Nothing, so far.
    pub fn new(graph: &'g Graph<'g>) -> Self {
        let layers = graph.chains.iter().map(|_| Vec::new()).collect();
        Self { graph, factors: vec![1.0; graph.work.len()], layers, cuts: Vec::new() }
    }

    pub fn graph(&self) -> &'g Graph<'g> {
        self.graph
    }

    /// Multiplies the time of the chosen work of a process, and returns how much there was.
    pub fn scale_work(
        &mut self,
        process: usize,
        factor: f64,
        mut is_chosen: impl FnMut(&Gpu, JoinedWork) -> bool,
    ) -> usize {
        let graph = self.graph;
        let own = graph.processes[process].work.clone();
        let chosen = own.filter(|&at| {
            is_chosen(graph.gpu(&graph.work[at]), graph.joined_work(&graph.work[at]))
        });
        chosen.map(|at| self.factors[at] *= factor).count()
    }

    /// Multiplies the time of each piece of a process's work by a factor of its own.
    pub fn scale_each(
        &mut self,
        process: usize,
        mut factor: impl FnMut(JoinedWork) -> Option<f64>,
    ) {
        let graph = self.graph;
        for at in graph.processes[process].work.clone() {
            self.factors[at] *= factor(graph.joined_work(&graph.work[at])).unwrap_or(1.0);
        }
    }

    /// Multiplies the CPU's own time within the spans that each thread gives, but not its waiting for
    /// the GPU. Returns how many chains had any.
    pub fn scale_host<I: IntoIterator<Item = Span>>(
        &mut self,
        process: usize,
        factor: f64,
        mut spans: impl FnMut(ThreadId) -> I,
    ) -> usize {
        let graph = self.graph;
        let layers = graph.processes[process].chains.clone().map(|chain| {
            (
                chain,
                Union::new(graph.chains[chain].threads.iter().flat_map(|&thread| spans(thread))),
            )
        });
        let layers = layers.filter(|(_, union)| !union.spans().is_empty());
        layers.map(|(chain, union)| self.layers[chain].push((union, factor))).count()
    }

    /// The calls that begin within `spans` no longer wait for the GPU.
    pub fn unblock(&mut self, process: usize, spans: &Union) {
        let graph = self.graph;
        let chains = &graph.chains[graph.processes[process].chains.clone()];
        for &[start, end] in chains.iter().flat_map(|chain| chain.nodes.array_windows()) {
            if graph.node(end).moment != Moment::Launch && spans.contains(graph.time_ns(start)) {
                let wakes = graph.edges_of(end).filter(|&at| graph.edges[at].link == Link::Wake);
                self.cuts.extend(wakes.map(|at| (at, None)));
            }
        }
    }

    /// Takes the time within `spans` out of the waits that nothing explains.
    pub fn drop_unexplained(&mut self, process: usize, spans: &Union) {
        let (graph, own) = (self.graph, &self.graph.processes[process]);
        let on_host = graph.chains[own.chains.clone()]
            .iter()
            .flat_map(|chain| chain.nodes.iter().skip(1).copied());
        for node in on_host.chain(graph.work[own.work.clone()].iter().map(|work| work.start)) {
            self.shorten(node, |span| {
                let later = &spans.spans()
                    [spans.spans().partition_point(|it| it.end_ns <= span.start_ns)..];
                later.iter().map_while(|it| it.overlap(span)).map(|it| it.len_ns() as i64).sum()
            });
        }
    }

    fn shorten(&mut self, node: NodeId, by_ns: impl Fn(Span) -> i64) {
        let (graph, at) = (self.graph, self.graph.edges_of(node).start);
        if graph.is_unexplained(&graph.edges[at], node) {
            let span = Span::new(graph.time_ns(graph.edges[at].from), graph.time_ns(node));
            self.cuts.push((at, Some(span.len_ns() as i64 - by_ns(span))));
        }
    }
}
