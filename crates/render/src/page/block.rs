//! The blocks that a page is made of. Any format can draw them.

use super::{Part, Split, Target, chart};

pub(crate) enum Block {
    /// A name, and facts about it.
    Title(String, Vec<String>),
    Heading(String, Vec<String>),
    /// The hash of the file in the title.
    Sha256(String),
    /// Headline figures: a label, a value and a remark.
    Figures(Vec<[String; 3]>),
    Causes(Vec<Cause>),
    Bar(Split),
    Table(Table),
    /// What the parts of the bars in a table are.
    Legend,
    Chart(chart::Chart),
    Warning(String),
    /// A remark on the block before it.
    Note(String),
    Paragraph(String),
    /// A note on which flag shows more. HTML shows more anyway, and leaves it out.
    Hint(String),
    /// Side by side, where there is room.
    Columns(Vec<Block>),
    /// A frame with a title, which only HTML draws.
    Card(&'static str, Vec<Block>),
    /// A table that opens on a click.
    Folded(&'static str, Table),
}

/// What text and Markdown draw: one block after another, and no chart.
pub(crate) fn in_words(blocks: &[Block]) -> Vec<&Block> {
    let flat = blocks.iter().flat_map(|block| match block {
        Block::Columns(within) | Block::Card(_, within) => in_words(within),
        Block::Chart(_) => Vec::new(),
        _ => vec![block],
    });
    flat.collect()
}

/// A finding, in words.
pub(crate) struct Cause {
    pub code: String,
    pub cost: String,
    pub message: String,
    pub advice: String,
    /// What the page can go on to, each with its words.
    pub links: Vec<(&'static str, Target)>,
}

pub(crate) struct Table {
    pub columns: Vec<(String, Align)>,
    pub rows: Vec<Vec<Cell>>,
    /// Where each row leads, if any does.
    pub targets: Vec<Option<Target>>,
}

impl Table {
    pub fn target(&self, row: usize) -> Option<&Target> {
        self.targets.get(row)?.as_ref()
    }

    pub fn new<const N: usize>(
        columns: [(&str, Align); N],
        rows: impl IntoIterator<Item = [Cell; N]>,
    ) -> Self {
        Self {
            columns: columns.map(|(title, align)| (title.to_owned(), align)).into(),
            rows: rows.into_iter().map(Vec::from).collect(),
            targets: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Align {
    Left,
    Right,
}

pub(crate) enum Cell {
    Text(String),
    /// A value as it is shown, and as it sorts.
    Number(String, u64),
    /// A name of any length, and the characters that a summary has room for.
    Name(String, usize),
    /// A part's symbol in the bar, and its name.
    Legend(Part),
    /// A label that belongs to the row above.
    Indented(String),
    Bar(Split),
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::Text(text.into())
    }
}
