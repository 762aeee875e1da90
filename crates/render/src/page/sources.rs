//! Where kernels come from, and where in the model time and memory go.

use kerntime_analysis::{Analysis, Device, KernelSource};

use super::Align::{Left, Right};
use super::{Block, Cell, Table, View, roofline};
use crate::elide::told_apart;
use crate::units::{count, counted, duration, percent_of, size};

const SOURCES_LISTED: usize = 4;

/// What `--kernel` shows.
pub(super) fn of_kernels(device: &Device, analysis: &Analysis, view: &View) -> Vec<Block> {
    let (all, listed) =
        (&device.kernel_sources, if view.full { usize::MAX } else { SOURCES_LISTED });
    let names = told_apart(all.iter().map(|it| (&*it.short_name, &*it.name)));
    let mut blocks =
        Vec::from_iter(all.iter().zip(names).take(listed).map(|(it, name)| one(it, name)));
    if let Some(rest) = all.get(listed..).filter(|rest| !rest.is_empty()) {
        let rest_ns = rest.iter().map(|it| it.total_ns).fold(0, u64::saturating_add);
        blocks.push(Block::Hint(format!(
            "--full shows {}, with {}.",
            counted(rest.len(), "more place"),
            duration(rest_ns)
        )));
    }
    let has_graphs = device.graph_kernels.as_ref().is_some_and(|it| it.matched_count < it.count);
    let lack = match all.first() {
        None => Some("No kernel of this GPU's window has such a name."),
        Some(first) if has_graphs && first.shapes.is_none() => {
            Some("If it ran in a CUDA graph, --graph-capture gives its operator.")
        }
        Some(first) if first.source.is_none() && analysis.has_pytorch_profiler() => {
            Some("Record with with_stack=True for modules and source.")
        }
        Some(first) if first.source.is_none() => Some("The trace has no Python stack for it."),
        Some(_) => None,
    };
    blocks.extend(
        roofline::graphs(device).into_iter().chain(lack.map(str::to_owned)).map(Block::Note),
    );
    blocks
}

fn one(own: &KernelSource, name: String) -> Block {
    let launch = [
        own.grid.as_ref().map(|grid| format!("grid {grid}")),
        own.block.as_ref().map(|block| format!("block {block}")),
        own.registers_per_thread.map(|registers| format!("{registers} registers")),
        own.shared_memory_bytes.map(|bytes| format!("{} shared", size(bytes))),
    ];
    let launch = Vec::from_iter(launch.into_iter().flatten()).join(", ");
    let facts = [
        (
            "Total",
            Some(format!("{} in {}", duration(own.total_ns), counted(own.count as usize, "run"))),
        ),
        ("Operator", own.operator.clone()),
        ("Shapes", own.shapes.clone()),
        ("Gradient of", own.forward_operator.clone()),
        ("Module", own.module.clone()),
        ("Source", own.source.clone()),
        ("Launch", Some(launch).filter(|it| !it.is_empty())),
    ];
    let rows = facts.into_iter().filter_map(|(label, fact)| Some([label.into(), fact?.into()]));
    Block::Table(Table::new([("Kernel", Left), (&name, Left)], rows))
}

/// Small branches are left out of a summary, so that the large ones fit.
pub(super) fn modules(device: &Device, scope: &str, view: &View) -> Table {
    let all_ns = device.in_file.kernel_sum_ns;
    let shown =
        device.module_tree.iter().filter(|it| view.full || it.time.total_ns >= all_ns / 100);
    let rows = shown.map(|row| {
        let class = row.path.rsplit('.').next().unwrap_or_default();
        [
            Cell::Name("· ".repeat(row.path.matches('.').count()) + class, 44),
            count(row.instances).into(),
            count(row.time.count).into(),
            duration(row.time.total_ns).into(),
            percent_of(row.time.total_ns, all_ns).into(),
        ]
    });
    Table::new(
        [
            (&format!("Module{scope}"), Left),
            ("Instances", Right),
            ("Kernels", Right),
            ("Total", Right),
            ("Share", Right),
        ],
        rows,
    )
}

pub(crate) fn live_memory(device: &Device) -> Table {
    let live =
        device.memory.iter().filter_map(|it| it.live_at_peak.as_ref().zip(it.peak_allocated_bytes));
    let rows = live.flat_map(|(live, peak_bytes)| {
        let row = move |operator: &str, module: &str, tensors: String, bytes| {
            // The innermost two say most.
            let module =
                module.rmatch_indices('.').nth(1).map_or(module, |(at, _)| &module[at + 1..]);
            [
                Cell::Name(operator.to_owned(), 24),
                Cell::Name(module.to_owned(), 34),
                tensors.into(),
                size(bytes).into(),
                percent_of(bytes, peak_bytes).into(),
            ]
        };
        let rows = live.rows.iter().map(move |it| {
            row(
                &it.operator,
                it.module.as_deref().unwrap_or_default(),
                count(it.count),
                it.size_bytes,
            )
        });
        [row("(before the capture)", "", String::new(), live.before_capture_bytes)]
            .into_iter()
            .chain(rows)
    });
    Table::new(
        [
            ("Live at the peak", Left),
            ("Module", Left),
            ("Count", Right),
            ("Size", Right),
            ("Share", Right),
        ],
        rows,
    )
}
