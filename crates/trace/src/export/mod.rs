//! Writes a [`Trace`] from any producer as a clean Kineto trace.

mod header;

use std::collections::BTreeSet;
use std::io::{self, Write};

use foldhash::{HashMap, HashSet};

use self::header::begin;
pub use self::header::{EXPORT_KEY, PREDICTION_KEY};
use crate::write::{Flow, Members, Row, Value, Writer, known};
use crate::{
    HostEvent, HostKind, NameId, OptionalInt, Span, SyncKind, Thread, ThreadId, Trace, Work,
    WorkKind,
};

/// Where ids go that are not numbers, or that would clash with a GPU's.
const SPARE_IDS: i64 = 1_000_000_000;

/// The part of a trace to write. Calls are kept if they launch kept work, or lie in `span`.
pub struct Selection<'a> {
    pub span: Span,
    /// By position in the trace's work.
    pub keeps_work: &'a dyn Fn(usize) -> bool,
    pub keeps_event: &'a dyn Fn(&HostEvent) -> bool,
    /// Ranges to write as `ProfilerStep#N`.
    pub added_steps: &'a [(ThreadId, Vec<Span>)],
}

impl Selection<'_> {
    pub const EVERYTHING: Self = Self {
        span: Span::new(i64::MIN, i64::MAX),
        keeps_work: &|_| true,
        keeps_event: &|_| true,
        added_steps: &[],
    };

    fn holds(&self, time_ns: i64) -> bool {
        (self.span.start_ns..self.span.end_ns).contains(&time_ns)
    }
}

pub fn export(trace: &Trace, selection: &Selection, sink: impl Write) -> io::Result<()> {
    let mut export = Export { trace, selection, writer: begin(trace, sink) };
    let work = (0..trace.work.len()).filter(|&at| (selection.keeps_work)(at));
    let work = Vec::from_iter(work.map(|at| &trace.work[at]));
    let launched: HashSet<i64> = work.iter().filter_map(|work| work.correlation.get()).collect();
    let rows = host_rows(trace);
    for (thread, &row) in trace.threads.iter().zip(&rows) {
        export.thread(thread, row, &launched)?;
    }
    for (thread, steps) in selection.added_steps {
        for (&span, number) in steps.iter().zip(0_u64..) {
            export.writer.range(
                "user_annotation",
                &format!("ProfilerStep#{number}"),
                rows[thread.index()],
                span,
                &[],
            )?;
        }
    }
    export.work(&work)?;
    export.beside_the_work(work.iter().map(|work| work.span).reduce(Span::hull))?;
    export.samples(&rows)?;
    export.writer.finish(&[]).map(drop)
}

/// A numeric row for each thread.
fn host_rows(trace: &Trace) -> Vec<Row> {
    let devices: HashSet<i64> = trace.work.iter().map(|work| work.device).collect();
    let mut spare = HashMap::<NameId, i64>::default();
    let mut number = |name, is_process| {
        let next = SPARE_IDS + spare.len() as i64;
        let text = trace.names.get(name);
        // `07` and `7` are two rows.
        let own = text.parse().ok().filter(|id: &i64| id.to_string() == text);
        let own = own.filter(|id| !(is_process && devices.contains(id)));
        own.unwrap_or_else(|| *spare.entry(name).or_insert(next))
    };
    trace
        .threads
        .iter()
        .map(|thread| Row { pid: number(thread.process, true), tid: number(thread.id, false) })
        .collect()
}

struct Export<'a, W> {
    trace: &'a Trace,
    selection: &'a Selection<'a>,
    writer: Writer<W>,
}

