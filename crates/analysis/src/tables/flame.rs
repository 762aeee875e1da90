//! Kernel time as a tree: modules, the operators within them, and their kernels.

use std::cmp::Reverse;

use foldhash::HashMap;
use kerntime_joined::{Gpu, Joined, JoinedWork, Union, module_class, short_name};
use kerntime_trace::{HostKind, NameId};

/// Of modules, and of operators. Those beyond it count as the one that holds them.
const MAX_DEPTH: usize = 16;
const MAX_NAME_CHARS: usize = 128;
/// Autograd wraps each gradient in a range that repeats its name after this.
const AUTOGRAD_WRAPPER: &str = "autograd::engine::evaluate_function: ";

/// What a frame of a flame graph stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FrameKind {
    /// The class of a module or, for a kernel outside any module, an annotation.
    Module,
    /// An operator.
    Operator,
    /// A kernel, by its short name.
    Kernel,
}

/// The kernels that start in the window beneath one frame, for kerntime's other crates. It is not stable.
#[derive(Debug)]
pub struct Flame {
    /// Empty at the root. It has no semicolon, which parts the frames of a stack.
    pub name: String,
    /// What it is.
    pub kind: FrameKind,
    /// How many kernels ran.
    pub count: u64,
    /// Their durations, added without merging.
    pub total_ns: u64,
    /// With the most time first.
    pub children: Vec<Flame>,
}

/// The modules and operators around a kernel, the outermost first, and its name.
pub(super) type Stack<'a> = (Vec<(FrameKind, &'a str)>, NameId);

pub(super) fn stack<'a>(joined: &'a Joined, kernel: JoinedWork) -> Stack<'a> {
    let mut frames = Vec::new();
    if let Some(origin) = joined.origin(kernel) {
        let outermost_first = |kind| {
            let own = origin.stack().filter(|it| it.kind == kind).map(|it| origin.name(it));
            Vec::from_iter(own).into_iter().rev()
        };
        let mut modules = Vec::from_iter(origin.modules().into_iter().map(module_class));
        if modules.is_empty() {
            modules.extend(outermost_first(HostKind::Annotation));
        }
        let operators = outermost_first(HostKind::Operator);
        let mut operators =
            Vec::from_iter(operators.map(|it| it.trim_start_matches(AUTOGRAD_WRAPPER)));
        operators.dedup();
        for (kind, names) in [(FrameKind::Module, modules), (FrameKind::Operator, operators)] {
            frames.extend(names.into_iter().take(MAX_DEPTH).map(|name| (kind, name)));
        }
    }
    (frames, kernel.name)
}

/// As a flame graph names them.
pub(super) fn frames(joined: &Joined, (around, kernel): &Stack) -> Vec<(FrameKind, String)> {
    let kernel = short_name(joined.trace.names.get(*kernel));
    let all = around.iter().copied().chain([(FrameKind::Kernel, &*kernel)]);
    all.map(|(kind, name)| (kind, format!("{name:.MAX_NAME_CHARS$}").trim().replace(';', ",")))
        .collect()
}

/// The frames of one stack, with the count and the time of its kernels.
type Row = (Vec<(FrameKind, String)>, (u64, u64));

impl Flame {
    /// `gpu` is one of `joined`.
    pub fn new(gpu: &Gpu, window: &Union, joined: &Joined) -> Self {
        let mut stacks = HashMap::<Stack, (u64, u64)>::default();
        for kernel in gpu.work().filter(|it| it.is_kernel() && window.contains(it.span.start_ns)) {
            let (count, total_ns) = stacks.entry(stack(joined, kernel)).or_default();
            (*count, *total_ns) = (*count + 1, total_ns.saturating_add(kernel.span.len_ns()));
        }
        let mut rows =
            Vec::from_iter(stacks.iter().map(|(stack, &time)| (frames(joined, stack), time)));
        rows.sort_by(|a, b| {
            a.0.iter().map(|it| &it.1).cmp(b.0.iter().map(|it| &it.1)).then(a.cmp(b))
        });
        Self::of_rows((FrameKind::Module, String::new()), &rows, 0)
    }

    /// `rows` are sorted by their names, and share the first `depth` of them.
    fn of_rows((kind, name): (FrameKind, String), rows: &[Row], depth: usize) -> Self {
        let deeper = &rows[rows.partition_point(|row| row.0.len() == depth)..];
        let children = deeper.chunk_by(|a, b| a.0[depth].1 == b.0[depth].1);
        let mut children = Vec::from_iter(
            children.map(|rows| Self::of_rows(rows[0].0[depth].clone(), rows, depth + 1)),
        );
        children.sort_by_key(|child| Reverse(child.total_ns));
        Self {
            name,
            kind,
            count: rows.iter().map(|(_, (count, _))| count).sum(),
            total_ns: rows.iter().map(|&(_, (_, ns))| ns).fold(0, u64::saturating_add),
            children,
        }
    }
}
