//! What each finding's remedy would gain in a step, by replaying a sample of the steps.

use std::cmp::Reverse;
use std::ops::Range;

use kerntime_joined::{Class, GpuWindow, Union};
use kerntime_replay::{Change, CriticalPath, Graph, Replay, Steps};
use kerntime_trace::Span;

use super::busy::Speedups;
use super::cause::{Code, Slice};
use super::ledger::Total;
use super::remedies::{Remedies, Remedy, speed_up};
use crate::{Step, odd_steps};

/// The second remedy asks more of the user, so it must gain this share of a step more than the first.
const WORTH_MORE_PERCENT: u64 = 5;

/// The median hides a stall if the mean step gains twice as much, and this share of itself more.
const HIDDEN_PERCENT: u64 = 5;

#[derive(Clone, Copy)]
pub(super) struct Gain {
    /// `None` if the graph has none of the GPU's steps.
    pub ns: Option<u64>,
    /// What the mean step gains beyond the median one, if the cause lies in a few steps.
    pub beyond_median_ns: u64,
    pub remedy: Remedy,
}

/// The positions of the steps that the median is taken over.
fn most_alike(steps: &[Step]) -> Vec<usize> {
    odd_steps::like_steps(steps)
        .into_values()
        .min_by_key(|group| Reverse(group.len()))
        .unwrap_or_default()
}

pub(super) fn sample(window: &GpuWindow, steps: &[Step]) -> Option<Range<usize>> {
    let like = most_alike(steps);
    let kernels = odd_steps::median_of(steps, &like, |step| step.activity.kernel_count)?;
    kerntime_replay::sample(window, &like, kernels)
}

pub(super) struct Predictor<'a> {
    pub graph: &'a Graph<'a>,
    pub window: &'a GpuWindow,
    pub steps: &'a [Step],
    sampled: Steps,
    recorded: Replay<'a>,
    /// The median of the sample.
    recorded_ns: Option<u64>,
    /// That of all like steps.
    typical_ns: Option<u64>,
}

impl<'a> Predictor<'a> {
    /// `graph` is of one process, and `gpu` a position in the trace's GPUs.
    pub fn new(graph: &'a Graph<'a>, gpu: usize, window: &'a GpuWindow, steps: &'a [Step]) -> Self {
        let like = most_alike(steps);
        let sampled = Steps::new(graph, 0, gpu, |position| like.binary_search(&position).is_ok());
        let recorded = Change::new(graph).replay();
        let typical_ns = odd_steps::median_of(steps, &like, |step| step.activity.window_ns);
        Self {
            graph,
            window,
            steps,
            recorded_ns: sampled.median_ns(&recorded),
            typical_ns,
            sampled,
            recorded,
        }
    }

    /// The time in which anything can change the sampled steps.
    pub fn span(&self) -> Span {
        let span = self.graph.processes()[0].span;
        let within = self.window.steps.iter().filter(|(mark, _)| mark.span.overlap(span).is_some());
        within.fold(span, |span, &(_, measured)| span.hull(measured))
    }

    /// What the median of all like steps gains, if that of the sample becomes `predicted_ns`.
    fn gain_to(&self, predicted_ns: u64) -> Option<u64> {
        let recorded_ns = self.recorded_ns?;
        let typical_ns = self.typical_ns.unwrap_or(recorded_ns);
        Some(in_proportion(recorded_ns.saturating_sub(predicted_ns), typical_ns, recorded_ns))
    }

    /// No step gets shorter than `floor_ns`.
    fn gain_ns(&self, change: &Change, floor_ns: u64) -> Option<u64> {
        self.gain_to(self.sampled.median_ns(&change.replay())?.max(floor_ns))
    }

    /// A sample holds too many or too few of a stall's steps, so it only says how much of the cost comes back.
    fn mean_gain_ns(&self, total: &Total, slices: &[Slice], replay: &Replay) -> u64 {
        let spans = self.sampled.positions().iter().filter_map(|&at| self.window.steps.get(at));
        let spans = Union::new(spans.map(|it| it.1));
        let sampled =
            slices.iter().filter(|it| it.code == total.code && spans.contains(it.span.start_ns));
        let cost_ns: u64 = sampled.map(|it| it.span.len_ns()).sum();
        let [before_ns, after_ns] =
            [&self.recorded, replay].map(|it| self.sampled.lengths_ns(it).into_iter().sum::<u64>());
        let gained_ns = before_ns.saturating_sub(after_ns).min(cost_ns);
        let back_ns = if cost_ns == 0 {
            total.cost_ns
        } else {
            in_proportion(total.cost_ns, gained_ns, cost_ns)
        };
        back_ns / self.steps.len() as u64
    }

