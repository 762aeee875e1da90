//! Any one change to a subject or to a claim fails, and is named.

use std::fs;

use kerntime_simulator::Job;
use serde_json::{Value, json};

use super::{EVIDENCE, numbers, sealed};
use crate::{Folder, gzip, trace, trace_of};

const DEVICE: &str = "/predicate/report/traces/0/devices/0";

fn small() -> String {
    trace_of(&Job { steps: 2, layers: 2, ..Job::default() })
}

#[test]
fn any_one_changed_byte_of_a_subject_fails_and_is_named() {
    let files =
        [("a.json", small().into()), ("b.json.gz", gzip(small())), ("c.txt", vec![b'c'; 99])];
    let folder = (files.iter())
        .fold(Folder::new(), |folder, (name, bytes)| folder.with(&format!("run/{name}"), bytes));
    folder.seal(&["run"]);
    let mut random = fastrand::Rng::with_seed(5);
    for (name, bytes) in &files {
        let positions = Vec::from_iter((0..24).map(|_| random.usize(..bytes.len())));
        for position in [0, bytes.len() - 1].into_iter().chain(positions) {
            let mut changed = bytes.clone();
            changed[position] ^= random.u8(1..);
            folder.save(&format!("run/{name}"), changed);
            let run = folder.verify(&[EVIDENCE]);
            run.assert_check(1, "fail", &[&format!("{name}: sha256")]);
            assert_eq!(run.checks("fail").len(), 1);
        }
        folder.save(&format!("run/{name}"), bytes);
    }
    assert_eq!(folder.verify(&[EVIDENCE]).status, 0);
}

/// Every number, by the smallest step that there is.
#[test]
fn any_one_changed_claim_fails_and_is_named() {
    let folder = Folder::new().with("run/trace.json", small());
    folder.seal(&["run"]);
    let evidence = folder.read_json(EVIDENCE);
    let tables = ["kernels", "operators", "annotations", "copies", "streams", "launches", "memory"];
    let is_claim = |pointer: &String| {
        !pointer.split('/').any(|key| {
            tables.contains(&key) || ["findings", "warnings", "kinds", "kind"].contains(&key)
        })
    };
    let claims = Vec::from_iter(numbers(&evidence, "").into_iter().filter(is_claim));
    assert!(claims.len() > 60, "{claims:?}");
    for pointer in claims {
        let mut changed = evidence.clone();
        let number = changed.pointer_mut(&pointer).unwrap();
        *number = match number.as_u64() {
            Some(integer) => (integer + 1).into(),
            None => number.as_f64().unwrap().next_up().into(),
        };
        folder.save(EVIDENCE, changed.to_string());
        let field = pointer.rsplit('/').find(|key| key.parse::<u64>().is_err()).unwrap();
        let field = field.replace("end_ns", "window_ns");
        folder.verify(&[EVIDENCE]).assert_check(1, "fail", &[&field]);
    }
}

fn verify_edited(edit: impl Fn(&mut Value)) -> crate::Run {
    let folder = sealed();
    let mut evidence = folder.read_json(EVIDENCE);
    edit(&mut evidence);
    folder.save(EVIDENCE, evidence.to_string());
    folder.verify(&[EVIDENCE])
}

#[test]
fn claims_cannot_be_dropped_moved_or_made_absurd() {
    let bounds = "/predicate/boundaries/0";
    for (pointer, value, claim) in [
        ("/predicate/report/traces/0/simulated".to_owned(), json!(false), "simulated"),
        ("/predicate/report/traces/0/file".to_owned(), json!("other.json"), "report.file"),
        ("/predicate/report/traces/0/devices".to_owned(), json!([]), "devices"),
        ("/predicate/report/traces".to_owned(), json!([]), "report.traces"),
        ("/predicate/boundaries".to_owned(), json!([]), "report.traces"),
        (format!("{DEVICE}/steps"), json!([]), "steps"),
        (format!("{DEVICE}/in_window"), json!(null), "in_window"),
        (format!("{DEVICE}/name"), json!("A faster GPU"), "name"),
        (format!("{bounds}/subject"), json!("notes.txt"), "report.sha256"),
        (format!("{bounds}/subject"), json!("nothing"), "not a subject"),
        (format!("{bounds}/devices/0/steps/0/end_ns"), json!(u64::MAX), "boundaries"),
        (format!("{bounds}/devices/0/steps/1/end_ns"), json!(0), "boundaries"),
    ] {
        verify_edited(|evidence| *evidence.pointer_mut(&pointer).unwrap() = value.clone())
            .assert_check(1, "fail", &[claim]);
    }
}

