//! Why a GPU waited; and in `busy`, what it could do faster.
//!
//! The time in which no compute kernel ran is cut into slices, and each slice is booked in the
//! `ledger` under at most one cause: `gaps` explains idle time from the `clues` on the CPU, and
//! `exposed` explains communication and copies. `remedies` turns each cause into a change, and `gains`
//! replays those. `docs/thresholds.md` states the rules.

mod advice;
mod busy;
mod cause;
mod clues;
mod exposed;
mod follow;
mod gains;
mod gaps;
mod host_time;
mod inquiry;
mod lead;
mod ledger;
mod queued;
mod remedies;
mod wording;

use std::collections::BTreeMap;

use kerntime_joined::{Gpu, GpuWindow, Joined, Origin, is_generated, short_name};
use kerntime_replay::CriticalPath;
use kerntime_trace::{HostKind, Span};

use self::advice::Adviser;
pub use self::busy::is_about_kernels;
use self::busy::{Busy, Saving, Speedups};
use self::cause::Subject;
pub(crate) use self::cause::UNEXPLAINED_WAIT;
use self::clues::Clues;
pub use self::clues::telling_words;
pub use self::follow::{AdviceError, follow_advice, takes_a_factor};
use self::gains::{Gain, Predictor};
use self::gaps::TinyKernels;
pub(crate) use self::inquiry::Inquiry;
use self::ledger::{Ledger, Total};
use self::remedies::Remedies;
use crate::{Activity, Evidence, Finding, Step};

pub(crate) struct Causes {
    pub findings: Vec<Finding>,
    /// Of every cause, even one that is not worth a finding.
    pub costs_ns: BTreeMap<String, u64>,
    /// Unexplained waiting in the first step that its moved start left outside the window.
    pub unexplained_before_ns: u64,
    /// In the median step: of all the findings together, and of communication that takes no time.
    pub gain_ns: Option<u64>,
    pub comm_gain_ns: Option<u64>,
    pub critical_path: Option<CriticalPath>,
}

struct FasterKernels {
    findings: Vec<Finding>,
    /// Of all those together.
    speedups: Speedups,
    costs_ns: Vec<(&'static str, u64)>,
}

struct Diagnosis<'a> {
    joined: &'a Joined,
    clues: Clues<'a>,
    adviser: Adviser,
}

impl<'a> Diagnosis<'a> {
    fn new(joined: &'a Joined) -> Self {
        Self { joined, clues: Clues::new(joined), adviser: Adviser::new(&joined.trace) }
    }

    /// `all` has the savings of each GPU of the process, since a fix changes the program.
    fn faster_kernels<'b>(
        &self,
        busy: &Busy<'b>,
        (own, all): (&[Saving<'b>], &[&[Saving]]),
        predictor: &Predictor,
    ) -> FasterKernels {
        let (steps, window_ns) = (predictor.steps, predictor.window.union.len_ns());
        let speedups = |codes: &[busy::Code]| {
            busy::speedups(all.iter().copied().flatten().filter(|it| codes.contains(&it.code)))
        };
        let worthwhile = own.iter().filter(|it| it.is_notable(window_ns)).filter_map(|saving| {
            let gain_ns = predictor.kernel_gain_ns(&speedups(&[saving.code]));
            let is_worth_it = saving.is_worth_it(gain_ns, predictor.step_ns(), window_ns);
            is_worth_it.then(|| {
                (saving.code, busy.finding(saving, gain_ns, (steps, window_ns), self.adviser))
            })
        });
        let (codes, findings): (Vec<_>, _) = worthwhile.unzip();
        let costs = own.iter().filter(|it| it.cost_ns > 0);
        FasterKernels {
            findings,
            speedups: speedups(&codes),
            costs_ns: costs.map(|it| (it.code.name(), it.cost_ns)).collect(),
        }
    }

    /// Slices are kept only within `kept`.
    fn ledger<'s>(
        &self,
        gpu: &Gpu,
        window: &GpuWindow,
        steps: &'s [Step],
        kept: Span,
    ) -> (Ledger<'s>, Option<TinyKernels>) {
        let in_window = gpu.timeline.activity(window.union.spans());
        let starts_the_trace = window.positions().next().unwrap_or(0) == 0;
        let mut ledger = Ledger::new(window, steps, starts_the_trace, kept);
        let tiny = gaps::tiny_kernels(gpu, &window.union, self.joined);
        exposed::explain(gpu, &mut ledger);
        // Steps that hold none of the kernels say nothing of why the GPU was idle.
        let misses_the_kernels = gpu.work().any(|work| work.is_kernel())
            && in_window.kernel_active_ns == 0
            && in_window.kernel_count == 0
            && window.unselected.is_empty();
        if !misses_the_kernels {
            gaps::explain(gpu, window, tiny.is_some(), self.joined, &self.clues, &mut ledger);
        }
        (ledger, tiny)
    }

