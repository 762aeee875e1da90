//! Where work comes from: its operators, its modules, its line of source, and its forward pass.

use kerntime_trace::{ApiCall, HostEvent, HostKind, ThreadId};

use crate::host::operator_in;
use crate::joined::Joined;
use crate::user_code::is_user_code;
use crate::work::JoinedWork;

const MODULE_FRAME: &str = "nn.Module: ";
const AUTOGRAD: &str = "autograd::engine";

/// An instant of a thread. For a kernel of a CUDA graph, that may be in the trace of the graph's capture.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub joined: &'a Joined,
    pub thread: ThreadId,
    pub time_ns: i64,
    /// How many of the thread's events had begun.
    begun: usize,
}

impl Joined {
    /// Its launch, or the launch that was captured into its graph.
    pub fn origin(&self, work: JoinedWork) -> Option<Origin<'_>> {
        if let Some((capture, call)) = self.graph_kernels.captured_launch(work) {
            let joined = capture.map_or(self, |at| &self.settings.graph_captures[at]);
            return Some(Origin::of_call(joined, call));
        }
        let (call, id) = work.launch().zip(work.launch_id())?;
        let (time_ns, begun) = (call.span.middle_ns(), id.events_begun as usize);
        Some(Origin { joined: self, thread: call.thread, time_ns, begun })
    }

    /// The operator of its origin, with the trace that names it.
    pub fn operator_of<'a>(&'a self, work: JoinedWork<'a>) -> Option<(&'a Self, &'a HostEvent)> {
        if self.graph_kernels.is_matched(work) {
            let origin = self.origin(work)?;
            return Some((origin.joined, origin.operator()?));
        }
        Some((self, work.operator()?))
    }
}

impl<'a> Origin<'a> {
    pub fn at(joined: &'a Joined, thread: ThreadId, time_ns: i64) -> Self {
        let events = &joined.trace.threads[thread.index()].events;
        let begun = events.partition_point(|event| event.span.start_ns <= time_ns);
        Self { joined, thread, time_ns, begun }
    }

    pub(crate) fn of_call(joined: &'a Joined, call: &ApiCall) -> Self {
        Self::at(joined, call.thread, call.span.middle_ns())
    }

    /// The events that are open, the innermost first.
    pub fn stack(self) -> impl Iterator<Item = &'a HostEvent> + Clone {
        self.joined.host.open_among(self.begun, self.thread, self.time_ns).map(|(_, event)| event)
    }

    pub fn name(self, event: &HostEvent) -> &'a str {
        self.joined.trace.names.get(event.name)
    }

    /// The innermost operator, or else the innermost annotation.
    pub fn operator(self) -> Option<&'a HostEvent> {
        operator_in(self.stack(), |event| event.kind)
    }

    /// The range in which autograd runs one node of the backward pass.
    pub fn backward_node(self) -> Option<&'a HostEvent> {
        self.stack().find(|it| it.kind == HostKind::Operator && self.name(it).starts_with(AUTOGRAD))
    }

    /// The start of the operator whose gradient this computes.
    pub fn forward(self) -> Option<Self> {
        let (thread, time_ns) =
            self.joined.host.forward_of(self.thread, self.backward_node()?.span)?;
        Some(Self::at(self.joined, thread, time_ns))
    }

    /// Such as `Linear_3`, the outermost first. Without any of its own, those of the forward pass.
    pub fn modules(self) -> Vec<&'a str> {
        let around = |origin: Self| {
            Vec::from_iter(origin.frames().filter_map(|name| name.strip_prefix(MODULE_FRAME)))
        };
        let own = Some(around(self)).filter(|own| !own.is_empty());
        let mut modules = own.or_else(|| self.forward().map(around)).unwrap_or_default();
        modules.reverse();
        modules
    }

    /// The classes of those modules, with dots between them.
    pub fn module_path(self) -> Option<String> {
        let classes = Vec::from_iter(self.modules().into_iter().map(module_class));
        (!classes.is_empty()).then(|| format!("{:.1024}", classes.join(".")))
    }

    /// The innermost Python function of the user's or the model's; for a gradient, in the forward pass.
    pub fn source(self) -> Option<&'a str> {
        let around = |origin: Self| origin.frames().find(|name| is_user_code(name));
        // What lies outside a gradient's node only called `backward`.
        let inner = self.stack().take_while(|it| !self.name(it).starts_with(AUTOGRAD));
        let mut inner = inner.filter(|it| it.kind == HostKind::Frame).map(|it| self.name(it));
        inner
            .find(|name| is_user_code(name))
            .or_else(|| around(self.forward()?))
            .or_else(|| around(self))
    }

    fn frames(self) -> impl Iterator<Item = &'a str> {
        self.stack().filter(|event| event.kind == HostKind::Frame).map(move |it| self.name(it))
    }
}

/// PyTorch numbers the instances of each class.
pub fn module_class(module: &str) -> &str {
    let numbered = module.rsplit_once('_').filter(|(_, number)| number.parse::<u64>().is_ok());
    numbered.map_or(module, |(class, _)| class)
}

pub fn is_module_frame(name: &str) -> bool {
    name.starts_with(MODULE_FRAME)
}
