//! A device's tables. Those of the entire file reconcile with `in_file`, and say what of it is in the window.

mod flame;
mod history;
mod ignored;
mod kernels;
mod live_memory;
mod modules;
mod operators;
mod resources;
mod roofline;
mod rows;
mod sources;
mod traffic;

use std::cmp::Reverse;

use kerntime_joined::{Gpu, JoinedWork, Union};

pub use self::flame::{Flame, FrameKind};
pub(crate) use self::history::history;
pub(crate) use self::ignored::ignored_events;
pub(crate) use self::kernels::kernels;
pub use self::live_memory::{Allocation, MemoryPeak};
pub(crate) use self::modules::module_tree;
pub use self::operators::tidy_shapes;
pub(crate) use self::operators::{operators, scopes};
pub(crate) use self::resources::{memory, nvml};
pub(crate) use self::roofline::{families, roofline};
pub use self::rows::TableRow;
pub use self::sources::kernel_source;
pub(crate) use self::sources::{graph_kernels, kernel_sources};
pub(crate) use self::traffic::{copies, launches, streams, window_tables};
use crate::KernelTime;

impl KernelTime {
    fn add(&mut self, other: KernelTime) {
        self.count += other.count;
        self.total_ns = self.total_ns.saturating_add(other.total_ns);
        self.in_window_count += other.in_window_count;
        self.in_window_ns = self.in_window_ns.saturating_add(other.in_window_ns);
    }
}

/// Each kernel, with what it adds to a row.
pub(crate) fn timed_kernels<'a>(
    gpu: &'a Gpu,
    window: &'a Union,
) -> impl Iterator<Item = (JoinedWork<'a>, KernelTime)> {
    gpu.work().filter(|work| work.is_kernel()).map(|kernel| (kernel, timed(kernel, window)))
}

fn timed(work: JoinedWork, window: &Union) -> KernelTime {
    let (total_ns, inside) = (work.span.len_ns(), u64::from(window.contains(work.span.start_ns)));
    KernelTime { count: 1, total_ns, in_window_count: inside, in_window_ns: total_ns * inside }
}

/// Most time first, then by name.
fn sorted<T>(rows: impl Iterator<Item = T>, key: impl Fn(&T) -> (u64, &str)) -> Vec<T> {
    let mut rows = Vec::from_iter(rows);
    rows.sort_by(|a, b| {
        let ((a_time, a_name), (b_time, b_name)) = (key(a), key(b));
        (Reverse(a_time), a_name).cmp(&(Reverse(b_time), b_name))
    });
    rows
}
