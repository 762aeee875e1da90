//! Bars: plain, and stacked by where the time went.

use maud::{Markup, html};

use super::scale::Scale;
use super::{Drawing, Href, hint, percent};
use crate::elide::elide;
use crate::escape::printable;
use crate::page::Part;
use crate::page::chart::{Label, Stack};
use crate::units::{self, duration, percent_of};

const ROW_HEIGHT: u32 = 40;
const NAME_CHARS: usize = 60;
const BARS_DRAWN: usize = 40;
/// Up to this many stacks lie on their side, where each has room for its name.
const ROWS: usize = 6;
const COLUMNS: usize = 150;
const COLUMN_HEIGHT: f64 = 160.0;

pub(super) fn plain(label: Label, all: &[(String, f64)]) -> Drawing {
    let bars = &all[..all.len().min(BARS_DRAWN)];
    let longest = bars.iter().map(|bar| bar.1).fold(0.0, f64::max);
    let shapes = html! {
        @for ((name, value), top) in bars.iter().zip(row_tops()) {
            (caption(name, &label(*value), top))
            rect.series-0 y=(top + 18) width=(percent(value.max(0.0) / longest)) height="14" rx="2" {}
        }
    };
    let rest = (all.len() > bars.len())
        .then(|| ("unfilled".to_owned(), format!("the first {} of {}", bars.len(), all.len())));
    let legend = Vec::from_iter(rest);
    Drawing { shapes, height: bars.len() as u32 * ROW_HEIGHT, has_gutter: false, legend }
}

pub(super) fn stacked(stacks: &[Stack], href: Href) -> Drawing {
    let mut drawing = if stacks.len() <= ROWS { rows(stacks, href) } else { columns(stacks, href) };
    let is_seen = |part: &Part| stacks.iter().any(|stack| stack.split.ns(*part) > 0);
    let parts = Part::ALL.into_iter().filter(is_seen);
    drawing
        .legend
        .splice(..0, parts.map(|part| (part.class().to_owned(), part.label().to_owned())));
    drawing
}

fn rows(stacks: &[Stack], href: Href) -> Drawing {
    let longest = stacks.iter().map(|stack| stack.split.total_ns()).max().unwrap_or(0);
    let shapes = html! {
        @for (stack, top) in stacks.iter().zip(row_tops()) {
            (described(stack, href, html! {
                (caption(&stack.name, &duration(stack.split.total_ns()), top))
                @for (part, from, share) in stack.split.shares_of(longest) {
                    rect class=(part.class()) x=(percent(from)) y=(top + 18) width=(percent(share)) height="14" {}
                }
            }))
        }
    };
    let height = stacks.len() as u32 * ROW_HEIGHT;
    Drawing { shapes, height, has_gutter: false, legend: Vec::new() }
}

fn columns(all: &[Stack], href: Href) -> Drawing {
    let per_column = all.len().div_ceil(COLUMNS);
    let longest_of = |group| <[Stack]>::iter(group).max_by_key(|stack| stack.split.total_ns());
    let stacks = Vec::from_iter(all.chunks(per_column).filter_map(longest_of));
    let times = stacks.iter().map(|stack| stack.split.total_ns() as f64);
    let scale = Scale::covering(times, false).rounded();
    let room = 1.0 / stacks.len() as f64;
    let shapes = html! {
        (scale.grid(|ns| duration(ns as u64), COLUMN_HEIGHT))
        @for (at, stack) in stacks.iter().enumerate() {
            @let total = stack.split.total_ns();
            @let height = scale.position(total as f64).unwrap_or(0.0) * COLUMN_HEIGHT;
            (described(stack, href, html! {
                @for (part, from, share) in stack.split.shares_of(total) {
                    rect class=(part.class()) x=(percent((at as f64 + 0.1) * room)) width=(percent(0.8 * room))
                        y=(format!("{:.1}", COLUMN_HEIGHT - (from + share) * height))
                        height=(format!("{:.1}", share * height)) {}
                }
            }))
        }
        text y=(COLUMN_HEIGHT + 18.0) { (short(&all[0].name, 20)) }
        text.end x="100%" y=(COLUMN_HEIGHT + 18.0) { (short(&all[all.len() - 1].name, 20)) }
    };
    let grouping = format!("a column is the slowest of {}", units::counted(per_column, "step"));
    let legend = Vec::from_iter((per_column > 1).then(|| ("unfilled".to_owned(), grouping)));
    Drawing { shapes, height: COLUMN_HEIGHT as u32 + 24, has_gutter: true, legend }
}

fn described(stack: &Stack, href: Href, shapes: Markup) -> Markup {
    let total = stack.split.total_ns();
    let parts = Part::ALL.into_iter().filter(|&part| stack.split.ns(part) > 0);
    let parts =
        parts.map(|part| format!(", {} {}", percent_of(stack.split.ns(part), total), part.label()));
    let tooltip = format!("{}: {}{}", stack.name, duration(total), String::from_iter(parts));
    hint(&tooltip, stack.target.as_ref().and_then(href), shapes)
}

fn row_tops() -> impl Iterator<Item = u32> {
    (0..).map(|row| row * ROW_HEIGHT)
}

fn caption(name: &str, value: &str, top: u32) -> Markup {
    html! {
        text.strong y=(top + 12) { (short(name, NAME_CHARS)) tspan dx="8" { (value) } }
    }
}

pub(super) fn short(name: &str, room: usize) -> String {
    elide(&printable(name), room)
}
