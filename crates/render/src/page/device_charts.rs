//! The charts of one GPU: its steps, its memory, and NVML's gauges.

use kerntime_analysis::{Device, History};

use super::chart::{Axis, Chart, Label, Plot, Series, Stack};
use super::tables::GAUGES;
use super::{Block, GpuId, Split, Target};
use crate::units::{duration, size};

/// `trace` is the position in the report. Of one step, the breakdown says all.
pub(crate) fn steps(device: &Device, trace: usize) -> Option<Block> {
    let stacks = device.steps.iter().map(|step| Stack {
        name: step.name.clone(),
        split: Split::from_activity(&step.activity),
        target: Some(Target::step(GpuId { trace, device: device.device }, step, false)),
    });
    let chart = Chart { title: "Steps".to_owned(), plot: Plot::Stacks(stacks.collect()) };
    (device.steps.len() > 1).then_some(Block::Chart(chart))
}

pub(crate) fn histories(device: &Device) -> Vec<Block> {
    let nvml = GAUGES.map(|(gauge, name, label)| {
        history(device, format!("NVML {name}"), label, &[(gauge, name)])
    });
    memory(device).into_iter().chain(nvml.into_iter().flatten()).collect()
}

pub(crate) fn memory(device: &Device) -> Option<Block> {
    let allocator = [("allocated_bytes", "allocated"), ("reserved_bytes", "reserved")];
    history(device, "GPU memory".to_owned(), |bytes| size(bytes as u64), &allocator)
}

fn history(device: &Device, title: String, label: Label, gauges: &[(&str, &str)]) -> Option<Block> {
    let series = Vec::from_iter(gauges.iter().filter_map(|&(gauge, name)| {
        let history = device.history.iter().find(|history| history.gauge == gauge)?;
        Some(Series { name: name.to_owned(), points: points(history) })
    }));
    let x = Axis {
        title: "time into the trace".to_owned(),
        label: |ns| duration(ns as u64),
        doubles: false,
    };
    let y = Axis { title: String::new(), label, doubles: false };
    (!series.is_empty())
        .then_some(Block::Chart(Chart { title, plot: Plot::Lines { x, y, series } }))
}

/// Each slice as a level stretch.
fn points(history: &History) -> Vec<(f64, f64)> {
    let slice_ns = history.end_ns.abs_diff(history.start_ns) as f64 / history.peaks.len() as f64;
    let edge = |at: usize| history.start_ns as f64 + at as f64 * slice_ns;
    let peaks = history.peaks.iter().enumerate();
    peaks.flat_map(|(at, &peak)| [(edge(at), peak as f64), (edge(at + 1), peak as f64)]).collect()
}
