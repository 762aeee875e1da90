//! Whether the kernels clearly repeat from one period to the next, and periods that need no
//! annotation. A wrong guess is worse than none, so every rule here leans towards none.
//!
//! A boundary occurs three times, and its steps hold half of the compute kernels. Four steps in five
//! are alike, and they are not the layers of one pass, which new kernels after them give away. The
//! optimizer's period wins over a longer one, such as that of a logging kernel. Without an optimizer
//! the longest wins, since ten steps and a logging kernel look just like ten layers and a head.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use kerntime_statistics::integer_median;
use kerntime_trace::{NameId, Span};

use super::marks::{Found, Mark, periods};
use super::source::StepSource;
use crate::calls::{Role, Roles};
use crate::gpu::Gpu;
use crate::work::{Class, JoinedWork};

pub(super) const MIN_REPEATS: usize = 3;
/// Candidates are tried from the rarest on, up to this many.
const MAX_ANCHORS: usize = 32;
/// A lone kernel that repeats says nothing of where a step ends.
const MIN_KERNELS_IN_PERIOD: usize = 2;

/// How alike two periods must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Likeness {
    /// As many kernels, within a quarter. Enough where the boundary speaks for itself.
    Count,
    /// Nine in ten kernels have a twin by name.
    Names,
}

/// Compute kernels, sorted by a time of theirs.
pub(super) struct Sequence(Vec<(i64, NameId)>);

