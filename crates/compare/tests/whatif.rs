//! The simulator plays each job twice, with and without a change. The prediction from the first run
//! must be within 2% of the second.

use std::sync::Arc;

use kerntime_analysis::{Analysis, analyse};
use kerntime_compare::whatif::{Changes, predict};
use kerntime_joined::{Joined, Settings};
use kerntime_report::{Given, Report, TraceReport};
use kerntime_simulator::{Change, Cluster, Delay, Fault, Job, Layout, Straggler, StreamWaits};

const NONE: Change = Change::NONE;
const WAITS: [StreamWaits; 2] = [StreamWaits::Calls, StreamWaits::Records];

fn read(traces: &[Vec<u8>]) -> (Given, Vec<Arc<Joined>>) {
    let join = |it: &Vec<u8>| {
        Joined::new(
            kerntime_trace::read(&it[..], &Default::default()).unwrap(),
            &Settings::default(),
        )
    };
    let joined = Vec::from_iter(traces.iter().map(join).map(Arc::new));
    let traces = joined.iter().enumerate().map(|(at, it)| TraceReport {
        file: format!("rank{at}.json"),
        analysis: analyse(it).unwrap(),
    });
    let report = Report { traces: traces.collect(), ..Report::default() };
    (Given { label: "job".to_owned(), is_folder: true, files: Vec::new(), report }, joined)
}

fn analysis(job: &Job) -> Analysis {
    read(&[job.simulate().0]).0.report.traces.remove(0).analysis
}

/// The median step of each rank.
fn measured(traces: &[Vec<u8>]) -> Vec<f64> {
    read(traces).0.report.traces.iter().map(|it| it.analysis.devices[0].step_ns() as f64).collect()
}

fn predicted(traces: &[Vec<u8>], scales: &str, change: &Change) -> Vec<f64> {
    let changes = Changes {
        scales: scales.split_whitespace().map(|it| it.parse().unwrap()).collect(),
        cuda_graphs: change.cuda_graphs,
        rank: change.rank.map(u64::from),
    };
    let (given, joined) = read(traces);
    let diff = predict(given, joined, &changes, |_, _| {}).unwrap();
    diff.devices.iter().map(|it| it.metric("step_time.median").unwrap().change.after).collect()
}

/// Gathers every miss, so that one run shows them all.
#[derive(Default)]
struct Misses(Vec<String>);

impl Misses {
    fn hold(&mut self, predicted: &[f64], real: &[f64], case: impl std::fmt::Debug) {
        assert_eq!(predicted.len(), real.len());
        let worst = predicted
            .iter()
            .zip(real)
            .map(|(a, b)| a / b - 1.0)
            .max_by(|a, b| a.abs().total_cmp(&b.abs()));
        self.0.extend(
            worst.filter(|it| it.abs() > 0.02).map(|it| format!("{:+.1}% {case:?}", it * 100.0)),
        );
    }

    fn assert_none(self) {
        assert!(self.0.is_empty(), "{}", self.0.join("\n"));
    }
}

fn selectors() -> Vec<(&'static str, Change)> {
    vec![
        ("compute=0.5", Change { compute: 0.5, ..NONE }),
        ("compute=0.1", Change { compute: 0.1, ..NONE }),
        ("compute=3", Change { compute: 3.0, ..NONE }),
        ("comm=0", Change { comm: 0.0, ..NONE }),
        ("comm=5", Change { comm: 5.0, ..NONE }),
        ("host=0.1", Change { host: 0.1, ..NONE }),
        ("host=8", Change { host: 8.0, ..NONE }),
        ("kernel:128x256=0.25", Change { kernel: ("128x256", 0.25), ..NONE }),
        ("op:aten::mm=2", Change { launched_in: ("aten::mm", 2.0), ..NONE }),
        ("host:DataLoader=0", Change { spent_in: ("DataLoader", 0.0), ..NONE }),
        ("host:MmBackward=20", Change { spent_in: ("MmBackward", 20.0), ..NONE }),
        ("compute=0.5 host=0.5 comm=2", Change { compute: 0.5, host: 0.5, comm: 2.0, ..NONE }),
    ]
}

