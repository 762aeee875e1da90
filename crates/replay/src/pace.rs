//! How fast a chain's time passes after a change, stretch by stretch.

use kerntime_joined::{Cursor, Union};
use kerntime_trace::Span;

/// Factors are whole millionths, so that a smaller one never rounds to a longer time.
const ONE: i128 = 1_000_000;
/// Beyond this a prediction means nothing, and within it no product overflows.
pub(crate) const MAX_FACTOR: f64 = 1e6;

fn millionths(factor: f64) -> i128 {
    (factor.min(MAX_FACTOR) * ONE as f64).round() as i128
}

fn rounded(millionths: i128) -> i64 {
    (millionths / ONE).min(Span::HORIZON_NS.into()) as i64
}

pub(crate) fn scaled(length_ns: i64, factor: f64) -> i64 {
    if factor == 1.0 || length_ns < 0 {
        length_ns
    } else {
        rounded(i128::from(length_ns) * millionths(factor))
    }
}

/// What `part_ns` of `whole_ns` becomes, if the whole becomes `new_whole_ns`.
pub(crate) fn in_proportion(part_ns: i64, new_whole_ns: i64, whole_ns: i64) -> i64 {
    // Dividing 128 bits takes many times as long.
    let wide = || (i128::from(part_ns) * i128::from(new_whole_ns) / i128::from(whole_ns)) as i64;
    part_ns.checked_mul(new_whole_ns).map_or_else(wide, |product| product / whole_ns)
}

/// From each of these times on: the factor, and the changed time that had passed until then.
pub(crate) struct Pace(Vec<(i64, i128, i128)>);

impl Pace {
    /// Where several of `layers` cover an instant, their factors multiply.
    pub fn new(layers: &[(Union, f64)]) -> Self {
        let ends = layers
            .iter()
            .flat_map(|(union, _)| union.spans())
            .flat_map(|it| [it.start_ns, it.end_ns]);
        let mut times = Vec::from_iter(ends);
        times.sort_unstable();
        times.dedup();
        let mut stretches = vec![(-Span::HORIZON_NS, ONE, 0)];
        let mut cursors = Vec::from_iter(layers.iter().map(|_| Cursor::default()));
        for time_ns in times {
            let factors = layers.iter().zip(&mut cursors).map(|((union, factor), cursor)| {
                let ended = cursor.partition_point(union.spans(), |it| it.end_ns <= time_ns);
                union
                    .spans()
                    .get(ended)
                    .filter(|it| it.start_ns <= time_ns)
                    .map_or(1.0, |_| *factor)
            });
            let factor = factors.product();
            let (since_ns, earlier, passed) = stretches[stretches.len() - 1];
            stretches.push((
                time_ns,
                millionths(factor),
                passed + i128::from(time_ns - since_ns) * earlier,
            ));
        }
        Self(stretches)
    }

    /// What `span` becomes.
    pub fn length_ns(&self, span: Span, cursor: &mut Cursor) -> i64 {
        if self.0.len() == 1 {
            return span.end_ns - span.start_ns;
        }
        let [start, end] = [span.start_ns, span.end_ns].map(|time_ns| {
            let (since_ns, factor, passed) =
                self.0[cursor.partition_point(&self.0, |it| it.0 <= time_ns) - 1];
            passed + i128::from(time_ns - since_ns) * factor
        });
        rounded(end - start)
    }

    /// The times inside `span` at which the factor changes.
    pub fn bends<'p>(
        &'p self,
        span: Span,
        cursor: &mut Cursor,
    ) -> impl Iterator<Item = i64> + use<'p> {
        let later = &self.0[cursor.partition_point(&self.0, |it| it.0 <= span.start_ns)..];
        later.iter().map(|it| it.0).take_while(move |&time_ns| time_ns < span.end_ns)
    }
}
