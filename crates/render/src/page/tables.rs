//! A device's tables, shown on request.

use kerntime_analysis::{Analysis, Device, NamedTime, Spread};
use kerntime_ranks::own_traffic;

use super::Align::{Left, Right};
use super::chart::Label;
use super::scope::scoped;
use super::{Block, Cell, Table, TableName, View, device, path, roofline, sources, targets};
use crate::elide::told_apart;
use crate::units::{self, UNKNOWN, count, duration, percent, percent_of, size};

const ROWS_LISTED: usize = 15;
const SHAPES_LISTED: usize = 3;

const WHOLE_PERCENT: Label = |percent| format!("{percent:.0}%");
/// NVML's gauges: the key in the results, a name, and how to write a value.
pub(super) const GAUGES: [(&str, &str, Label); 9] = [
    ("gpu_utilization_percent", "utilisation", WHOLE_PERCENT),
    ("sm_activity_percent", "SMs active", WHOLE_PERCENT),
    ("sm_occupancy_percent", "SM occupancy", WHOLE_PERCENT),
    ("tensor_activity_percent", "tensor cores active", WHOLE_PERCENT),
    ("memory_bandwidth_percent", "memory bandwidth", WHOLE_PERCENT),
    ("memory_used_bytes", "memory used", |bytes| size(bytes as u64)),
    ("power_milliwatts", "power", |milliwatts| format!("{:.0} W", milliwatts / 1000.0)),
    ("sm_clock_mhz", "SM clock", |megahertz| format!("{megahertz:.0} MHz")),
    ("temperature_celsius", "temperature", |degrees| format!("{degrees:.0} °C")),
];

/// The whole table, with rows that lead to the timeline of the trace at this position.
pub(crate) fn linked(name: TableName, device: &Device, trace: usize) -> Table {
    let (scope, device) = scoped(device, &View::FULL);
    let table = rows(name, &device, scope, &View::FULL).0;
    Table { targets: targets::of_table(name, &device, trace), ..table }
}

/// The whole table, and what to say if it is empty.
fn rows(name: TableName, device: &Device, scope: &str, view: &View) -> (Table, &'static str) {
    match name {
        TableName::Kernels => (kernels(device, scope), "No kernels."),
        TableName::Operators => (operators(device, scope, view), "No operators."),
        TableName::Annotations => (
            scopes(&format!("Annotation{scope}"), &device.annotations, device),
            "No annotation encloses a launch.",
        ),
        TableName::Modules if device.module_tree.is_empty() => (
            scopes(&format!("Module{scope}"), &device.modules, device),
            "No modules were recorded.",
        ),
        TableName::Modules => {
            (sources::modules(device, scope, view), "No module launched a kernel.")
        }
        TableName::Families => (roofline::families(device), "No kernels."),
        TableName::Roofline => (roofline::table(device), "No roofline."),
        TableName::Collectives => (collectives(device, scope, view), "No collectives."),
        TableName::Steps => (
            device::step_table("Step", device.steps.iter().map(|it| (it.name.clone(), it))),
            "No steps.",
        ),
        TableName::CriticalPath => (
            path::table(device.critical_path.as_ref(), view),
            "No critical path: a report of release 0.1.0 has none.",
        ),
        TableName::Copies => (copies(device, scope), "No copies."),
        TableName::Streams => (streams(device, scope), "No streams."),
        TableName::Launches => (launches(device, scope), "No launches were recorded."),
        TableName::Memory => (memory(device), "No memory events were recorded."),
    }
}

pub(super) fn table(
    name: TableName,
    device: &Device,
    analysis: &Analysis,
    view: &View,
) -> Vec<Block> {
    let (scope, device) = scoped(device, view);
    let (table, if_empty) = rows(name, &device, scope, view);
    let below = match name {
        TableName::Roofline => roofline::coverage(&device, analysis),
        TableName::Memory => listed(sources::live_memory(&device), view.full),
        TableName::Collectives if !table.rows.is_empty() => vec![Block::Note(
            "The rates are of the shortest, which waited least for other ranks.".to_owned(),
        )],
        _ => Vec::new(),
    };
    if table.rows.is_empty() {
        let words = match (name, analysis.has_pytorch_profiler()) {
            (TableName::Modules, true) => "No modules: record with with_stack=True.",
            (TableName::Memory, true) => "No memory events: record with profile_memory=True.",
            _ => if_empty,
        };
        return [Block::Paragraph(words.to_owned())].into_iter().chain(below).collect();
    }
    let is_whole = view.full
        || name == TableName::CriticalPath
        || (name == TableName::Modules && !device.module_tree.is_empty());
    listed(table, is_whole).into_iter().chain(below).collect()
}