impl Sequence {
    pub fn by_launch<'a>(all: impl Iterator<Item = JoinedWork<'a>>) -> Self {
        let kernels = all.filter(|work| work.class == Class::Compute);
        let mut launched = Vec::from_iter(
            kernels.filter_map(|kernel| Some((kernel.launch()?.span.start_ns, kernel.name))),
        );
        launched.sort_by_key(|&(time, _)| time);
        Self(launched)
    }

    /// Whether `marks` hold nearly every kernel from the first of them to the last, and those are
    /// at least half of all. At `least` so many of them must hold some.
    pub fn is_held_by(&self, marks: &[Mark], least: usize) -> bool {
        if marks.len() > 2 * self.0.len() {
            return false;
        }
        let counts = marks.iter().map(|mark| self.within(mark.span).len());
        let (held, with_work) =
            (counts.clone().sum::<usize>(), counts.filter(|&count| count > 0).count());
        let around = self.within(marks[0].span.hull(marks[marks.len() - 1].span)).len();
        held * 20 >= around * 19
            && held * 2 >= self.0.len()
            && with_work >= least
            && with_work * 4 >= marks.len() * 3
    }

    /// The first candidate that repeats, without the unlike periods that follow its loop.
    pub fn first_repeating(
        &self,
        source: StepSource,
        mut candidates: impl Iterator<Item = Vec<Mark>>,
        likeness: Likeness,
    ) -> Option<Found> {
        let mut marks = candidates.find(|marks| self.repeats(marks, likeness))?;
        marks.truncate(self.judge(&marks, likeness).iter().rposition(|&is_alike| is_alike)? + 1);
        Some(Found { source, marks })
    }

    pub fn repeats(&self, marks: &[Mark], likeness: Likeness) -> bool {
        if marks.len() + 1 < MIN_REPEATS || marks.len() > self.0.len() {
            return false;
        }
        // The first may be warm-up.
        let judged = &self.judge(marks, likeness)[usize::from(marks.len() > 2)..];
        let covered: usize = marks.iter().map(|mark| self.within(mark.span).len()).sum();
        judged.iter().filter(|&&is_alike| is_alike).count() * 5 >= judged.len() * 4
            && covered * 2 >= self.0.len()
    }

    /// Whether each period is like the one of median size.
    fn judge(&self, marks: &[Mark], likeness: Likeness) -> Vec<bool> {
        let periods = Vec::from_iter(marks.iter().map(|mark| self.within(mark.span)));
        let mut by_size = periods.clone();
        by_size.sort_by_key(|period| period.len());
        let typical = by_size[by_size.len() / 2];
        let typical_counts = counts_by_name(typical);
        let is_alike = |period: &[(i64, NameId)]| match likeness {
            Likeness::Count => period.len().abs_diff(typical.len()) * 4 <= typical.len(),
            Likeness::Names => {
                let counts = counts_by_name(period);
                let twins = counts.iter().map(|(name, &count)| {
                    count.min(typical_counts.get(name).copied().unwrap_or(0))
                });
                twins.sum::<usize>() * 10 >= period.len().max(typical.len()) * 9
            }
        };
        periods.into_iter().map(|period| !period.is_empty() && is_alike(period)).collect()
    }

    /// The layers of a single forward pass repeat too, but are followed by a head or a loss. A loop
    /// that was cut off is followed only by more of the same.
    pub fn is_followed_by_something_new(&self, marks: &[Mark]) -> bool {
        self.has_something_new(marks, Span::new(marks[marks.len() - 1].span.end_ns, i64::MAX))
    }

    /// The same, where nothing names the periods: an embedding before them, and a head after.
    fn is_one_pass(&self, marks: &[Mark]) -> bool {
        self.is_followed_by_something_new(marks)
            && self.has_something_new(marks, Span::new(i64::MIN, marks[0].span.start_ns))
    }

    /// Whether the periods are followed by a loop of other kernels, as an encoder is by a decoder.
    fn is_followed_by_another_loop(&self, marks: &[Mark]) -> bool {
        let (first, last) = (marks[0].span, marks[marks.len() - 1].span);
        let seen = counts_by_name(self.within(first.hull(last)));
        let later = counts_by_name(self.within(Span::new(last.end_ns, i64::MAX)));
        let is_new =
            |&(name, &count): &(&NameId, &usize)| count >= MIN_REPEATS && !seen.contains_key(name);
        later.iter().filter(is_new).count() >= MIN_KERNELS_IN_PERIOD
    }

    /// The shortest of the periods that repeat and each hold an update by the optimizer. Kernels
    /// that are rarer than the period do not count against it.
    fn shortest_with_updates(
        &self,
        source: StepSource,
        candidates: impl Iterator<Item = Vec<Mark>>,
        updates: &Sequence,
    ) -> Option<Found> {
        let has_updates = |marks: &Vec<Mark>| {
            let with = marks.iter().filter(|mark| !updates.within(mark.span).is_empty());
            marks.len() <= updates.0.len() && with.count() * 10 >= marks.len() * 9
        };
        let candidates = Vec::from_iter(candidates.filter(has_updates));
        let (counts, update_counts) = (counts_by_name(&self.0), counts_by_name(&updates.0));
        candidates.into_iter().rev().find_map(|marks| {
            let is_regular = |(_, name): &(i64, NameId)| counts[name] * 5 >= marks.len() * 4;
            let regular = Sequence(self.0.iter().copied().filter(is_regular).collect());
            let others = regular.0.iter().filter(|(_, name)| !update_counts.contains_key(name));
            // Updates of one parameter or layer after another repeat too, but now and then a
            // period holds a whole forward pass.
            let judged = marks.iter().zip(regular.judge(&marks, Likeness::Names));
            let held = judged.filter(|(_, is_alike)| *is_alike);
            let held: usize = held.map(|(mark, _)| regular.within(mark.span).len()).sum();
            let all = regular.within(marks[0].span.hull(marks[marks.len() - 1].span)).len();
            let is_a_loop = others.count() >= marks.len()
                && regular.0.len() * 2 >= self.0.len()
                && held * 5 >= all * 4
                && !regular.is_one_pass(&marks);
            regular.first_repeating(source, is_a_loop.then_some(marks).into_iter(), Likeness::Names)
        })
    }

    fn has_something_new(&self, marks: &[Mark], outside: Span) -> bool {
        let inside = self.within(marks[0].span.hull(marks[marks.len() - 1].span));
        let seen: HashSet<NameId> = inside.iter().map(|&(_, name)| name).collect();
        self.within(outside).iter().any(|(_, name)| !seen.contains(name))
    }

    fn within(&self, span: Span) -> &[(i64, NameId)] {
        let before = |time| self.0.partition_point(|&(other, _)| other < time);
        &self.0[before(span.start_ns)..before(span.end_ns)]
    }
}

fn counts_by_name(kernels: &[(i64, NameId)]) -> HashMap<NameId, usize> {
    let mut counts = HashMap::default();
    kernels.iter().for_each(|&(_, name)| *counts.entry(name).or_default() += 1);
    counts
}

/// The periods between the occurrences of each key that recurs, for the rarest keys, since the
/// step is the longest period. Of keys that occur equally often, the earliest stands for all.
fn anchors<K: std::hash::Hash + Eq>(
    occurrences: impl Iterator<Item = (i64, K)>,
) -> impl Iterator<Item = Vec<Mark>> {
    let mut times = HashMap::<K, Vec<i64>>::default();
    occurrences.for_each(|(time, key)| times.entry(key).or_default().push(time));
    let mut series = Vec::from_iter(times.into_values().filter(|times| times.len() >= MIN_REPEATS));
    series.iter_mut().for_each(|times| times.sort_unstable());
    series.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    series.dedup_by_key(|times| times.len());
    series.into_iter().take(MAX_ANCHORS).map(periods)
}

