//! Why the GPU waited.

use kerntime_analysis::{Analysis, Device, Finding};

use super::{Block, Cause, GpuId, Target, View};
use crate::units::{duration, percent};

const FINDINGS_LISTED: usize = 2;

pub(super) fn of_device(
    trace: usize,
    analysis: &Analysis,
    device: &Device,
    view: &View,
) -> Vec<Block> {
    let own = analysis.findings.iter().filter(|finding| finding.device == device.device);
    let mut blocks = list(own.clone().map(|finding| (finding, trace, device, String::new())), view);
    blocks.extend(together(device, own));
    blocks
}

/// Each finding comes with its trace and GPU, and the words that say whose it is, if that is not plain.
pub(super) fn list<'a>(
    mut findings: impl Iterator<Item = (&'a Finding, usize, &'a Device, String)>,
    view: &View,
) -> Vec<Block> {
    let listed = if view.full { usize::MAX } else { FINDINGS_LISTED };
    let causes = findings
        .by_ref()
        .take(listed)
        .map(|(it, trace, device, owner)| cause(it, trace, device, &owner, view));
    let causes = Vec::from_iter(causes);
    let rest = Vec::from_iter(findings.map(|(it, ..)| in_brief(&it.code, it.gain_per_step_ns)));
    let mut blocks = Vec::from_iter((!causes.is_empty()).then_some(Block::Causes(causes)));
    if !rest.is_empty() {
        blocks.push(Block::Note(format!("Also {}.", rest.join(", "))));
        blocks.push(Block::Hint("--full explains each finding.".to_owned()));
    }
    blocks
}

pub(super) fn in_brief(code: &str, gain_ns: Option<u64>) -> String {
    match gain_ns {
        Some(0) => format!("{code} (no gain)"),
        Some(ns) => format!("{code} (gains {})", duration(ns)),
        None => code.to_owned(),
    }
}

/// Gains do not add up, so those of several findings are predicted at once too.
pub(super) fn together<'a>(
    device: &Device,
    own: impl Iterator<Item = &'a Finding> + Clone,
) -> Vec<Block> {
    let is_of_mean = own.clone().any(|it| it.gain_is_of_mean);
    let largest_ns = own.clone().filter_map(|it| it.gain_per_step_ns).max().unwrap_or(0);
    let all = device.gain_per_step_ns.filter(|_| own.count() > 1).map(|ns| {
        let [all, first] =
            [ns, largest_ns].map(|ns| gain(ns, Baseline::of_device(device, is_of_mean)));
        let why =
            if ns > 0 && all == first { " After the first, the others gain nothing." } else { "" };
        format!("All together: {all}.{why}")
    });
    let has_peers =
        device.gain_per_step_ns.and(device.rank).and(device.step_without_comm_ns).is_some();
    let peers = has_peers
        .then(|| "The other ranks must gain as much, or this one will wait for them.".to_owned());
    all.into_iter().chain(peers).map(Block::Note).collect()
}

/// What a gain comes off.
#[derive(Clone, Copy)]
pub(super) enum Baseline {
    Median(u64),
    Mean(u64),
    Window(u64),
}

impl Baseline {
    pub fn of_device(device: &Device, is_of_mean: bool) -> Self {
        match device.steps.len() as u64 {
            0 => Self::Window(device.step_ns()),
            steps if is_of_mean => Self::Mean(device.in_window.window_ns / steps),
            _ => Self::Median(device.step_ns()),
        }
    }
}

/// Such as "177 ms → 119 ms a step (predicted)".
pub(super) fn gain(gain_ns: u64, baseline: Baseline) -> String {
    let (step_ns, unit, none) = match baseline {
        Baseline::Median(ns) => (ns, " a step", " in the median step"),
        Baseline::Mean(ns) => (ns, " a mean step", ""),
        Baseline::Window(ns) => (ns, "", ""),
    };
    match [step_ns, step_ns.saturating_sub(gain_ns)].map(duration) {
        [before, after] if before == after => format!("no gain predicted{none}"),
        [before, after] => format!("{before} → {after}{unit} (predicted)"),
    }
}

pub(super) fn cause(
    finding: &Finding,
    trace: usize,
    device: &Device,
    owner: &str,
    view: &View,
) -> Cause {
    cause_against(finding, trace, Baseline::of_device(device, finding.gain_is_of_mean), owner, view)
}

pub(super) fn cause_against(
    finding: &Finding,
    trace: usize,
    baseline: Baseline,
    owner: &str,
    view: &View,
) -> Cause {
    let evidence = &finding.evidence;
    let mut message = finding.message.clone();
    if let Some(source) = evidence.source.as_ref().filter(|&it| !message.contains(it)) {
        // The file and its folder are enough to find it.
        let start = source.rmatch_indices('/').nth(1).map_or(0, |(at, _)| at + 1);
        message += &format!(" See {}.", &source[start..]);
    }
    if view.full {
        let step = evidence.step.as_ref().map_or(String::new(), |step| format!(", in {step}"));
        let length = duration(evidence.end_ns.saturating_sub(evidence.start_ns));
        message +=
            &format!(" Longest: {length} at {} into the trace{step}.", duration(evidence.start_ns));
    }
    let lead = match finding.gain_per_step_ns {
        Some(ns) => format!("{}; ", gain(ns, baseline)),
        None => String::new(),
    };
    let cost = if view.full || lead.is_empty() {
        format!("{}, ", duration(finding.cost_ns))
    } else {
        String::new()
    };
    let (gpu, start_ns, end_ns) =
        (GpuId { trace, device: finding.device }, evidence.start_ns, evidence.end_ns);
    let example = Target::Range { gpu, start_ns, end_ns, in_job: false };
    let scale = format!("finding:{}=0", finding.code);
    let what_if = (finding.gain_per_step_ns > Some(0))
        .then_some(("What if", Target::WhatIf { trace, scale, alone: true }));
    Cause {
        code: finding.code.clone(),
        cost: format!("{lead}{cost}{} of the window{owner}", percent(Some(finding.share))),
        message,
        advice: finding.advice.clone(),
        links: what_if.into_iter().chain([("Show in timeline", example)]).collect(),
    }
}
