//! What each release stored opens whole in this build.

use std::fs;

use serde_json::Value;

use crate::{Folder, column};

/// A copy of each release's files, since some commands write beside them.
fn releases() -> Vec<Folder> {
    let entries = fs::read_dir(super::project().join("tests/released")).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let copies = paths.filter(|path| path.join("report.json").exists()).map(|release| {
        let files = walkdir::WalkDir::new(&release).into_iter().map(Result::unwrap);
        files.filter(|it| it.file_type().is_file()).fold(Folder::new(), |folder, file| {
            let name = file.path().strip_prefix(&release).unwrap().to_str().unwrap();
            folder.with(name, fs::read(file.path()).unwrap())
        })
    });
    let copies = Vec::from_iter(copies);
    assert!(!copies.is_empty());
    copies
}

fn stored(folder: &Folder, name: &str) -> Value {
    serde_json::from_slice(&fs::read(folder.path(name)).unwrap()).unwrap()
}

/// Everything in `old` is in `new`, but for the wording of sentences.
#[track_caller]
fn assert_keeps(path: &str, old: &Value, new: &Value) {
    match (old, new) {
        (Value::Object(members), _) => {
            for (key, old) in
                members.iter().filter(|(key, _)| !["message", "advice"].contains(&&***key))
            {
                assert_keeps(&format!("{path}.{key}"), old, &new[key]);
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| assert_keeps(&format!("{path}[]"), old, new));
        }
        _ => assert_eq!(old, new, "{path}"),
    }
}

#[track_caller]
fn assert_passes(folder: &Folder, words: &str) -> Value {
    let result = folder.report(&Vec::from_iter(words.split(' ')));
    assert_eq!(result["verdict"], "pass", "{words}");
    result
}

#[test]
fn reports_parts_and_sweeps_give_back_every_field() {
    for folder in releases() {
        for (input, report) in [
            ("report.json", stored(&folder, "report.json")),
            ("redacted.json", stored(&folder, "redacted.json")),
            ("parts", stored(&folder, "report.json")),
            ("evidence.json", stored(&folder, "evidence.json")["predicate"]["report"].take()),
            ("sweep-report.json", stored(&folder, "sweep-report.json")),
            ("sweep", stored(&folder, "sweep-report.json")),
        ] {
            assert_keeps(input, &report, &folder.report(&["report", input]));
            for format in ["text", "markdown", "html", "csv"] {
                assert_eq!(
                    folder.run(&["report", input, "--format", format]).status,
                    0,
                    "{input} {format}"
                );
            }
        }
    }
}

#[test]
fn budgets_and_baselines_still_gate() {
    for folder in releases() {
        let claims =
            column(&assert_passes(&folder, "check run --allow same-run")["checks"], "claim");
        for rule in ["step_time.median <= 1s", "busbw[all_reduce] >= 400GB/s", "20%"] {
            assert!(
                claims.iter().any(|it| it.as_str().unwrap().contains(rule)),
                "{rule} in {claims:?}"
            );
        }
        assert_eq!(
            column(&folder.report(&["diff", "report.json", "run"])["devices"], "subject").len(),
            2
        );
    }
}

#[test]
fn evidence_and_published_forms_still_verify_and_still_fail_for_a_changed_file() {
    for folder in releases() {
        let signed = assert_passes(&folder, "verify evidence.json --allowed-signers signers");
        assert_eq!(signed["signer"], "fixture");
        for name in [
            "SHA256SUMS",
            "qualification.json",
            "acceptance.json",
            "table.csv",
            "campaign/index.json",
        ] {
            assert_passes(&folder, &format!("verify {name}"));
        }
        let folder = folder.with("run/job/rank0.json.gz", crate::gzip(crate::trace()));
        for name in ["evidence.json", "SHA256SUMS", "qualification.json"] {
            assert_eq!(folder.run(&["verify", name]).status, 1, "{name}");
        }
    }
}

#[test]
fn exported_and_recorded_traces_give_their_numbers() {
    for folder in releases() {
        let window = |report: Value| report["traces"][0]["devices"][0]["in_window"].clone();
        let original = window(stored(&folder, "report.json"));
        assert!(original["kernel_count"].as_u64() > Some(0));
        assert_keeps("exported", &original, &window(folder.report(&["exported.json.gz"])));
        assert_eq!(window(folder.report(&["recording"]))["kernel_active_ns"], 700);
    }
}

#[test]
fn a_saved_prediction_keeps_its_mark_and_its_step_time() {
    let mut saved = releases();
    saved.retain(|folder| folder.path("predicted.json.gz").exists());
    assert!(!saved.is_empty());
    for folder in saved {
        let trace = folder.report(&["predicted.json.gz"])["traces"][0].take();
        let metrics = stored(&folder, "prediction.json")["devices"][0]["metrics"].take();
        let median =
            metrics.as_array().unwrap().iter().find(|it| it["metric"] == "step_time.median");
        assert_eq!(trace["predicted"], true);
        let median_ns = trace["devices"][0]["step_time"]["median_ns"].as_f64().unwrap();
        assert_eq!(Some(median_ns), median.unwrap()["after"].as_f64());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_spools_of_a_killed_recorder_are_recovered() {
    for folder in releases() {
        let run = folder.run(&["record", "--recover", "killed"]);
        assert_eq!(run.status, 0, "{}", run.stderr);
        let report = folder.report(&["killed"]);
        assert_eq!(report["traces"][0]["devices"][0]["in_file"]["kernel_active_ns"], 700);
    }
}

#[cfg(unix)]
#[test]
fn a_sweep_resumes_and_keeps_its_attempts() {
    for folder in releases() {
        let run = folder.run(&["sweep", "-o", "sweep", "--repeat", "2"]);
        assert!(run.stderr.contains("attempts run: 2, kept from before: 2"), "{}", run.stderr);
    }
}

#[test]
fn csv_columns_keep_their_places() {
    for folder in releases() {
        let header = |name: &str, command: &[&str]| {
            let old = fs::read_to_string(folder.path(name)).unwrap();
            let new = folder.run(&[command, &["--format", "csv"]].concat()).stdout;
            assert!(new.starts_with(old.lines().next().unwrap()), "{name}");
        };
        header("report.csv", &["report", "run/job"]);
        header("table.csv", &["export", "sweep"]);
    }
}
