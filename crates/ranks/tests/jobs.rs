//! The view of a job, against simulated clusters whose clocks are seconds apart and drift.

use std::collections::BTreeSet;

use kerntime_analysis::{Operation, Options, Trace};
use kerntime_ranks::TraceReport;
use kerntime_ranks::{Job, jobs};
use kerntime_simulator::{Cluster, ClusterTruth, Delay, Layout, Straggler};

const LAYOUTS: [Layout; 3] = [Layout::Data, Layout::Tensor(4), Layout::Pipeline(4)];

fn analyse(file: String, trace: &[u8]) -> TraceReport {
    let options = Options::default();
    TraceReport { file, analysis: Trace::read(trace, &options).unwrap().analyse(&options).unwrap() }
}

fn traces_of(cluster: &Cluster, prefix: &str) -> (Vec<TraceReport>, ClusterTruth) {
    let (traces, truth) = cluster.simulate();
    let traces = traces.iter().enumerate();
    (traces.map(|(rank, trace)| analyse(format!("{prefix}{rank}.json"), trace)).collect(), truth)
}

#[track_caller]
fn only_job(traces: &[TraceReport]) -> Job {
    let [job] = jobs(traces).try_into().unwrap();
    job
}

fn view(cluster: &Cluster) -> (Job, ClusterTruth) {
    let (traces, truth) = traces_of(cluster, "");
    (only_job(&traces), truth)
}

fn late(rank: u32, delay: Delay) -> Straggler {
    Straggler { rank, delay, ns: 12_000_000, only_step: None }
}

fn with(straggler: Straggler) -> Cluster {
    Cluster { stragglers: vec![straggler], ..Cluster::default() }
}

fn named(job: &Job) -> Vec<u64> {
    job.findings.iter().map(|finding| finding.rank).collect()
}

fn warned(job: &Job) -> Vec<&str> {
    job.warnings.iter().map(|warning| warning.code.as_str()).collect()
}

fn is_near(found: u64, truth: u64, percent: u64) -> bool {
    found.abs_diff(truth) * 100 <= truth * percent
}

/// Without arguments, sub-groups that keep exact pace can be taken for one.
fn is_certain(cluster: &Cluster) -> bool {
    cluster.has_arguments || cluster.layout == Layout::Data
}

/// Each layout, with and without arguments, with the CPU in step and running ahead.
fn variants() -> impl Iterator<Item = Cluster> {
    let cases = LAYOUTS.into_iter().flat_map(|layout| (0..4).map(move |bits| (layout, bits)));
    cases.zip(1..).map(|((layout, bits), seed)| Cluster {
        seed,
        layout,
        ranks: 16,
        has_arguments: bits & 1 == 0,
        synchronous: bits & 2 == 0,
        ..Cluster::default()
    })
}