    fn causes(&self, gpu: &Gpu, predictor: Predictor, faster: FasterKernels) -> Causes {
        let Predictor { graph, window, steps, .. } = predictor;
        let (ledger, tiny) = self.ledger(gpu, window, steps, predictor.span());
        let Activity { window_ns, comm_ns, .. } = gpu.timeline.activity(window.union.spans());
        let is_worth_it = |total: &&Total| {
            u128::from(total.cost_ns) * 100
                >= u128::from(window_ns) * u128::from(total.code.threshold_percent())
        };
        let unexplained_before_ns = ledger.unexplained_before_ns;
        let (totals, slices) = ledger.close();
        let notable = Vec::from_iter(totals.iter().filter(is_worth_it));
        let remedies = Remedies {
            joined: self.joined,
            clues: &self.clues,
            graph,
            process: 0,
            factor: 0.0,
            gpu,
            window,
            steps,
            slices: &slices,
        };
        let (gains, gain_ns) = predictor.gains(&remedies, &notable, &faster.speedups);
        let finding = |(total, gain)| self.finding(total, gain, tiny, (gpu, steps), window_ns);
        Causes {
            findings: notable.into_iter().zip(gains).map(finding).chain(faster.findings).collect(),
            gain_ns,
            comm_gain_ns: (comm_ns > 0).then(|| predictor.comm_gain_ns()).flatten(),
            critical_path: predictor.critical_path(gpu.rank()),
            costs_ns: (totals.iter().map(|it| (it.code.name(), it.cost_ns)).chain(faster.costs_ns))
                .map(|(code, ns)| (code.to_owned(), ns))
                .collect(),
            unexplained_before_ns,
        }
    }

    fn finding(
        &self,
        total: &Total,
        gain: Gain,
        tiny: Option<TinyKernels>,
        (gpu, steps): (&Gpu, &[Step]),
        window_ns: u64,
    ) -> Finding {
        let Joined { host, trace, .. } = self.joined;
        let example = total.example;
        let origin =
            example.origin.map(|(thread, time_ns)| Origin::at(self.joined, thread, time_ns));
        // A file in a compiler's cache is no place to look, so the region around it is named.
        let region = || {
            origin?
                .stack()
                .filter(|it| it.kind != HostKind::Frame)
                .find(|it| trace.names.get(it.name).contains("Compiled Region"))
        };
        let evidence = Evidence {
            operator: match example.subject {
                Subject::Host(name) | Subject::Within(name) | Subject::FirstWait(name) => {
                    let region = is_generated(trace.names.get(name)).then(region).flatten();
                    Some(host.label(region.map_or(name, |it| it.name)))
                }
                Subject::Work(name) => Some(short_name(trace.names.get(name))),
                _ => None,
            },
            step: total.example_step.map(|position| steps[position].name.clone()),
            module: None,
            source: origin.and_then(Origin::source).map(|frame| format!("{frame:.256}")),
            start_ns: self.joined.offset_ns(example.span.start_ns),
            end_ns: self.joined.offset_ns(example.span.end_ns),
        };
        let (message, parts) =
            wording::describe(total, &evidence, tiny, self.adviser.has_stacks).split();
        Finding {
            code: total.code.name().to_owned(),
            device: gpu.device,
            gain_per_step_ns: gain.ns,
            gain_is_of_mean: gain.beyond_median_ns > 0,
            cost_ns: total.cost_ns,
            share: total.cost_ns as f64 / window_ns as f64,
            message,
            advice: self
                .adviser
                .advice(total.code, gain.remedy, example.subject, steps.len())
                .to_owned(),
            evidence,
            parts,
        }
    }
}
