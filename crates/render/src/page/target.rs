//! Where a row, a finding or a part of a chart leads.

use kerntime_analysis::Step;

/// Results cut names here, so that a pattern for one so long must leave its end open.
const LABEL_CHARS: usize = 256;

/// The id of the collective at which a rank kept the others waiting longest.
pub const LATEST_ARRIVAL: &str = "late";

/// One GPU of the report.
#[derive(Clone, Copy)]
pub(crate) struct GpuId {
    /// The position in the report's `traces`.
    pub trace: usize,
    pub device: i64,
}

pub(crate) enum Target {
    /// A stretch of the timeline, counted from the start of the GPU's trace.
    Range {
        gpu: GpuId,
        start_ns: u64,
        end_ns: u64,
        in_job: bool,
    },
    /// What the timeline knows by this id.
    Event {
        gpu: GpuId,
        id: String,
        in_job: bool,
    },
    /// The events of this name, and the selector of `whatif` for the row.
    Name {
        gpu: GpuId,
        name: String,
        selector: String,
    },
    /// The work that a selector of a table's row stands for.
    Row {
        gpu: GpuId,
        selector: String,
    },
    /// The critical path, and the selector for a part of it.
    Path {
        gpu: GpuId,
        selector: Option<&'static str>,
    },
    /// A frame of the flame graph, by its stack.
    Frame {
        gpu: GpuId,
        stack: String,
    },
    /// The prediction for changes that are written as `--scale` takes them.
    WhatIf {
        trace: usize,
        scale: String,
        /// Whether the trace is replayed without its job, as it is for its own findings.
        alone: bool,
    },
    Overview {
        trace: usize,
    },
}

impl Target {
    pub fn step(gpu: GpuId, step: &Step, in_job: bool) -> Self {
        let end_ns = step.start_ns.saturating_add(step.activity.window_ns);
        Self::Range { gpu, start_ns: step.start_ns, end_ns, in_job }
    }

    pub fn name(&self) -> Option<&str> {
        if let Self::Name { name, .. } = self { Some(name) } else { None }
    }

    pub fn selector(&self) -> Option<(GpuId, &str)> {
        match self {
            Self::Name { gpu, selector, .. } | Self::Row { gpu, selector } => {
                Some((*gpu, selector))
            }
            Self::Path { gpu, selector } => Some((*gpu, (*selector)?)),
            _ => None,
        }
    }

    /// The prediction for that row at twice its speed.
    pub fn what_if(&self) -> Option<Self> {
        let (gpu, selector) = self.selector()?;
        Some(Self::WhatIf { trace: gpu.trace, scale: format!("{selector}=0.5"), alone: false })
    }
}

/// The selector of `kind` that matches this name and no other.
pub fn named_selector(kind: &str, name: &str) -> String {
    let end = if name.chars().count() == LABEL_CHARS { "" } else { "$" };
    format!("{kind}:^{}{end}", regex::escape(name))
}
