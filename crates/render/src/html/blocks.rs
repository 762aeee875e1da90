//! Draws the blocks that text and Markdown also draw.

use kerntime_compare::diff::Diff;
use maud::{Markup, html};

use super::links::Links;
use crate::elide::elide;
use crate::escape::printable;
use crate::page::{Align, Block, Cause, Cell, Part, Split, Table, Target, View};
use crate::svg::{self, percent};
use crate::units;

/// A browser takes about a tenth of a millisecond for each.
const ROWS_DRAWN: usize = 200;
const NAME_CHARS: usize = 160;
/// A table with more columns has two lines for each row on a phone.
const NARROW_COLUMNS: usize = 3;

pub(super) fn draw_all(blocks: &[Block], links: Links) -> Markup {
    let are_charts = |a: &Block, b: &Block| matches!((a, b), (Block::Chart(_), Block::Chart(_)));
    html! {
        @for run in blocks.chunk_by(are_charts) {
            @if let [only] = run {
                (draw(only, links))
            } @else {
                div.columns { @for chart in run { (draw(chart, links)) } }
            }
        }
    }
}

pub(super) fn of_diff(diff: &Diff) -> Markup {
    let view = View { full: diff.devices.len() < 2, ..View::default() };
    draw_all(&crate::diff::blocks(diff, &view), Links::None)
}

pub(super) fn draw(block: &Block, links: Links) -> Markup {
    html! {
        @match block {
            Block::Title(name, facts) => h2 { (named(name, facts)) },
            Block::Heading(name, facts) => h3 { (named(name, facts)) },
            Block::Sha256(hash) => p.hash { "SHA-256 " code { (printable(hash)) } },
            Block::Figures(figures) => dl.figures {
                @for [label, value, remark] in figures {
                    div {
                        dt { (printable(label)) }
                        dd.value { (printable(value)) }
                        dd.remark { (printable(remark)) }
                    }
                }
            },
            Block::Causes(all) => (causes(all, links)),
            Block::Bar(split) => (bar(*split)),
            Block::Table(all) => (table(all, links)),
            Block::Chart(chart) => (svg::figure(chart, &|target| links.to(target))),
            Block::Warning(message) => p.warning { strong { "Warning: " } (prose(message)) },
            Block::Legend => ul.legend { @for part in Part::ALL { li { (draw_cell(&Cell::Legend(part))) } } },
            Block::Note(text) => p.quiet { (prose(text)) },
            Block::Paragraph(text) => p { (prose(text)) },
            Block::Hint(_) => {},
            Block::Columns(all) => div.columns { @for block in all { (draw(block, links)) } },
            // A mere remark needs no frame.
            Block::Card(title, all) if matches!(all[..], [Block::Note(_)]) => div.remark-alone { strong { (title) } (draw_all(all, links)) },
            Block::Card(title, all) => div.card { h4 { (title) } (draw_all(all, links)) },
            Block::Folded(title, all) => details { summary { (title) } (table(all, links)) },
        }
    }
}

/// A sentence that was written for a terminal, with its names as code.
pub(super) fn prose(text: &str) -> Markup {
    let is_paired = text.matches('`').count().is_multiple_of(2);
    html! {
        @for (at, part) in text.split(|it| is_paired && it == '`').enumerate() {
            @if at % 2 == 1 { code { (printable(part)) } } @else { (printable(part)) }
        }
    }
}

pub(super) fn named(name: &str, facts: &[String]) -> Markup {
    html! { (printable(name)) small { @for fact in facts { " · " (printable(fact)) } } }
}

fn causes(causes: &[Cause], links: Links) -> Markup {
    html! {
        ol.causes {
            @for Cause { code, cost, message, advice, links: own } in causes {
                li {
                    p.cost {
                        span.tag { (printable(code)) } (printable(cost))
                        (onwards(own.iter().map(|(words, target)| (*words, target)), links))
                    }
                    p { (prose(message)) }
                    p.quiet { strong { "Try: " } (prose(advice)) }
                }
            }
        }
    }
}

/// The links that lead on from something, if this is a page that has their targets.
pub(super) fn onwards<'a>(
    all: impl Iterator<Item = (&'a str, &'a Target)>,
    links: Links,
) -> Markup {
    let all = Vec::from_iter(all.filter_map(|(words, target)| Some((words, links.to(target)?))));
    html! { @if !all.is_empty() { span.onwards { @for (words, href) in all { a href=(href) { (words) } } } } }
}

fn bar(split: Split) -> Markup {
    html! {
        svg.bar aria-hidden="true" {
            @for (part, from, share) in split.shares_of(split.total_ns()) {
                rect class=(part.class()) x=(percent(from)) width=(percent(share)) height="100%" {}
            }
        }
    }
}

fn table(all: &Table, links: Links) -> Markup {
    let header = html! {
        @for (title, align) in &all.columns {
            th.number[*align == Align::Right] scope="col" { (printable(title)) }
        }
    };
    let hidden = all.rows.len().saturating_sub(ROWS_DRAWN);
    html! {
        (grid(header, all, html! { @for at in 0..all.rows.len() - hidden { (row(all, at, links)) } }, links))
        @if hidden > 0 { p.quiet { "The JSON has " (units::counted(hidden, "more row")) "." } }
    }
}

pub(super) fn grid(header: Markup, of: &Table, rows: Markup, links: Links) -> Markup {
    html! {
        div.scroll {
            table.wide[of.columns.len() > NARROW_COLUMNS] {
                thead { tr { (header) @if has_what_if(of, links) { td.what-if {} } } }
                tbody { (rows) }
            }
        }
    }
}

fn has_what_if(table: &Table, links: Links) -> bool {
    links == Links::Timeline && table.targets.iter().flatten().any(|it| it.selector().is_some())
}

pub(super) fn row(of: &Table, row: usize, links: Links) -> Markup {
    html! {
        tr {
            @for (at, (cell, (_, align))) in of.rows[row].iter().zip(&of.columns).enumerate() {
                @let target = of.target(row).filter(|_| at == 0);
                td.number[*align == Align::Right].name[matches!(cell, Cell::Name(..))]
                    .within[matches!(cell, Cell::Indented(_))]
                    title=[target.and_then(Target::name).map(|it| elide(&printable(it), 600))]
                {
                    @match target.and_then(|target| links.to(target)) {
                        Some(href) => a href=(href) { (draw_cell(cell)) },
                        None => (draw_cell(cell)),
                    }
                }
            }
            @if has_what_if(of, links) {
                td.what-if {
                    @if let Some(href) = of.target(row).and_then(|it| links.to(&it.what_if()?)) {
                        a href=(href) { "What if" }
                    }
                }
            }
        }
    }
}

fn draw_cell(cell: &Cell) -> Markup {
    html! {
        @match cell {
            Cell::Text(text) | Cell::Number(text, _) => (printable(text)),
            Cell::Name(name, _) | Cell::Indented(name) => (elide(&printable(name), NAME_CHARS)),
            Cell::Legend(part) => { span class={ "swatch " (part.class()) } {} (part.label()) },
            Cell::Bar(split) => (bar(*split)),
        }
    }
}
