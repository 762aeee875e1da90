//! Sealing logs, and writing and verifying acceptance summaries.

use std::fs;

use serde_json::{Value, json};

use super::{diagnostic, head, run};
use crate::{Folder, column};

fn logs() -> Folder {
    let hosts = ["a", "b"];
    Folder::new()
        .with("logs/dual_all_reduce_r1.log", run(&hosts, 360.0))
        .with("logs/dual_all_reduce_r2.log", run(&hosts, 440.0))
        .with("logs/dual_all_reduce_r3.log", run(&hosts, 400.0))
        .with("logs/dual_all_reduce_r4.log", head(&hosts))
        .with("logs/a/dcgm_level1.txt", diagnostic(&[("software", "Pass")]))
        .with("logs/a/dcgm_level2.txt", "Killed\n")
        .with("logs/a.csv", "0, 10 %\n1, 30 %\n")
}

const COLUMNS: [&str; 2] = ["--columns", "index,utilization.gpu"];

/// The status of verifying `file` after `edit`, and the claims that failed.
fn verified(
    folder: &Folder,
    file: &str,
    flags: &[&str],
    edit: impl Fn(&mut Value),
) -> (i32, Vec<Value>) {
    let mut json = serde_json::from_slice(&fs::read(folder.path(file)).unwrap()).unwrap();
    edit(&mut json);
    fs::write(folder.path("edited.json"), json.to_string()).unwrap();
    let run = folder.run(&[&["verify", "edited.json", "--format", "json"], flags].concat());
    let mut checks = run.json()["checks"].as_array().unwrap().clone();
    checks.retain(|check| check["status"] == "fail");
    (run.status, column(&checks.into(), "claim"))
}

#[test]
fn sealed_logs_are_read_again_and_no_number_can_change() {
    let folder = logs();
    let sealed =
        folder.run(&[&["seal", "logs", "-o", "e.json", "--size", "256M"], &COLUMNS[..]].concat());
    assert!(sealed.stdout.contains("logs: 7"), "{}", sealed.stderr);
    assert_eq!(verified(&folder, "e.json", &[], |_| {}), (0, vec![]));
    for (pointer, forged) in [
        ("/report/collective_benchmarks/0/rows/1/in_place/busbw_gbs", json!(361.0)),
        ("/report/collective_benchmarks/3/outcome", json!("complete")),
        ("/report/collective_benchmarks/3/file", json!("other.log")),
        ("/report/collective_groups/0/busbw_gbs_median", json!(220.0)),
        ("/report/diagnostics/1/overall", json!("pass")),
        ("/report/diagnostics", json!([])),
        ("/report/telemetry/0/gpus/0/utilization_percent/mean", json!(90.0)),
        ("/logs", json!([])),
    ] {
        let edit =
            |json: &mut Value| *json["predicate"].pointer_mut(pointer).unwrap() = forged.clone();
        assert_eq!(verified(&folder, "e.json", &[], edit).0, 1, "{pointer}");
    }
    folder
        .run(&["seal", "logs/a", "-o", "logs/dual_all_reduce_r1.log"])
        .assert_refused(&["overwrite"]);
    let folder = folder.with("logs/dual_all_reduce_r1.log", run(&["a", "b"], 361.0));
    assert_eq!(verified(&folder, "e.json", &[], |_| {}), (1, vec![json!("sha256")]));
}

