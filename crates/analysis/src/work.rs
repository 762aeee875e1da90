//! Each device's work, classified, joined to its launches and put in order.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kerntime_trace::{ApiCall, Correlation, NameId, Span, Trace, WorkKind};
use regex::Regex;

use crate::comm;
use crate::launches::Launches;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Compute,
    Comm,
    Copy,
}

/// One kernel, copy or fill.
#[derive(Clone, Copy)]
pub(crate) struct Piece<'a> {
    pub span: Span,
    pub launch: Option<&'a ApiCall>,
    pub correlation: Correlation,
    pub name: NameId,
    pub class: Class,
}

impl Piece<'_> {
    pub fn is_kernel(&self) -> bool {
        self.class != Class::Copy
    }

    /// Sorts the work that was launched first to the front, and work without a launch to the back.
    pub fn launch_order(&self) -> impl Ord + use<> {
        let span = self.launch.map(|launch| launch.span);
        span.map_or((i64::MAX, Reverse(0)), |span| (span.start_ns, Reverse(span.end_ns)))
    }
}

pub(crate) type WorkByDevice<'a> = BTreeMap<i64, Vec<Piece<'a>>>;

/// Each list is sorted by start, then by [`Piece::launch_order`].
pub(crate) fn by_device<'a>(
    trace: &Trace,
    launches: &Launches<'a>,
    comm_patterns: &[Regex],
) -> WorkByDevice<'a> {
    let mut is_comm = vec![None; trace.names.iter().len()];
    let mut devices = WorkByDevice::new();
    for work in &trace.work {
        let has_comm_name = || comm::is_comm(trace.names.get(work.name), comm_patterns);
        let class = match work.kind {
            WorkKind::Copy => Class::Copy,
            WorkKind::CollectiveKernel => Class::Comm,
            WorkKind::Kernel if *is_comm[work.name.index()].get_or_insert_with(has_comm_name) => {
                Class::Comm
            }
            WorkKind::Kernel => Class::Compute,
        };
        devices.entry(work.device).or_default().push(Piece {
            span: work.span,
            launch: launches.of(work),
            correlation: work.correlation,
            name: work.name,
            class,
        });
    }
    for pieces in devices.values_mut() {
        pieces.sort_unstable_by(|a, b| {
            (a.span.start_ns.cmp(&b.span.start_ns))
                .then_with(|| a.launch_order().cmp(&b.launch_order()))
        });
    }
    devices
}
