//! The joined trace.

use std::fmt;
use std::sync::Arc;

use kerntime_trace::{HostKind, Span, StoredTrace, Trace, both};

use crate::calls::Roles;
use crate::gpu::{Gpu, gpus};
use crate::graph_kernels::GraphKernels;
use crate::host::Host;
use crate::launches::{self, Launches};
use crate::settings::{Settings, Window};
use crate::steps::{Markers, StepFinder, StepsError};
use crate::window::{self, GpuWindow};

pub struct Joined {
    pub trace: Arc<StoredTrace>,
    pub settings: Settings,
    pub host: Host,
    pub roles: Roles,
    pub launches: Launches,
    /// From the first to the last host event, API call or GPU work.
    pub extent: Span,
    /// Those that did work, in ascending order.
    pub gpus: Vec<Gpu>,
    pub markers: Markers,
    pub graph_kernels: GraphKernels,
    windows: Result<Vec<GpuWindow>, StepsError>,
}

impl Joined {
    /// It cannot fail: a trace that lacks the steps of `settings` has all but its windows.
    pub fn new(trace: impl Into<Arc<StoredTrace>>, settings: &Settings) -> Self {
        let trace = trace.into();
        let roles = Roles::new(&trace);
        let threads = settings.reading.threads_for(trace.event_count as usize);
        let ((launches, index), (host, extent)) = both(
            threads,
            || launches::join(&trace, &roles),
            || (Host::new(&trace), extent(&trace)),
        );
        let gpus = gpus(&trace, &host, (&launches, index), settings);
        let markers = Markers::find(&trace, &settings.step_marker);
        let windows = markers.as_ref().map_err(Clone::clone).and_then(|markers| {
            let finder = StepFinder::new(&trace, &roles, &launches, markers, settings);
            window::choose_all(&gpus, finder, extent)
        });
        let (settings, markers) = (settings.clone(), markers.unwrap_or_default());
        let graph_kernels = GraphKernels::default();
        let joined = Self {
            trace,
            settings,
            host,
            roles,
            launches,
            extent,
            gpus,
            markers,
            graph_kernels,
            windows,
        };
        Self { graph_kernels: GraphKernels::new(&joined), ..joined }
    }

    /// With steps that are known from elsewhere. A GPU that has none there is measured over all events,
    /// unless the settings ask for its own span.
    pub fn with_steps(
        trace: StoredTrace,
        settings: &Settings,
        known: Vec<Option<GpuWindow>>,
    ) -> Self {
        let window = settings.window.filter(|&it| it == Window::Gpu).or(Some(Window::Events));
        let mut joined = Self::new(trace, &Settings { window, ..settings.clone() });
        for (own, known) in joined.windows.iter_mut().flatten().zip(known) {
            known.into_iter().for_each(|known| *own = known);
        }
        joined
    }

    /// One for each of the GPUs.
    pub fn windows(&self) -> Result<&[GpuWindow], StepsError> {
        self.windows.as_deref().map_err(Clone::clone)
    }

    pub fn gpu(&self, device: i64) -> Option<&Gpu> {
        Some(&self.gpus[self.gpus.binary_search_by_key(&device, |gpu| gpu.device).ok()?])
    }

    /// Results count from the start of the trace: epoch nanoseconds are too large for JavaScript.
    pub fn offset_ns(&self, time_ns: i64) -> u64 {
        time_ns.abs_diff(self.extent.start_ns)
    }
}

fn extent(trace: &Trace) -> Span {
    let events = trace.threads.iter().flat_map(|thread| &thread.events);
    let on_host = events.filter(|event| event.kind != HostKind::Frame).map(|event| event.span);
    let spans = on_host
        .chain(trace.calls().map(|call| call.span))
        .chain(trace.work.iter().map(|work| work.span));
    spans.reduce(Span::hull).unwrap_or(Span::new(0, 0))
}

/// Settings hold traces, and a digest of the settings goes by this.
impl fmt::Debug for Joined {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.trace.sha256.fmt(formatter)
    }
}

const _: () = {
    const fn is_shared_between_threads<T: Send + Sync + 'static>() {}
    is_shared_between_threads::<Joined>();
};
