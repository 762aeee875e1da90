//! What is visible, reduced to a character for each pixel of each lane.

use kerntime_render::printable;
use kerntime_trace::Span;
use serde::{Deserialize, Serialize};

use super::arrows::Arrow;
use super::lane::{Item, Lane, Slice};
use super::tracks::Owner;
use super::{Colour, Member, Row, Timeline, path};
use crate::events::GpuOutline;

const MAX_WIDTH: usize = 8_192;
const MAX_ROWS: usize = 512;
/// A narrower box has no room for a name.
const LABELLED_PIXELS: usize = 28;
/// No font that the page uses is narrower.
const PIXELS_PER_CHARACTER: usize = 5;
const EMPTY: u8 = b' ';
/// Digits are ASCII from here on, so that a strip is a short JSON string.
const ZERO: u8 = b'0';
const HIGHEST_DIGIT: f32 = 63.0;
const LEVELS: u64 = 4;

#[derive(Deserialize)]
pub struct Viewport {
    from: f64,
    to: f64,
    width: usize,
    rows: Vec<Row>,
    search: String,
    /// The ranks that are unfolded, which a search covers.
    open: Vec<u64>,
    /// Whether the critical path is drawn.
    pub path: bool,
}

#[derive(Serialize)]
pub struct Picture {
    /// One for each row asked for.
    strips: Vec<Strip>,
    arrows: Vec<Arrow>,
}

/// The first and last pixel of a wide box, its colour and its name.
type Label = (usize, usize, u8, String);

#[derive(Default, Serialize)]
struct Strip {
    /// Of a lane, a digit for each pixel: its colour times four, plus how much of it is covered.
    /// Of an activity row, eight: how high each part's top is, and how much communication there is.
    pixels: String,
    labels: Vec<Label>,
    /// The first and last pixel of each stretch of the critical path on this track.
    path: Vec<[usize; 2]>,
}

impl Timeline {
    /// The ids of the members whose events a picture needs.
    pub(super) fn drawn_from_events(&self, viewport: &Viewport) -> Vec<u64> {
        let searched = (!viewport.search.trim().is_empty()).then(|| self.searched(&viewport.open));
        let drawn = viewport.rows.iter().filter_map(|&row| self.needs_events(row));
        drawn.chain(searched.into_iter().flatten()).collect()
    }

    pub(super) fn picture(&mut self, viewport: &Viewport) -> Result<Picture, String> {
        let &Viewport { from, to, width, ref rows, ref search, ref open, path } = viewport;
        if !(1..=MAX_WIDTH).contains(&width) || rows.len() > MAX_ROWS || from >= to {
            return Err(format!(
                "a picture spans some time, up to {MAX_WIDTH} pixels and {MAX_ROWS} rows"
            ));
        }
        self.look_for(search, open);
        let offset =
            |pixel: usize| ((to - from) * pixel as f64 / width as f64 + from.fract()) as i64;
        let offsets = Vec::from_iter((0..=width).map(offset));
        let mut pixels = Vec::with_capacity(width);
        let mut strips = Vec::new();
        for own in rows.chunk_by(|a, b| a.0 == b.0) {
            let Some(member) = self.member(own[0].0) else {
                return Err("there is no such row".to_owned());
            };
            let start_ns = member.instant(from.trunc());
            let edge = |offset_ns: i64| start_ns.saturating_add(offset_ns).min(i64::MAX / 2);
            pixels.clear();
            // Beyond a nanosecond a pixel, neighbouring pixels show the same nanosecond.
            pixels.extend(
                offsets.array_windows().map(|&[a, b]| Span::new(edge(a), edge(b).max(edge(a) + 1))),
            );
            strips.extend(
                own.iter().map(|&row| self.strip(member, row, &pixels, path).unwrap_or_default()),
            );
        }
        Ok(Picture { strips, arrows: self.arrows_within([from, to], rows) })
    }

    fn strip(&self, member: &Member, row: Row, pixels: &[Span], has_path: bool) -> Option<Strip> {
        let owner = member.owner(row.1)?;
        let strip = match owner {
            Owner::Activity(gpu) => activity(member.gpu_at(gpu)?, pixels, member.extent()),
            _ => self.of_lane(member, row, owner, pixels)?,
        };
        let path = self.path.as_ref().filter(|_| has_path && row.2 == 0);
        Some(Strip {
            path: path.map_or(Vec::new(), |it| it.line(member.id, owner, pixels)),
            ..strip
        })
    }

