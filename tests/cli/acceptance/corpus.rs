//! Real logs from `../shared`, against the values that come with them.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{assert_survives_respelling, entries};
use crate::{Folder, column};

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(name)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// Each log whose name starts so, with what is expected of it.
fn logs(start: &str, count: usize) -> Vec<(String, String, Value)> {
    let all: Value =
        serde_json::from_slice(&fs::read(path("logs/expected.json")).unwrap()).unwrap();
    let own = all.as_object().unwrap().iter().filter(|(name, _)| name.starts_with(start));
    let read = |name: &str| fs::read_to_string(path("logs").join(name)).unwrap();
    let logs =
        Vec::from_iter(own.map(|(name, expected)| (name.clone(), read(name), expected.clone())));
    assert!(logs.len() >= count);
    logs
}

/// Compares each of `found` that `expected` has, and demands that only `unmeasured` are left.
#[track_caller]
fn assert_matches(name: &str, found: Value, expected: &Value, unmeasured: &[&str]) {
    for (key, expected) in expected.as_object().unwrap() {
        if unmeasured.contains(&key.as_str()) {
            continue;
        }
        let found =
            found.get(key).unwrap_or_else(|| panic!("{name}: nothing is compared to {key}"));
        let is_near =
            found.as_f64().zip(expected.as_f64()).is_some_and(|(a, b)| (a - b).abs() < 6e-5);
        assert!(is_near || found == expected, "{name}: {key} is {found}, not {expected}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn nccl_tests_match() {
    for (name, log, expected) in logs("nccl-tests", 12) {
        let given = expected["runs"][0]["collective_from_file_name"].as_str();
        let flags = Vec::from_iter(given.into_iter().flat_map(|it| ["--collective", it]));
        let runs = entries("collective_benchmarks", &log, &flags);
        assert_eq!(runs.len(), list(&expected["runs"]).len(), "{name}");
        for (run, expected) in runs.iter().zip(list(&expected["runs"])) {
            let rows = list(&run["rows"]);
            let cells = Vec::from_iter(
                rows.iter().flat_map(|row| [&row["out_of_place"], &row["in_place"]]),
            );
            let sum: f64 = cells.iter().map(|cell| cell["busbw_gbs"].as_f64().unwrap()).sum();
            let last = rows.last().unwrap_or(&Value::Null);
            let found = json!({
                "collective_in_log": if given.is_some() { &Value::Null } else { &run["collective"] },
                "collective_from_file_name": run["collective"],
                "version": run["version"],
                "ranks": run["ranks"],
                "hosts": list(&run["hosts"]).len(),
                "rows": rows.len(),
                "outcome": run["outcome"],
                "avg_bus_bandwidth": run["avg_busbw_gbs"],
                "out_of_bounds": run["out_of_bounds"],
                "largest_size": last["size_bytes"],
                "time_us_out_of_place": last["out_of_place"]["time_ns"].as_f64().map(|ns| ns / 1e3),
                "busbw_out_of_place": last["out_of_place"]["busbw_gbs"],
                "busbw_in_place": last["in_place"]["busbw_gbs"],
                "wrong_total": run["wrong"],
                "wrong_na_cells": cells.iter().filter(|cell| cell["wrong"].is_null()).count(),
                "mean_of_printed_busbw": sum / cells.len() as f64,
            });
            assert_matches(&name, found, expected, &["nccl_failure_lines"]);
            assert_eq!(run["consistent"], true, "{name}: {}", run["warnings"]);
            let is_recomputed = cells.iter().all(|cell| cell["recomputed_busbw_gbs"].is_number());
            assert!(is_recomputed || run["collective"].is_null(), "{name}");
        }
        assert_survives_respelling("collective_benchmarks", &log, &flags);

        if let Some(end) = log.rfind("\n# Out of bounds") {
            let cut = entries("collective_benchmarks", &log[..end - 12], &flags);
            let (rows, whole) =
                (list(&cut[cut.len() - 1]["rows"]), list(&runs[cut.len() - 1]["rows"]));
            assert_eq!(
                (rows, &cut[cut.len() - 1]["outcome"]),
                (&whole[..whole.len() - 1], &json!("incomplete"))
            );
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn diagnostics_match() {
    for (name, log, expected) in logs("dcgm-diag", 3) {
        let runs = entries("diagnostics", &log, &[]);
        let expected = expected.get("tables").map_or(std::slice::from_ref(&expected), list);
        assert_eq!(runs.len(), expected.len(), "{name}");
        for (run, expected) in runs.iter().zip(expected) {
            let tests =
                |status| column(&run["tests"], "status").iter().filter(|it| **it == status).count();
            let found = json!({
                "version": run["version"],
                "gpus": run["gpus"],
                "overall": run["overall"],
                "dcgm_return": run["error_code"],
                "status_field_counts": run["status_counts"],
                "tests": {"Pass": tests(json!("pass")), "Skip": tests(json!("skip"))},
            });
            assert_matches(&name, found, expected, &["root_key"]);
        }
        assert_survives_respelling("diagnostics", &log, &[]);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn telemetry_matches() {
    for (name, log, expected) in [logs("nvidia-smi", 9), logs("dcgm-exporter", 1)].concat() {
        let columns = expected["columns_inferred"]
            .as_array()
            .map(|names| Vec::from_iter(names.iter().map(|name| name.as_str().unwrap())).join(","));
        let flags = Vec::from_iter(columns.iter().flat_map(|it| ["--columns", it]));
        let file = &entries("telemetry", &log, &flags)[0];
        let gpu = &file["gpus"][0];
        let [utilization, memory, power, temperature] =
            ["utilization_percent", "memory_used_mib", "power_w", "temperature_c"]
                .map(|it| &gpu[it]);
        let found = json!({
            "gpus": list(&file["gpus"]).len(),
            "rows": gpu["samples"],
            "name": gpu["name"],
            "model": gpu["name"],
            "max utilization.gpu [%]": utilization["peak"],
            "mean utilization.gpu [%]": utilization["mean"],
            "mean_sm": utilization["mean"],
            "DCGM_FI_DEV_GPU_UTIL": utilization["peak"],
            "max memory.used [MiB]": memory["peak"],
            "DCGM_FI_DEV_FB_USED": memory["peak"],
            "max power.draw [W]": power["peak"],
            "max_pwr": power["peak"],
            "DCGM_FI_DEV_POWER_USAGE": power["peak"],
            "max temperature.gpu": temperature["peak"],
            "DCGM_FI_DEV_GPU_TEMP": temperature["peak"],
        });
        let counters = [
            "header",
            "columns",
            "columns_inferred",
            "ragged_rows",
            "na_cells",
            "dash_cells",
            "samples",
        ];
        assert_matches(&name, found, &expected, &counters);
        assert_eq!(file["warnings"], json!([]), "{name}");
        assert_survives_respelling("telemetry", &log, &flags);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_published_summary_verifies_until_a_median_is_edited() {
    let text = fs::read_to_string(path("published/cluster-acceptance.json")).unwrap();
    let edited = text.replacen("_median\": 427.58", "_median\": 427.59", 1);
    let folder = Folder::new().with("a.json", &text).with("edited.json", edited);
    let count = |verification: &Value, start: &str, status: &str| {
        let checks = list(&verification["checks"]).iter().filter(|check| check["status"] == status);
        checks.filter(|check| check["claim"].as_str().unwrap().starts_with(start)).count()
    };
    let plain = folder.report(&["verify", "a.json"]);
    assert_eq!(
        ["busbw_gbs_median", "latency_us_median"].map(|it| count(&plain, it, "pass")),
        [10, 10]
    );
    assert_eq!(count(&plain, "busbw_gbs_rounds", "unchecked"), 30);
    assert_eq!(plain.to_string().matches("`Killed\\\\n`").count(), 2);
    let ranked = folder.report(&["verify", "a.json", "--ranks", "single-*=8,dual-*=16"]);
    assert_eq!(count(&ranked, "busbw_gbs_rounds", "pass"), 30);
    assert_eq!(folder.run(&["verify", "a.json", "--ranks", "8"]).status, 1);
    assert_eq!(folder.run(&["verify", "edited.json"]).status, 1);
    assert!(folder.run(&["a.json"]).stdout.contains("could not run"));
    assert_survives_respelling("acceptance_summaries", &text, &[]);
}
