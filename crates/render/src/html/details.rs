//! What the timeline says of what was picked.

use kerntime_analysis::{Activity, RooflineRow};
use kerntime_ranks::Matched;
use maud::{Markup, html};

use super::blocks;
use super::links::Links;
use crate::elide::elide;
use crate::escape::printable;
use crate::page::Align::{Left, Right};
use crate::page::{Block, Cell, Split, Table, Target, device};
use crate::units::{count, counted, duration, percent, percent_of, significant, size};

/// Of the ranks in a collective or a range.
const ROWS_LISTED: usize = 64;
const CAUSES_LISTED: usize = 6;

/// One thing that is known of an event.
pub enum Fact {
    Text(String),
    Count(u64),
    Duration(u64),
    Size(u64),
    Link(Link),
    /// The operator's call that a kernel is a part of.
    Roofline(RooflineRow),
}

/// Picks another event.
pub struct Link {
    pub text: String,
    /// The rank or run that has it.
    pub member: u64,
    pub event: String,
    /// The key that follows it.
    pub key: Option<char>,
}

/// The panel's content, built from top to bottom.
#[derive(Default)]
pub struct Details(String);

impl Details {
    pub fn into_html(self) -> String {
        self.0
    }

    fn add(&mut self, markup: Markup) {
        self.0 += &html! { section { (markup) } }.into_string();
    }

    pub fn facts(&mut self, title: &str, facts: &[(&str, Fact)]) {
        self.add(html! { h4 { (breakable(title, 200)) } (list(facts)) });
    }

    /// A kernel's, which may run to thousands of characters.
    pub fn full_name(&mut self, name: &str) {
        self.add(html! { details { summary { "Full name" } code { (elide(&printable(name), 10_000)) } } });
    }

    pub fn note(&mut self, text: &str) {
        self.add(html! { p.quiet { (blocks::prose(text)) } });
    }

    /// Leads to the prediction for `selector` at twice its speed.
    pub fn what_if(&mut self, trace: usize, words: &str, selector: &str) {
        let target = Target::WhatIf { trace, scale: format!("{selector}=0.5"), alone: false };
        self.add(blocks::onwards([(words, &target)].into_iter(), Links::Timeline));
    }

    /// What one GPU did in a range. `whose` is such as "GPU 0".
    pub fn activity(&mut self, whose: &str, activity: &Activity) {
        let exact = |ns| Fact::Text(format!("{} ns", count(ns)));
        let facts = [
            ("Activity ratio", Fact::Text(percent(activity.activity_ratio))),
            ("Compute ratio", Fact::Text(percent(activity.compute_ratio))),
            ("Kernels ran for", exact(activity.kernel_active_ns)),
            ("Range", exact(activity.window_ns)),
            ("Kernels started", Fact::Count(activity.kernel_count)),
        ];
        self.facts(&format!("{whose} in these {}", duration(activity.window_ns)), &facts);
        self.add(blocks::draw_all(&device::breakdown(activity), Links::None));
    }

    /// The same for any number of GPUs, a row for each.
    pub fn activities(&mut self, length_ns: u64, gpus: &[(String, Activity)]) {
        let mut shown = Vec::from_iter(gpus);
        if shown.len() > ROWS_LISTED {
            shown.sort_by_key(|(_, it)| it.compute_ns);
            shown.truncate(ROWS_LISTED);
        }
        let rows = shown.iter().map(|(name, it)| {
            let [activity, compute] = [it.activity_ratio, it.compute_ratio].map(percent);
            [name.into(), activity.into(), compute.into(), Cell::Bar(Split::from_activity(it))]
        });
        let columns = [("", Left), ("Activity", Right), ("Compute", Right), ("", Left)];
        self.add(html! {
            h4 { "The selected " (duration(length_ns)) span.quiet { " · " (count(length_ns)) " ns" } }
            @if gpus.is_empty() {
                p.quiet { "There is no GPU work to measure." }
            } @else {
                (blocks::draw(&Block::Table(Table::new(columns, rows)), Links::None))
            }
            @if shown.len() < gpus.len() {
                p.quiet { "These computed least of " (counted(gpus.len(), "GPU")) "." }
            }
        });
    }

