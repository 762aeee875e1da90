//! Where each row of a device's tables leads.

use kerntime_analysis::{CriticalPath, Device, KernelRow, RooflineRow};
use kerntime_ranks::own_traffic;

use super::{GpuId, TableName, Target, named_selector, path};

/// One for each row of the whole table, in its order. `device` covers the window.
pub(crate) fn of_table(name: TableName, device: &Device, trace: usize) -> Vec<Option<Target>> {
    let gpu = GpuId { trace, device: device.device };
    let row =
        |kind: &str, text: &str| Some(Target::Row { gpu, selector: format!("{kind}:{text}") });
    let named = |kind: &str, name: &str| {
        Some(Target::Name { gpu, name: name.to_owned(), selector: format!("{kind}:{name}") })
    };
    match name {
        TableName::Kernels => {
            device.kernels.iter().map(|it| Some(kernel(trace, device, it))).collect()
        }
        TableName::Operators => Vec::from_iter(device.operators.iter().flat_map(|operator| {
            let shapes = operator.shapes.iter();
            let shapes = shapes.map(|it| row("call", &format!("{} {}", operator.name, it.name)));
            [named("call", &operator.name)].into_iter().chain(shapes)
        })),
        TableName::Annotations => {
            device.annotations.iter().map(|it| named("annotation", &it.name)).collect()
        }
        TableName::Modules => device.module_tree.iter().map(|it| row("module", &it.path)).collect(),
        TableName::Families => device.families.iter().map(|it| row("family", &it.family)).collect(),
        TableName::Roofline => {
            let rows = device.roofline.iter().flat_map(|it| &it.rows);
            rows.map(|it| Some(roofline(gpu, it))).collect()
        }
        TableName::Copies => device.copies.iter().map(|it| row("copy", &it.direction)).collect(),
        TableName::Collectives => Vec::from_iter(own_traffic(device, false).iter().map(|it| {
            let size = it.size_bytes.map_or(String::new(), |bytes| format!(" {bytes}"));
            row("comm", &format!("{}{size}", it.operation.as_str()))
        })),
        TableName::Streams => {
            device.streams.iter().map(|it| row("stream", &it.stream?.to_string())).collect()
        }
        TableName::Steps => {
            device.steps.iter().map(|it| Some(Target::step(gpu, it, false))).collect()
        }
        TableName::CriticalPath => {
            device.critical_path.iter().flat_map(|it| on_path(gpu, it)).collect()
        }
        TableName::Launches | TableName::Memory => Vec::new(),
    }
}

pub(crate) fn kernel(trace: usize, device: &Device, own: &KernelRow) -> Target {
    let is_namesake = |it: &KernelRow| it.short_name == own.short_name && it.name != own.name;
    let name = if device.kernels.iter().any(is_namesake) { &own.name } else { &own.short_name };
    let gpu = GpuId { trace, device: device.device };
    Target::Name { gpu, name: own.name.clone(), selector: named_selector("kernel", name) }
}

pub(super) fn roofline(gpu: GpuId, row: &RooflineRow) -> Target {
    Target::Row { gpu, selector: format!("call:{} {}", row.operator, row.shapes) }
}

/// In the order of [`path::table`].
fn on_path(gpu: GpuId, path: &CriticalPath) -> Vec<Option<Target>> {
    let selectors = [Some("host"), None, Some("compute"), None, Some("copy"), Some("comm"), None];
    let kinds = path::KINDS.iter().zip(selectors).filter(|((_, part), _)| part(&path.parts) > 0);
    let operators = path.operators.iter().map(|it| {
        let selector = match it.host_ns > it.gpu_ns {
            _ if it.name.starts_with("(no ") => return Target::Path { gpu, selector: None },
            true => named_selector("host", &it.name),
            false => format!("call:{}", it.name),
        };
        Target::Name { gpu, name: it.name.clone(), selector }
    });
    let kernels = path.kernels.iter().map(|it| Target::Name {
        gpu,
        name: it.name.clone(),
        selector: named_selector("kernel", &it.name),
    });
    let groups = [
        Vec::from_iter(kinds.map(|(_, selector)| Target::Path { gpu, selector })),
        operators.collect(),
        kernels.collect(),
    ];
    let with_heading = |rows: Vec<Target>| [None].into_iter().chain(rows.into_iter().map(Some));
    groups.into_iter().filter(|rows| !rows.is_empty()).flat_map(with_heading).collect()
}
