//! Merges a device's work, over all its streams, into one state for every instant.
//!
//! Each nanosecond has exactly one state, so the parts of any window add up to it by construction.

use kerntime_statistics::ratio;
use kerntime_trace::Span;

use crate::activity::{Activity, Idle};
use crate::cursor::Cursor;
use crate::work::{Class, JoinedWork};

/// Running totals are kept once in this many segments: a query then costs a search and at most
/// this many additions, and a segment ten bytes.
const CHECKPOINT_EVERY: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Compute,
    ComputeAndComm,
    Comm,
    Copy,
    IdleHost,
    IdleLaunch,
    IdleQueued,
    IdleUnknown,
}

impl State {
    fn is_idle(self) -> bool {
        !matches!(self, Self::Compute | Self::ComputeAndComm | Self::Comm | Self::Copy)
    }
}

/// Nanoseconds in each [`State`].
type Totals = [u64; 8];

#[derive(Clone)]
pub struct Timeline {
    /// Segment `i` lasts from `starts[i]` to the next start. The first starts before all time,
    /// and the last never ends.
    starts: Vec<i64>,
    states: Vec<State>,
    checkpoints: Vec<Totals>,
    totals: Totals,
    kernel_starts: Vec<i64>,
}

impl Timeline {
    /// `all` is sorted by start, then by launch.
    pub fn new<'a>(all: impl Iterator<Item = JoinedWork<'a>> + Clone) -> Self {
        let kernels = all.clone().filter(|work| work.is_kernel());
        let mut timeline = Self {
            starts: Vec::new(),
            states: Vec::new(),
            checkpoints: Vec::new(),
            totals: Totals::default(),
            kernel_starts: kernels.map(|kernel| kernel.span.start_ns).collect(),
        };
        let mut busy = Busy { now: i64::MIN, until: [i64::MIN; 3] };
        for work in all.clone().filter(|work| !work.span.is_empty()) {
            timeline.push_busy(&mut busy, work.span.start_ns);
            if busy.now < work.span.start_ns {
                timeline.push_gap(busy.now, work);
                busy.now = work.span.start_ns;
            }
            let until = &mut busy.until[work.class as usize];
            *until = work.span.end_ns.max(*until);
        }
        timeline.push_busy(&mut busy, i64::MAX);
        timeline.push(busy.now, State::IdleHost);
        timeline
    }

    /// The activity in `window`, whose spans must not overlap.
    pub fn activity(&self, window: &[Span]) -> Activity {
        let mut totals = Totals::default();
        let mut kernel_count = 0;
        for span in window {
            let (before, after) =
                (self.totals_before(span.start_ns), self.totals_before(span.end_ns));
            for (total, (before, after)) in totals.iter_mut().zip(before.iter().zip(after)) {
                *total += after - before;
            }
            kernel_count += self.kernels_before(span.end_ns) - self.kernels_before(span.start_ns);
        }
        let of = |state: State| totals[state as usize];
        let window_ns = totals.iter().sum();
        let compute_ns = of(State::Compute) + of(State::ComputeAndComm);
        let kernel_active_ns = compute_ns + of(State::Comm);
        Activity {
            window_ns,
            kernel_count,
            kernel_active_ns,
            activity_ratio: ratio(kernel_active_ns, window_ns),
            compute_ns,
            compute_ratio: ratio(compute_ns, window_ns),
            comm_ns: of(State::Comm) + of(State::ComputeAndComm),
            exposed_comm_ns: of(State::Comm),
            exposed_copy_ns: of(State::Copy),
            idle_ns: window_ns - kernel_active_ns - of(State::Copy),
            idle: Idle {
                host_ns: of(State::IdleHost),
                launch_ns: of(State::IdleLaunch),
                queued_ns: of(State::IdleQueued),
                unknown_ns: of(State::IdleUnknown),
            },
        }
    }

    /// The nanoseconds of each of `spans`: of compute alone, compute beside communication,
    /// communication, copies, and idle time by its four causes. It is quick if they are in order.
    pub fn sweep(&self, spans: impl Iterator<Item = Span>, mut each: impl FnMut([u64; 8])) {
        // The totals before the segment that was reached.
        let (mut cursor, mut segment, mut totals) = (Cursor::default(), 0, Totals::default());
        let mut before = |time: i64| {
            let last = cursor.partition_point(&self.starts, |&start| start <= time) - 1;
            let checkpoint = last - last % CHECKPOINT_EVERY;
            if !(checkpoint..=last).contains(&segment) {
                (segment, totals) = (checkpoint, self.checkpoints[last / CHECKPOINT_EVERY]);
            }
            while segment < last {
                totals[self.states[segment] as usize] +=
                    self.starts[segment + 1].abs_diff(self.starts[segment]);
                segment += 1;
            }
            let mut until = totals;
            until[self.states[last] as usize] += time.abs_diff(self.starts[last]);
            until
        };
        let mut reached = None;
        for span in spans {
            let known = reached.filter(|&(time, _)| time == span.start_ns);
            let start = known.map_or_else(|| before(span.start_ns), |(_, totals)| totals);
            let end = before(span.end_ns);
            reached = Some((span.end_ns, end));
            each(std::array::from_fn(|state| end[state] - start[state]));
        }
    }

    /// The idle stretches that reach into `span`, each whole. The first and the last have no end.
    pub fn gaps(&self, span: Span) -> impl Iterator<Item = Span> {
        let within = self.starts.partition_point(|&start| start <= span.start_ns) - 1;
        let mut at = self.states[..=within].iter().rposition(|it| !it.is_idle()).unwrap_or(0);
        std::iter::from_fn(move || {
            let first = at + self.states[at..].iter().position(|it| it.is_idle())?;
            at = first + self.states[first..].iter().take_while(|it| it.is_idle()).count();
            let end_ns = self.starts.get(at).copied().unwrap_or(i64::MAX);
            Some(Span::new(self.starts[first], end_ns)).filter(|gap| gap.start_ns < span.end_ns)
        })
    }

    /// The changes of state on either side of `time`.
    pub fn edges_around(&self, time: i64) -> &[i64] {
        let next = self.starts.partition_point(|&start| start <= time);
        &self.starts[(next - 1).max(1)..self.starts.len().min(next + 1)]
    }

    /// The parts of `span` in which `class`, communication or copies, ran without cover.
    pub fn exposed(&self, class: Class, span: Span) -> impl Iterator<Item = Span> {
        let wanted = if class == Class::Comm { State::Comm } else { State::Copy };
        let first = self.starts.partition_point(|&start| start <= span.start_ns) - 1;
        let segments = self.starts[first..].windows(2).zip(&self.states[first..]);
        let parts = segments.map_while(move |(ends, &state)| {
            Some((Span::new(ends[0], ends[1]).overlap(span)?, state))
        });
        parts.filter(move |&(_, state)| state == wanted).map(|(part, _)| part)
    }

    fn kernels_before(&self, time: i64) -> u64 {
        self.kernel_starts.partition_point(|&start| start < time) as u64
    }

    fn totals_before(&self, time: i64) -> Totals {
        let last = self.starts.partition_point(|&start| start <= time) - 1;
        let mut totals = self.checkpoints[last / CHECKPOINT_EVERY];
        for segment in last - last % CHECKPOINT_EVERY..=last {
            let end = if segment == last { time } else { self.starts[segment + 1] };
            totals[self.states[segment] as usize] += end.abs_diff(self.starts[segment]);
        }
        totals
    }

    /// Follows the running work up to `limit`, or until all of it has ended.
    fn push_busy(&mut self, busy: &mut Busy, limit: i64) {
        while busy.now < limit {
            let [compute, comm, copy] =
                [Class::Compute, Class::Comm, Class::Copy].map(|class| busy.until[class as usize]);
            let (state, end) = match (compute > busy.now, comm > busy.now) {
                (true, true) => (State::ComputeAndComm, compute.min(comm)),
                (true, false) => (State::Compute, compute),
                (false, true) => (State::Comm, comm),
                (false, false) if copy > busy.now => (State::Copy, copy),
                (false, false) => return,
            };
            self.push(busy.now, state);
            busy.now = end.min(limit);
        }
    }

    /// Splits the gap from `start` to `next` by the launch of `next`.
    fn push_gap(&mut self, mut start: i64, next: JoinedWork) {
        let Some(launch) = next.launch() else {
            return self.push(start, State::IdleUnknown);
        };
        for (end, state) in [
            (launch.span.start_ns, State::IdleHost),
            (launch.span.end_ns, State::IdleLaunch),
            (i64::MAX, State::IdleQueued),
        ] {
            let end = end.min(next.span.start_ns);
            if start < end {
                self.push(start, state);
                start = end;
            }
        }
    }

    fn push(&mut self, start: i64, state: State) {
        if let (Some(&previous), Some(&since)) = (self.states.last(), self.starts.last()) {
            if previous == state {
                return;
            }
            self.totals[previous as usize] += start.abs_diff(since);
        }
        if self.starts.len().is_multiple_of(CHECKPOINT_EVERY) {
            self.checkpoints.push(self.totals);
        }
        self.starts.push(start);
        self.states.push(state);
    }
}

/// How far the merge has come, and until when each [`Class`] of work is known to run.
struct Busy {
    now: i64,
    until: [i64; 3],
}
