//! From CUPTI's records to the report, to the nanosecond.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::rig::{RELEASES, WORK, assert_has, events, names, rig, run, warning_codes};

/// Two steps of 10 µs, the first of which opens before CUDA starts. Records come out of order.
///
/// ```text
/// µs       1   2   3   4   5   6   7   8   9   10  11  12  13  14  15  16  17  18  19  20  21
/// stream 7     [ scale    ]       [copy]                   [a ][b ]            [fill]
/// stream 9         [ nccl     ]
/// ```
const TWO_STEPS: &str = "
    push ProfilerStep#0 1000; init
    kernel _Z5scaleIfEvPT_ 2001 5000 1; runtime cudaLaunchKernel 1200 1700 1
    runtime cudaGetDevice 1100 1150 9
    thread; on 0 9; driver cuLaunchKernel 1800 1900 2; kernel ncclAllReduce 3000 6003 2; end
    runtime cudaMemcpyAsync 6500 6800 3; copy 4096 7000 8000 3
    sync - 8100 8200 4; overhead - 8300 8400
    pop - 11000; push ProfilerStep#1 11000
    runtime cudaGraphLaunch 12000 12900 5
    on 0 7 42; kernel b 14000 15007 5; kernel a 13000 14000 5; on 0 7
    driver cuMemsetD8_v2 17000 17500 6; fill 64 18000 19000 6
    release 100 9000; allocate 300 1300; allocate 100 1400; allocate 50 9500
    pop - 21000";

#[test]
fn the_report_equals_the_scripted_answer_under_every_cupti() {
    for release in RELEASES {
        let rig = rig!(release);
        let run = rig.record("", TWO_STEPS);
        assert_eq!(
            (run.status, run.stdout.as_str()),
            (Some(0), "cuInit 0\n"),
            "{release}: {run:?}"
        );
        assert!(run.stderr.contains("Activity ratio"), "{run:?}");
        rig.assert_status("complete", "");

        let step = |active, exposed_comm, [host, launch, queued]: [u32; 3]| {
            json!({
                "window_ns": 10_000, "kernel_count": 2, "kernel_active_ns": active,
                "exposed_comm_ns": exposed_comm, "exposed_copy_ns": 1000,
                "idle": {"host_ns": host, "launch_ns": launch, "queued_ns": queued, "unknown_ns": 0},
            })
        };
        let expected = json!({
            "warnings": [],
            "devices": [{
                "device": 0, "name": "Double GPU 0", "window_source": "steps",
                "in_file": {"kernel_count": 4, "kernel_active_ns": 6009, "kernel_sum_ns": 8009, "gpu_span_ns": 16_999},
                "steps": [step(4002, 1003, [3697, 800, 501]), step(2007, 0, [4993, 1400, 600])],
            }],
        });
        assert_has(&rig.report(&rig.only_trace_file()), expected);
        events_have_the_fields_of_kineto(&rig.trace(&rig.only_trace_file()));
    }
}

fn events_have_the_fields_of_kineto(trace: &serde_json::Value) {
    let all = |category| json!(Vec::from_iter(events(trace, category)));
    let kernel = |name| events(trace, "kernel").find(|event| event["name"] == name).unwrap();
    let launch = json!({"grid": [2, 3, 4], "block": [32, 5, 6], "registers per thread": 40, "shared memory": 1024});
    assert_has(kernel("void scale<float>(float*)"), json!({"pid": 0, "tid": 7, "args": launch}));
    assert_has(
        kernel("a"),
        json!({"args": {"graph id": 42, "graph node id": 42_u64 << 32, "correlation": 5}}),
    );
    assert_has(kernel("ncclAllReduce"), json!({"args": {"stream": 9, "context": 100}}));
    let copied = json!({"bytes": 4096, "memory bandwidth (GB/s)": 4.096});
    assert_has(
        &all("gpu_memcpy"),
        json!([{"name": "Memcpy HtoD (Pinned -> Device)", "args": copied}]),
    );
    assert_has(&all("gpu_memset"), json!([{"name": "Memset (Device)", "args": {"bytes": 64}}]));
    assert_has(
        &all("cuda_sync"),
        json!([{"name": "Stream Sync", "pid": 0, "tid": 1_000_007, "dur": 0.1}]),
    );
    assert_has(&all("overhead"), json!([{"name": "Buffer Flush", "dur": 0.1}]));
    let totals = [300, 400, 300, 350]
        .map(|total| json!({"name": "[memory]", "args": {"Total Reserved": total}}));
    assert_has(&all("cpu_instant_event"), json!(totals));
    assert_eq!(
        names(trace, "cuda_runtime"),
        ["cudaGraphLaunch", "cudaLaunchKernel", "cudaMemcpyAsync"]
    );
    assert_eq!(names(trace, "cuda_driver"), ["cuLaunchKernel", "cuMemsetD8_v2"]);
    assert_eq!(events(trace, "ac2g").count(), 5 + 6);
    assert_has(
        &trace["deviceProperties"][1],
        json!({"id": 1, "numSms": 84, "totalGlobalMem": 80_u64 << 30}),
    );
}

