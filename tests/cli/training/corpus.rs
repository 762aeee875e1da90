//! Real logs and tables from `../shared`. `cargo xtask test` runs these when that folder is there.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::{assert_near, assert_respellings_agree, codes, with_status};
use crate::{Folder, column};

const BENCHMARK: &str = "published/training-benchmark.csv";
const PARALLELISM: &str = "logs/nanotron/bench_final2_mfu2.csv";

fn text(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(name)).unwrap()
}

fn with(name: &str) -> Folder {
    Folder::new().with("t", text(name))
}

/// The entries of `logs/expected.json` below a folder, each with its file.
fn expected(folder: &str) -> Vec<(Folder, Value)> {
    let all: serde_json::Map<_, _> = serde_json::from_str(&text("logs/expected.json")).unwrap();
    let entries = all.into_iter().filter(|(name, _)| name.starts_with(folder));
    let entries =
        Vec::from_iter(entries.map(|(name, entry)| (with(&format!("logs/{name}")), entry)));
    assert!(!entries.is_empty(), "{folder}");
    entries
}

fn passed(checks: &[Value], claim: &str) -> usize {
    checks.iter().filter(|check| check["claim"] == claim && check["status"] == "pass").count()
}

#[test]
#[ignore = "needs ../shared"]
fn training_logs_match() {
    for (folder, entry) in expected("training-logs/") {
        let report = folder.report(&["t"]);
        let log = &report["training_logs"][0];
        let numbers = column(&log["steps"], "step");
        let ms = |ns: &Value| json!(ns.as_f64().map(|ns| ns / 1e6));
        let found = json!({
            "steps": numbers.len(),
            "first_step": numbers.first(),
            "last_step": numbers.last(),
            "step_times_ms": Vec::from_iter(column(&log["steps"], "time_ns").iter().map(ms)),
            "median_step_ms": ms(&log["median_step_ns"]),
            "last_loss": log["last_loss"],
            "median_tps": log["median_tokens_per_second_per_gpu"],
            "mfu": report["benchmarks"][0]["attempts"][0]["mfu"],
        });
        for (key, value) in entry.as_object().unwrap() {
            assert_eq!(found.get(key), Some(value), "{key} of {entry}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn campaigns_match() {
    for (folder, entry) in expected("pyc-campaign/") {
        let (status, checks) = folder.audit("t");
        assert_eq!(status, 0);
        let benchmark = folder.benchmark("t");
        let check = |claim: &str| checks.iter().find(|check| check["claim"] == claim).unwrap();
        if let Some(runs) = entry["runs"].as_u64() {
            assert_eq!(column(&benchmark["attempts"], "id").len() as u64, runs);
            assert_eq!(check("latest")["subject"], entry["latest"]);
            continue;
        }
        let run = &benchmark["attempts"][0];
        assert_eq!(
            (&run["workload"]["gpus"], &run["loss"]),
            (&entry["world_size"], &entry["loss_final"])
        );
        assert_near(&check("samples_per_sec")["expected"], entry["samples"].as_f64().unwrap());
        assert_near(&check("steps_per_sec")["expected"], entry["steps_per_rank"].as_f64().unwrap());
        let is_summed = codes(&benchmark).contains(&json!("steps_summed_over_ranks"));
        assert_eq!(is_summed, entry["world_size"] != 1);
    }
    assert_eq!(with("published/campaign-index.json").audit("t").0, 0);
}

#[test]
#[ignore = "needs ../shared"]
fn the_benchmark_table_recomputes() {
    for flags in ["", " --layers 26 --hidden-size 896"] {
        let (status, checks) = with(BENCHMARK).audit(&format!("t{flags}"));
        let claims = [
            "tokens_per_second",
            "achieved_tflops",
            "model_flops_utilization_pct",
            "configured_clock_model_flops_utilization_pct",
        ];
        assert_eq!((status, claims.map(|claim| passed(&checks, claim))), (0, [79; 4]));
        let text = with(BENCHMARK).words(&format!("verify t{flags}")).stdout;
        assert!(text.lines().any(|line| line.contains("achieved_tflops") && line.contains(" 79 ")));
        let implied = checks.iter().find(|check| check["claim"] == "layers x hidden_size");
        assert_eq!(
            implied.map(|it| it["expected"].clone()),
            flags.is_empty().then(|| json!(26.0 * 896.0))
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_parallelism_table_recomputes() {
    let (folder, entry) = expected("nanotron/").remove(0);
    for words in ["t", "t --peak-tflops 989"] {
        let (status, checks) = folder.audit(words);
        assert_eq!((status, passed(&checks, "mfu"), passed(&checks, "mTFLOPs")), (0, 1765, 1765));
    }
    let benchmark = folder.benchmark("t");
    let rows = benchmark["attempts"].as_array().unwrap();
    let count = |outcome| rows.iter().filter(|row| row["outcome"] == outcome).count();
    let counts = json!({"Success": count("complete"), "OOM": count("out_of_memory"), "Other": count("failed")});
    assert_eq!((&json!(rows.len()), &counts), (&entry["rows"], &entry["status"]));
    let mfu = |row: &&Value| row["mfu"]["ratio"].as_f64().unwrap_or(0.0);
    let best = rows.iter().max_by(|a, b| mfu(a).total_cmp(&mfu(b))).unwrap();
    assert_near(&entry["max_mfu"], 100.0 * mfu(&best));
    assert!(best["id"].as_str().unwrap().ends_with(entry["max_mfu_job_id"].as_str().unwrap()));
    assert_eq!(benchmark["warnings"][0]["code"], "complete_with_oom");
    assert_eq!(benchmark["warnings"][0]["count"], entry["success_with_oom_error"]);
}

#[test]
#[ignore = "needs ../shared"]
fn a_small_edit_names_its_row() {
    for (name, header) in [(BENCHMARK, "median_step_time_ms"), (PARALLELISM, "tok/s/gpu")] {
        let table = text(name);
        let at = table.lines().next().unwrap().split(',').position(|it| it == header).unwrap();
        let line = table.lines().nth(3).unwrap();
        let cell = line.split(',').nth(at).unwrap();
        let edited = line.replace(cell, &format!("{:.2}", cell.parse::<f64>().unwrap() + 0.1));
        let (status, checks) = Folder::new().with("t", table.replace(line, &edited)).audit("t");
        let failed = with_status(&checks, "fail");
        assert!(status == 1 && failed.iter().all(|it| it.starts_with("row 3:")), "{failed:?}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn spreadsheets_change_nothing() {
    assert_respellings_agree(&text(BENCHMARK));
    let table = text(PARALLELISM);
    assert_respellings_agree(&String::from_iter(table.split_inclusive('\n').step_by(20)));
}
