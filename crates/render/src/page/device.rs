//! The parts of the view of one GPU: its headline figures, where the time went, its steps and its kernels.

use std::cmp::{Ordering, Reverse};

use kerntime_analysis::{Activity, Batch, Device, Step, StepSource, WindowSource};

use super::Align::{Left, Right};
use super::{Block, Cell, Part, Split, Table, View, path, targets};
use crate::elide::told_apart;
use crate::units::{self, duration, percent, percent_of};

const STEPS_LISTED: usize = 5;
/// Past this share, the work outside the window is pointed out.
const NOTABLE_OUTSIDE_SHARE: f64 = 0.1;

/// The one that computes least comes first.
pub(crate) fn by_compute_ratio(a: &Device, b: &Device) -> Ordering {
    let ratio = |device: &Device| device.in_window.compute_ratio.unwrap_or(0.0);
    ratio(a).total_cmp(&ratio(b))
}

pub(crate) fn heading(device: &Device, remark: Option<&str>) -> Block {
    let steps = units::counted(device.steps.len(), "step");
    let window = match (device.window_source, device.step_source) {
        (WindowSource::Events, _) => "first to last event".to_owned(),
        (WindowSource::Gpu, _) => "first to last GPU work".to_owned(),
        (WindowSource::HostSteps, _) => format!("{steps}, as the CPU saw them"),
        (_, Some(StepSource::Server)) => format!("{steps} of the server"),
        (_, Some(StepSource::Range | StepSource::RangePeriod)) => {
            format!("{steps}, found by a repeating range")
        }
        (_, Some(StepSource::Optimizer)) => format!("{steps}, found by the optimizer's"),
        (_, Some(StepSource::GraphLaunch)) => format!("{steps}, inferred from graph launches"),
        (_, Some(StepSource::KernelPeriod)) => format!("{steps}, inferred from the kernels"),
        _ => steps,
    };
    let name = device.name.iter().map(|name| format!("{name:.40}"));
    Block::Heading(
        format!("GPU {}", device.device),
        name.chain([window]).chain(remark.map(str::to_owned)).collect(),
    )
}

pub(super) fn figures(device: &Device) -> Block {
    let Device { in_window, in_file, step_time, .. } = device;
    let window = duration(in_window.window_ns);
    let first = match (step_time.median_ns, step_time.p95_ns) {
        (Some(median), _) if device.step_groups.len() > 1 => (
            "Step time",
            duration(median),
            format!("median of {}", batch(&device.step_groups[0].batch)),
        ),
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
    let ratio = percent(in_file.gpu_span_activity_ratio);
    if device.window_source == WindowSource::Events && ratio != percent(in_window.activity_ratio) {
        active = format!(
            "kernels ran for {}; {ratio} of the GPU's own {}",
            duration(in_window.kernel_active_ns),
            duration(in_file.gpu_span_ns)
        );
    }
    let compute = (in_window.comm_ns > 0).then(|| {
        let remark = "the same without communication".to_owned();
        ("Compute ratio", percent(in_window.compute_ratio), remark)
    });
    let figures = [first, ("Activity ratio", percent(in_window.activity_ratio), active)];
    let all = figures.into_iter().chain(compute);
    Block::Figures(all.map(|(label, value, remark)| [label.to_owned(), value, remark]).collect())
}

pub(super) fn limit(device: &Device) -> Option<Block> {
    let path = device.critical_path.as_ref().filter(|path| path.parts.total_ns > 0)?;
    Some(Block::Note(format!("Limited by {}.", path::limit(path))))
}

/// Work that the figures leave out, if there is much of it.
pub(super) fn outside_window(device: &Device) -> Option<Block> {
    let outside = device.outside_window.as_ref().filter(|it| it.share > NOTABLE_OUTSIDE_SHARE)?;
    Some(Block::Note(format!(
        "The steps leave out {} of GPU {}'s work ({}); --window gpu includes it.",
        percent(Some(outside.share)),
        device.device,
        duration(outside.work_ns)
    )))
}

/// The same for the one of several that leaves out most.
pub(crate) fn most_outside_window<'a>(devices: impl Iterator<Item = &'a Device>) -> Option<Block> {
    let share = |device: &Device| device.outside_window.as_ref().map_or(0.0, |it| it.share);
    outside_window(devices.max_by(|a, b| share(a).total_cmp(&share(b)))?)
}

pub(crate) fn breakdown(activity: &Activity) -> [Block; 2] {
    let split = Split::from_activity(activity);
    let row = |label, ns| [label, duration(ns).into(), percent_of(ns, activity.window_ns).into()];
    let parts = Part::ALL.into_iter().filter(|&part| split.ns(part) > 0);
    let parts = parts.map(|part| row(Cell::Legend(part), split.ns(part)));
    let causes = [
        ("host: the CPU had not asked yet", activity.idle.host_ns),
        ("launch: inside the launch call", activity.idle.launch_ns),
        ("queued: launched, not yet started", activity.idle.queued_ns),
        ("unknown: no launch was recorded", activity.idle.unknown_ns),
    ];
    let causes = causes
        .into_iter()
        .filter(|&(_, ns)| ns > 0)
        .map(|(why, ns)| row(Cell::Indented(why.to_owned()), ns));
    let columns = [("Where the time went", Left), ("Total", Right), ("Share", Right)];
    [Block::Bar(split), Block::Table(Table::new(columns, parts.chain(causes)))]
}

