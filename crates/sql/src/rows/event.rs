//! A trace event by event, with what is known of each.

use std::cell::OnceCell;
use std::collections::HashMap;

use kerntime_analysis::OperatorCalls;
use kerntime_joined::{Class, GpuWindow, Joined, JoinedWork, Origin, family, short_name};
use kerntime_trace::{ApiCall, HostEvent, HostKind, NameId, Span, Thread};

pub(super) struct Events<'a> {
    pub joined: &'a Joined,
    /// The short name and the family, by name. Few names are a kernel's, and demangling is slow.
    kernel_names: Vec<OnceCell<(String, &'static str)>>,
    /// By position in the trace's work: FLOPs and bytes.
    costs: OnceCell<HashMap<u32, [u64; 2]>>,
}

#[derive(Clone, Copy)]
pub(super) struct Event<'a> {
    all: &'a Events<'a>,
    source: Source<'a>,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    /// With the position of its device.
    Work(JoinedWork<'a>, usize),
    Call(&'a ApiCall),
    Host(&'a HostEvent, &'a Thread),
}

impl<'a> Events<'a> {
    pub fn new(joined: &'a Joined) -> Self {
        Self {
            joined,
            costs: OnceCell::new(),
            kernel_names: vec![OnceCell::new(); joined.trace.names.iter().len()],
        }
    }

    /// By device, then by start.
    pub fn kernels(&self) -> impl Iterator<Item = Event<'_>> {
        self.gpu_work().filter(|event| event.kernel().is_some())
    }

    /// The GPUs' work, then each thread's ranges and calls.
    pub fn all(&self) -> impl Iterator<Item = Event<'_>> {
        let trace = &self.joined.trace;
        let mut threads = Vec::from_iter(&trace.threads);
        threads.sort_by_key(|thread| [thread.process, thread.id].map(|name| trace.names.get(name)));
        let on_host = threads.into_iter().flat_map(|thread| {
            let ranges = thread.events.iter().map(move |event| Source::Host(event, thread));
            ranges.chain(thread.calls.iter().map(Source::Call))
        });
        self.gpu_work().chain(on_host.map(|source| Event { all: self, source }))
    }

    fn costs(&self) -> &HashMap<u32, [u64; 2]> {
        self.costs.get_or_init(|| {
            let of_gpu = |gpu| {
                let calls = OperatorCalls::new(gpu, self.joined);
                gpu.work()
                    .enumerate()
                    .filter_map(move |(at, work)| Some((work.position, calls.share(at, work)?)))
            };
            self.joined.gpus.iter().flat_map(of_gpu).collect()
        })
    }

    fn gpu_work(&self) -> impl Iterator<Item = Event<'_>> {
        self.joined.gpus.iter().enumerate().flat_map(move |(at, device)| {
            device.work().map(move |work| Event { all: self, source: Source::Work(work, at) })
        })
    }
}

