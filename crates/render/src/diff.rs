//! The outcome of `kerntime diff`.

use kerntime_analysis::CriticalPath;
use kerntime_compare::Change;
use kerntime_compare::diff::{DeviceDiff, Diff, MetricChange, RowChange, RunDiff};
use kerntime_logs::Unit;

use crate::page::Align::{Left, Right};
use crate::page::chart::{Chart, Plot, Stack};
use crate::page::{self, Block, Cell, Split, Table, TableName, View, path};
use crate::units::{self, duration, quantity, signed};

/// How far the median step's change may be from that of all steps, unremarked.
const MEDIAN_MISLEADS: f64 = 0.02;
const ROWS_LISTED: usize = 5;
const GPUS_LISTED: usize = 16;
const STEP_TIME: &str = "step_time.median";
const METRICS_SHOWN: [(&str, &str); 9] = [
    (STEP_TIME, "Step time, median"),
    ("activity_ratio", "Activity ratio"),
    ("compute_ratio", "Compute ratio"),
    ("per_step.compute", "Compute per step"),
    ("per_step.exposed_comm", "Exposed communication per step"),
    ("per_step.exposed_copy", "Exposed copy per step"),
    ("per_step.idle", "Idle per step"),
    ("per_step.kernels", "Kernel count per step"),
    ("memory.peak_allocated", "Peak memory"),
];

pub fn text(diff: &Diff, view: &View) -> String {
    crate::text::draw_all(&blocks(diff, view), view)
}

pub fn markdown(diff: &Diff, view: &View) -> String {
    crate::markdown::draw_all(&blocks(diff, view))
}

pub fn json(diff: &Diff) -> String {
    crate::json::pretty(diff)
}

pub(crate) fn blocks(diff: &Diff, view: &View) -> Vec<Block> {
    let changes = diff.changes.iter().map(|all| all.join(" ")).filter(|it| !it.is_empty());
    let mut blocks = vec![Block::Title(
        format!("{} → {}", diff.before, diff.after),
        changes.chain(page::origin(diff.simulated, diff.predicted)).collect(),
    )];
    blocks.extend(diff.as_stated.then(crate::page::as_stated));
    // First, since they may make the rest meaningless.
    blocks.extend(diff.warnings.iter().map(|warning| Block::Warning(warning.message.clone())));
    let mut devices = Vec::from_iter(&diff.devices);
    if devices.len() > 1 && !view.full {
        let has_steps = devices.iter().all(|device| device.per_step);
        let by_window = diff.changes.is_some() && devices.iter().all(|device| !device.per_step);
        let (name, title) = METRICS_SHOWN[usize::from(!has_steps)];
        let title = if by_window { "Window" } else { title };
        let headline = |device: &DeviceDiff| {
            if by_window { window(device) } else { device.metric(name).cloned() }
        };
        let moved = |device: &DeviceDiff| match headline(device) {
            Some(row) if has_steps || by_window => row.change.difference().abs(),
            _ => device.kernels.iter().map(|row| row.difference_ns().abs()).sum(),
        };
        devices.sort_by(|a, b| moved(b).total_cmp(&moved(a)));
        let rows = devices
            .iter()
            .take(GPUS_LISTED)
            .filter_map(|it| Some(metric_row(&it.subject, &headline(it)?)));
        blocks.push(metric_table(title, rows));
        blocks.push(Block::Note(format!(
            "Of {}, the one that changed most follows.",
            units::counted(devices.len(), "GPU")
        )));
        blocks.push(Block::Hint("--full shows each.".to_owned()));
        devices.truncate(1);
    }
    devices.iter().for_each(|device| describe(device, diff.changes.is_some(), view, &mut blocks));
    describe_runs(&diff.runs, view, &mut blocks);
    blocks
}

