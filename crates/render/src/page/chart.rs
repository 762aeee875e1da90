//! Charts, as data. HTML draws them; text and Markdown leave them out, so a chart never holds a
//! fact that no other block gives.

use super::Target;

/// Writes a value with its unit, for axes and tooltips.
pub(crate) type Label = fn(f64) -> String;

pub(crate) struct Chart {
    pub title: String,
    pub plot: Plot,
}

pub(crate) enum Plot {
    Lines {
        x: Axis,
        y: Axis,
        series: Vec<Series>,
    },
    /// Points that the lines are limits for.
    Dots {
        x: Axis,
        y: Axis,
        lines: Vec<Series>,
        dots: Vec<Dot>,
    },
    /// Horizontal bars from zero, each with its name.
    Bars {
        label: Label,
        bars: Vec<(String, f64)>,
    },
    /// Where the time went, in each of some windows.
    Stacks(Vec<Stack>),
    HeatMap(HeatMap),
    Flame(Vec<Frame>),
}

pub(crate) struct Axis {
    pub title: String,
    pub label: Label,
    /// Logarithmic, with ticks at powers of two: for sizes, batches and GPU counts.
    pub doubles: bool,
}

pub(crate) struct Series {
    pub name: String,
    /// In ascending order of x.
    pub points: Vec<(f64, f64)>,
}

pub(crate) struct Dot {
    /// Those of one group have one colour.
    pub group: String,
    pub name: String,
    pub place: (f64, f64),
    /// Its area grows with this.
    pub weight: f64,
    pub target: Option<Target>,
}

/// A box of a flame graph. Its place is in shares of the width.
pub(crate) struct Frame {
    pub name: String,
    pub tooltip: String,
    /// The name of its colour in the style sheets.
    pub class: &'static str,
    pub depth: usize,
    pub from: f64,
    pub width: f64,
    pub target: Target,
}

pub(crate) struct Stack {
    pub name: String,
    pub split: super::Split,
    pub target: Option<Target>,
}

/// Darker is more. Of many rows or columns, neighbours are drawn as the largest among them.
pub(crate) struct HeatMap {
    pub label: Label,
    pub columns: Vec<String>,
    pub rows: Vec<HeatRow>,
}

pub(crate) struct HeatRow {
    pub name: String,
    /// One for each column.
    pub cells: Vec<Option<HeatCell>>,
}

pub(crate) struct HeatCell {
    pub value: f64,
    pub target: Option<Target>,
}