#[test]
fn an_exported_summary_has_every_attempt_and_verifies() {
    let folder = logs();
    let export = folder.run(
        &[&["export", "logs", "--format", "acceptance", "-o", "s.json"], &COLUMNS[..]].concat(),
    );
    assert_eq!(export.status, 0, "{}", export.stderr);
    let summary: Value = serde_json::from_slice(&fs::read(folder.path("s.json")).unwrap()).unwrap();
    let row = &summary["one_gib"][0];
    let fields =
        ["scenario", "collective", "repeats", "busbw_gbs_median", "latency_us_median", "wrong"];
    assert_eq!(
        Value::from_iter(fields.map(|it| row[it].clone())),
        json!(["dual", "all_reduce", 3, 400.0, 4026.53, 0])
    );
    assert_eq!(summary["execution_attempts"], 4);
    let dcgm = ["node_alias", "suite", "status"].map(|field| column(&summary["dcgm"], field));
    assert_eq!(dcgm, [["a", "a"], ["level1", "level2"], ["PASS", "TIMEOUT"]]);
    assert_eq!(summary["observation"]["util_avg_node_peak"], json!({"a": 20.0}));

    assert_eq!(verified(&folder, "s.json", &["logs/a/dcgm_level1.txt"], |_| {}), (0, vec![]));
    let text =
        Vec::from_iter(folder.run(&["verify", "s.json"]).stdout.split_whitespace()).join(" ");
    for words in ["`Killed\\n`", "not every attempt passed", "is consistent with itself"] {
        assert!(text.contains(words), "{text}");
    }
    for (pointer, forged, claim) in [
        ("/one_gib/0/busbw_gbs_median", json!(400.01), "busbw_gbs_median"),
        ("/one_gib/0/busbw_gbs_rounds/0", json!(361.0), "busbw_gbs_rounds[0]"),
        ("/dcgm/1/status", json!("PASS"), "raw_sha256"),
        ("/dcgm/0/returncode", json!(226), "status"),
        ("/execution_attempts", json!(3), "execution_attempts"),
    ] {
        let edit = |json: &mut Value| *json.pointer_mut(pointer).unwrap() = forged.clone();
        assert_eq!(verified(&folder, "s.json", &[], edit), (1, vec![json!(claim)]));
        assert_eq!(folder.report(&["edited.json"])["acceptance_summaries"][0]["contradictions"], 1);
    }
    let as_float = |json: &mut Value| json["one_gib"][0]["repeats"] = json!(3.0);
    assert_eq!(verified(&folder, "s.json", &[], as_float), (0, vec![]));
    assert_eq!(verified(&folder, "s.json", &["--ranks", "du*=8"], |_| {}).1.len(), 3);
    folder.run(&["verify", "s.json", "--ranks", "single=8"]).assert_refused(&["no such scenario"]);
    let diff = folder.report(&[&["diff", "s.json", "logs"], &COLUMNS[..]].concat());
    assert_eq!(diff["runs"][0]["runs"], json!([3, 3]));
}

#[test]
fn export_refuses_what_would_leave_a_run_out() {
    let export = |flags: &[&str]| {
        logs().run(&[&["export", "logs", "--format", "acceptance"], flags].concat())
    };
    export(&[]).assert_refused(&["a.csv", "--columns"]);
    export(&[&COLUMNS[..], &["--size", "2G"]].concat()).assert_refused(&["r1.log", "--size"]);
    let edited = run(&["a"], 100.0).replace("50.00  50.00", "50.00  60.00");
    for (log, words) in [(&*edited, "do not add up"), ("No route\n", "may have died")] {
        let folder = logs().with("logs/a/b.log", log);
        folder
            .run(&["export", "logs/a", "--format", "acceptance"])
            .assert_refused(&["b.log", words]);
    }
}

#[test]
fn a_stated_pass_is_held_against_its_output() {
    let folder = Folder::new().with("n1.txt", diagnostic(&[("software", "Fail")]));
    folder.run(&["export", "n1.txt", "--format", "acceptance", "-o", "s.json"]);
    let forge = |json: &mut Value| {
        json["dcgm"][0]["status"] = json!("PASS");
        json["dcgm"][0]["status_field_counts"] = json!({"Pass": 1});
    };
    let expected = (1, vec![json!("status of its output")]);
    assert_eq!(verified(&folder, "s.json", &["n1.txt"], forge), expected);
}