    fn of_lane(&self, member: &Member, row: Row, owner: Owner, pixels: &[Span]) -> Option<Strip> {
        let mut digits = vec![EMPTY; pixels.len()];
        let mut labels = Vec::<Label>::new();
        let mut paint = |lane: &Lane, look: Look| {
            for (first, last, slice) in paint(lane, pixels, look, &mut digits) {
                let room = (last - first) / PIXELS_PER_CHARACTER;
                let title = String::from_iter(self.title(member, owner, &slice).chars().take(room));
                let colour = if look == Look::Dimmed { Colour::Dimmed } else { slice.colour };
                labels.retain(|&(other, ..)| look != Look::Found || other != first);
                labels.push((first, last, colour as u8, printable(&title)));
            }
        };
        paint(self.lane(row)?, if self.matches.is_active() { Look::Dimmed } else { Look::Plain });
        if let Some(found) = self.matches.in_row(row) {
            paint(found, Look::Found);
        }
        Some(Strip { pixels: String::from_utf8(digits).ok()?, labels, path: Vec::new() })
    }

    /// A piece of the path without a name goes by its kind.
    pub(super) fn title<'a>(&self, member: &'a Member, owner: Owner, slice: &Slice) -> &'a str {
        match (member.title(owner, slice), slice.item, &self.path) {
            ("", Item::Piece(at), Some(path)) => path::kind_in_words(&path.pieces[at as usize]),
            (title, ..) => title,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Look {
    Plain,
    Dimmed,
    /// In full colour however little of the pixel it covers.
    Found,
}

/// Returns the boxes that are wide enough for a name, with their first and last pixels.
fn paint(
    lane: &Lane,
    pixels: &[Span],
    look: Look,
    digits: &mut [u8],
) -> Vec<(usize, usize, Slice)> {
    let mut wide = Vec::new();
    let (mut at, mut first_slice) = (0, 0);
    while let Some(&pixel) = pixels.get(at) {
        let touching = lane.touching_from(first_slice, pixel);
        let is_repeated = pixels.get(at + 1).is_some_and(|next| next.start_ns < pixel.end_ns);
        first_slice = if is_repeated { touching.start } else { touching.end.saturating_sub(1) };
        if touching.is_empty() {
            at += 1;
            continue;
        }
        let slice = lane.typical(&touching, pixel);
        let colour = if look == Look::Dimmed { Colour::Dimmed } else { slice.colour };
        let digit = |level: u64| ZERO + (colour as u64 * LEVELS + level.min(LEVELS - 1)) as u8;
        let filled =
            pixels[at..].iter().take_while(|it| slice.span.overlap(**it) == Some(**it)).count();
        if filled == 0 {
            let level = lane.covered_ns(&touching, pixel).saturating_mul(LEVELS) / pixel.len_ns();
            digits[at] = digit(if look == Look::Found { LEVELS } else { level });
            at += 1;
            continue;
        }
        let last = at + filled - 1;
        digits[at..=last].fill(digit(LEVELS));
        // A faint last pixel parts a box from the next.
        if filled > 3 && last + 1 < pixels.len() {
            digits[last] = digit(0);
        }
        if filled >= LABELLED_PIXELS {
            wide.push((at, last, *slice));
        }
        at += filled;
    }
    wide
}

fn activity(gpu: &GpuOutline, pixels: &[Span], extent: Span) -> Strip {
    let mut digits = Vec::with_capacity(pixels.len() * 8);
    let within = |ns: i64| ns.clamp(extent.start_ns, extent.end_ns);
    let spans = pixels.iter().map(|it| Span::new(within(it.start_ns), within(it.end_ns)));
    gpu.timeline.sweep(spans, |mut tops_ns| {
        let comm_ns = tops_ns[1] + tops_ns[2];
        for at in 1..tops_ns.len() {
            tops_ns[at] += tops_ns[at - 1];
        }
        let scale = HIGHEST_DIGIT / tops_ns[7].max(1) as f32;
        // Compute is one part, with communication beside it or not.
        tops_ns[0] = comm_ns;
        tops_ns.rotate_left(1);
        digits.extend(tops_ns.map(|ns| ZERO + (ns as f32 * scale + 0.5) as u8));
    });
    Strip { pixels: String::from_utf8(digits).unwrap_or_default(), ..Strip::default() }
}