#[test]
fn findings_and_tables_may_change() {
    verify_edited(|evidence| {
        evidence["predicate"]["report"]["traces"][0]["findings"] = json!([]);
        evidence.pointer_mut(DEVICE).unwrap()["kernels"][0]["name"] = json!("renamed");
    })
    .assert_check(0, "unchecked", &["tables", "kernels"]);
}

/// Without the option, this release finds other steps, as a later one might.
#[test]
fn claims_are_recomputed_over_the_sealed_steps_and_other_steps_are_pointed_out() {
    let folder = Folder::new().with("run/trace.json", trace());
    folder.seal(&["run", "--steps", "1..3"]);
    let mut evidence = folder.read_json(EVIDENCE);
    evidence["predicate"]["options"]["steps"] = json!(null);
    folder.save(EVIDENCE, evidence.to_string());
    folder.verify(&[EVIDENCE]).assert_check(0, "unchecked", &["boundaries", "other steps"]);
}

#[test]
fn every_option_is_sealed() {
    let folder = Folder::new().with("run/trace.json", trace());
    for options in [
        &["--window", "events"][..],
        &["--window", "gpu"],
        &["--window", "host-steps", "--steps", "..2"],
        &["--step-marker", "DataLoader"],
        &["--step-regex", "Step#[23]"],
        &["--comm-regex", "GEMM"],
    ] {
        folder.seal(&[&["run"], options].concat());
        let run = folder.verify(&[EVIDENCE]);
        assert_eq!((run.status, run.checks("unchecked").len()), (0, 1), "{}", run.stdout);
    }
}

mod corpus {
    use super::*;

    #[test]
    #[ignore = "needs ../shared"]
    fn every_real_trace_verifies_once_sealed() {
        let corpus = fs::canonicalize(concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/corpus"));
        let corpus = corpus.unwrap().into_os_string().into_string().unwrap();
        let folder = Folder::new().with("run/.keep", "");
        folder.seal(&[&corpus]);
        let run = folder.verify(&[EVIDENCE, &corpus]);
        run.assert_check(0, "pass", &["in_window.activity_ratio"]);
        let mut unchecked = run.checks("unchecked");
        let known_losses = ["no_gpu_work", "launches_without_kernels"];
        unchecked.retain(|check| !known_losses.iter().any(|code| check.contains(code)));
        assert_eq!(unchecked, [format!("{EVIDENCE}: signature: there is none")]);

        let export = folder.run(&["export", &corpus, "--format", "qualification", "-o", "q.json"]);
        assert_eq!(export.status, 0, "{}", export.stderr);
        folder.verify(&["q.json", &corpus]).assert_check(0, "pass", &["gpu_streams"]);
    }
}

#[test]
fn a_claim_that_was_removed_fails() {
    let folder = super::sealed();
    let mut evidence = folder.read_json(super::EVIDENCE);
    let window = &mut evidence["predicate"]["report"]["traces"][0]["devices"][0]["in_window"];
    window.as_object_mut().unwrap().remove("activity_ratio");
    folder.save(super::EVIDENCE, evidence.to_string());
    folder.verify(&[super::EVIDENCE]).assert_check(1, "fail", &["in_window.activity_ratio"]);
}

#[test]
fn the_reader_is_told_that_a_sealed_trace_was_cut() {
    let folder = crate::Folder::new().with("run/t.json", &crate::trace()[..100_000]);
    folder.seal(&["run"]);
    folder.verify(&[super::EVIDENCE]).assert_check(0, "unchecked", &["cut_file"]);
}
