//! The view of one GPU: its headline figures, where the time went, its steps and its kernels.

use kerntime_analysis::{Activity, Device, Step, WindowSource};

use super::Align::{Left, Right};
use super::{Block, Cell, Detail, Part, Split, Table};
use crate::units::{self, duration, percent, percent_of};

const STEPS_LISTED: usize = 6;
const KERNELS_LISTED: usize = 5;

pub(super) fn describe(device: &Device, detail: Detail, blocks: &mut Vec<Block>) {
    blocks.extend([heading(device), figures(device)]);
    blocks.extend(breakdown(&device.in_window));
    if !device.steps.is_empty() {
        blocks.push(steps(&device.steps, detail));
    }
    blocks.extend(kernels(device, detail));
}

pub(super) fn heading(device: &Device) -> Block {
    let steps = units::counted(device.steps.len(), "step");
    let window = match device.window_source {
        WindowSource::Events => "first to last event".to_owned(),
        WindowSource::Gpu => "first to last GPU work".to_owned(),
        WindowSource::HostSteps => format!("{steps}, as the CPU saw them"),
        _ => steps,
    };
    let name = device.name.iter().map(|name| format!("{name:.40}"));
    Block::Heading(format!("GPU {}", device.device), name.chain([window]).collect())
}

fn figures(device: &Device) -> Block {
    let Device { in_window, in_file, step_time, .. } = device;
    let window = duration(in_window.window_ns);
    let first = match (step_time.median_ns, step_time.p95_ns) {
        (Some(median), Some(p95)) if device.steps.len() > 1 => {
            let spread =
                format!("median; p95 {}, jitter {}", duration(p95), percent(step_time.jitter));
            ("Step time", duration(median), spread)
        }
        (Some(only), _) => ("Step time", duration(only), String::new()),
        _ => ("Window", window.clone(), "no steps; --step-marker can name them".to_owned()),
    };
    let mut active =
        format!("kernels ran for {} of {window}", duration(in_window.kernel_active_ns));
    if device.window_source == WindowSource::Events {
        let ratio = percent(in_file.gpu_span_activity_ratio);
        active = format!(
            "kernels ran for {}; {ratio} of the GPU's own {}",
            duration(in_window.kernel_active_ns),
            duration(in_file.gpu_span_ns)
        );
    }
    let figures = [
        first,
        ("Activity ratio", percent(in_window.activity_ratio), active),
        (
            "Compute ratio",
            percent(in_window.compute_ratio),
            "the same without communication".to_owned(),
        ),
    ];
    Block::Figures(figures.map(|(label, value, remark)| [label.to_owned(), value, remark]).into())
}

pub(super) fn breakdown(activity: &Activity) -> [Block; 2] {
    let split = Split::of(activity);
    let row = |label, ns| [label, duration(ns).into(), percent_of(ns, activity.window_ns).into()];
    let parts = Part::ALL.map(|part| row(Cell::Legend(part), split.0[part as usize]));
    let causes = [
        ("host: the CPU had not asked yet", activity.idle.host_ns),
        ("launch: inside the launch call", activity.idle.launch_ns),
        ("queued: launched, not yet started", activity.idle.queued_ns),
        ("unknown: no launch was recorded", activity.idle.unknown_ns),
    ];
    let causes =
        causes.into_iter().filter(|&(_, ns)| ns > 0).map(|(why, ns)| row(Cell::Indented(why), ns));
    let columns = [("Where the time went", Left), ("Time", Right), ("Share", Right)];
    [Block::Bar(split), Block::Table(Table::new(columns, parts.into_iter().chain(causes)))]
}

fn steps(steps: &[Step], detail: Detail) -> Block {
    let (title, shown) = if steps.len() <= STEPS_LISTED || detail == Detail::Full {
        ("Step".to_owned(), steps.iter().map(|step| (step.name.clone(), step)).collect())
    } else {
        (format!("Of {} (--full for all)", units::counted(steps.len(), "step")), notable(steps))
    };
    let rows = shown.into_iter().map(|(name, Step { activity, .. })| {
        [
            Cell::Name(name, 30),
            duration(activity.window_ns).into(),
            percent(activity.activity_ratio).into(),
            percent(activity.compute_ratio).into(),
            Cell::Bar(Split::of(activity)),
        ]
    });
    let columns =
        [(&*title, Left), ("Time", Right), ("Activity", Right), ("Compute", Right), ("", Left)];
    Block::Table(Table::new(columns, rows))
}

fn notable(steps: &[Step]) -> Vec<(String, &Step)> {
    let mut by_time = Vec::from_iter(steps);
    by_time.sort_by_key(|step| step.activity.window_ns);
    let last = steps.len() - 1;
    let picks = [
        ("first", &steps[0]),
        ("fastest", by_time[0]),
        ("middle", by_time[last / 2]),
        ("slowest", by_time[last]),
        ("last", &steps[last]),
    ];
    picks.map(|(role, step)| (format!("{role:<8}{}", step.name), step)).into()
}

pub(super) fn kernels(device: &Device, detail: Detail) -> Option<Block> {
    let listed = if detail == Detail::Full { usize::MAX } else { KERNELS_LISTED };
    let rows = device.top_kernels.iter().take(listed).map(|kernel| {
        [
            Cell::Name(kernel.short_name.clone(), 50),
            units::count(kernel.count).into(),
            duration(kernel.total_ns).into(),
            percent(kernel.share).into(),
        ]
    });
    let columns = [("Top kernels", Left), ("Count", Right), ("Time", Right), ("Share", Right)];
    (!device.top_kernels.is_empty()).then(|| Block::Table(Table::new(columns, rows)))
}
