//! Dots beneath lines, on axes that double.

use maud::html;

use super::scale::Scale;
use super::{Drawing, Href, hint, percent};
use crate::escape::printable;
use crate::page::chart::{Axis, Dot, Series};

const HEIGHT: f64 = 240.0;
const COLOURS: usize = 7;

pub(super) fn draw(x: &Axis, y: &Axis, lines: &[Series], dots: &[Dot], href: Href) -> Drawing {
    let points =
        || lines.iter().flat_map(|line| &line.points).chain(dots.iter().map(|dot| &dot.place));
    let across = Scale::covering(points().map(|point| point.0), x.doubles);
    // With room above the highest line for its name.
    let up = Scale::covering(points().flat_map(|point| [point.1, point.1 * 2.0]), y.doubles);
    let place = |&(x, y): &(f64, f64)| Some((across.position(x)?, 1.0 - up.position(y)?));
    let mut groups = Vec::<&str>::new();
    for dot in dots {
        if !groups.contains(&&*dot.group) {
            groups.push(&dot.group);
        }
    }
    let class = |group: &str| {
        format!("series-{}", groups.iter().take_while(|it| **it != group).count() % COLOURS)
    };
    let heaviest = dots.iter().map(|dot| dot.weight).fold(1.0, f64::max);
    let shapes = html! {
        (up.grid(y.label, HEIGHT))
        (across.labels(x.label, HEIGHT))
        text.middle x="50%" y=(HEIGHT + 36.0) { (printable(&y.title)) " by " (printable(&x.title)) }
        svg width="100%" height=(HEIGHT) viewBox="0 0 1 1" preserveAspectRatio="none" {
            @for line in lines {
                @let points = line.points.iter().filter_map(place).map(|(x, y)| format!("{x:.4},{y:.4} "));
                polyline.series-7 points=(String::from_iter(points)) { title { (printable(&line.name)) } }
            }
        }
        @for (line, (left, top)) in lines.iter().filter_map(|it| Some((it, place(it.points.last()?)?))) {
            text.end x=(percent(left)) y=((top * HEIGHT).round() - 5.0) { (printable(&line.name)) }
        }
        @for (dot, (left, top)) in dots.iter().filter_map(|it| Some((it, place(&it.place)?))) {
            @let radius = format!("{:.1}", 2.5 + 7.0 * (dot.weight / heaviest).sqrt());
            (hint(
                &format!("{}, {} {}", dot.name, (y.label)(dot.place.1), y.title),
                dot.target.as_ref().and_then(href),
                html! { circle class={ "dot " (class(&dot.group)) } cx=(percent(left)) cy=((top * HEIGHT).round()) r=(radius) {} },
            ))
        }
    };
    let legend = groups.iter().map(|group| (class(group), (*group).to_owned())).collect();
    Drawing { shapes, height: HEIGHT as u32 + 42, has_gutter: true, legend }
}