/// Graphs are told apart by how many pieces of work they run.
fn graph_anchors(gpu: &Gpu, roles: &Roles) -> impl Iterator<Item = Vec<Mark>> {
    let mut sizes = HashMap::<i64, usize>::default();
    for launch in gpu
        .work()
        .filter_map(|work| work.launch())
        .filter(|launch| roles.role(launch) == Role::GraphLaunch)
    {
        *sizes.entry(launch.span.start_ns).or_default() += 1;
    }
    anchors(sizes.into_iter())
}

pub(super) fn between_graph_launches(
    gpu: &Gpu,
    launched: &Sequence,
    roles: &Roles,
) -> Option<Found> {
    let candidates = graph_anchors(gpu, roles).filter(|marks| !launched.is_one_pass(marks));
    launched.first_repeating(StepSource::GraphLaunch, candidates, Likeness::Names)
}

/// The period of the optimizer's `updates`: of graph launches if they have it, else of kernels.
pub(super) fn between_updates(
    gpu: &Gpu,
    launched: &Sequence,
    updates: &[JoinedWork],
    roles: &Roles,
) -> Option<Found> {
    if updates.len() < MIN_REPEATS {
        return None;
    }
    let (graphs, asked) = (graph_anchors(gpu, roles), Sequence::by_launch(updates.iter().copied()));
    launched.shortest_with_updates(StepSource::GraphLaunch, graphs, &asked).or_else(|| {
        let sequence = on_busiest_stream(gpu)?;
        let updates = Sequence(updates.iter().map(|it| (it.span.start_ns, it.name)).collect());
        let candidates = anchors(sequence.0.iter().copied());
        sequence.shortest_with_updates(StepSource::KernelPeriod, candidates, &updates)
    })
}

/// The period of the compute kernels on the stream that has most of them, in GPU time.
///
/// If the capture `starts_midway`, the embedding that begins a pass is not seen, and what follows
/// the periods must tell alone. Periods that hold an optimizer's updates are no layers.
pub(super) fn kernel_period(gpu: &Gpu, starts_midway: bool, has_updates: bool) -> Option<Found> {
    let sequence = on_busiest_stream(gpu)?;
    let has_substance = |marks: &Vec<Mark>| {
        sequence.within(marks[marks.len() - 1].span).len() >= MIN_KERNELS_IN_PERIOD
    };
    let candidates = anchors(sequence.0.iter().copied())
        .filter(has_substance)
        .filter(|marks| is_steady(marks) && !sequence.is_one_pass(marks));
    let found = sequence.first_repeating(StepSource::KernelPeriod, candidates, Likeness::Names)?;
    let are_layers = sequence.is_followed_by_another_loop(&found.marks)
        || (starts_midway && sequence.is_followed_by_something_new(&found.marks));
    (has_updates || !are_layers).then_some(found)
}

fn on_busiest_stream(gpu: &Gpu) -> Option<Sequence> {
    let kernels = || gpu.work().filter(|work| work.class == Class::Compute).map(|work| work.row());
    let mut counts = HashMap::<Option<i64>, usize>::default();
    kernels().for_each(|kernel| *counts.entry(kernel.stream.get()).or_default() += 1);
    let (busiest, _) =
        counts.into_iter().min_by_key(|&(stream, count)| (Reverse(count), stream))?;
    let on_stream = kernels().filter(|kernel| kernel.stream.get() == busiest);
    Some(Sequence(on_stream.map(|kernel| (kernel.span.start_ns, kernel.name)).collect()))
}

/// Whether two in three periods are within a quarter of the median length. Layers are too, but with
/// a much longer period each time the real step comes round.
fn is_steady(marks: &[Mark]) -> bool {
    let mut lengths = Vec::from_iter(marks.iter().map(|mark| mark.span.len_ns()));
    let typical = integer_median(&mut lengths).unwrap_or(0);
    let pauses =
        Vec::from_iter((0..marks.len()).filter(|&at| marks[at].span.len_ns() / 2 > typical));
    let has_rhythm = pauses.len() >= MIN_REPEATS
        && pauses.windows(2).all(|pair| pair[1] - pair[0] == pauses[1] - pauses[0]);
    !has_rhythm
        && lengths.iter().filter(|length| length.abs_diff(typical) <= typical / 4).count() * 3
            >= lengths.len() * 2
}
