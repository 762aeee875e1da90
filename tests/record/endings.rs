//! However the workload or kerntime ends, what reached the spool becomes a trace.

use serde_json::json;

use crate::rig::{RELEASES, Rig, WORK, assert_has, rig, run, start, warning_codes};

#[track_caller]
fn assert_work_is_kept(rig: &Rig) {
    let report = rig.report(&rig.only_trace_file());
    assert_has(
        &report,
        json!({"devices": [{"in_file": {"kernel_count": 1, "kernel_sum_ns": 700}}]}),
    );
    let is_cut = rig.summary()["status"] == "cut_short";
    assert_eq!(warning_codes(&report), Vec::from_iter(is_cut.then_some("capture_cut_short")));
    assert_eq!(rig.names_in("out"), ["recording.json", "traces"]);
    assert_eq!(rig.names_in("tmp"), [""; 0]);
}

/// The kernel comes first and alone, so that the first write to the spool is sure to hold it.
const FLUSHED: &str = "init; kernel gemm 300 1000 1; await_write";

#[test]
fn every_way_of_ending_keeps_the_work_and_the_status() {
    for release in RELEASES {
        for (ending, exit_status, status) in [
            ("exit 3", 3, "complete"),
            ("_exit 4", 4, "cut_short"),
            ("raise 2", 130, "cut_short"),
            ("raise 15", 143, "cut_short"),
            ("raise 9", 137, "cut_short"),
            ("raise 11", 139, "cut_short"),
        ] {
            let rig = rig!(release);
            let run = rig.record("", &format!("{FLUSHED}; {ending}"));
            assert_eq!(run.status, Some(exit_status), "{release}, {ending}: {run:?}");
            assert_has(&rig.summary(), json!({"status": status, "exit_status": exit_status}));
            assert_work_is_kept(&rig);
        }
    }
}

#[test]
fn signals_to_kerntime_reach_the_workload() {
    for (signal, exit_status) in [("TERM", 143), ("USR1", 138)] {
        let rig = rig!();
        let recorder =
            start(&mut rig.recorder("", &format!("{FLUSHED}; touch ready; await_file never")));
        rig.await_file("ready");
        recorder.signal(signal);
        assert_eq!(recorder.finish().status, Some(exit_status));
        rig.assert_status("cut_short", "without flushing");
        assert_work_is_kept(&rig);
    }
}

#[test]
fn a_reset_of_the_device_flushes_first() {
    let rig = rig!();
    rig.record("", &format!("init; {WORK}; call cudaDeviceReset; _exit 0"));
    assert_work_is_kept(&rig);
}

#[test]
fn a_full_disk_ends_the_capture_and_not_the_workload() {
    for release in RELEASES {
        let rig = rig!(release);
        let run = rig.record(
            "",
            &format!("{FLUSHED}; fill_disk; kernel lost 2000 3000 2; await_off; exit 5"),
        );
        assert_eq!(run.status, Some(5), "{run:?}");
        rig.assert_status("cut_short", "No space left on device");
        assert_work_is_kept(&rig);
    }
}

#[test]
fn the_spools_of_a_killed_kerntime_are_recovered() {
    for release in RELEASES {
        let rig = rig!(release);
        let script =
            format!("./workload 'init; touch ready; await_file killed; {WORK}'; touch done");
        let recorder = start(&mut rig.shell("", &script));
        rig.await_file("ready");
        let early = run(&mut rig.kerntime("record --recover out"));
        assert!(early.status == Some(2) && early.stderr.contains("still running"), "{early:?}");
        recorder.signal("KILL");
        assert_eq!(recorder.finish().status, None);
        rig.write("killed", "");
        rig.await_file("done");

        let recovery = run(&mut rig.kerntime("record --recover out"));
        assert!(recovery.status == Some(0) && recovery.stderr.contains("gemm"), "{recovery:?}");
        assert_has(&rig.summary(), json!({"status": "complete", "exit_status": null}));
        assert_work_is_kept(&rig);
        let again = run(&mut rig.kerntime("record --recover out"));
        assert!(
            again.status == Some(2) && again.stderr.contains("nothing to recover"),
            "{again:?}"
        );
    }
}

#[test]
fn recovery_stops_the_tracing_of_a_workload_that_still_runs() {
    let rig = rig!();
    let recorder =
        start(&mut rig.recorder("", &format!("init; {WORK}; touch ready; await_off; touch done")));
    rig.await_file("ready");
    recorder.signal("KILL");
    recorder.finish();
    assert_eq!(run(&mut rig.kerntime("record --recover out")).status, Some(0));
    rig.await_file("done");
    assert_work_is_kept(&rig);
}

#[test]
fn a_trace_that_cannot_be_written_keeps_its_spool() {
    let rig = rig!();
    rig.write("out/traces", "a file in the way");
    let failed = rig.record("", &format!("init; {WORK}"));
    assert!(failed.stderr.contains("kerntime record --recover out"), "{failed:?}");
    rig.assert_status("capture_failed", "cannot write the trace");

    std::fs::remove_file(rig.path("out/traces")).unwrap();
    assert_eq!(run(&mut rig.kerntime("record --recover out")).status, Some(0));
    rig.assert_status("complete", "");
    assert_work_is_kept(&rig);
}

#[test]
fn a_process_that_outlives_the_command_is_let_go() {
    let rig = rig!();
    let daemon = format!("./workload 'init; {WORK}; touch ready; await_off; touch done'");
    run(&mut rig.shell("", &format!("{daemon} & until [ -e ready ]; do sleep 0.01; done")));
    rig.await_file("done");
    rig.assert_status("cut_short", "outlived the command");
    assert_work_is_kept(&rig);
}
