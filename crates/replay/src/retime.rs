//! A prediction is a trace: the same events, at the times of a replay.

use std::sync::Arc;

use foldhash::HashMap;
use kerntime_joined::{Cursor, GpuWindow, Joined};
use kerntime_trace::{Span, Trace};

use crate::replay::{Replay, Warp};
use crate::steps::Steps;

/// The new times of one trace. It borrows nothing, so the trace can be changed in place.
pub struct Retiming {
    /// By position in the trace's work.
    work: Vec<Span>,
    warps: Vec<Warp>,
    /// The position of the warp of each thread, and of each GPU's process.
    threads: Vec<usize>,
    devices: HashMap<i64, usize>,
    /// For each GPU that has steps. Inferred anew, they might come out otherwise at other times.
    windows: Vec<Option<GpuWindow>>,
}

impl Replay<'_> {
    /// For a trace of a whole graph; `None` if it has no GPU work.
    pub fn retiming(&self, trace: usize) -> Option<Retiming> {
        let graph = self.graph;
        let first = graph.processes.partition_point(|it| it.trace < trace);
        let processes =
            &graph.processes[first..graph.processes.partition_point(|it| it.trace <= trace)];
        let (recorded, first_chain) = (&processes.first()?.joined.trace, processes[0].chains.start);
        let mut work = Vec::from_iter(recorded.work.iter().map(|row| row.span));
        let (mut of_processes, mut devices) = (HashMap::default(), HashMap::default());
        let recorded_windows = processes[0].joined.windows().unwrap_or_default();
        let mut windows = Vec::from_iter(recorded_windows.iter().map(|_| None));
        for (at, process) in (first..).zip(processes) {
            for &gpu in &process.gpus {
                if let Some(window) = recorded_windows.get(gpu).filter(|it| !it.steps.is_empty()) {
                    windows[gpu] = Some(Steps::new(graph, at, gpu, |_| true).window(self, window));
                }
            }
            let main = process.chains.start - first_chain;
            of_processes.insert(process.joined.gpus[process.gpus[0]].process, main);
            devices.extend(process.gpus.iter().map(|&gpu| (process.joined.gpus[gpu].device, main)));
            for own in &graph.work[process.work.clone()] {
                work[graph.joined_work(own).position as usize] =
                    Span::new(self.time_ns(own.start), self.time_ns(own.end));
            }
        }
        // A thread that launches nothing keeps up with its process, and a process with the first.
        let of_process = |process| of_processes.get(&Some(process)).copied().unwrap_or(0);
        let mut threads =
            Vec::from_iter(recorded.threads.iter().map(|thread| of_process(thread.process)));
        let chains = first_chain..processes[processes.len() - 1].chains.end;
        for chain in chains.clone() {
            graph.chains[chain]
                .threads
                .iter()
                .for_each(|thread| threads[thread.index()] = chain - first_chain);
        }
        Some(Retiming {
            work,
            warps: chains.map(|chain| self.warp(chain)).collect(),
            threads,
            devices,
            windows,
        })
    }
}

impl Retiming {
    /// The trace is copied only if another holds it too. It loses NVML's samples: nothing predicts them.
    pub fn predicted(retiming: Option<Self>, recorded: Arc<Joined>) -> Joined {
        let (trace, settings) = (recorded.trace.clone(), recorded.settings.clone());
        drop(recorded);
        let mut stored = Arc::unwrap_or_clone(trace);
        stored.trace.metadata.predicted = true;
        let windows = retiming.map(|retiming| {
            retiming.apply(&mut stored.trace);
            retiming.windows
        });
        Joined::with_steps(stored, &settings, windows.unwrap_or_default())
    }

    fn apply(&self, trace: &mut Trace) {
        let cursor = &mut Cursor::default();
        let mut warped = |warp: usize, span: Span| {
            let [start_ns, end_ns] =
                [span.start_ns, span.end_ns].map(|it| self.warps[warp].at(it, cursor));
            Span::new(start_ns, end_ns)
        };
        for (thread, &warp) in trace.threads.iter_mut().zip(&self.threads) {
            thread.events.iter_mut().for_each(|event| event.span = warped(warp, event.span));
            thread.calls.iter_mut().for_each(|call| call.span = warped(warp, call.span));
        }
        trace.overheads.iter_mut().for_each(|row| row.span = warped(0, row.span));
        for row in &mut trace.synchronisations {
            row.span = warped(self.devices.get(&row.device).copied().unwrap_or(0), row.span);
        }
        let links = trace.autograd_links.iter_mut().map(|link| (link.thread, &mut link.time_ns));
        for (thread, time_ns) in
            links.chain(trace.memory.iter_mut().map(|it| (it.thread, &mut it.time_ns)))
        {
            *time_ns = warped(self.threads[thread.index()], Span::new(*time_ns, *time_ns)).start_ns;
        }
        self.move_gpu_annotations(trace);
        trace.work.iter_mut().zip(&self.work).for_each(|(row, &span)| row.span = span);
        trace.nvml.clear();
    }

    /// Each end moves with the first and the last work that started inside.
    fn move_gpu_annotations(&self, trace: &mut Trace) {
        if trace.gpu_annotations.is_empty() {
            return;
        }
        let place = |at: usize| {
            (trace.work[at].device, trace.work[at].stream.get(), trace.work[at].span.start_ns)
        };
        let mut order = Vec::from_iter(0..trace.work.len());
        order.sort_by_key(|&at| (place(at), trace.work[at].span.end_ns));
        for range in &mut trace.gpu_annotations {
            let Span { start_ns, end_ns } = range.span;
            let before = |time_ns| {
                order.partition_point(|&at| place(at) < (range.device, range.stream.get(), time_ns))
            };
            let inside = &order[before(start_ns)..before(end_ns)];
            let Some((&first, &last)) = inside.first().zip(inside.last()) else { continue };
            let start_ns = start_ns + (self.work[first].start_ns - trace.work[first].span.start_ns);
            let end_ns = end_ns + (self.work[last].end_ns - trace.work[last].span.end_ns);
            range.span = Span::new(start_ns, end_ns.max(start_ns));
        }
    }
}