fn describe(device: &DeviceDiff, is_replay: bool, view: &View, blocks: &mut Vec<Block>) {
    let has_noise = device.metrics.iter().any(|row| row.change.noise.is_some());
    let noise = match device.runs {
        [1, 1] => "noise measured between steps".to_owned(),
        [before, after] => format!("noise measured between runs ({before} and {after})"),
    };
    blocks.push(Block::Heading(
        device.subject.clone(),
        Vec::from_iter((!is_replay && has_noise).then_some(noise)),
    ));
    let is_nothing = |row: &&MetricChange| row.change.before == 0.0 && row.change.after == 0.0;
    let change = |name| device.metric(name).map(|row| (row.change.before, row.change.after));
    let repeats = |name| name == "compute_ratio" && change(name) == change("activity_ratio");
    let rows =
        METRICS_SHOWN.iter().filter(|(name, _)| !repeats(*name)).filter_map(|(name, label)| {
            Some(metric_row(label, device.metric(name).filter(|row| !is_nothing(row))?))
        });
    let window = window(device).filter(|_| is_replay).map(|change| metric_row("Window", &change));
    blocks.push(metric_table("", window.into_iter().chain(rows)));
    blocks.extend(whole_window(device));
    blocks.extend(device.critical_path.iter().flat_map(|paths| critical_paths(paths, view)));
    if view.tables.contains(&TableName::CriticalPath) {
        return;
    }
    blocks.extend(step_chart(device));

    let listed = if view.full { usize::MAX } else { ROWS_LISTED };
    let scope = if device.per_step { "per step" } else { "in the window" };
    // A summary has the finest rows that both sides share, and one family that moved says nothing new.
    let if_shown = |rows, is_shown: bool| if is_shown || view.full { rows } else { &[][..] };
    let is_matched = device.kernels.iter().all(|it| it.before_ns > 0 && it.after_ns > 0);
    let modules = innermost(&device.modules);
    for (title, scope, rows) in [
        ("Families", scope, if_shown(&device.families[..], device.families.len() > 1)),
        ("Kernels", scope, if_shown(&device.kernels, is_matched || device.shapes.is_empty())),
        ("Operators", scope, if_shown(&device.operators, device.shapes.is_empty())),
        ("Operators by shape", scope, &device.shapes),
        ("Modules", scope, if view.full { &device.modules } else { &modules }),
        ("The CPU", "in one call", if_shown(&device.host_calls, !is_replay)),
        // A replay makes the kernels of a finding shorter, and they then look just as before.
        ("Findings", scope, if_shown(&device.findings, !is_replay)),
    ] {
        let more = if rows.len() > listed {
            format!(" ({listed} of {})", rows.len())
        } else {
            String::new()
        };
        let columns = [
            (&*format!("{title}, time {scope}{more}"), Left),
            ("Before", Right),
            ("After", Right),
            ("Change", Right),
        ];
        blocks.extend(
            (!rows.is_empty())
                .then(|| Block::Table(Table::new(columns, rows.iter().take(listed).map(row)))),
        );
    }
    if device.operators_not_compared {
        let why =
            "Operators and modules are not compared, since CUDA graphs hide them on one side.";
        blocks.push(Block::Note(why.to_owned()));
    }
    if !device.findings_not_compared.is_empty() {
        blocks.push(Block::Note(format!(
            "Not compared: {}. A stored report does not give costs under the threshold of a \
             finding; pass its trace instead.",
            device.findings_not_compared.join(", ")
        )));
    } else if device.kernels.is_empty() && device.operators.is_empty() && device.findings.is_empty()
    {
        blocks.push(Block::Paragraph(
            "No kernel, operator or finding changed by more than noise.".to_owned(),
        ));
    }
}

/// Without the modules whose change is nearly all that of one module within them.
fn innermost(modules: &[RowChange]) -> Vec<RowChange> {
    let explains = |inner: &RowChange, outer: &RowChange| {
        inner.name.strip_prefix(&outer.name).is_some_and(|rest| rest.starts_with('.'))
            && (inner.difference_ns() / outer.difference_ns() - 1.0).abs() < 0.1
    };
    modules.iter().filter(|outer| !modules.iter().any(|it| explains(it, outer))).cloned().collect()
}

/// Time that moves between steps, or lies in a few of them, shows in the window and not in the median.
fn whole_window(device: &DeviceDiff) -> Option<Block> {
    let ([before_ns, after_ns], step) =
        (device.window_ns?, device.metric("step_time.median")?.change);
    let ratio = after_ns as f64 / before_ns as f64;
    ((ratio - step.after / step.before).abs() > MEDIAN_MISLEADS).then(|| {
        let [before, after] = [before_ns, after_ns].map(units::duration);
        Block::Note(format!(
            "The steps change unevenly: together they go from {before} to {after}, {:+.1}%.",
            (ratio - 1.0) * 100.0
        ))
    })
}

/// What a prediction has in place of the step time, without steps.
fn window(device: &DeviceDiff) -> Option<MetricChange> {
    let [before, after] = device.window_ns.filter(|_| !device.per_step)?.map(|ns| ns as f64);
    let change = Change { before, after, noise: Some(0.0) };
    Some(MetricChange {
        metric: "window",
        unit: Unit::Ns,
        change,
        significant: change.is_beyond_noise(),
    })
}