#[test]
fn lost_records_are_counted_and_shown() {
    for release in RELEASES {
        let rig = rig!(release);
        let script =
            "unfinished late 2000 2050 1; finish; kernel zero 0 0 1; kernel backwards 900 800 1
                      drop 5; unfinished never 3000 4000 1";
        let run = rig.record("", &format!("init; {WORK}; {script}"));
        assert_has(
            &rig.summary(),
            json!({"traces": [{"dropped_records": 5, "untimed_records": 3}]}),
        );
        let expected = json!({
            "warnings": [{"code": "untimed_events", "count": 3}, {"code": "dropped_records", "count": 5}],
            "devices": [{"in_file": {"kernel_count": 2, "kernel_sum_ns": 750}}],
        });
        let mut report = rig.report(&rig.only_trace_file());
        report["warnings"].as_array_mut().unwrap().sort_by_key(|warning| warning["count"].as_u64());
        assert_has(&report, expected);
        assert!(
            run.stderr.contains(&report["warnings"][1]["message"].as_str().unwrap()[..20]),
            "{run:?}"
        );
    }
}

#[test]
fn lost_records_are_shown_without_a_report_too() {
    let rig = rig!();
    assert_eq!(rig.record("--quiet", &format!("init; {WORK}")).stderr, "");
    let run = rig.record("--quiet --force", &format!("init; {WORK}; drop 5; kernel zero 0 0 1"));
    assert!(run.stderr.contains("5 dropped, 1 untimed"), "{run:?}");
}

#[test]
fn a_record_that_cupti_cannot_step_over_is_a_loss() {
    let rig = rig!();
    rig.record("", &format!("init; {WORK}; unknown"));
    assert_has(&rig.summary(), json!({"traces": [{"dropped_records": 1}]}));
}

#[test]
fn many_buffers_lose_nothing() {
    for release in RELEASES {
        let rig = rig!(release);
        rig.record("--quiet", "init; flood 40000");
        let totals = json!({"kernel_count": 20_000, "kernel_sum_ns": 20_000_000, "gpu_span_ns": 19_999 * 3001 + 1000});
        assert_has(
            &rig.report(&rig.only_trace_file()),
            json!({"warnings": [], "devices": [{"in_file": totals}]}),
        );
    }
}

#[test]
fn a_stalled_disk_costs_records_and_neither_waiting_nor_memory() {
    let rig = rig!();
    // The flood ends, so it was not made to wait. A small --max-size only keeps the trace quick.
    rig.record("--quiet --max-size 20MB", "init; stall_disk 1; flood 6000000; stall_disk 0");
    let summary = rig.summary();
    assert!(summary["traces"][0]["dropped_records"].as_u64() > Some(1_000_000), "{summary}");
    assert!(summary["peak_rss_bytes"].as_u64().unwrap() < 120_000_000, "{summary}");
}

#[test]
fn a_copy_between_gpus_names_both() {
    for release in RELEASES {
        let rig = rig!(release);
        rig.record("", "init; on 1 7; peer 8 100 300 77");
        let trace = rig.trace(&rig.only_trace_file());
        let args = json!({"correlation": 77, "fromDevice": 1, "toDevice": 2, "bytes": 8});
        let expected = json!({"name": "Memcpy PtoP (Device -> Device)", "pid": 1, "args": args});
        assert_has(events(&trace, "gpu_memcpy").next().unwrap(), expected);
    }
}

#[test]
fn ranges_line_up_with_a_cupti_on_another_clock() {
    let rig = rig!();
    let script = format!("init; push ProfilerStep#0 1; {WORK}; pop - 50000000000");
    // As on WSL, where CUPTI counts from boot.
    run(rig.recorder("", &script).env("DOUBLE_CLOCK_OFFSET", "-1000000000000000000"));
    let trace = rig.trace(&rig.only_trace_file());
    let start_us = |category| events(&trace, category).next().unwrap()["ts"].as_f64().unwrap();
    assert!((start_us("kernel") - start_us("user_annotation")).abs() < 5e6, "{trace}");
}