impl<'a> Event<'a> {
    pub fn kind(&self) -> &'static str {
        match self.source {
            Source::Work(work, _) if work.is_kernel() => "kernel",
            Source::Work(..) => "copy",
            Source::Call(_) => "call",
            Source::Host(event, _) => match event.kind {
                HostKind::Step | HostKind::Annotation => "annotation",
                HostKind::Frame => "frame",
                HostKind::Operator => "operator",
            },
        }
    }

    pub fn class(&self) -> Option<&'static str> {
        Some(match self.work()?.class {
            Class::Compute => "compute",
            Class::Comm => "comm",
            Class::Copy => "copy",
        })
    }

    pub fn name(&self) -> &'a str {
        self.all.joined.trace.names.get(match self.source {
            Source::Work(work, _) => work.name,
            Source::Call(call) => call.name,
            Source::Host(event, _) => event.name,
        })
    }

    pub fn short_name(&self) -> Option<&'a str> {
        Some(&self.kernel_name()?.0)
    }

    pub fn family(&self) -> Option<&'static str> {
        let is_comm = self.kernel()?.class == Class::Comm;
        Some(if is_comm { "communication" } else { self.kernel_name()?.1 })
    }

    /// From the start of the trace, which a Python frame may precede.
    pub fn start_ns(&self) -> i64 {
        self.span().start_ns.saturating_sub(self.all.joined.extent.start_ns)
    }

    pub fn end_ns(&self) -> i64 {
        self.span().end_ns.saturating_sub(self.all.joined.extent.start_ns)
    }

    pub fn duration_ns(&self) -> u64 {
        self.span().len_ns()
    }

    pub fn rank(&self) -> Option<u64> {
        match self.source {
            Source::Work(_, device) => self.all.joined.gpus[device].rank(),
            _ => self.all.joined.trace.metadata.rank,
        }
    }

    pub fn device(&self) -> Option<i64> {
        Some(self.work()?.row().device)
    }

    pub fn stream(&self) -> Option<i64> {
        self.work()?.row().stream.get()
    }

    pub fn size_bytes(&self) -> Option<u64> {
        self.work()?.row().bytes.unsigned()
    }

    pub fn correlation(&self) -> Option<i64> {
        match self.source {
            Source::Work(work, _) => work.row().correlation.get(),
            Source::Call(call) => call.correlation.get(),
            Source::Host(..) => None,
        }
    }

    /// The position of the step in which the work starts.
    pub fn step(&self) -> Option<u64> {
        let (steps, start_ns) = (&self.window()?.steps, self.span().start_ns);
        let last = steps.partition_point(|(_, step)| step.start_ns <= start_ns).checked_sub(1)?;
        (start_ns < steps[last].1.end_ns)
            .then(|| (self.all.joined.settings.first_step() + last) as u64)
    }

    pub fn is_in_window(&self) -> Option<bool> {
        Some(self.window()?.union.contains(self.span().start_ns))
    }

    pub fn launch(&self) -> Option<Self> {
        Some(Self { source: Source::Call(self.work()?.launch()?), ..*self })
    }

    pub fn operator(&self) -> Option<&'a str> {
        let (joined, operator) = self.all.joined.operator_of(self.work()?)?;
        Some(joined.trace.names.get(operator.name))
    }

    /// An operator's own, or those of the operator that launched the work.
    pub fn shapes(&self) -> Option<&'a str> {
        let (joined, operator) = match self.source {
            Source::Host(event, _) => (self.all.joined, event),
            _ => self.all.joined.operator_of(self.work()?)?,
        };
        operator.inputs.map(|_| joined.trace.shapes(operator))
    }

    pub fn origin(&self) -> Option<Origin<'a>> {
        self.all.joined.origin(self.work()?)
    }

    /// FLOPs and bytes.
    pub fn cost(&self) -> Option<[u64; 2]> {
        self.all.costs().get(&self.work()?.position).copied()
    }

    pub fn process(&self) -> Option<&'a str> {
        self.text(self.host_thread()?.process)
    }

    pub fn thread(&self) -> Option<&'a str> {
        self.text(self.host_thread()?.id)
    }

    fn span(&self) -> Span {
        match self.source {
            Source::Work(work, _) => work.span,
            Source::Call(call) => call.span,
            Source::Host(event, _) => event.span,
        }
    }

    fn work(&self) -> Option<JoinedWork<'a>> {
        let Source::Work(work, _) = self.source else { return None };
        Some(work)
    }

    fn kernel(&self) -> Option<JoinedWork<'a>> {
        self.work().filter(|work| work.is_kernel())
    }

    fn kernel_name(&self) -> Option<&'a (String, &'static str)> {
        Some(self.all.kernel_names[self.kernel()?.name.index()].get_or_init(|| {
            let short_name = short_name(self.name());
            let family = family(&short_name);
            (short_name, family)
        }))
    }

    fn window(&self) -> Option<&'a GpuWindow> {
        let Source::Work(_, device) = self.source else { return None };
        self.all.joined.windows().ok()?.get(device)
    }

    fn host_thread(&self) -> Option<&'a Thread> {
        match self.source {
            Source::Work(..) => self.launch()?.host_thread(),
            Source::Call(call) => Some(&self.all.joined.trace.threads[call.thread.index()]),
            Source::Host(_, thread) => Some(thread),
        }
    }

    fn text(&self, name: NameId) -> Option<&'a str> {
        (name != NameId::EMPTY).then(|| self.all.joined.trace.names.get(name))
    }
}