#[test]
fn each_selector_predicts_one_gpu() {
    let mut misses = Misses::default();
    let mut cases = selectors();
    cases.extend([
        ("copy=100", Change { copy: 100.0, ..NONE }),
        ("", Change { cuda_graphs: true, ..NONE }),
    ]);
    for (scales, change) in cases {
        // The CPU is ahead with the short operators, and behind with the long ones.
        for (operator_ns, synchronous) in
            [(20_000, true), (20_000, false), (700_000, true), (700_000, false)]
        {
            for (stream_waits, all_reduce_ns) in
                [(WAITS[0], 1_500_000), (WAITS[1], 1_500_000), (StreamWaits::Nothing, 0)]
            {
                if all_reduce_ns == 0 && scales.contains("comm") {
                    continue;
                }
                let job = Job {
                    steps: 5,
                    layers: 4,
                    operator_ns,
                    synchronous,
                    stream_waits,
                    all_reduce_ns,
                    ..Job::default()
                };
                let real = measured(&[Job { change, ..job.clone() }.simulate().0]);
                let case = (scales, operator_ns, synchronous, stream_waits);
                misses.hold(&predicted(&[job.simulate().0], scales, &change), &real, case);
            }
        }
    }
    misses.assert_none();
}

fn each_selector_predicts(layout: Layout) {
    let mut misses = Misses::default();
    let mut cases = selectors();
    cases.push(("compute=1.5", Change { compute: 1.5, rank: Some(9), ..NONE }));
    cases.push(("host=30", Change { host: 30.0, rank: Some(2), ..NONE }));
    cases.push(("comm=3", Change { comm: 3.0, rank: Some(2), ..NONE }));
    for (stream_waits, operator_ns, synchronous) in [
        (WAITS[0], 20_000, true),
        (WAITS[1], 20_000, false),
        (WAITS[0], 1_500_000, false),
        (WAITS[1], 1_500_000, true),
    ] {
        // Twelve ranks lie on two hosts, whose clocks are seconds apart and drift.
        let job = Cluster {
            ranks: 12,
            steps: 5,
            layers: 2,
            layout,
            stream_waits,
            operator_ns,
            synchronous,
            ..Cluster::default()
        };
        let recorded = job.simulate().0;
        for (scales, change) in &cases {
            let real = measured(&Cluster { change: *change, ..job.clone() }.simulate().0);
            misses.hold(
                &predicted(&recorded, scales, change),
                &real,
                (scales, operator_ns, synchronous, stream_waits),
            );
        }
    }
    misses.assert_none();
}

#[test]
fn each_selector_predicts_data_parallelism() {
    each_selector_predicts(Layout::Data);
}

#[test]
fn each_selector_predicts_tensor_parallelism() {
    each_selector_predicts(Layout::Tensor(4));
}

#[test]
fn each_selector_predicts_a_pipeline() {
    each_selector_predicts(Layout::Pipeline(3));
}

#[test]
fn waits_that_only_the_times_show_are_followed() {
    let mut misses = Misses::default();
    for (scales, change) in selectors() {
        let job = Job::default();
        let real = measured(&[Job { change, ..job.clone() }.simulate().0]);
        misses.hold(&predicted(&[job.simulate().0], scales, &change), &real, scales);
        let job = Cluster { ranks: 4, ..Cluster::default() };
        let real = measured(&Cluster { change, ..job.clone() }.simulate().0);
        misses.hold(&predicted(&job.simulate().0, scales, &change), &real, (scales, "ranks"));
    }
    misses.assert_none();
}

#[test]
fn a_findings_gain_is_what_its_fix_gives() {
    let mut misses = Misses::default();
    for (fault, code) in [
        (Fault::DataLoading, "data_loading"),
        (Fault::HostSync, "host_sync"),
        (Fault::HostCompute, "host_compute"),
        (Fault::PageableCopy, "pageable_copy"),
        (Fault::ExposedCopy, "exposed_copy"),
        (Fault::ExposedComm, "exposed_comm"),
        (Fault::Allocator, "allocator"),
        (Fault::LazyLoading, "warm_up"),
        (Fault::SlowStep, "slow_step"),
        (Fault::StreamWait, "stream_wait"),
        (Fault::ProfilerOverhead, "profiler_overhead"),
    ] {
        for (steps, stream_waits) in
            [(8, StreamWaits::Calls), (8, StreamWaits::Records), (11, StreamWaits::Nothing)]
        {
            let healthy = Job { steps, stream_waits, noise_percent: 2, ..Job::healthy() };
            let faulty = analysis(&Job { fault: Some(fault), ..healthy.clone() });
            let finding = faulty
                .findings
                .iter()
                .find(|it| it.code == code)
                .unwrap_or_else(|| panic!("{code}"));
            let after = faulty.devices[0].step_ns() - finding.gain_per_step_ns.unwrap();
            misses.hold(
                &[after as f64],
                &[analysis(&healthy).devices[0].step_ns() as f64],
                (code, steps),
            );
        }
    }
    let eager = Job { gemm_ns: 20_000, operator_ns: 40_000, python_ns: 0, ..Job::healthy() };
    let (before, graphed) = (
        analysis(&eager),
        analysis(&Job { change: Change { cuda_graphs: true, ..NONE }, ..eager }),
    );
    assert_eq!(before.findings[0].code, "launch_bound");
    let after = before.devices[0].step_ns() - before.findings[0].gain_per_step_ns.unwrap();
    misses.hold(&[after as f64], &[graphed.devices[0].step_ns() as f64], "launch_bound");
    misses.assert_none();
}