#[test]
fn every_form_of_nvtx_is_recorded() {
    let rig = rig!();
    let run = rig.record("", &format!("init; {WORK}; nvtx; push unclosed"));
    assert_eq!(run.status, Some(0), "{run:?}");
    assert_eq!(rig.names_by_trace("user_annotation"), [["across threads", "registered", "wide é"]]);
    assert_eq!(rig.names_by_trace("cpu_instant_event"), [["mark \"\u{fffd}\""]]);
}

#[test]
fn each_process_gets_a_trace_of_its_own() {
    for release in RELEASES {
        let rig = rig!(release);
        // The last child is forked once CUDA runs, and inherits its parent's exit handler.
        let script = "push before; pop
            fork; setenv RANK=1; init; kernel one 100 300 1; end
            fork; setenv RANK=2; init; end
            setenv RANK=0; init; kernel zero 100 200 1
            fork; push inherited; pop; end";
        assert_eq!(rig.record("", script).status, Some(0));
        rig.assert_status("complete", "");
        assert_eq!(rig.names_by_trace("kernel"), [["zero"], ["one"]]);
        assert_eq!(rig.names_by_trace("user_annotation"), [&["before"][..], &[]]);
        for (rank, file) in rig.trace_files().iter().enumerate() {
            assert!(file.starts_with(&format!("out/traces/rank{rank}.")));
            let expected = json!({"rank": rank, "devices": [{"in_file": {"kernel_sum_ns": 100 + 100 * rank}}]});
            assert_has(&rig.report(file), expected);
        }
    }
}

#[test]
fn the_summary_identifies_each_trace_and_holds_no_environment() {
    let rig = rig!("12.8");
    run(rig.recorder("", &format!("init; {WORK}")).env("API_TOKEN", "hunter2"));
    let (summary, file) = (rig.summary(), rig.only_trace_file());
    let bytes = std::fs::read(rig.path(&file)).unwrap();
    let sha256 = String::from_iter(Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")));
    let expected = json!({
        "schema": "kerntime.recording/1", "status": "complete", "reason": null, "exit_status": 0,
        "driver_version": "999.1", "cuda_driver_version": 12_080, "cupti_version": 26,
        "devices": [{"name": "Double GPU 0", "compute_capability": "8.6"}, {"name": "Double GPU 1"}],
        "traces": [{"size_bytes": bytes.len(), "sha256": sha256, "cut_short": false}],
    });
    assert_has(&summary, expected);
    assert!(
        summary["wall_time_ns"].as_u64() > Some(0)
            && summary["peak_rss_bytes"].as_u64() > Some(1 << 20)
    );
    assert!(!format!("{summary}{}", rig.trace(&file)).contains("hunter2"));
    assert_eq!(warning_codes(&rig.report("out")), [""; 0]);
}

#[test]
#[ignore = "needs KERNTIME_HTA_PYTHON, a Python with HolisticTraceAnalysis"]
fn holistic_trace_analysis_agrees() {
    const PROGRAM: &str = "
from hta.trace_analysis import TraceAnalysis
table = TraceAnalysis(trace_dir='out/traces').get_temporal_breakdown(visualize=False)
print(table.sort_values('rank').to_json(orient='records'))";
    let rig = rig!();
    let work = "runtime cudaLaunchKernel 1000 6000 1; kernel gemm 10300 510700 1
                runtime cudaLaunchKernel 7000 9000 2; kernel relu 700100 950900 2";
    let more = "runtime cudaLaunchKernel 9100 9900 3; on 0 9; kernel add 900000 1200000 3";
    rig.record("", &format!("fork; setenv RANK=1; init; {work}; {more}; end; setenv RANK=0; init; {work}; await_file sampled"));

    let run = run(rig
        .command(&std::env::var("KERNTIME_HTA_PYTHON").expect("KERNTIME_HTA_PYTHON"))
        .args(["-c", PROGRAM]));
    assert_eq!(run.status, Some(0), "{run:?}");
    let theirs: serde_json::Value =
        serde_json::from_str(run.stdout.lines().last().unwrap()).unwrap();
    assert_eq!(rig.trace_files().len(), 2);
    for (rank, file) in rig.trace_files().iter().enumerate() {
        let ours = &rig.report(file)["devices"][0]["in_file"];
        for (their_key, our_key) in
            [("compute_time(us)", "kernel_active_ns"), ("kernel_time(us)", "gpu_span_ns")]
        {
            // It rounds both ends of each kernel to whole microseconds.
            let difference_us =
                theirs[rank][their_key].as_f64().unwrap() - ours[our_key].as_f64().unwrap() / 1e3;
            assert!(difference_us.abs() <= 4.0, "{theirs} {ours}");
        }
    }
}
