//! Lanes: events in order of time, none overlapping another, so that any pixel is a search away.

use std::ops::Range;

use kerntime_trace::{NameId, Span};

/// Deeper events are counted, and not drawn.
pub const MAX_LANES: usize = 128;

/// Where the trace has an event. A position counts within the track's own device or thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    Work(u32),
    Event(u32),
    Call(u32),
    Step(u32),
    Annotation(u32),
    Overhead(u32),
    /// Of the critical path.
    Piece(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Slice {
    pub span: Span,
    pub item: Item,
    /// Empty for a step, whose name is in the report.
    pub name: NameId,
    pub colour: super::Colour,
}

#[derive(Default)]
pub struct Lane {
    slices: Vec<Slice>,
    /// The time covered by the slices before each.
    covered_before: Vec<u64>,
}

impl Lane {
    pub fn slices(&self) -> &[Slice] {
        &self.slices
    }

    pub fn push(&mut self, slice: Slice) {
        let last = self.slices.last().zip(self.covered_before.last());
        self.covered_before.push(last.map_or(0, |(last, before)| before + last.span.len_ns()));
        self.slices.push(slice);
    }

    /// The slices that reach into `span`, and the instants within it.
    pub fn touching(&self, span: Span) -> Range<usize> {
        self.touching_from(0, span)
    }

    /// The same, where none before `first` can. It is quick if they are near.
    pub fn touching_from(&self, first: usize, span: Span) -> Range<usize> {
        let first =
            self.gallop(first, |it| it.end_ns <= span.start_ns && it.start_ns < span.start_ns);
        first..self.gallop(first, |it| it.start_ns < span.end_ns)
    }

    /// How much of `span` is covered by `touching`, which must not be empty.
    pub fn covered_ns(&self, touching: &Range<usize>, span: Span) -> u64 {
        let (first, last) = (touching.start, touching.end - 1);
        let whole = self.covered_before[last] - self.covered_before[first];
        let before = (span.start_ns - self.slices[first].span.start_ns).max(0);
        let last = self.slices[last].span;
        whole + last.end_ns.min(span.end_ns).abs_diff(last.start_ns) - before as u64
    }

    /// The one of `touching` that holds the middle of what they cover, which favours the long.
    pub fn typical(&self, touching: &Range<usize>, span: Span) -> &Slice {
        let before = (span.start_ns - self.slices[touching.start].span.start_ns).max(0) as u64;
        let covered = &self.covered_before[touching.clone()];
        let middle = covered[0] + before + self.covered_ns(touching, span) / 2;
        &self.slices[touching.start + covered.partition_point(|&it| it <= middle) - 1]
    }

    fn gallop(&self, first: usize, is_before: impl Fn(Span) -> bool) -> usize {
        let rest = &self.slices[first..];
        let mut reach = 1;
        while rest.get(reach).is_some_and(|slice| is_before(slice.span)) {
            reach *= 2;
        }
        let near = &rest[reach / 2..rest.len().min(reach)];
        first + reach / 2 + near.partition_point(|slice| is_before(slice.span))
    }
}

/// Puts each slice in the first lane that is free, which for nested events is their depth. They
/// must come in order of start, the outer first. Also returns how many found no lane.
pub fn pack(slices: impl Iterator<Item = Slice>) -> (Vec<Lane>, u64) {
    let (mut lanes, mut ends, mut left_out) = (Vec::<Lane>::new(), Vec::<i64>::new(), 0);
    for slice in slices {
        let free = ends.iter().position(|&end| end <= slice.span.start_ns).unwrap_or(ends.len());
        if free == MAX_LANES {
            left_out += 1;
            continue;
        }
        if free == ends.len() {
            ends.push(0);
            lanes.push(Lane::default());
        }
        ends[free] = slice.span.end_ns;
        lanes[free].push(slice);
    }
    for lane in &mut lanes {
        lane.slices.shrink_to_fit();
        lane.covered_before.shrink_to_fit();
    }
    (lanes, left_out)
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;

    use super::*;
    use crate::timeline::Colour;

    fn packed(mut spans: Vec<Span>) -> (Vec<Lane>, u64) {
        spans.sort_by_key(|span| (span.start_ns, Reverse(span.end_ns)));
        pack(spans.into_iter().zip(0..).map(|(span, at)| Slice {
            span,
            item: Item::Event(at),
            name: NameId::EMPTY,
            colour: Colour::Operator,
        }))
    }

    #[test]
    fn queries_agree_with_a_look_at_every_slice() {
        let mut random = fastrand::Rng::with_seed(6);
        let mut span = |longest| {
            let start = random.i64(-200..200);
            Span::new(start, start + random.i64(0..longest))
        };
        for _ in 0..50 {
            let (lanes, left_out) = packed(Vec::from_iter((0..150).map(|_| span(25))));
            assert_eq!((lanes.iter().map(|it| it.slices.len()).sum::<usize>(), left_out), (150, 0));
            for lane in &lanes {
                let pixel = span(80);
                let pixel = Span::new(pixel.start_ns, pixel.end_ns + 1);
                let touches = |it: &&Slice| {
                    it.span.overlap(pixel).is_some()
                        || (pixel.start_ns..pixel.end_ns).contains(&it.span.start_ns)
                };
                let expected = Vec::from_iter(lane.slices.iter().filter(touches));
                let touching = lane.touching(pixel);
                let found = lane.slices[touching.clone()].iter().map(|it| it.item);
                assert!(found.eq(expected.iter().map(|it| it.item)));
                if !touching.is_empty() {
                    let parts = expected.iter().filter_map(|it| it.span.overlap(pixel));
                    assert_eq!(
                        lane.covered_ns(&touching, pixel),
                        parts.map(Span::len_ns).sum::<u64>()
                    );
                    assert!(touches(&lane.typical(&touching, pixel)));
                }
            }
        }
    }

    #[test]
    fn events_nested_too_deep_are_counted() {
        let (lanes, left_out) = packed(Vec::from_iter((0..200).map(|at| Span::new(at, 999 - at))));
        assert_eq!((lanes.len(), left_out), (MAX_LANES, 72));
    }
}