fn listed(mut table: Table, is_whole: bool) -> Vec<Block> {
    let hidden = if is_whole { 0 } else { table.rows.len().saturating_sub(ROWS_LISTED) };
    table.rows.truncate(table.rows.len() - hidden);
    let note = (hidden > 0)
        .then(|| Block::Hint(format!("--full shows {}.", units::counted(hidden, "more row"))));
    (!table.rows.is_empty()).then_some(Block::Table(table)).into_iter().chain(note).collect()
}

fn number(value: u64, show: impl Fn(u64) -> String) -> Cell {
    Cell::Number(show(value), value)
}

fn kernels(device: &Device, scope: &str) -> Table {
    let names = told_apart(device.kernels.iter().map(|it| (&*it.short_name, &*it.name)));
    let rows = device.kernels.iter().zip(names).map(|(kernel, name)| {
        [
            Cell::Name(name, 44),
            kernel.family.as_str().into(),
            number(kernel.time.count, count),
            number(kernel.time.total_ns, duration),
            number(kernel.median_ns, duration),
            number(kernel.p95_ns, duration),
            Cell::Number(percent(kernel.share), kernel.time.total_ns),
        ]
    });
    Table::new(
        [
            (&format!("Kernel{scope}"), Left),
            ("Family", Left),
            ("Count", Right),
            ("Total", Right),
            ("Median run", Right),
            ("p95 run", Right),
            ("Share", Right),
        ],
        rows,
    )
}

fn operators(device: &Device, scope: &str, view: &View) -> Table {
    let listed = if view.full { usize::MAX } else { SHAPES_LISTED };
    let share = |ns| percent_of(ns, device.in_file.kernel_sum_ns);
    let rows = device.operators.iter().flat_map(|operator| {
        let whole = (Cell::Name(operator.name.clone(), 44), operator.time, operator.copy_ns);
        let shapes = operator
            .shapes
            .iter()
            .take(listed)
            .map(|shapes| (Cell::Indented(shapes.name.clone()), shapes.time, 0));
        [whole].into_iter().chain(shapes)
    });
    let rows = rows.map(|(name, time, copy_ns)| {
        [
            name,
            number(time.count, count),
            number(time.total_ns, duration),
            number(time.total_ns, share),
            number(copy_ns, |ns| if ns > 0 { duration(ns) } else { String::new() }),
        ]
    });
    let mut table = Table::new(
        [
            (&format!("Operator{scope}"), Left),
            ("Kernels", Right),
            ("Total", Right),
            ("Share", Right),
            ("Total of copies", Right),
        ],
        rows,
    );
    if device.operators.iter().all(|operator| operator.copy_ns == 0) {
        table.columns.pop();
        table.rows.iter_mut().for_each(|row| drop(row.pop()));
    }
    table
}

fn scopes(title: &str, scopes: &[NamedTime], device: &Device) -> Table {
    let rows = scopes.iter().map(|NamedTime { name, time, .. }| {
        let share = percent_of(time.total_ns, device.in_file.kernel_sum_ns);
        [
            Cell::Name(name.clone(), 50),
            count(time.count).into(),
            duration(time.total_ns).into(),
            share.into(),
        ]
    });
    Table::new([(title, Left), ("Kernels", Right), ("Total", Right), ("Share", Right)], rows)
}

fn copies(device: &Device, scope: &str) -> Table {
    let rows = device.copies.iter().map(|copies| {
        let rate =
            copies.bytes_per_second.map_or(UNKNOWN.to_owned(), |rate| size(rate as u64) + "/s");
        let bytes = copies.total_bytes.map_or(UNKNOWN.to_owned(), size);
        [
            copies.direction.replace('_', " "),
            count(copies.count),
            count(copies.pageable_count),
            duration(copies.total_ns),
            bytes,
            rate,
        ]
        .map(Cell::from)
    });
    Table::new(
        [
            (&format!("Copies{scope}"), Left),
            ("Count", Right),
            ("Pageable", Right),
            ("Total", Right),
            ("Size", Right),
            ("Bandwidth", Right),
        ],
        rows,
    )
}

