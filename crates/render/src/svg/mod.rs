//! Draws charts. Widths are percentages, so a chart fits any page while its text keeps its size.
//! Colours come from classes, since the page's policy allows no inline style.

mod bars;
mod dots;
mod flame;
mod heat_map;
mod lines;
mod scale;

use maud::{Markup, html};

use crate::escape::printable;
use crate::page::Target;
use crate::page::chart::{Chart, Plot};

pub(crate) const STYLE: &str = include_str!("chart.css");

/// Where a click leads.
pub(crate) type Href<'a> = &'a dyn Fn(&Target) -> Option<String>;

struct Drawing {
    shapes: Markup,
    height: u32,
    has_gutter: bool,
    /// The class of each colour, and what it stands for.
    legend: Vec<(String, String)>,
}

fn draw(plot: &Plot, href: Href) -> Drawing {
    match plot {
        Plot::Lines { x, y, series } => lines::draw(x, y, series),
        Plot::Dots { x, y, lines, dots } => dots::draw(x, y, lines, dots, href),
        Plot::Bars { label, bars } => bars::plain(*label, bars),
        Plot::Stacks(stacks) => bars::stacked(stacks, href),
        Plot::HeatMap(map) => heat_map::draw(map, href),
        Plot::Flame(frames) => flame::draw(frames, href),
    }
}

pub(crate) fn figure(chart: &Chart, href: Href) -> Markup {
    let Drawing { shapes, height, has_gutter, legend } = draw(&chart.plot, href);
    let title = printable(&chart.title);
    html! {
        figure.chart {
            figcaption { (title) }
            div.plot.gutter[has_gutter] {
                svg width="100%" height=(height) role="group" aria-label=(title) { (shapes) }
            }
            @if !legend.is_empty() {
                ul.legend {
                    @for (class, name) in &legend {
                        li { span class={ "swatch " (class) } {} (printable(name)) }
                    }
                }
            }
        }
    }
}

/// A share of the width, as an attribute.
pub(crate) fn percent(share: f64) -> String {
    format!("{:.2}%", if share.is_finite() { share * 100.0 } else { 0.0 })
}

/// `shapes` with a tooltip, as a link if there is somewhere to go. Not reached by the Tab key:
/// there can be thousands, and tables link to the same places.
fn hint(tooltip: &str, href: Option<String>, shapes: Markup) -> Markup {
    let content = html! { title { (printable(tooltip)) } (shapes) };
    html! {
        @match href {
            Some(href) => a href=(href) tabindex="-1" { (content) },
            None => g { (content) },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::page::chart::{Axis, HeatCell, HeatMap, HeatRow, Series};

    fn file(plot: Plot) -> String {
        figure(&Chart { title: "<b>&\u{1}".to_owned(), plot }, &|_| None).into_string()
    }

    #[test]
    fn odd_values_and_names_give_a_sound_file() {
        let axis = |doubles| Axis { title: "<b>".to_owned(), label: |it| it.to_string(), doubles };
        for points in [vec![], vec![(0.0, 0.0)], vec![(1.0, f64::NAN), (1e300, f64::INFINITY)]] {
            for doubles in [false, true] {
                let series = vec![Series { name: "<b>".to_owned(), points: points.clone() }];
                let file = file(Plot::Lines { x: axis(doubles), y: axis(doubles), series });
                assert!(
                    ["<b>", "\u{1}", "NaN", "inf%"].iter().all(|it| !file.contains(it)),
                    "{file}"
                );
            }
        }
    }

    #[test]
    fn one_hot_cell_among_a_thousand_rows_is_still_drawn() {
        let row = |rank: u32| HeatRow {
            name: format!("rank {rank}"),
            cells: vec![Some(HeatCell { value: f64::from(rank == 777), target: None })],
        };
        let columns = vec!["step 0".to_owned()];
        let map =
            HeatMap { label: |it| it.to_string(), columns, rows: (0..1024).map(row).collect() };
        let file = file(Plot::HeatMap(map));
        assert!(
            file.contains("<title>rank 777, step 0: 1</title><rect class=\"heat-8\""),
            "{file}"
        );
        assert!(file.matches("<rect").count() < 100);
    }
}