#[test]
fn findings_are_ranked_by_gain_and_predicted_together() {
    // The CPU is ahead, so the loader hides behind most of the step, and hides the slow copy in turn.
    let job = Job {
        fault: Some(Fault::ExposedCopy),
        data_wait_ns: 40_000_000,
        synchronous: false,
        ..Job::healthy()
    };
    let found = analysis(&job);
    let gains =
        Vec::from_iter(found.findings.iter().map(|it| (&*it.code, it.gain_per_step_ns.unwrap())));
    assert!(
        matches!(gains[..], [("data_loading", 5_000_000..), ("exposed_copy", ..1_000_000)]),
        "{gains:?}"
    );
    let fixed = analysis(&Job { fault: None, data_wait_ns: 0, ..job }).devices[0].step_ns();
    let mut misses = Misses::default();
    misses.hold(
        &[(found.devices[0].step_ns() - found.devices[0].gain_per_step_ns.unwrap()) as f64],
        &[fixed as f64],
        "all",
    );
    misses.assert_none();
}

#[test]
fn a_stragglers_gain_is_what_the_job_gains_without_it() {
    let mut misses = Misses::default();
    for layout in [Layout::Data, Layout::Tensor(4), Layout::Pipeline(2)] {
        for (delay, synchronous) in
            [(Delay::DataLoading, true), (Delay::SlowGpu, true), (Delay::SlowGpu, false)]
        {
            let late = |rank, ns| Straggler { rank, delay, ns, only_step: None };
            // With a second straggler, the first gains only its lead over that one.
            for others in [vec![], vec![late(10, 4_000_000)]] {
                let fixed = Cluster {
                    ranks: 12,
                    layout,
                    synchronous,
                    stream_waits: WAITS[0],
                    stragglers: others.clone(),
                    ..Cluster::default()
                };
                let stragglers = [others, vec![late(2, 7_000_000)]].concat();
                let report = read(&Cluster { stragglers, ..fixed.clone() }.simulate().0).0.report;
                let job = kerntime_ranks::jobs(&report.traces).remove(0);
                assert_eq!((job.findings[0].rank, job.limiting_rank), (2, Some(2)));
                let after =
                    job.step_time_ns.unwrap().median - job.findings[0].gain_per_step_ns.unwrap();
                misses.hold(
                    &[after as f64],
                    &measured(&fixed.simulate().0)[..1],
                    (layout, delay, synchronous, fixed.stragglers.len()),
                );
            }
        }
    }
    misses.assert_none();
}

#[test]
fn a_job_of_256_ranks_replays_whole_and_its_path_leads_to_the_straggler() {
    let stragglers =
        vec![Straggler { rank: 200, delay: Delay::DataLoading, ns: 5_000_000, only_step: None }];
    let job = Cluster { ranks: 256, steps: 3, layers: 1, stragglers, ..Cluster::default() };
    let (given, joined) = read(&job.simulate().0);
    let changes = Changes {
        scales: vec!["host:DataLoader=0".parse().unwrap()],
        rank: Some(200),
        ..Changes::default()
    };
    let diff = predict(given, joined, &changes, |_, _| {}).unwrap();
    let [before, after] = diff.devices[0].critical_path.as_ref().unwrap();
    assert_eq!(
        (before.ranks[0].rank, &*before.limit, &*after.limit),
        (Some(200), "cpu", "kernels")
    );
    let change = Change { spent_in: ("DataLoader", 0.0), rank: Some(200), ..NONE };
    let after = Vec::from_iter(
        diff.devices.iter().map(|it| it.metric("step_time.median").unwrap().change.after),
    );
    let mut misses = Misses::default();
    misses.hold(&after, &measured(&Cluster { change, ..job }.simulate().0), "256 ranks");
    misses.assert_none();
}