fn batch(batch: &Batch) -> String {
    let phase = batch.phase.as_deref().unwrap_or_default();
    batch.batch_size.map_or_else(|| phase.to_owned(), |size| format!("{phase}, batch of {size}"))
}

pub(super) fn step_groups(device: &Device, view: &View) -> Option<Block> {
    let (groups, listed) = (&device.step_groups, if view.full { usize::MAX } else { STEPS_LISTED });
    let rows = groups.iter().take(listed).map(|group| {
        let [median, p95] = [group.step_time.median_ns, group.step_time.p95_ns]
            .map(|time| time.map(duration).unwrap_or_default());
        let rate =
            group.tokens_per_second.map_or(String::new(), |rate| units::count(rate.round() as u64));
        [
            batch(&group.batch),
            units::count(group.count),
            median,
            p95,
            group.tokens.map(units::count).unwrap_or_default(),
            rate,
        ]
        .map(Cell::from)
    });
    let title = if groups.len() > listed {
        format!("Of {} kinds of step (--full for all)", groups.len())
    } else {
        "Kind of step".to_owned()
    };
    (groups.len() > 1 || groups.iter().any(|it| it.tokens.is_some())).then(|| {
        Block::Table(Table::new(
            [
                (&title, Left),
                ("Count", Right),
                ("Median step", Right),
                ("p95", Right),
                ("Tokens", Right),
                ("Tokens/s", Right),
            ],
            rows,
        ))
    })
}

/// Time that the ratios leave out, if there is much of it.
pub(super) fn between_steps(device: &Device) -> Option<Block> {
    let between =
        device.between_steps_ns.filter(|&between| between > device.in_window.window_ns / 10)?;
    let why = if device.step_groups.is_empty() {
        "--window events includes it"
    } else {
        "it may just be a lack of requests"
    };
    Some(Block::Note(format!(
        "{} between the steps is not in the window; {why}.",
        duration(between)
    )))
}

pub(super) fn steps(steps: &[Step], view: &View) -> Block {
    let (title, shown) = if steps.len() <= STEPS_LISTED || view.full {
        ("Step".to_owned(), steps.iter().map(|step| (step.name.clone(), step)).collect())
    } else {
        (format!("Of {} (--full for all)", units::counted(steps.len(), "step")), notable(steps))
    };
    Block::Table(step_table(&title, shown.into_iter()))
}

pub(super) fn step_table<'a>(
    title: &str,
    steps: impl Iterator<Item = (String, &'a Step)>,
) -> Table {
    let steps = Vec::from_iter(steps);
    // Without communication the two ratios are one.
    let has_comm = steps.iter().any(|(_, step)| step.activity.comm_ns > 0);
    let rows = steps.into_iter().map(|(name, Step { activity, .. })| {
        let figures = [duration(activity.window_ns), percent(activity.activity_ratio)];
        let compute = has_comm.then(|| percent(activity.compute_ratio));
        let figures = figures.into_iter().chain(compute).map(Cell::from);
        let bar = Cell::Bar(Split::from_activity(activity));
        [Cell::Name(name, 30)].into_iter().chain(figures).chain([bar]).collect()
    });
    let figures = ["Time", "Activity"].into_iter().chain(has_comm.then_some("Compute"));
    let columns = [(title, Left)].into_iter().chain(figures.map(|it| (it, Right)));
    let columns = columns.chain([("", Left)]).map(|(title, align)| (title.to_owned(), align));
    Table { columns: columns.collect(), rows: rows.collect(), targets: Vec::new() }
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

/// The most costly first.
pub(super) fn kernels_in_window(
    device: &Device,
    trace: usize,
    title: &str,
    listed: usize,
) -> Table {
    let mut kernels =
        Vec::from_iter(device.kernels.iter().filter(|kernel| kernel.time.in_window_count > 0));
    kernels.sort_by_key(|kernel| Reverse(kernel.time.in_window_ns));
    let all_ns = kernels.iter().map(|kernel| kernel.time.in_window_ns).fold(0, u64::saturating_add);
    let names = told_apart(kernels.iter().take(listed).map(|it| (&*it.short_name, &*it.name)));
    let rows = kernels.iter().zip(names).map(|(kernel, name)| {
        [
            Cell::Name(name, 50),
            units::count(kernel.time.in_window_count).into(),
            duration(kernel.time.in_window_ns).into(),
            percent_of(kernel.time.in_window_ns, all_ns).into(),
        ]
    });
    let columns = [(title, Left), ("Count", Right), ("Total", Right), ("Share", Right)];
    let targets = kernels.iter().take(listed).map(|it| Some(targets::kernel(trace, device, it)));
    Table { targets: targets.collect(), ..Table::new(columns, rows) }
}
