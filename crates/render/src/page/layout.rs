//! The order of one GPU's blocks, in every format.

use kerntime_analysis::{Analysis, Device};

use super::{Block, TableName, View, device, device_charts, findings, roofline, sources, tables};

const KERNELS_IN_TEXT: usize = 4;
const KERNELS_IN_HTML: usize = 6;

/// How much room there is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Detail {
    /// Text and Markdown, which have neither charts nor folds.
    Text,
    /// For each of hundreds of ranks.
    Brief,
    /// The page has the tables of kernels and operators elsewhere.
    Summary,
    Tables,
}

/// One GPU of the report.
#[derive(Clone, Copy)]
pub(crate) struct Gpu<'a> {
    pub analysis: &'a Analysis,
    /// The position in the report's `traces`.
    pub trace: usize,
    pub device: &'a Device,
}

impl Gpu<'_> {
    pub fn blocks(self, view: &View, detail: Detail) -> Vec<Block> {
        let Self { analysis, trace, device } = self;
        let mut blocks = vec![device::figures(device)];
        blocks.extend(device::limit(device));
        blocks.extend(device::outside_window(device));
        if view.replaces_summary() {
            blocks.extend(
                view.kernel_sources
                    .then(|| sources::of_kernels(device, analysis, view))
                    .into_iter()
                    .flatten(),
            );
            blocks.extend(
                view.tables.iter().flat_map(|&it| tables::table(it, device, analysis, view)),
            );
            return blocks;
        }
        blocks.push(Block::Card("Findings", self.findings(view, detail)));
        let mut breakdown = Vec::from(device::breakdown(&device.in_window));
        if detail == Detail::Text {
            let groups = device::step_groups(device, view);
            let lists_steps = match view.full {
                true => !device.steps.is_empty(),
                false => device.steps.len() > 1 && groups.is_none(),
            };
            breakdown.extend(
                groups.into_iter().chain(lists_steps.then(|| device::steps(&device.steps, view))),
            );
        }
        breakdown.extend(device::between_steps(device));
        let steps = device_charts::steps(device, trace);
        let (beside, below) = match detail {
            Detail::Brief => (steps, None),
            _ => (self.top_kernels(detail), steps),
        };
        blocks.push(Block::Columns(
            [Block::Card("Breakdown", breakdown)].into_iter().chain(beside).collect(),
        ));
        if detail > Detail::Brief {
            blocks.extend(below);
            blocks.extend(device::step_groups(device, &View::FULL));
            // The page has the roofline in a view of its own.
            let roofline = roofline::chart(device, trace).filter(|_| detail == Detail::Tables);
            blocks.push(Block::Columns(
                roofline.into_iter().chain(device_charts::histories(device)).collect(),
            ));
        }
        blocks.extend(tables::nvml(device).into_iter().filter(|_| detail != Detail::Brief));
        blocks.extend((detail > Detail::Brief).then(|| self.folds(detail)).into_iter().flatten());
        blocks
    }

    fn top_kernels(self, detail: Detail) -> Option<Block> {
        let (title, listed) = match detail {
            Detail::Text => ("Top kernels (more: --table kernels)", KERNELS_IN_TEXT),
            _ => ("Kernel", KERNELS_IN_HTML),
        };
        let kernels = device::kernels_in_window(self.device, self.trace, title, listed);
        let remarks = roofline::in_brief(self.device, self.analysis, detail == Detail::Text);
        (!kernels.rows.is_empty()).then(|| {
            Block::Card(
                "Top kernels in the window",
                [Block::Table(kernels)].into_iter().chain(remarks).collect(),
            )
        })
    }

    fn findings(self, view: &View, detail: Detail) -> Vec<Block> {
        let own = self.analysis.findings.iter().filter(|it| it.device == self.device.device);
        if detail == Detail::Text {
            return findings::of_device(self.trace, self.analysis, self.device, view);
        }
        let cause = |finding| findings::cause(finding, self.trace, self.device, "", view);
        let causes = Vec::from_iter(own.clone().map(cause));
        let together = findings::together(self.device, own);
        let first = match causes.is_empty() {
            true => {
                Block::Note("None: no single cause costs this GPU much of the window.".to_owned())
            }
            false => Block::Causes(causes),
        };
        [first].into_iter().chain(together).collect()
    }

    fn folds(self, detail: Detail) -> impl Iterator<Item = Block> {
        let Self { trace, device, .. } = self;
        let names = TableName::ALL.into_iter().filter(move |(name, _)| {
            detail == Detail::Tables || !matches!(name, TableName::Kernels | TableName::Operators)
        });
        let tables = names.map(move |(name, title)| (title, tables::linked(name, device, trace)));
        let all = tables.chain([("Live at the peak", sources::live_memory(device))]);
        all.filter(|(_, table)| !table.rows.is_empty()).map(|(title, it)| Block::Folded(title, it))
    }
}