fn critical_paths(paths @ [_, after]: &[CriticalPath; 2], view: &View) -> Vec<Block> {
    let unexplained = match after.parts.unexplained_ns {
        0 => "The path has no unexplained wait.".to_owned(),
        ns => format!(
            "{} of the path is unexplained, and keeps its length.",
            units::percent_of(ns, after.parts.total_ns)
        ),
    };
    let title =
        if after.steps.len() > 1 { "Critical path, in a mean step" } else { "Critical path" };
    let rows = path::KINDS.iter().filter_map(|(name, part)| {
        let [before_ns, after_ns] =
            paths.each_ref().map(|it| path::per_step_ns(it, part(&it.parts)));
        let change = RowChange {
            name: (*name).to_owned(),
            before_ns,
            after_ns,
            before_count: None,
            after_count: None,
        };
        (before_ns > 0 || after_ns > 0).then(|| row(&change))
    });
    let columns = [(title, Left), ("Before", Right), ("After", Right), ("Change", Right)];
    let mut blocks = vec![
        Block::Table(Table::new(columns, rows)),
        Block::Note(format!("Afterwards it is limited by {}.", path::limit(after))),
        Block::Note(unexplained),
    ];
    if view.full || view.tables.contains(&TableName::CriticalPath) {
        blocks.push(Block::Table(path::table(Some(after), view)));
    }
    blocks
}

fn step_chart(device: &DeviceDiff) -> Option<Block> {
    let part = |name| device.metric(&format!("per_step.{name}")).map(|row| &row.change);
    let parts = [part("compute")?, part("exposed_comm")?, part("exposed_copy")?, part("idle")?];
    let stack = |name: &str, ns: [f64; 4]| Stack {
        name: name.to_owned(),
        split: Split(ns.map(|ns| ns.round() as u64)),
        target: None,
    };
    let stacks =
        vec![stack("Before", parts.map(|it| it.before)), stack("After", parts.map(|it| it.after))];
    Some(Block::Chart(Chart {
        title: "Where a mean step's time went".to_owned(),
        plot: Plot::Stacks(stacks),
    }))
}

/// A table for each metric. A summary of many subjects has the first metric's largest changes.
fn describe_runs(runs: &[RunDiff], view: &View, blocks: &mut Vec<Block>) {
    if let [only] = runs {
        let [before, after] = only.runs;
        blocks.push(Block::Heading(
            only.subject.clone(),
            vec![format!("runs: {before} and {after}")],
        ));
        blocks.push(metric_table("", only.metrics.iter().map(|row| metric_row(row.metric, row))));
        return;
    }
    let mut names = Vec::new();
    for row in
        runs.iter().flat_map(|run| &run.metrics[..if view.full { run.metrics.len() } else { 1 }])
    {
        if !names.contains(&row.metric) {
            names.push(row.metric);
        }
    }
    for name in names {
        let of_run = |run: &'_ RunDiff| run.metrics.iter().position(|row| row.metric == name);
        let mut rows = Vec::from_iter(
            runs.iter().filter_map(|run| Some((&run.subject, &run.metrics[of_run(run)?]))),
        );
        if rows.len() > GPUS_LISTED && !view.full {
            let moved =
                |row: &MetricChange| row.change.difference().abs() / row.change.before.max(1e-9);
            rows.sort_by(|a, b| moved(b.1).total_cmp(&moved(a.1)));
            rows.truncate(GPUS_LISTED);
        }
        blocks.push(metric_table(
            name,
            rows.into_iter().map(|(subject, row)| metric_row(subject, row)),
        ));
    }
    if !runs.is_empty() && !view.full {
        blocks.push(Block::Hint("--full shows every result and metric.".to_owned()));
    }
}

fn metric_table(title: &str, rows: impl Iterator<Item = [Cell; 5]>) -> Block {
    Block::Table(Table::new(
        [(title, Left), ("Before", Right), ("After", Right), ("Change", Right), ("", Left)],
        rows,
    ))
}

fn metric_row(
    label: &str,
    MetricChange { unit, change, significant, .. }: &MetricChange,
) -> [Cell; 5] {
    let verdict = match significant {
        Some(true) if *unit == Unit::Ratio || change.before == 0.0 => String::new(),
        Some(true) => units::relative(change.before, change.after),
        _ if change.difference() == 0.0 => "same".to_owned(),
        Some(false) => "within noise".to_owned(),
        None => "too short to tell".to_owned(),
    };
    [
        label.to_owned(),
        quantity(change.before, *unit),
        quantity(change.after, *unit),
        signed(change.difference(), *unit),
        verdict,
    ]
    .map(Cell::from)
}

fn row(row: &RowChange) -> [Cell; 4] {
    let time = |ns| Cell::from(if ns == 0 { "none".to_owned() } else { duration(ns) });
    [
        Cell::Name(row.name.clone(), 46),
        time(row.before_ns),
        time(row.after_ns),
        signed(row.difference_ns(), Unit::Ns).into(),
    ]
}