fn collectives(device: &Device, scope: &str, view: &View) -> Table {
    let rows = own_traffic(device, view.whole_file).into_iter().map(|row| {
        let known = |text: Option<String>| text.unwrap_or(UNKNOWN.to_owned());
        let [rate, bus_rate] = [row.bytes_per_second, row.bus_bytes_per_second]
            .map(|it| known(it.map(|rate| size(rate as u64) + "/s")));
        [
            row.operation.as_str().to_owned(),
            known(row.size_bytes.map(size)),
            known(row.ranks.map(count)),
            count(row.count),
            duration(row.total_ns),
            duration(row.median_ns),
            rate,
            bus_rate,
        ]
        .map(Cell::from)
    });
    Table::new(
        [
            (&format!("Collective{scope}"), Left),
            ("Size", Right),
            ("Ranks", Right),
            ("Count", Right),
            ("Total", Right),
            ("Median call", Right),
            ("Rate", Right),
            ("Bus rate", Right),
        ],
        rows,
    )
}

fn streams(device: &Device, scope: &str) -> Table {
    let rows = device.streams.iter().map(|row| {
        let stream = row.stream.map_or(UNKNOWN.to_owned(), |stream| stream.to_string());
        [stream, count(row.kernel_count), count(row.copy_count), duration(row.active_ns)]
            .map(Cell::from)
    });
    Table::new(
        [
            (&format!("Stream{scope}"), Left),
            ("Kernels", Right),
            ("Copies", Right),
            ("Total active", Right),
        ],
        rows,
    )
}

fn launches(device: &Device, scope: &str) -> Table {
    let row = |label: &str, spread: &Spread, show: fn(u64) -> String| {
        [label.to_owned(), show(spread.median), show(spread.p95), show(spread.peak)].map(Cell::from)
    };
    let rows = device.launches.iter().flat_map(|launches| {
        [
            row("launch call", &launches.call_ns, duration),
            row("from its return to the start", &launches.latency_ns, duration),
            row("queue depth", &launches.queue_depth, count),
        ]
    });
    Table::new(
        [(&format!("One launch{scope}"), Left), ("Median", Right), ("p95", Right), ("Peak", Right)],
        rows,
    )
}

fn memory(device: &Device) -> Table {
    let rows = device.memory.iter().flat_map(|memory| {
        let operator = memory.operator_at_peak.clone().unwrap_or_default();
        let allocated = if memory.is_lower_bound { "allocated, at least" } else { "allocated" };
        [
            (allocated, memory.peak_allocated_bytes, operator),
            ("reserved", memory.peak_reserved_bytes, String::new()),
        ]
    });
    let rows = rows.filter_map(|(label, bytes, operator)| {
        Some([label.into(), size(bytes?).into(), Cell::Name(operator, 44)])
    });
    Table::new([("Memory", Left), ("Peak", Right), ("Reached in", Left)], rows)
}

/// NVML's gauges, apart from the ratios because its utilisation is another thing.
pub(crate) fn nvml(device: &Device) -> Vec<Block> {
    let Some(nvml) = &device.nvml else { return Vec::new() };
    let rows = GAUGES.iter().filter_map(|(key, label, show)| {
        let gauge = nvml.gauges.get(*key)?;
        Some(
            [
                (*label).to_owned(),
                show(gauge.mean),
                show(gauge.p95 as f64),
                show(gauge.peak as f64),
            ]
            .map(Cell::from),
        )
    });
    let table = Table::new(
        [
            ("NVML samples (not the activity ratio)", Left),
            ("Mean", Right),
            ("p95", Right),
            ("Peak", Right),
        ],
        rows,
    );
    let throttled = nvml.throttle_reasons.as_ref().filter(|reasons| !reasons.is_empty());
    let note = throttled.map(|reasons| {
        Block::Note(format!("Clocks were held down by: {}.", reasons.join(", ").replace('_', " ")))
    });
    [Block::Table(table)].into_iter().chain(note).collect()
}
