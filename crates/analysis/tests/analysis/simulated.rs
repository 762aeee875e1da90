//! Whole simulated jobs against their known answers.

use kerntime_analysis::Options;
use kerntime_simulator::{Job, StepTruth};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::analyse_bytes as analyse;

fn job() -> impl Strategy<Value = Job> {
    let times = (0..3_000_000_u64, 0..200_000_u64, 8_000..500_000_u64, 0..2_000_000_u64);
    (any::<u64>(), 1..6_u32, 1..6_u32, 0..8_u32, times).prop_map(
        |(seed, steps, layers, device, (data_wait_ns, operator_ns, gemm_ns, all_reduce_ns))| Job {
            seed,
            steps,
            layers,
            device,
            data_wait_ns,
            operator_ns,
            gemm_ns,
            all_reduce_ns,
            noise_percent: 30,
            ..Job::default()
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_step_matches_the_simulator(job in job(), synchronous: bool) {
        let (trace, truth) = Job { synchronous, ..job }.simulate();
        let analysis = analyse(&trace, &Options::default());
        let found = analysis.devices[0].steps.iter().map(|step| StepTruth {
            time_ns: step.activity.window_ns,
            host_time_ns: step.host_time_ns.unwrap(),
            kernel_count: step.activity.kernel_count,
            compute_ns: step.activity.compute_ns,
            comm_ns: step.activity.comm_ns,
            exposed_comm_ns: step.activity.exposed_comm_ns,
            exposed_copy_ns: step.activity.exposed_copy_ns,
        });
        prop_assert_eq!(Vec::from_iter(found), truth.steps);
        prop_assert_eq!((analysis.devices[0].device, analysis.simulated), (job.device.into(), true));
    }

    #[test]
    fn in_a_synchronous_loop_no_step_moves(job in job()) {
        let trace = Job { synchronous: true, ..job }.simulate().0;
        let moved = analyse(&trace, &Options::default());
        let unmoved = analyse(&trace, &Options::default().window(kerntime_analysis::Window::HostSteps));
        prop_assert_eq!(&moved.devices[0].steps, &unmoved.devices[0].steps);
    }
}

#[test]
fn the_thread_count_changes_nothing() {
    let trace = Job { steps: 60, synchronous: false, ..Job::default() }.simulate().0;
    assert!(trace.len() > 3_000_000, "it must take many blocks");
    let alone = analyse(&trace, &Options::default());
    for threads in [2, 3, 4, 16] {
        assert_eq!(analyse(&trace, &Options::default().threads(threads)), alone);
    }
}

#[test]
fn a_clean_trace_gets_no_warning() {
    assert_eq!(analyse(&Job::default().simulate().0, &Options::default()).warnings, []);
}