    /// What a thread did for `whole_ns`, with the most time first.
    pub fn host_time(&mut self, facts: &[(&str, Fact)], times: &[(Link, u64)], whole_ns: u64) {
        self.add(html! {
            h4 { "What the CPU was doing" }
            (list(facts))
            table {
                thead { tr { th scope="col" { "Innermost range" } th.number scope="col" { "Time" } th.number scope="col" { "Share" } } }
                tbody {
                    @for (own, ns) in times.iter().take(CAUSES_LISTED) {
                        tr { td.name { (link(own)) } td.number { (duration(*ns)) } td.number { (percent_of(*ns, whole_ns)) } }
                    }
                }
            }
        });
    }

    /// `ranks` has a link to each of its parts.
    pub fn collective(&mut self, collective: &Matched, ranks: &[Link]) {
        let parts = Vec::from_iter(collective.parts.iter().zip(ranks).rev());
        let [(_, last), (next, _), ..] = parts[..] else { return };
        let longest_ns = parts.iter().map(|(part, _)| part.duration_ns).max().unwrap_or(0);
        let facts = [
            collective.size_bytes.map(|bytes| ("Size", Fact::Size(bytes))),
            Some(("Transfer", Fact::Duration(collective.transfer_ns))),
            Some(("Longest wait", Fact::Duration(longest_ns - collective.transfer_ns))),
        ];
        self.add(html! {
            h4 { (collective.operation.as_str()) " on " (counted(parts.len(), "rank")) }
            p.last { (link(last)) " came last, " (duration(next.early_ns)) " after the one before." }
            @if collective.may_be_start_skew {
                p.quiet { "It is a capture's first, so it may only show when each profiler began." }
            }
            (list(&Vec::from_iter(facts.into_iter().flatten())))
            table {
                thead { tr { th scope="col" { "Last to first" } th.number scope="col" { "Came earlier by" } th.number scope="col" { "Ran for" } } }
                tbody {
                    @for (part, own) in parts.iter().take(ROWS_LISTED) {
                        tr { td { (link(own)) } td.number { (duration(part.early_ns)) } td.number { (duration(part.duration_ns)) } }
                    }
                }
            }
            @if parts.len() > ROWS_LISTED { p.quiet { "And " (counted(parts.len() - ROWS_LISTED, "earlier rank")) "." } }
        });
    }
}

fn list(facts: &[(&str, Fact)]) -> Markup {
    html! {
        dl.facts {
            @for (label, fact) in facts {
                dt { (label) }
                dd {
                    @match fact {
                        Fact::Text(text) => (breakable(text, 1_000)),
                        Fact::Duration(ns @ ..1_000) => (duration(*ns)),
                        Fact::Duration(ns) => { (duration(*ns)) span.quiet { " · " (count(*ns)) " ns" } },
                        Fact::Count(number) => (count(*number)),
                        Fact::Size(bytes) => (size(*bytes)),
                        Fact::Link(own) => (link(own)),
                        Fact::Roofline(row) => (roofline(row)),
                    }
                }
            }
        }
    }
}

fn link(Link { text, member, event, key }: &Link) -> Markup {
    let text = breakable(text, 200);
    html! {
        @if event.is_empty() {
            (text)
        } @else {
            button.link type="button" data-event=(event) data-in=(member) data-key=[key] { (text) }
            @if let Some(key) = key { " " kbd { (key.to_ascii_uppercase()) } }
        }
    }
}

/// A long name breaks between its parts.
fn breakable(text: &str, room: usize) -> Markup {
    let text = elide(&printable(text), room);
    html! { @for part in text.split_inclusive(['/', '.', '_', '<']) { (part) wbr; } }
}

fn roofline(row: &RooflineRow) -> Markup {
    let limit = match (row.share_of_limit, row.bound.as_deref()) {
        (Some(1.0..), _) => "past the memory's bandwidth, from the cache".to_owned(),
        (Some(share), Some(bound)) => format!("{} of the {bound} limit", percent(Some(share))),
        _ => "no limit is known".to_owned(),
    };
    html! {
        (limit)
        span.quiet {
            " · "
            @if row.peak_flops_per_second.is_some() { (significant(row.flops_per_second / 1e12)) " TFLOP/s in " (row.precision) ", " }
            (significant(row.bytes_per_second / 1e12)) " TB/s, over all the kernels of its " (printable(&row.operator))
        }
    }
}

/// One line on an event under the pointer. It is text, not HTML.
pub fn tooltip(title: &str, duration_ns: u64) -> String {
    format!("{} · {}", elide(&printable(title), 120), duration(duration_ns))
}
