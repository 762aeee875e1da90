//! Real traces from `../shared`. `cargo xtask test` runs these when that folder is there.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::{Folder, column};

pub(crate) fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/corpus").join(name)
}

fn report(name: &str, flags: &[&str]) -> Value {
    Folder::new().report(&[&[path(name).to_str().unwrap()], flags].concat())["traces"][0].take()
}

pub(crate) fn json(name: &str) -> Value {
    let mut bytes = fs::read(path(name)).unwrap();
    if name.ends_with(".gz") {
        let packed = std::mem::take(&mut bytes);
        flate2::read::MultiGzDecoder::new(&packed[..]).read_to_end(&mut bytes).unwrap();
    }
    serde_json::from_slice(&bytes).unwrap()
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn sum(rows: &Value, field: &str) -> u64 {
    column(rows, field).iter().map(|value| value.as_u64().unwrap()).sum()
}

#[test]
#[ignore = "needs ../shared"]
fn totals_reconcile_and_an_export_gives_the_same_devices() {
    let folder = Folder::new();
    let all = folder.report(&[path("").to_str().unwrap()]);
    let with_work = Vec::from_iter(
        list(&all["traces"]).iter().filter(|trace| !list(&trace["devices"]).is_empty()),
    );
    assert!(with_work.len() > 40);
    for trace in with_work {
        let name = trace["file"].as_str().unwrap();
        for device in list(&trace["devices"]) {
            let totals = ["kernels", "operators"].map(|table| sum(&device[table], "total_ns"));
            assert_eq!(totals, [device["in_file"]["kernel_sum_ns"].as_u64().unwrap(); 2], "{name}");
            let own = list(&trace["findings"])
                .iter()
                .filter(|finding| finding["device"] == device["device"]);
            assert!(
                sum(&own.cloned().collect(), "cost_ns")
                    <= device["in_window"]["window_ns"].as_u64().unwrap(),
                "{name}"
            );
        }
        assert_eq!(
            folder.run(&["export", path(name).to_str().unwrap(), "-o", "out.json"]).status,
            0
        );
        assert!(folder.report(&["out.json"])["traces"][0]["devices"] == trace["devices"], "{name}");
    }
}

/// The first device of a trace without the events that `is_removed` picks.
fn device_without(name: &str, is_removed: impl Fn(&str, &str) -> bool) -> Value {
    let mut trace = json(name);
    let text = |event: &Value, key| event[key].as_str().unwrap_or_default().to_lowercase();
    trace["traceEvents"]
        .as_array_mut()
        .unwrap()
        .retain(|event| !is_removed(&text(event, "cat"), &text(event, "name")));
    Folder::new().with("t.json", trace.to_string()).report(&["t.json"])["traces"][0]["devices"][0]
        .take()
}

#[test]
#[ignore = "needs ../shared"]
fn steps_are_found_again_without_their_markers() {
    let must_be_inferred =
        ["kineto/2021-resnet50-profiler-api.json.gz", "hta/diff-pair/control-a100.json.gz"];
    let expected = json("expected.json");
    let regular = expected.as_object().unwrap().iter().filter(|(name, case)| {
        list(&case["devices"][0]["steps"]).len() >= 3 && !name.contains("replay")
    });
    for (name, case) in regular {
        let marked = case["devices"][0]["step_time"]["median_ns"].as_u64().unwrap();
        let unmarked = device_without(name, |_, name| name.starts_with("profilerstep#"));
        let gpu_only = device_without(name, |category, _| {
            !["kernel", "memcpy", "memset"].iter().any(|work| category.contains(work))
        });
        for device in [&unmarked, &gpu_only] {
            let found = device["step_time"]["median_ns"].as_u64();
            println!("{name}: {marked} ns; {found:?} by {}", device["step_source"]);
            assert!(found.is_none_or(|found| found.abs_diff(marked) <= marked / 10), "{name}");
        }
        assert!(
            gpu_only["window_source"] == "inferred" || !must_be_inferred.contains(&name.as_str()),
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn servers_are_measured_by_their_own_steps() {
    let vllm = &report("tracelens/rocm-vllm-decode-full-graph.json.gz", &[])["devices"][0];
    assert!(vllm["in_window"]["activity_ratio"].as_f64().unwrap() > 0.95);
    assert_eq!(
        (&vllm["steps"][0]["phase"], &vllm["steps"][0]["batch_size"]),
        (&"decode".into(), &32.into())
    );

    let sglang = "tracelens/mi300-sglang-decode-graph.json.gz";
    assert_eq!(column(&report(sglang, &[])["warnings"], "code"), ["wait_before_window"]);
    let over_all = report(sglang, &["--window", "events"]);
    assert_eq!(column(&over_all["findings"], "code"), ["unexplained_wait"]);
    assert_eq!(sum(&over_all["findings"], "cost_ns") / 1_000_000, 463);
    assert_eq!(column(&over_all["warnings"], "code"), ["ratio_is_lower_bound"]);
}

#[test]
#[ignore = "needs ../shared"]
fn rpd_and_tensorflow_1_match_a_plain_count_of_their_rows() {
    for (name, device, is_gpu, copy) in [
        (
            "rocm-rpd/rpd2tracing-matmul.json",
            2,
            (|process| process == "GPU2") as fn(&str) -> bool,
            "Copy",
        ),
        (
            "tf1-timeline/gpu-matmul.json",
            0,
            |process| process.contains("/stream:") && !process.contains(":all"),
            "MEMCPY",
        ),
        (
            "tf1-timeline/gpu-merged-5-runs.json",
            0,
            |process| process.contains("/stream:") && !process.contains(":all"),
            "MEMCPY",
        ),
    ] {
        let trace = json(name);
        let events = list(trace.get("traceEvents").unwrap_or(&trace));
        let gpus = events.iter().filter(|event| {
            event["name"] == "process_name" && is_gpu(event["args"]["name"].as_str().unwrap())
        });
        let pids = Vec::from_iter(gpus.map(|event| &event["pid"]));
        let work =
            events.iter().filter(|event| event["ph"] == "X" && pids.contains(&&event["pid"]));
        let (copies, kernels): (Vec<_>, Vec<_>) =
            work.partition(|event| event["name"].as_str().unwrap().starts_with(copy));

        let found = &report(name, &[])["devices"][0];
        assert_eq!(
            (&found["device"], &found["in_file"]["kernel_count"]),
            (&device.into(), &kernels.len().into())
        );
        assert_eq!(sum(&found["copies"], "count"), copies.len() as u64);
        assert!(
            !name.contains("rpd")
                || (copies.len(), &found["launches"]["count"]) == (55, &85.into())
        );
    }
}
