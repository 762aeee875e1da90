//! What the devices of one trace share.

use kerntime_trace::{HostKind, Span, Trace};

use crate::Options;
use crate::calls::Roles;
use crate::host::Host;
use crate::launches::Launches;

pub(crate) struct Context<'a> {
    pub trace: &'a Trace,
    pub options: &'a Options,
    pub host: Host<'a>,
    pub roles: Roles,
    pub launches: Launches<'a>,
    /// From the first to the last host event, API call or piece of work.
    pub extent: Span,
}

impl<'a> Context<'a> {
    pub fn new(trace: &'a Trace, options: &'a Options) -> Self {
        let events = trace.threads.iter().flat_map(|thread| &thread.events);
        let host = events.filter(|event| event.kind != HostKind::Frame).map(|event| event.span);
        let spans = host
            .chain(trace.calls().map(|call| call.span))
            .chain(trace.work.iter().map(|work| work.span));
        let roles = Roles::new(trace);
        Self {
            trace,
            options,
            host: Host::new(trace),
            launches: Launches::join(trace, &roles),
            roles,
            extent: spans.reduce(Span::hull).unwrap_or(Span::new(0, 0)),
        }
    }

    /// Results count from the start of the trace: epoch nanoseconds are too large for JavaScript.
    pub fn offset_ns(&self, time_ns: i64) -> u64 {
        time_ns.abs_diff(self.extent.start_ns)
    }
}
