//! Unions of half-open intervals.

use kerntime_trace::Span;

/// Sorted spans that neither overlap nor touch.
pub(crate) struct Union(Vec<Span>);

impl Union {
    pub fn of(spans: impl IntoIterator<Item = Span>) -> Self {
        let mut spans: Vec<Span> = spans.into_iter().filter(|span| !span.is_empty()).collect();
        spans.sort_unstable();
        spans.dedup_by(|next, merged| {
            let joins = next.start_ns <= merged.end_ns;
            if joins {
                *merged = merged.hull(*next);
            }
            joins
        });
        Self(spans)
    }

    pub fn spans(&self) -> &[Span] {
        &self.0
    }
}
