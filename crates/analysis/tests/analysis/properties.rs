//! Seeded properties over small random timelines, against a count of every microsecond.

use std::cmp::Reverse;

use kerntime_analysis::{Activity, Options, Window};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{analyse, event, launch, step, try_analyse};

type Span = (i64, i64);

const COMPUTE: u8 = 0;
const COMM: u8 = 1;
const COPY: u8 = 2;

#[derive(Clone, Debug)]
struct Timeline {
    /// Class, span and launch.
    work: Vec<(u8, Span, Option<Span>)>,
    steps: Vec<Span>,
}

fn span(longest: i64) -> impl Strategy<Value = Span> {
    (1..600_i64, 0..longest).prop_map(|(start, len)| (start, start + len))
}

fn timeline() -> impl Strategy<Value = Timeline> {
    let piece = (
        0..3_u8,
        prop_oneof![9 => span(6), 1 => span(60)],
        prop::option::weighted(0.8, (-3..25_i64, 0..8_i64)),
    );
    let piece = piece.prop_map(|(class, span, lead)| {
        (class, span, lead.map(|(lead, len)| (span.0 - lead + 50, span.0 - lead + len + 50)))
    });
    let piece = piece.prop_map(|(class, span, launch)| (class, (span.0 + 50, span.1 + 50), launch));
    (prop::collection::vec(piece, 1..150), prop::collection::vec(span(200), 1..6))
        .prop_map(|(work, steps)| Timeline { work, steps })
}

impl Timeline {
    fn events(&self) -> Vec<Value> {
        let mut events =
            Vec::from_iter(self.steps.iter().zip(0..).map(|(&span, number)| step(number, span)));
        for (&(class, span, launched), id) in self.work.iter().zip(1..) {
            let (category, name) = [
                ("kernel", format!("gemm{}", id % 12)),
                ("kernel", "nccl".to_owned()),
                ("gpu_memcpy", "copy".to_owned()),
            ][usize::from(class)]
            .clone();
            events.push(event(category, &name, 0, span, json!({"correlation": id})));
            events.extend(launched.map(|span| launch(id, span)));
        }
        events
    }

    /// Window, active, compute, comm, copy, the four idle causes, and the kernels that start.
    fn count(&self, window: &[Span]) -> [u64; 10] {
        let holds = |(start, end): Span, time| (start..end).contains(&time);
        let mut counts = [0; 10];
        for time in (0..1000).filter(|&time| window.iter().any(|&span| holds(span, time))) {
            let runs = |wanted| {
                self.work.iter().any(|&(class, span, _)| class == wanted && holds(span, time))
            };
            let later = self.work.iter().filter(|(_, span, _)| span.0 > time && span.1 > span.0);
            let next = later.min_by_key(|(_, span, launch)| {
                (span.0, launch.is_none(), launch.map(|(start, end)| (start, Reverse(end))))
            });
            let cause = match next.map(|&(_, _, launch)| launch) {
                Some(None) => 3,
                Some(Some((_, end))) if time >= end => 2,
                Some(Some((start, _))) if time >= start => 1,
                _ => 0,
            };
            let active = runs(COMPUTE) || runs(COMM);
            for (index, holds) in [
                (0, true),
                (1, active),
                (2, runs(COMPUTE)),
                (3, runs(COMM)),
                (4, runs(COPY) && !active),
                (5 + cause, !active && !runs(COPY)),
            ] {
                counts[index] += 1000 * u64::from(holds);
            }
            counts[9] += self
                .work
                .iter()
                .filter(|&&(class, span, _)| class != COPY && span.0 == time)
                .count() as u64;
        }
        counts
    }
}

fn counts(a: &Activity) -> [u64; 10] {
    [
        a.window_ns,
        a.kernel_active_ns,
        a.compute_ns,
        a.comm_ns,
        a.exposed_copy_ns,
        a.idle.host_ns,
        a.idle.launch_ns,
        a.idle.queued_ns,
        a.idle.unknown_ns,
        a.kernel_count,
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_merge_equals_a_brute_force_one(timeline in timeline()) {
        let encloses = |a: &Span, b: &Span| a != b && a.0 <= b.0 && b.1 <= a.1;
        let mut steps = timeline.steps.clone();
        steps.retain(|outer| !timeline.steps.iter().any(|inner| encloses(outer, inner)));
        steps.sort_unstable();
        steps.dedup();

        let analysis = try_analyse(&timeline.events(), &Options::default().window(Window::HostSteps))?;
        let device = &analysis.devices[0];
        prop_assert_eq!(counts(&device.in_window), timeline.count(&steps));
        prop_assert_eq!(
            Vec::from_iter(device.steps.iter().map(|step| counts(&step.activity))),
            Vec::from_iter(steps.iter().map(|&span| timeline.count(&[span])))
        );
        prop_assert_eq!(device.in_file.kernel_active_ns, timeline.count(&[(0, 1000)])[1]);
    }

    #[test]
    fn the_laws_hold_in_every_window(timeline in timeline()) {
        for window in [Window::Steps, Window::HostSteps, Window::Events, Window::Gpu] {
            let analysis = try_analyse(&timeline.events(), &Options::default().window(window))?;
            let device = &analysis.devices[0];
            let explained_ns: u64 = analysis.findings.iter().map(|finding| finding.cost_ns).sum();
            prop_assert!(explained_ns <= device.in_window.window_ns);
            prop_assert!(device.in_file.kernel_active_ns <= device.in_file.kernel_sum_ns);
            for a in device.steps.iter().map(|step| &step.activity).chain([&device.in_window]) {
                prop_assert_eq!(a.compute_ns + a.exposed_comm_ns + a.exposed_copy_ns + a.idle_ns, a.window_ns);
                prop_assert_eq!(a.idle.host_ns + a.idle.launch_ns + a.idle.queued_ns + a.idle.unknown_ns, a.idle_ns);
            }
        }
    }

    #[test]
    fn event_order_changes_nothing((events, shuffled) in timeline().prop_flat_map(|timeline| (Just(timeline.events()), Just(timeline.events()).prop_shuffle()))) {
        let (ordered, shuffled) = (analyse(&events), analyse(&shuffled));
        prop_assert_eq!((ordered.devices, ordered.findings, ordered.warnings), (shuffled.devices, shuffled.findings, shuffled.warnings));
    }
}