#[test]
fn a_planted_straggler_is_named_with_its_cost() {
    let mut misses = Vec::new();
    for healthy in variants() {
        // A CPU that runs ahead hides its wait for data.
        let delays =
            [Delay::SlowGpu].into_iter().chain(healthy.synchronous.then_some(Delay::DataLoading));
        for delay in delays {
            let mut rank = healthy.seed as u32 * 5 % healthy.ranks;
            // A later stage's wait for data costs most in the first step, where it may be skew.
            if let (Layout::Pipeline(stages), Delay::DataLoading) = (healthy.layout, delay) {
                rank -= rank % stages;
            }
            let cluster = Cluster { stragglers: vec![late(rank, delay)], ..healthy.clone() };
            let (job, truth) = view(&cluster);
            let instead = if delay == Delay::SlowGpu { "compute" } else { "data_loading" };
            let is_right = matches!(&job.findings[..], [it] if it.rank == u64::from(rank)
                && it.host == Some(Cluster::host(rank))
                && it.device == i64::from(rank % 8)
                && is_near(it.cost_ns, truth.cost_ns, 5)
                && it.instead.as_deref() == Some(instead)
                && !it.suspect);
            if !is_right || job.ranks[0].rank != u64::from(rank) {
                let found = job.findings.iter().map(|it| (it.rank, it.cost_ns, &it.instead));
                misses.push(format!(
                    "{cluster:?}\n  {:?} for {}",
                    Vec::from_iter(found),
                    truth.cost_ns
                ));
            }
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn a_cost_leaves_out_the_wait_for_the_next_slowest_rank() {
    for seed in 1..=3 {
        let straggler = Straggler { ns: 4_000_000, ..late(9, Delay::DataLoading) };
        let cluster = Cluster { seed, ranks: 48, layers: 2, noise_percent: 15, ..with(straggler) };
        let (job, truth) = view(&cluster);
        assert_eq!(named(&job), [9]);
        let cost_ns = job.findings[0].cost_ns;
        assert!(is_near(cost_ns, truth.cost_ns, 5), "{cost_ns} for {}", truth.cost_ns);
    }
}

#[test]
fn a_healthy_job_has_none_however_noisy_or_unevenly_started() {
    for calm in variants() {
        let rough = Cluster { noise_percent: 25, start_skew_ns: 80_000_000, ..calm.clone() };
        for cluster in [calm, rough] {
            assert_eq!(named(&view(&cluster).0), [0; 0], "{cluster:?}");
        }
    }
}

#[test]
fn every_collective_is_matched_and_split_as_it_happened() {
    for healthy in variants() {
        let cluster = Cluster { stragglers: vec![late(6, Delay::SlowGpu)], ..healthy };
        let (job, truth) = view(&cluster);
        let is_certain = is_certain(&cluster);
        assert_eq!(warned(&job).last(), (!is_certain).then_some(&"inferred_groups"), "{cluster:?}");
        assert!(!is_certain || job.collective_count == truth.collective_count, "{cluster:?}");
        for rank in &job.ranks {
            let own = rank.waiting.as_ref().unwrap();
            // The ends of one collective lie 2 µs apart, and clocks drift.
            let error_ns =
                (own.wait_ns + own.start_skew_ns).abs_diff(truth.wait_ns[rank.rank as usize]);
            assert!(
                error_ns < if is_certain { 200_000 } else { 2_000_000 },
                "rank {}, {error_ns} ns: {cluster:?}",
                rank.rank
            );
        }
        let waiting = || job.ranks.iter().map(|rank| rank.waiting.as_ref().unwrap());
        assert_eq!(
            waiting().map(|it| it.caused_wait_ns + it.caused_start_skew_ns).sum::<u64>(),
            waiting().map(|it| it.wait_ns + it.start_skew_ns).sum::<u64>(),
        );
    }
}

#[test]
fn bus_bandwidth_leaves_the_waiting_out() {
    let (job, _) = view(&Cluster { noise_percent: 0, ..with(late(3, Delay::SlowGpu)) });
    let [row] = &job.traffic[..] else { panic!("{:?}", job.traffic) };
    assert_eq!(
        (row.operation, row.size_bytes, row.ranks, row.count),
        (Operation::AllReduce, Some(Cluster::MESSAGE_BYTES), 8, 24)
    );
    let truth = Cluster::MESSAGE_BYTES * 2 * 7 / 8 * 1_000_000_000 / Cluster::TRANSFER_NS;
    assert!(is_near(row.bus_bytes_per_second.unwrap() as u64, truth, 1));

    let (job, _) = view(&Cluster { has_arguments: false, ..Cluster::default() });
    assert_eq!((job.traffic[0].size_bytes, job.traffic[0].bus_bytes_per_second), (None, None));
}

#[test]
fn one_late_step_gives_only_a_suspect() {
    let once = Straggler { only_step: Some(4), ..late(5, Delay::DataLoading) };
    let (job, truth) = view(&with(once));
    let finding = &job.findings[0];
    assert_eq!((named(&job), finding.suspect, finding.late_steps), (vec![5], true, 1));
    assert!(is_near(finding.cost_ns, truth.cost_ns, 5));
    let by_step = &job.ranks[0].waiting.as_ref().unwrap().caused_wait_by_step_ns;
    assert_eq!(by_step.iter().position(|&ns| ns > 70_000_000), Some(3));

    let (job, _) = view(&Cluster { steps: 1, ..with(late(5, Delay::SlowGpu)) });
    assert_eq!((named(&job), job.findings[0].suspect), (vec![5], true));
}

#[test]
fn a_rank_that_is_late_now_and_then_is_found() {
    let stall =
        |step| Straggler { only_step: Some(step), ns: 5_000_000, ..late(5, Delay::DataLoading) };
    let (job, truth) = view(&Cluster {
        steps: 40,
        noise_percent: 1,
        stragglers: vec![stall(9), stall(30)],
        ..Cluster::default()
    });
    let finding = &job.findings[0];
    assert_eq!((named(&job), finding.suspect, finding.late_steps), (vec![5], false, 2));
    assert!(finding.share < 0.02 && is_near(finding.cost_ns, truth.cost_ns, 5), "{finding:?}");
}

#[test]
fn ends_that_lie_far_apart_still_match_without_arguments() {
    let (mut traces, truth) =
        traces_of(&Cluster { has_arguments: false, ..Cluster::default() }, "");
    let mut random = fastrand::Rng::with_seed(1);
    let own = traces.iter_mut().flat_map(|trace| &mut trace.analysis.devices[0].collectives);
    own.flat_map(|own| &mut own.duration_ns).for_each(|ns| *ns += random.u64(..200_000));
    let job = only_job(&traces);
    assert_eq!((job.collective_count, warned(&job)), (truth.collective_count, vec![]));
}

#[test]
fn lateness_at_the_start_alone_is_no_finding() {
    for layout in LAYOUTS {
        let first = Straggler { only_step: Some(1), ns: 90_000_000, ..late(2, Delay::DataLoading) };
        let (job, _) = view(&Cluster { layout, ..with(first) });
        assert_eq!(named(&job), [0; 0], "{layout:?}");
    }
}

#[test]
fn captures_that_begin_apart_are_lined_up() {
    for has_arguments in [true, false] {
        let cluster = Cluster { steps_missed: 2, has_arguments, ..with(late(3, Delay::SlowGpu)) };
        let (mut traces, _) = traces_of(&cluster, "");
        assert_eq!(named(&only_job(&traces)), [3]);
        // Then without the step numbers.
        traces.iter_mut().for_each(|trace| trace.analysis.devices[0].step_source = None);
        let job = only_job(&traces);
        assert_eq!((named(&job), warned(&job)), (vec![3], vec![]));
    }
}

#[test]
fn two_stragglers_share_the_cost() {
    let stragglers = vec![late(1, Delay::SlowGpu), late(6, Delay::SlowGpu)];
    let (job, truth) = view(&Cluster { stragglers, ..Cluster::default() });
    assert!(matches!(named(&job)[..], [1, 6] | [6, 1]), "{:?}", job.findings);
    assert!(is_near(job.findings.iter().map(|it| it.cost_ns).sum(), truth.cost_ns, 5));
}

#[test]
fn a_slow_host_is_found_although_its_ranks_agree() {
    let stragglers = Vec::from_iter((8..16).map(|rank| late(rank, Delay::SlowGpu)));
    let layout = Layout::Tensor(8);
    let (job, truth) = view(&Cluster { ranks: 24, layout, stragglers, ..Cluster::default() });
    assert_eq!(BTreeSet::from_iter(named(&job)), BTreeSet::from_iter(8..16));
    assert!(is_near(job.findings.iter().map(|it| it.cost_ns).sum(), truth.cost_ns, 5));
}

#[test]
fn a_pipeline_without_replicas_gives_only_a_suspect() {
    let healthy = Cluster { ranks: 4, layout: Layout::Pipeline(4), ..Cluster::default() };
    assert_eq!(named(&view(&healthy).0), [0; 0]);
    let slow = Cluster { stragglers: vec![late(2, Delay::SlowGpu)], ..healthy };
    let (mut traces, truth) = traces_of(&slow, "");
    for _with_peers_then_without in 0..2 {
        let job = only_job(&traces);
        assert_eq!((named(&job), job.findings[0].suspect), (vec![2], true));
        assert_eq!(job.collective_count, truth.collective_count);
        let own = traces.iter_mut().flat_map(|trace| &mut trace.analysis.devices[0].collectives);
        own.flat_map(|own| &mut own.kinds).for_each(|kind| kind.peer = None);
    }
}

#[test]
fn two_ranks_are_enough() {
    let (job, truth) = view(&Cluster { ranks: 2, ..with(late(1, Delay::DataLoading)) });
    assert_eq!(named(&job), [1]);
    assert!(is_near(job.findings[0].cost_ns, truth.cost_ns, 5));
    for seed in 0..10 {
        let (job, _) = view(&Cluster { seed, ranks: 2, noise_percent: 10, ..Cluster::default() });
        assert_eq!(named(&job), [0; 0], "{seed}");
    }
}

#[test]
fn missing_ranks_are_named_and_no_one_takes_their_blame() {
    let (mut traces, _) = traces_of(&with(late(3, Delay::SlowGpu)), "");
    traces.retain(|trace| ![3, 7].contains(&trace.analysis.rank.unwrap()));
    let job = only_job(&traces);
    assert_eq!((&job.missing_ranks, named(&job)), (&vec![3, 7], vec![]));
    assert_eq!(warned(&job), ["missing_ranks"]);
}

#[test]
fn ranks_of_different_runs_are_not_matched() {
    let run = |seed| {
        let cluster = Cluster { seed, ranks: 2, noise_percent: 60, ..Cluster::default() };
        traces_of(&cluster, "").0
    };
    for seed in 1..10 {
        let job = only_job(&[run(0).remove(0), run(seed).remove(1)]);
        assert_eq!((warned(&job)[0], named(&job)), ("ranks_not_matched", vec![]), "{seed}");
    }
}

#[test]
fn a_lost_kernel_does_not_shift_the_blame() {
    let (mut traces, _) = traces_of(&with(late(3, Delay::SlowGpu)), "");
    for lost in [0, 5] {
        let own = traces[lost].analysis.devices[0].collectives.as_mut().unwrap();
        own.kind.remove(9);
        for column in [&mut own.start_ns, &mut own.duration_ns, &mut own.exposed_ns] {
            column.remove(9);
        }
        let job = only_job(&traces);
        assert_eq!((named(&job), job.collective_count), (vec![3], 23), "rank {lost}");
        assert!(job.collectives.iter().all(|collective| collective.last_rank == 3));
    }
}

fn unnamed(mut traces: Vec<TraceReport>) -> Vec<TraceReport> {
    for TraceReport { analysis, .. } in &mut traces {
        (analysis.rank, analysis.world_size) = (None, None);
        analysis.devices.iter_mut().for_each(|device| device.rank = None);
    }
    traces
}

#[test]
fn traces_that_name_no_rank_are_one_job_for_each_run() {
    for healthy in variants() {
        let cluster = Cluster { stragglers: vec![late(5, Delay::SlowGpu)], ..healthy };
        let again = Cluster { seed: cluster.seed + 100, ..cluster.clone() };
        let runs = [(&cluster, "a"), (&again, "b")].map(|(it, name)| traces_of(it, name).0);
        let jobs = jobs(&unnamed(runs.concat()));
        let outline = Vec::from_iter(jobs.iter().map(|job| (job.ranks.len(), named(job))));
        assert_eq!(outline, [(16, vec![5]), (16, vec![5])], "{cluster:?}");
        assert!(jobs[0].ranks.iter().all(|it| it.trace as u64 == it.rank), "{cluster:?}");
    }
}

#[test]
fn repeated_runs_of_one_process_are_no_job() {
    for cluster in variants() {
        for noise_percent in [0, 1, 5] {
            let run = |seed| {
                let cluster = Cluster { seed, noise_percent, ranks: 4, ..cluster.clone() };
                analyse(format!("{seed}.json"), &cluster.simulate().0[0])
            };
            let runs = unnamed((0..8).map(run).collect());
            assert!(jobs(&runs).is_empty(), "{noise_percent}% noise in {cluster:?}");
        }
    }
}

#[test]
fn captures_and_jobs_are_told_apart() {
    let slow = Cluster { seed: 2, ..with(late(4, Delay::SlowGpu)) };
    let outline = |prefixes: [&str; 2]| {
        let traces =
            [traces_of(&Cluster::default(), prefixes[0]).0, traces_of(&slow, prefixes[1]).0];
        let jobs = jobs(&traces.concat());
        Vec::from_iter(jobs.iter().map(|job| (job.name.clone(), job.capture, named(job))))
    };
    assert_eq!(outline(["a-", "b-"]), [(".".into(), 1, vec![]), (".".into(), 2, vec![4])]);
    assert_eq!(outline(["a/", "b/"]), [("a".into(), 1, vec![]), ("b".into(), 1, vec![4])]);
}

#[test]
fn two_runs_are_not_mixed_however_their_files_are_laid_out() {
    let runs = [(1, 1), (2, 6)].map(|(seed, rank)| {
        traces_of(&Cluster { seed, steps: 3, ..with(late(rank, Delay::SlowGpu)) }, "").0
    });
    let outline = |file: fn(usize, usize) -> String| {
        let mut traces = runs.concat();
        traces.iter_mut().enumerate().for_each(|(at, it)| it.file = file(at / 8, at % 8));
        traces.sort_by(|a, b| a.file.cmp(&b.file));
        let jobs = jobs(&traces);
        let found = Vec::from_iter(jobs.iter().map(|job| (job.ranks.len(), named(job))));
        assert_eq!(found, [(8, vec![1]), (8, vec![6])], "{}", file(0, 0));
        jobs[1].name.clone()
    };
    assert_eq!(outline(|run, rank| format!("run{run}/n{}/{rank}.json", rank / 4)), "run1");
    assert_eq!(outline(|run, rank| format!("n{}/run{run}/{rank}.json", rank / 4)), "*/run1");
    assert_eq!(outline(|run, rank| format!("r{rank}/{}/trace.json", 100 * (run + 1) + rank)), ".");
    // The second run got other hosts, whose names sort before and after the first run's.
    outline(|run, rank| {
        let host = [["m", "m"], ["a", "z"]][run][rank / 4];
        format!("{host}_70{rank}.171219549550{run}.pt.trace.json")
    });
}

#[test]
fn halves_of_different_runs_are_not_taken_for_a_sound_job() {
    // The first agrees with the other half within each step, and the second nowhere.
    for other in [Cluster::default(), Cluster { seed: 2, noise_percent: 60, ..Cluster::default() }]
    {
        let mut traces = traces_of(&with(late(1, Delay::SlowGpu)), "").0;
        traces.truncate(4);
        traces.extend(traces_of(&other, "").0.split_off(4));
        let job = only_job(&traces);
        assert_eq!(warned(&job).first(), Some(&"ranks_not_matched"), "{other:?}");
        assert!(job.findings.iter().all(|finding| finding.suspect), "{:?}", job.findings);
    }
}

#[test]
fn a_folder_for_each_host_is_still_one_job() {
    let (mut traces, _) = traces_of(&Cluster { ranks: 16, ..with(late(9, Delay::SlowGpu)) }, "");
    for trace in &mut traces {
        trace.file = format!("{}/{}", trace.analysis.host.as_ref().unwrap(), trace.file);
    }
    let job = only_job(&traces);
    assert_eq!((job.ranks.len(), named(&job)), (16, vec![9]));
}

#[test]
fn a_host_is_also_known_by_the_file_name() {
    let (mut traces, _) = traces_of(&Cluster { ranks: 2, ..Cluster::default() }, "");
    for (trace, worker) in traces.iter_mut().zip(["gpu_7.lab_31337", "rank_01"]) {
        trace.analysis.host = None;
        trace.file = format!("logs/{worker}.1712195495505582988.pt.trace.json.gz");
    }
    let hosts =
        BTreeSet::from_iter(only_job(&traces).ranks.into_iter().map(|it| (it.rank, it.host)));
    assert_eq!(hosts, [(0, Some("gpu_7.lab".to_owned())), (1, None)].into());
}

#[test]
fn one_rank_with_far_more_steps_does_not_size_the_job() {
    let (mut traces, _) = traces_of(&Cluster { steps: 2, ..Cluster::default() }, "");
    let steps = &mut traces[0].analysis.devices[0].steps;
    steps.resize(10_000, steps[1].clone());
    assert_eq!(only_job(&traces).steps.len(), 16);
}

#[test]
fn any_numbers_in_a_stored_report_are_survived() {
    let cluster = Cluster { ranks: 4, steps: 3, layout: Layout::Tensor(2), ..Cluster::default() };
    let (sound, _) = traces_of(&cluster, "");
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let mut traces = sound.clone();
        for _ in 0..random.usize(1..30) {
            let odd =
                [0, 1, 1 << 45, 1 << 59, u64::MAX, random.u64(..50_000_000)][random.usize(..6)];
            let analysis = &mut traces[random.usize(..4)].analysis;
            let device = &mut analysis.devices[0];
            let own = device.collectives.as_mut().unwrap();
            let at = random.usize(..own.kind.len());
            match random.usize(..40) {
                0 => device.rank = Some(odd),
                1 => analysis.world_size = Some(odd),
                2 => own.groups[0].size = Some(odd),
                3 => device.in_window.window_ns = odd,
                4..8 => device.steps[at % 3].start_ns = odd,
                8..12 => own.kind[at] = odd as u32,
                12..20 => own.start_ns[at] = odd,
                20..30 => own.duration_ns[at] = odd,
                _ => own.exposed_ns[at] = odd,
            }
        }
        for job in jobs(&traces) {
            assert!(job.ranks.len() >= 2 && job.findings.len() < job.ranks.len());
        }
    }
}

#[test]
fn on_one_clock_each_collective_ends_together_and_the_straggler_comes_last() {
    for layout in LAYOUTS {
        let (traces, _) = traces_of(&Cluster { layout, ..with(late(5, Delay::SlowGpu)) }, "");
        let line_up = kerntime_ranks::line_up(&traces, 0).unwrap();
        assert!(line_up.ranks.iter().all(|rank| rank.is_tied), "{layout:?}");
        let mut lead_ns = vec![0; line_up.ranks.len()];
        for it in line_up.collectives.iter().filter(|it| it.operation == Operation::AllReduce) {
            let ends = it.parts.iter().map(|part| {
                line_up.ranks[part.member].shift_ns + part.start_ns + part.duration_ns as i64
            });
            // The clocks drift, too.
            assert!(ends.clone().max().unwrap() - ends.min().unwrap() < 50_000, "{layout:?}");
            let [.., next, last] = &it.parts[..] else { panic!() };
            lead_ns[last.member] += next.early_ns;
        }
        // The other stages of its pipeline come as late.
        let is_last = lead_ns.iter().max() == Some(&lead_ns[5]);
        assert!(is_last || layout == Layout::Pipeline(4), "{layout:?}");
    }
}