    /// With the time that no step gets shorter than.
    fn gain(&self, remedies: &Remedies, total: &Total) -> Option<(Gain, u64)> {
        let mut change = Change::new(self.graph);
        let floor_ns = remedies.apply(total, &mut change);
        let replay = change.replay();
        let (recorded_ns, freed_ns) = (self.recorded_ns?, self.sampled.median_ns(&replay)?);
        // What cannot be hidden behind compute may be avoided.
        let unhidden_ns = floor_ns.min(recorded_ns).saturating_sub(freed_ns);
        let avoids =
            Remedy::can_avoid(total.code) && unhidden_ns > recorded_ns / 100 * WORTH_MORE_PERCENT;
        let (remedy, floor_ns) =
            if avoids { (Remedy::Avoid, 0) } else { (Remedy::Usual, floor_ns) };
        let ns = self.gain_to(freed_ns.max(floor_ns))?;
        let can_stall =
            matches!(total.code, Code::DataLoading | Code::HostCompute | Code::Allocator);
        let beyond_median_ns = (can_stall && self.steps.len() > 1)
            .then(|| self.mean_gain_ns(total, remedies.slices, &replay).saturating_sub(ns))
            .filter(|&more_ns| {
                let mean_ns = self.window.union.len_ns() / self.steps.len() as u64;
                more_ns > ns.max(mean_ns / 100 * HIDDEN_PERCENT)
            })
            .unwrap_or(0);
        Some((Gain { ns: Some(ns + beyond_median_ns), beyond_median_ns, remedy }, floor_ns))
    }

    /// That of each total, and of all together.
    pub fn gains(
        &self,
        remedies: &Remedies,
        totals: &[&Total],
        speedups: &Speedups,
    ) -> (Vec<Gain>, Option<u64>) {
        let unknown = (Gain { ns: None, beyond_median_ns: 0, remedy: Remedy::Usual }, 0);
        let each = totals.iter().map(|total| self.gain(remedies, total).unwrap_or(unknown));
        let (gains, floors): (Vec<_>, Vec<_>) = each.unzip();
        let together_ns = match &gains[..] {
            [] if speedups.is_empty() => None,
            [only] if speedups.is_empty() => only.ns,
            _ => {
                let mut change = self.with_faster(speedups);
                totals.iter().for_each(|total| _ = remedies.apply(total, &mut change));
                let stalls_ns: u64 = gains.iter().map(|it| it.beyond_median_ns).sum();
                self.gain_ns(&change, floors.into_iter().max().unwrap_or(0))
                    .map(|ns| ns + stalls_ns)
            }
        };
        (gains, together_ns)
    }

    fn with_faster(&self, speedups: &Speedups) -> Change<'a> {
        let mut change = Change::new(self.graph);
        speed_up(&mut change, 0, speedups, 0.0);
        change
    }

    pub fn kernel_gain_ns(&self, speedups: &Speedups) -> Option<u64> {
        self.gain_ns(&self.with_faster(speedups), 0)
    }

    pub fn step_ns(&self) -> u64 {
        self.typical_ns.unwrap_or(self.window.union.len_ns())
    }

    pub fn comm_gain_ns(&self) -> Option<u64> {
        let mut change = Change::new(self.graph);
        change.scale_work(0, 0.0, |_, work| work.class == Class::Comm);
        self.gain_ns(&change, 0)
    }

    /// Of the sampled steps that are neither warm-up nor slow.
    pub fn critical_path(mut self, rank: Option<u64>) -> Option<CriticalPath> {
        let oddities = odd_steps::oddities(self.steps);
        self.sampled.prefer(|position| oddities.get(position).is_none_or(Option::is_none));
        let whole_ns = self.window.union.len_ns();
        let length_ns = |position: usize| {
            Some(self.steps.get(position).map_or(whole_ns, |it| it.activity.window_ns))
        };
        (!self.sampled.is_empty())
            .then(|| self.recorded.critical_path(&self.sampled, &[rank], length_ns))
    }
}

fn in_proportion(ns: u64, part: u64, whole: u64) -> u64 {
    (u128::from(ns) * u128::from(part) / u128::from(whole.max(1))) as u64
}
