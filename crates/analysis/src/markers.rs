//! Finds the host events that mark steps, and gives each device its own.

use std::cmp::Reverse;

use foldhash::{HashMap, HashMapExt};
use kerntime_trace::{HostEvent, NameId, Names, Trace};
use regex::Regex;

use crate::error::Cause;
use crate::work::{Piece, WorkByDevice};
use crate::{Error, Options};

/// Devices times steps. Each pair is a row of the report, so a small file could ask for a huge one.
const MAX_STEP_ROWS: usize = 5_000_000;

#[derive(Clone, Debug, Default)]
pub(crate) enum StepMarker {
    #[default]
    ProfilerStep,
    Text(String),
    Pattern(Regex),
}

impl StepMarker {
    pub fn is_custom(&self) -> bool {
        !matches!(self, Self::ProfilerStep)
    }

    fn select<'a>(&self, trace: &'a Trace) -> Vec<&'a HostEvent> {
        let named = |matches: &dyn Fn(&str) -> bool| {
            let is_marker: Vec<bool> = trace.names.iter().map(matches).collect();
            Vec::from_iter(trace.host_events.iter().filter(|event| is_marker[event.name.index()]))
        };
        match self {
            Self::ProfilerStep => named(&is_profiler_step),
            Self::Pattern(pattern) => named(&|name| pattern.is_match(name)),
            // Exact first, or `step` would pick the `Optimizer.step` inside each step.
            Self::Text(text) => match named(&|name| name == text) {
                exact if exact.is_empty() => named(&|name| name.contains(text)),
                exact => exact,
            },
        }
    }
}

fn is_profiler_step(name: &str) -> bool {
    let number = name.strip_prefix("ProfilerStep#").unwrap_or_default();
    !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit())
}

/// Step markers in time order, none enclosing another.
pub(crate) struct Markers<'a> {
    all: Vec<&'a HostEvent>,
    by_process: HashMap<NameId, Vec<&'a HostEvent>>,
    names: &'a Names,
}

impl<'a> Markers<'a> {
    pub fn find(trace: &'a Trace, options: &Options) -> Result<Self, Error> {
        let names = &trace.names;
        let mut all =
            if options.excludes_steps() { Vec::new() } else { options.step_marker.select(trace) };
        if all.is_empty() && options.step_marker.is_custom() {
            return Err(Cause::Steps(no_match(trace, &options.step_marker)).into());
        }
        all.sort_unstable_by_key(|marker| {
            (marker.span.start_ns, Reverse(marker.span.end_ns), names.get(marker.name))
        });
        let mut by_process = HashMap::<_, Vec<_>>::new();
        for marker in &all {
            by_process.entry(marker.process).or_default().push(*marker);
        }
        by_process.values_mut().chain([&mut all]).for_each(keep_innermost);
        Ok(Self { all, by_process, names })
    }

    /// The markers of each device, in the order of the devices.
    pub fn assign(
        &self,
        devices: &WorkByDevice,
        options: &Options,
    ) -> Result<Vec<&[&'a HostEvent]>, Error> {
        let assigned: Vec<&[_]> = (devices.values())
            .map(|work| match self.main_launcher(work) {
                Some(process) => self.by_process.get(&process).map_or(&[][..], Vec::as_slice),
                None => &self.all,
            })
            .collect();
        let wanted = options.steps.as_ref().map_or(usize::MAX, |positions| positions.len());
        if assigned.iter().map(|markers| markers.len().min(wanted)).sum::<usize>() > MAX_STEP_ROWS {
            let cause = format!(
                "its GPUs have more than {MAX_STEP_ROWS} steps in all; select some with --steps, or use --window events"
            );
            return Err(Cause::Steps(cause).into());
        }
        Ok(assigned)
    }

    fn main_launcher(&self, work: &[Piece]) -> Option<NameId> {
        let mut counts = HashMap::<NameId, usize>::new();
        for launch in work.iter().filter_map(|piece| piece.launch) {
            *counts.entry(launch.process).or_default() += 1;
        }
        let most = counts
            .into_iter()
            .min_by_key(|&(process, count)| (Reverse(count), self.names.get(process)));
        most.map(|(process, _)| process)
    }
}

/// `markers` is sorted by start, the longer first.
fn keep_innermost(markers: &mut Vec<&HostEvent>) {
    let mut earliest_later_end = i64::MAX;
    markers.reverse();
    markers.retain(|marker| {
        let encloses = earliest_later_end <= marker.span.end_ns;
        earliest_later_end = earliest_later_end.min(marker.span.end_ns);
        !encloses
    });
    markers.reverse();
}

/// Says what was asked for, and offers the names that take the most time.
fn no_match(trace: &Trace, marker: &StepMarker) -> String {
    let wanted = match marker {
        StepMarker::Pattern(pattern) => pattern.as_str(),
        StepMarker::Text(text) => text,
        StepMarker::ProfilerStep => "ProfilerStep",
    };
    let mut time_by_name = HashMap::<&str, u64>::new();
    for event in &trace.host_events {
        let total = time_by_name.entry(trace.names.get(event.name)).or_default();
        *total = total.saturating_add(event.span.len_ns());
    }
    let mut longest = Vec::from_iter(time_by_name);
    longest.sort_unstable_by_key(|&(name, time)| (Reverse(time), name));
    let offers = Vec::from_iter(longest.iter().take(3).map(|(name, _)| format!("`{name:.60}`")));
    let advice = if offers.is_empty() {
        "the trace has none at all, so record it with CPU activity too".to_owned()
    } else {
        format!("those that take the most time are {}", offers.join(", "))
    };
    format!("no annotation or operator matches the step marker `{wanted}`; {advice}")
}
