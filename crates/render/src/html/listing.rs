//! A device's table, searched and sorted for the page.

use std::cmp::Ordering;

use maud::{Markup, html};

use super::blocks;
use super::links::Links;
use crate::page::{Align, Cell, Table, Target};
use crate::units::count;

const PAGE_ROWS: usize = 100;
/// Of an operator's input shapes.
const DETAIL_ROWS: usize = 5;
const UNFOLDED_ROWS: usize = 1_000;

/// Which rows of a table to show.
pub struct TableQuery<'a> {
    /// The position in the report's `traces`.
    pub trace: usize,
    pub search: &'a str,
    /// A column; without one, the most costly row comes first.
    pub sort: Option<usize>,
    pub descending: bool,
    pub page: usize,
    /// The row whose details are all shown.
    pub unfolded: Option<usize>,
}

/// One page of the rows that match, with buttons to sort and to turn pages.
pub(super) fn page(table: &Table, query: &TableQuery) -> Markup {
    let wanted = query.search.trim().to_lowercase();
    let holds = |&row: &usize| {
        let texts = table.rows[row].iter().filter_map(words);
        let mut texts = texts.chain(table.target(row).and_then(Target::name));
        texts.any(|text| text.to_lowercase().contains(&wanted))
    };
    // Each row with those that are indented beneath it.
    let all = Vec::from_iter(0..table.rows.len());
    let groups = all.chunk_by(|_, &next| matches!(table.rows[next][0], Cell::Indented(_)));
    let mut groups = Vec::from_iter(groups.filter(|group| group.iter().any(holds)));
    let chosen = query.sort.filter(|&column| column < table.columns.len());
    // The rows come with the most time first.
    let sorted = chosen.or(table.columns.iter().position(|(title, _)| title == "Total"));
    let descending = query.descending || chosen.is_none();
    if let Some(column) = chosen {
        groups.sort_by(|a, b| {
            let order = compare(&table.rows[a[0]][column], &table.rows[b[0]][column]);
            if query.descending { order.reverse() } else { order }
        });
    }
    let header = html! {
        @for (column, (title, align)) in table.columns.iter().enumerate() {
            @let order = if descending { "descending" } else { "ascending" };
            th.number[*align == Align::Right] scope="col"
                aria-sort=[(sorted == Some(column)).then_some(order)]
            {
                button type="button" data-sort=(column) { (title) }
            }
        }
    };
    let page = query.page.min(groups.len().saturating_sub(1) / PAGE_ROWS);
    let shown = &groups[page * PAGE_ROWS..groups.len().min((page + 1) * PAGE_ROWS)];
    let group = |group: &[usize]| {
        // Shapes that were searched for are shown, however far down they are.
        let mut rows = group.to_vec();
        rows[1..].sort_by_cached_key(|row| !holds(row));
        let (details, is_unfolded) = (rows.len() - 1, query.unfolded == Some(rows[0]));
        let shown = details.min(if is_unfolded { UNFOLDED_ROWS } else { DETAIL_ROWS });
        html! {
            @for &row in &rows[..=shown] { (blocks::row(table, row, Links::Timeline)) }
            @if details > DETAIL_ROWS {
                tr.more {
                    td.within colspan=(table.columns.len() + 1) {
                        (count(shown as u64)) " of " (count(details as u64)) " shapes. "
                        button type="button" data-unfold=(rows[0]) aria-expanded=(is_unfolded) {
                            @if is_unfolded { "Show fewer" } @else { "Show more" }
                        }
                    }
                }
            }
        }
    };
    let [before, through, all] =
        [page * PAGE_ROWS, page * PAGE_ROWS + shown.len(), groups.len()].map(|it| it as u64);
    // Above the rows too, where it stays in place however long the next page is.
    let pages = |place: &str| {
        html! {
            p.quiet.pages data-place=(place) {
                @if all == 0 { "No rows." } @else { (count(before + 1)) " to " (count(through)) " of " (count(all)) }
                @if all > PAGE_ROWS as u64 {
                    button type="button" data-turn="back" data-page=(page.saturating_sub(1)) aria-disabled=(page == 0) { "Previous" }
                    button type="button" data-turn="on" data-page=(page + usize::from(through < all)) aria-disabled=(through == all) { "Next" }
                }
            }
        }
    };
    html! {
        @if all > PAGE_ROWS as u64 { (pages("above")) }
        (blocks::grid(header, table, html! { @for rows in shown { (group(rows)) } }, Links::Timeline))
        (pages("below"))
    }
}

fn words(cell: &Cell) -> Option<&str> {
    match cell {
        Cell::Text(text) | Cell::Name(text, _) | Cell::Indented(text) => Some(text),
        _ => None,
    }
}

fn compare(a: &Cell, b: &Cell) -> Ordering {
    match (a, b) {
        (Cell::Number(_, a), Cell::Number(_, b)) => a.cmp(b),
        _ => words(a).map(str::to_lowercase).cmp(&words(b).map(str::to_lowercase)),
    }
}
