//! Flame graphs, which grow downwards.

use maud::html;

use super::{Drawing, Href, hint, percent};
use crate::escape::printable;
use crate::page::chart::Frame;

const ROW_HEIGHT: usize = 22;
/// A narrower frame has no room for a name on any screen.
const NAMED: f64 = 0.02;

pub(super) fn draw(frames: &[Frame], href: Href) -> Drawing {
    let shapes = html! {
        @for frame in frames {
            (hint(&frame.tooltip, href(&frame.target), html! {
                // An inner drawing cuts the name at its edge.
                svg class={ "frame " (frame.class) } x=(percent(frame.from)) y=(frame.depth * ROW_HEIGHT)
                    width=(percent(frame.width)) height=(ROW_HEIGHT)
                {
                    rect width="100%" height="100%" {}
                    @if frame.width >= NAMED { text x="5" y="15" { (printable(&frame.name)) } }
                }
            }))
        }
    };
    let kinds =
        [("module", "module or annotation"), ("operator", "operator"), ("kernel", "kernel")];
    let legend = kinds.map(|(class, name)| (format!("frame-{class}"), name.to_owned()));
    let is_seen = |(class, _): &(String, String)| frames.iter().any(|it| it.class == class);
    let rows = frames.iter().map(|frame| frame.depth + 1).max().unwrap_or(0);
    let legend = legend.into_iter().filter(is_seen).collect();
    Drawing { shapes, height: (rows * ROW_HEIGHT) as u32, has_gutter: false, legend }
}
