//! Heat maps.

use maud::html;

use super::bars::short;
use super::{Drawing, Href, hint, percent};
use crate::page::chart::HeatMap;

const ROWS: usize = 48;
const COLUMNS: usize = 32;
const DARKEST: f64 = 8.0;

pub(super) fn draw(map: &HeatMap, href: Href) -> Drawing {
    let rows_each = map.rows.len().div_ceil(ROWS).max(1);
    let columns_each = map.columns.len().div_ceil(COLUMNS).max(1);
    let (row_count, column_count) =
        (map.rows.len().div_ceil(rows_each), map.columns.len().div_ceil(columns_each));
    let values = || map.rows.iter().flat_map(|row| row.cells.iter().flatten()).map(|it| it.value);
    let (low, high) = (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
    let shade = |value: f64| ((value - low) / (high - low) * DARKEST).round() as u8;
    let (row_height, room) = (if row_count <= 16 { 20 } else { 10 }, 1.0 / column_count as f64);
    let bottom = row_count * row_height;

    let shapes = html! {
        @for (line, rows) in map.rows.chunks(rows_each).enumerate() {
            @if row_height > 10 || line % 2 == 0 {
                text.end x="-8" y=(line * row_height + row_height / 2 + 4) { (short(&rows[0].name, 11)) }
            }
            @for (at, names) in map.columns.chunks(columns_each).enumerate() {
                @let cells = rows.iter().flat_map(|row| {
                    let cells = row.cells.iter().skip(at * columns_each).zip(names);
                    cells.filter_map(move |(cell, column)| Some((&row.name, column, cell.as_ref()?)))
                });
                @if let Some((row, column, cell)) = cells.max_by(|a, b| a.2.value.total_cmp(&b.2.value)) {
                    (hint(
                        &format!("{row}, {column}: {}", (map.label)(cell.value)),
                        cell.target.as_ref().and_then(href),
                        html! {
                            rect class={ "heat-" (shade(cell.value)) } x=(percent(at as f64 * room))
                                y=(line * row_height) width=(percent(room - 0.002)) height=(row_height - 1) {}
                        },
                    ))
                }
            }
        }
        @if let Some(first) = map.columns.first() { text y=(bottom + 16) { (short(first, 20)) } }
        @if let [_, .., last] = &map.columns[..] { text.end x="100%" y=(bottom + 16) { (short(last, 20)) } }
    };
    let ends = [("heat-0", low), ("heat-8", high)].into_iter().filter(|_| low <= high);
    let mut legend = Vec::from_iter(ends.map(|(class, it)| (class.to_owned(), (map.label)(it))));
    if rows_each * columns_each > 1 {
        let grouping = format!("a cell is the largest of {rows_each} × {columns_each}");
        legend.push(("unfilled".to_owned(), grouping));
    }
    Drawing { shapes, height: bottom as u32 + 22, has_gutter: true, legend }
}