impl<W: Write> Export<'_, W> {
    fn thread(&mut self, thread: &Thread, row: Row, launched: &HashSet<i64>) -> io::Result<()> {
        let Self { trace, selection, .. } = *self;
        for event in thread.events.iter().filter(|event| (selection.keeps_event)(event)) {
            let category = match event.kind {
                HostKind::Step | HostKind::Annotation => "user_annotation",
                HostKind::Frame => "python_function",
                HostKind::Operator => "cpu_op",
            };
            let args = [
                (
                    "step_name",
                    (event.kind == HostKind::Step).then(|| trace.names.get(event.name)).into(),
                ),
                ("Input Dims", event.inputs.map(|_| trace.shapes(event)).into()),
            ];
            self.range(category, event.name, row, event.span, event.arguments, &args)?;
        }
        if thread.name != NameId::EMPTY && !(thread.events.is_empty() && thread.calls.is_empty()) {
            self.writer.metadata(
                "thread_name",
                row,
                &[("name", trace.names.get(thread.name).into())],
            )?;
        }
        for call in &thread.calls {
            let launch = call.correlation.get().filter(|id| launched.contains(id));
            if launch.is_none() && !selection.holds(call.span.start_ns) {
                continue;
            }
            let name = trace.names.get(call.name);
            let is_driver =
                name.strip_prefix("cu").is_some_and(|rest| rest.starts_with(char::is_uppercase));
            let captured = trace
                .kernel_named_by(call)
                .filter(|_| launch.is_none())
                .map(|it| trace.names.get(it));
            let category = if is_driver { "cuda_driver" } else { "cuda_runtime" };
            self.range(
                category,
                call.name,
                row,
                call.span,
                NameId::EMPTY,
                &[("correlation", call.correlation.get().into()), ("kernel", captured.into())],
            )?;
            if let Some(id) = launch {
                self.writer.flow(Flow::Launch, id, row, call.span.start_ns)?;
            }
        }
        Ok(())
    }

    fn work(&mut self, work: &[&Work]) -> io::Result<()> {
        let mut rows = BTreeSet::new();
        for work in work {
            let stream = work.stream.get();
            let row = Row { pid: work.device, tid: stream.unwrap_or(-1) };
            rows.insert(row);
            let arguments = self.trace.names.get(work.arguments);
            let category = match work.kind {
                WorkKind::Copy if self.trace.names.get(work.name).starts_with("Memset") => {
                    "gpu_memset"
                }
                WorkKind::Copy => "gpu_memcpy",
                // Only its category says that it is communication.
                WorkKind::CollectiveKernel if !arguments.contains("\"Collective name\"") => {
                    "collective_comm"
                }
                WorkKind::Kernel | WorkKind::CollectiveKernel => "kernel",
            };
            let correlation = work.correlation.get();
            let config = work.launch_config.map(|id| &self.trace.launch_configs[id]);
            let node = work.graph_node.map(|id| self.trace.graph_nodes[id]);
            let [grid, block] = config
                .map_or([None; 2], |it| [it.grid, it.block])
                .map(|it| it.map(|it| it.map(Value::from)));
            let args = [
                ("device", work.device.into()),
                ("stream", stream.into()),
                ("correlation", correlation.into()),
                ("bytes", work.bytes.get().into()),
                ("rank", self.trace.rank_of(work).into()),
                ("grid", grid.as_ref().map(|it| Value::List(it)).into()),
                ("block", block.as_ref().map(|it| Value::List(it)).into()),
                ("registers per thread", config.and_then(|it| it.registers_per_thread).into()),
                ("shared memory", config.and_then(|it| it.shared_memory_bytes).into()),
                ("graph id", node.and_then(|it| it.graph).into()),
                ("graph node id", node.and_then(|it| it.node).into()),
            ];
            self.range(category, work.name, row, work.span, work.arguments, &args)?;
            if let Some(id) = correlation {
                self.writer.flow(Flow::Work, id, row, work.span.start_ns)?;
            }
        }
        for row in rows {
            self.writer.metadata(
                "process_name",
                row,
                &[("name", format!("GPU {}", row.pid).as_str().into())],
            )?;
            self.writer.metadata(
                "thread_name",
                row,
                &[("name", format!("stream {}", row.tid).as_str().into())],
            )?;
        }
        Ok(())
    }

    /// The other ranges on a GPU's rows. The kept work lies in `worked`, which may lag behind the host.
    fn beside_the_work(&mut self, worked: Option<Span>) -> io::Result<()> {
        let Self { trace, selection, .. } = *self;
        let is_kept = |span: Span| {
            selection.holds(span.start_ns)
                || worked.is_some_and(|it| span.start_ns < it.end_ns && it.start_ns < span.end_ns)
        };
        let row = |pid, stream: OptionalInt| Row { pid, tid: stream.get().unwrap_or(-1) };
        for wait in trace.synchronisations.iter().filter(|it| is_kept(it.span)) {
            let name = SyncKind::ALL[wait.kind as usize].1;
            let (category, event_key, kind) = match wait.kind {
                SyncKind::EventRecord => ("cuda_event", "event_id", None),
                _ => ("cuda_sync", "wait_on_cuda_event_id", Some(name)),
            };
            // Holistic Trace Analysis expects Kineto's -1 for what is not known.
            let names_record = matches!(wait.kind, SyncKind::Event | SyncKind::StreamWaitEvent);
            let of_record = |id: OptionalInt| id.get().or(names_record.then_some(-1)).into();
            let args = known(&[
                ("cuda_sync_kind", kind.into()),
                ("device", wait.device.into()),
                ("stream", wait.stream.get().unwrap_or(-1).into()),
                ("correlation", wait.correlation.get().into()),
                ("wait_on_stream", of_record(wait.wait_on_stream)),
                ("wait_on_cuda_event_record_corr_id", of_record(wait.wait_on_record)),
                (event_key, wait.event.get().into()),
            ]);
            self.writer.range(category, name, row(wait.device, wait.stream), wait.span, &args)?;
        }
        // XLA's rows have no place in Kineto's format.
        let annotations = trace.gpu_annotations.iter().filter(|it| it.row == NameId::EMPTY);
        for range in annotations.filter(|it| is_kept(it.span)) {
            let (name, row) = (trace.names.get(range.name), row(range.device, range.stream));
            self.writer.range("gpu_user_annotation", name, row, range.span, &[])?;
        }
        Ok(())
    }

    fn samples(&mut self, host_rows: &[Row]) -> io::Result<()> {
        let Self { trace, selection, .. } = *self;
        for overhead in
            trace.overheads.iter().filter(|overhead| selection.holds(overhead.span.start_ns))
        {
            self.range(
                "overhead",
                overhead.name,
                Row { pid: -1, tid: 0 },
                overhead.span,
                NameId::EMPTY,
                &[],
            )?;
        }
        for link in trace.autograd_links.iter().filter(|it| selection.holds(it.time_ns)) {
            let end = if link.is_forward { Flow::Forward } else { Flow::Backward };
            self.writer.flow(end, link.id, host_rows[link.thread.index()], link.time_ns)?;
        }
        for sample in trace.memory.iter().filter(|sample| selection.holds(sample.time_ns)) {
            let args = known(&[
                ("Device Type", 1.into()),
                ("Device Id", sample.device.into()),
                ("Addr", sample.address.get().into()),
                ("Bytes", sample.change_bytes.get().into()),
                ("Total Allocated", sample.allocated_bytes.get().into()),
                ("Total Reserved", sample.reserved_bytes.get().into()),
            ]);
            self.writer.instant(
                "cpu_instant_event",
                "[memory]",
                host_rows[sample.thread.index()],
                sample.time_ns,
                &args,
            )?;
        }
        for sample in trace.nvml.iter().filter(|sample| selection.holds(sample.time_ns)) {
            self.writer.counter(
                "nvml",
                trace.names.get(sample.gauge),
                sample.device,
                sample.time_ns,
                sample.value.into(),
            )?;
        }
        Ok(())
    }

    /// With the arguments that a Kineto event came with, or else those that are known of `derived`.
    fn range(
        &mut self,
        category: &str,
        name: NameId,
        row: Row,
        span: Span,
        kept: NameId,
        derived: &Members,
    ) -> io::Result<()> {
        let names = &self.trace.names;
        if kept == NameId::EMPTY {
            self.writer.range(category, names.get(name), row, span, &known(derived))
        } else {
            self.writer.range_with_json(category, names.get(name), row, span, names.get(kept))
        }
    }
}
