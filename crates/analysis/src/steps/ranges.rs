//! Steps from annotations that repeat: NVTX ranges, `record_function`, optimizer steps.

use std::cmp::Reverse;

use foldhash::HashMap;
use kerntime_trace::{HostKind, NameId, Span, Trace};

use super::markers::keep_innermost;
use super::repetition::{Likeness, MIN_REPEATS, Sequence};
use super::{Found, Mark, periods};
use crate::StepSource;
use crate::intervals::Union;

/// Only the names that take the most time can be top-level.
const MAX_CANDIDATES: usize = 16;
const OPTIMIZER: &str = "Optimizer.step#";

/// The ranges of one name, with any numbers in it ignored.
struct Series {
    marks: Vec<Mark>,
    /// Whether other annotations or operators take over a tenth of the time from first to last.
    is_part_of_a_loop: bool,
}

/// The annotations of one process that occur often enough, the rarest first.
pub(super) struct RepeatedRanges {
    annotations: Vec<Series>,
    optimizers: Vec<Series>,
}

impl RepeatedRanges {
    pub fn new(trace: &Trace, process: NameId) -> Self {
        let threads = || trace.threads.iter().filter(|thread| thread.process == process);
        let mut stems = HashMap::<NameId, Option<usize>>::default();
        let mut positions = HashMap::<String, usize>::default();
        // A stem, its ranges, and a thread that they are on.
        let mut groups = Vec::new();
        for thread in threads() {
            for event in thread.events.iter().filter(|event| event.kind != HostKind::Frame) {
                // Until 2022 an optimizer's range was an operator.
                let is_optimizer = || trace.names.get(event.name).starts_with(OPTIMIZER);
                let position = *stems.entry(event.name).or_insert_with(|| {
                    (event.kind == HostKind::Annotation || is_optimizer()).then(|| {
                        let stem = trace
                            .names
                            .get(event.name)
                            .replace(|character: char| character.is_ascii_digit(), "");
                        *positions.entry(stem.clone()).or_insert_with(|| {
                            groups.push((stem, Vec::new(), thread));
                            groups.len() - 1
                        })
                    })
                });
                if let Some((_, marks, first_thread)) =
                    position.map(|position| &mut groups[position])
                {
                    marks.push(event.into());
                    *first_thread = std::cmp::min_by_key(*first_thread, thread, |thread| {
                        trace.names.get(thread.id)
                    });
                }
            }
        }

        groups.iter_mut().for_each(|(_, marks, _)| keep_innermost(marks, trace));
        groups.retain(|(_, marks, _)| marks.len() >= MIN_REPEATS);
        let time =
            |marks: &[Mark]| marks.iter().map(|mark| u128::from(mark.span.len_ns())).sum::<u128>();
        groups.sort_by_cached_key(|(stem, marks, _)| (Reverse(time(marks)), stem.clone()));
        let (optimizers, annotations) =
            groups.into_iter().partition::<Vec<_>, _>(|(stem, ..)| stem.starts_with(OPTIMIZER));
        let [optimizers, annotations] = [optimizers, annotations].map(|groups| {
            let mut series = Vec::from_iter(groups.into_iter().take(MAX_CANDIDATES).map(
                |(_, marks, thread)| {
                    let others = thread
                        .events
                        .iter()
                        .filter(|event| event.kind != HostKind::Frame)
                        .map(|event| event.span);
                    Series { is_part_of_a_loop: is_busy_between(&marks, others), marks }
                },
            ));
            series.sort_by_key(|series| series.marks.len());
            series
        });
        Self { annotations, optimizers }
    }

    /// Ranges that hold the whole loop, and so are its steps.
    pub fn as_steps(&self, launched: &Sequence) -> Option<Found> {
        let mut whole = self.annotations.iter().filter(|series| !series.is_part_of_a_loop);
        let series = whole.find(|series| launched.is_held_by(&series.marks))?;
        Some(Found { source: StepSource::Range, marks: series.marks.clone() })
    }

    pub fn between_optimizer_steps(&self, launched: &Sequence) -> Option<Found> {
        let ends = self
            .optimizers
            .iter()
            .map(|series| periods(series.marks.iter().map(|mark| mark.span.end_ns)));
        launched.first_repeating(StepSource::Optimizer, ends, Likeness::Count)
    }

    /// Ranges such as `forward`, which come once in each step without filling it.
    pub fn between_starts(&self, launched: &Sequence) -> Option<Found> {
        let starts = self
            .annotations
            .iter()
            .map(|series| periods(series.marks.iter().map(|mark| mark.span.start_ns)));
        launched.first_repeating(StepSource::RangePeriod, starts, Likeness::Names)
    }
}

/// `others` is sorted by start.
fn is_busy_between(marks: &[Mark], others: impl Iterator<Item = Span>) -> bool {
    let is_between = |span: &Span| {
        let after = marks.partition_point(|mark| mark.span.end_ns <= span.start_ns);
        after > 0 && marks.get(after).is_some_and(|next| span.end_ns <= next.span.start_ns)
    };
    let whole = marks[0].span.hull(marks[marks.len() - 1].span);
    Union::of(others.filter(is_between)).len_ns() > whole.len_ns() / 10
}
