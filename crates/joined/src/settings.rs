//! What the user chose.

use std::ops::Range;
use std::sync::Arc;

use kerntime_trace::Reading;
use regex::Regex;

use crate::Joined;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub reading: Reading,
    pub window: Option<Window>,
    pub step_marker: StepMarker,
    /// The positions of the steps to keep.
    pub steps: Option<Range<usize>>,
    /// Kernels that match one count as communication too.
    pub comm_patterns: Vec<Regex>,
    /// Traces in which the graphs that a trace replays may have been captured.
    pub graph_captures: Vec<Arc<Joined>>,
    /// The kernels whose name contains this are followed to their sources.
    pub kernel: Option<String>,
}

impl Settings {
    pub fn chooses_steps(&self) -> bool {
        self.steps.is_some() || self.step_marker.is_custom()
    }

    pub fn first_step(&self) -> usize {
        self.steps.as_ref().map_or(0, |positions| positions.start)
    }
}

/// The stretch of time over which ratios are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Window {
    /// The steps, each lasting until its GPU work is done.
    Steps,
    /// The steps as the CPU saw them.
    HostSteps,
    /// From the first to the last host event, API call or piece of GPU work.
    Events,
    /// From the first to the last work of each GPU.
    Gpu,
}

#[derive(Clone, Debug, Default)]
pub enum StepMarker {
    #[default]
    Known,
    Text(String),
    Pattern(Regex),
}

impl StepMarker {
    pub fn is_custom(&self) -> bool {
        !matches!(self, Self::Known)
    }
}

pub fn parse_steps(text: &str) -> Result<Range<usize>, &'static str> {
    const EXPECTED: &str = "expected positions counted from 0, such as 1..4, 2.. or ..3";
    let position = |text: &str, default| match text.trim() {
        "" => Ok(default),
        digits => digits.parse().map_err(|_| EXPECTED),
    };
    let (start, end) = text.split_once("..").ok_or(EXPECTED)?;
    let positions = position(start, 0)?..position(end, usize::MAX)?;
    if positions.is_empty() {
        return Err("the range is empty; its end is not included, so 1..2 is one step");
    }
    Ok(positions)
}
