//! Qualification reports: ours, and those of another producer.

use serde_json::{Value, json};

use super::numbers;
use crate::{Folder, gzip, trace};

const TELEMETRY: &str = "/profiled_models/a/cuda_telemetry";

fn exported() -> (Folder, Value) {
    let recorded = trace().replacen(
        '{',
        r#"{"kerntimeCapture": {"nvml_unavailable": "no driver",
            "torch_memory": [{"device": 0, "peak_allocated_bytes": 7}]},"#,
        1,
    );
    let folder = Folder::new()
        .with("out/a.chrome.json", recorded)
        .with("out/b.json.gz", gzip(trace()))
        .with("out/recording.json", "{\"status\": \"complete\"}");
    let line = "export out --format qualification --samples-per-step 8 -o q.json";
    let run = folder.run(&Vec::from_iter(line.split(' ')));
    assert_eq!(run.status, 0, "{}", run.stderr);
    let report = folder.read_json("q.json");
    (folder, report)
}

#[test]
fn an_export_verifies_against_its_traces() {
    let (folder, report) = exported();
    let on_host = folder.report(&["out/a.chrome.json", "--window", "host-steps"]);
    let activity = &on_host["traces"][0]["devices"][0]["in_window"];
    let model = &report["profiled_models"]["a"];
    assert_eq!(report["model_count"], 2);
    assert_eq!(report["raw_profiler_artifacts"][1]["file"], "out/b.json.gz");
    assert_eq!(model["cuda_telemetry"]["gpu_activity_ratio"], activity["activity_ratio"]);
    assert_eq!(model["nvml_diagnostic"], json!({"result": "UNAVAILABLE", "error": "no driver"}));
    assert_eq!([&model["peak_allocated_vram_bytes"], &model["total_samples"]], [7, 32]);
    assert_eq!(report["profiled_models"]["b"].get("nvml_diagnostic"), None);
    folder.verify(&["q.json"]).assert_check(0, "pass", &["b: cuda_kernel_sum_time_us"]);

    for pointer in numbers(report.pointer(TELEMETRY).unwrap(), TELEMETRY) {
        let mut changed = report.clone();
        let number = changed.pointer_mut(&pointer).unwrap();
        *number =
            number.as_u64().map_or(json!(number.as_f64().unwrap() + 0.002), |it| json!(it + 99));
        folder.save("q.json", changed.to_string());
        let claim = pointer[TELEMETRY.len()..].split('/').nth(1).unwrap();
        folder.verify(&["q.json"]).assert_check(1, "fail", &[claim]);
    }
}

/// Two kernels of 30 µs, on two streams, overlap by 10 µs in a range of 100 µs.
#[test]
fn another_producers_report_is_recomputed_with_its_tolerance() {
    let kernel = |ts, stream| {
        let args = json!({"device": 0, "stream": stream});
        json!({"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "ts": ts, "dur": 30, "args": args})
    };
    for range in ["ProfilerStep#1", "train_step"] {
        let host = |cat, name, dur| json!({"ph": "X", "cat": cat, "name": name, "pid": 9, "ts": 5, "dur": dur});
        let events = [
            host("cpu_op", "all", 300),
            host("user_annotation", range, 100),
            kernel(10, 7),
            kernel(30, 8),
        ];
        let folder =
            Folder::new().with("env/gate/m.json", json!({"traceEvents": events}).to_string());
        let trace = folder.report(&["env"])["traces"][0].take();
        let verify = |merged: f64, window: f64| {
            let telemetry = json!({
                "trace_file": "m.json", "trace_sha256": trace["sha256"],
                "cuda_active_merged_kernel_time_us": merged, "cuda_kernel_sum_time_us": 60.0,
                "profile_observation_window_us": window, "gpu_activity_ratio": merged / window,
                "cuda_kernels_observed": 2, "gpu_streams": ["7", "8"], "cuda_runtime_events": 5,
            });
            let artifact = json!({"file": r"env\gate\m.json", "sha256": trace["sha256"]});
            let report = json!({
                "profiled_models": {"m": {"cuda_telemetry": telemetry}},
                "raw_profiler_artifacts": [artifact],
            });
            folder.save("q.json", report.to_string());
            folder.verify(&["q.json"])
        };
        verify(50.0004, 100.0).assert_check(0, "unchecked", &["cuda_runtime_events"]);
        verify(50.001, 100.0).assert_check(1, "fail", &["merged_kernel_time"]);
        verify(50.0, 90.0).assert_check(1, "fail", &["observation_window"]);
    }
}

mod corpus {
    use super::*;

    const PUBLISHED: &str =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/published/qualification-report.json");

    #[test]
    #[ignore = "needs ../shared"]
    fn the_published_report_holds_as_far_as_it_can_without_its_traces() {
        let folder = Folder::new();
        let run = folder.verify(&[PUBLISHED]);
        for model in ["STATIC-L", "STATIC-N"] {
            run.assert_check(1, "missing", &[&format!("{model}.chrome.json: sha256")]);
            run.assert_check(1, "pass", &[&format!("{model}.metrics.json: sha256")]);
            run.assert_check(1, "pass", &[model, "rounding"]);
            for claim in ["gpu_activity_ratio", "dataloader_bytes_per_second", "mean_loss"] {
                run.assert_check(1, "pass", &[model, claim]);
            }
        }
        assert!(run.checks("pass").iter().all(|check| !check.contains("chrome.json")));
        assert_eq!(folder.verify(&[PUBLISHED, "--allow-missing"]).status, 0);

        let mut report = folder.read_json(PUBLISHED);
        report["profiled_models"]["STATIC-N"]["cuda_telemetry"]["gpu_activity_ratio"] = json!(0.3);
        folder.save("edited.json", report.to_string());
        let run = folder.verify(&["edited.json", "--allow-missing"]);
        run.assert_check(1, "fail", &["STATIC-N: gpu_activity_ratio"]);
        run.assert_check(1, "fail", &["STATIC-N.metrics.json"]);
    }
}

#[test]
fn numbers_that_agree_only_with_each_other_fail() {
    let (folder, report) = exported();
    let mut faster = report.clone();
    let model = &mut faster["profiled_models"]["a"];
    (model["synchronized_wall_time_seconds"], model["samples_per_second"]) =
        (json!(0.5), json!(64.0));
    let mut busier = report;
    let telemetry = busier.pointer_mut(TELEMETRY).unwrap();
    (telemetry["gpu_activity_ratio"], telemetry["gpu_activity_percent_of_profiled_step"]) =
        (Value::Null, json!(99));
    for (forged, claim) in [(faster, "samples_per_second"), (busier, "gpu_activity_percent")] {
        folder.save("q.json", forged.to_string());
        folder.verify(&["q.json"]).assert_check(1, "fail", &[claim]);
    }
}
