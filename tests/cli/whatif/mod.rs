//! `kerntime whatif`, and what other commands make of a prediction.

mod corpus;
mod loops;

use kerntime_simulator::{Cluster, Delay, Straggler};
use serde_json::{Value, json};

use crate::{Folder, column, trace};

const NO_LOADER: [&str; 4] = ["whatif", "t.json", "--scale", "host:DataLoader=0"];

fn step_time(diff: &Value, side: &str) -> f64 {
    diff["devices"][0]["metrics"][0][side].as_f64().unwrap()
}

fn saved() -> Folder {
    let folder = Folder::new().with("t.json", trace());
    assert_eq!(folder.run(&[&NO_LOADER[..], &["--save", "p.json.gz"]].concat()).status, 0);
    folder
}

fn job() -> Folder {
    let stragglers =
        vec![Straggler { rank: 2, delay: Delay::DataLoading, ns: 5_000_000, only_step: None }];
    let traces = Cluster { ranks: 4, stragglers, ..Cluster::default() }.simulate().0;
    traces
        .into_iter()
        .zip(0..)
        .fold(Folder::new(), |it, (trace, rank)| it.with(&format!("job/rank{rank}.json"), trace))
}

#[test]
fn the_prediction_is_a_marked_diff_that_agrees_with_the_findings_gain() {
    let folder = Folder::new().with("t.json", trace());
    let diff = folder.run(&[&NO_LOADER[..], &["--format", "json"]].concat()).json();
    assert_eq!((&diff["schema"], &diff["predicted"]), (&json!("kerntime.diff/1"), &json!(true)));
    assert_eq!(column(&diff["warnings"], "code"), ["comm_includes_waiting", "no_stream_waits"]);
    let finding = &folder.report(&["t.json"])["traces"][0]["findings"][0];
    assert_eq!(
        step_time(&diff, "before") - step_time(&diff, "after"),
        finding["gain_per_step_ns"].as_f64().unwrap()
    );
    for format in ["text", "markdown", "html"] {
        let shown = folder.run(&[&NO_LOADER[..], &["--format", format]].concat()).stdout;
        for words in ["predicted, not measured", "Afterwards it is limited by", "unexplained"] {
            assert!(shown.contains(words), "{format}: {words}");
        }
    }
}

#[test]
fn a_saved_prediction_is_read_and_marked_and_never_passes_for_a_measurement() {
    let folder = saved();
    let diff = folder.run(&[&NO_LOADER[..], &["--format", "json"]].concat()).json();
    assert_eq!(folder.run(&["export", "p.json.gz", "-o", "e.json"]).status, 0);
    assert_eq!(folder.run(&["report", "p.json.gz", "-o", "stored.json"]).status, 0);
    for file in ["p.json.gz", "e.json", "stored.json"] {
        let report = &folder.report(&[file])["traces"][0];
        assert_eq!(
            (&report["predicted"], &report["warnings"][0]["code"]),
            (&json!(true), &json!("predicted"))
        );
        assert_eq!(
            report["devices"][0]["step_time"]["median_ns"].as_f64().unwrap(),
            step_time(&diff, "after")
        );
        assert!(folder.run(&["diff", "t.json", file]).stdout.contains("predicted, not measured"));
        for args in [[file, "--require", "activity_ratio > 0"], ["t.json", "--baseline", file]] {
            let run = folder.run(
                &[&["check", "--allow", "incomparable", "--allow", "same-run"], &args[..]].concat(),
            );
            assert!(run.status == 2 && run.stdout.contains("predicted"), "{}", run.stdout);
        }
    }
    folder
        .run(&["seal", "p.json.gz", "-o", "evidence.json"])
        .assert_refused(&["p.json.gz", "predicted"]);
    folder
        .run(&["export", "p.json.gz", "--format", "qualification"])
        .assert_refused(&["predicted"]);
}

#[test]
fn saving_replaces_only_a_prediction() {
    let folder = saved().with("other.json", trace());
    let save = |path| folder.run(&[&NO_LOADER[..], &["--save", path]].concat());
    assert_eq!(save("p.json.gz").status, 0);
    save("t.json").assert_refused(&["--save would overwrite"]);
    save("other.json").assert_refused(&["--save would overwrite"]);
    job()
        .run(&["whatif", "job", "--scale", "comm=0", "--save", "job/p"])
        .assert_refused(&["among the recordings"]);
}

#[test]
fn a_saved_job_is_a_job_without_its_straggler() {
    let folder = job();
    let before = &folder.report(&["job"])["jobs"][0];
    assert_eq!((&before["findings"][0]["rank"], &before["limiting_rank"]), (&json!(2), &json!(2)));
    assert_eq!(
        folder
            .run(&[
                "whatif",
                "job",
                "--scale",
                "host:DataLoader=0.02",
                "--rank",
                "2",
                "--save",
                "fixed"
            ])
            .status,
        0
    );
    let after = &folder.report(&["fixed"])["jobs"][0];
    assert_eq!(
        (&after["findings"], &after["collective_count"]),
        (&json!([]), &before["collective_count"])
    );
    let gained = before["step_time_ns"]["median"].as_f64().unwrap()
        - after["step_time_ns"]["median"].as_f64().unwrap();
    assert!(
        (gained / before["findings"][0]["gain_per_step_ns"].as_f64().unwrap() - 1.0).abs() < 0.05
    );
    let table = folder.run(&["whatif", "job", "--table", "critical-path"]).stdout;
    assert!(table.split("By rank").nth(1).unwrap().trim_start().starts_with("rank 2"), "{table}");
}

#[test]
fn a_change_that_cannot_be_made_is_refused_with_what_could() {
    let folder = Folder::new()
        .with("t.json", trace())
        .with("train.log", "{\"step\": 1, \"step_time_ms\": 5}\n");
    for (args, words) in [
        (&["--scale", "kernel:atention=0.5"][..], "nearest are `attention_"),
        (&["--scale", "op:aten::gleu=0"], "nearest are `aten::gelu`"),
        (&["--scale", "host:dataloader=0"], "nearest are `enumerate(DataLoader)"),
        (&["--scale", "gpu=0.5"], "the selectors are"),
        (&["--scale", "compute"], "SELECTOR=FACTOR"),
        (&["--scale", "compute=-1"], "from 0 to 1000"),
        (&["--scale", "compute=nan"], "from 0 to 1000"),
        (&["--scale", "kernel:(=1"], "regular expression"),
        (&["--scale", "compute=1", "--rank", "3"], "the traces have rank 0"),
        (&["train.log", "--scale", "compute=1"], "not a trace"),
        (&[], "--scale"),
    ] {
        let run = folder.run(&[&["whatif", "t.json"], args].concat());
        assert!(
            run.status == 2 && run.stdout.is_empty() && run.stderr.contains(words),
            "{args:?}: {}",
            run.stderr
        );
    }
}

#[test]
fn the_report_leads_with_gains_and_says_what_limits_the_step() {
    let folder = Folder::new().with("t.json", trace());
    let shown = folder.run(&["t.json"]).stdout;
    for words in [
        "Limited by communication",
        "data_loading: 37.0 ms → 28.1 ms a step",
        "All together: 37.0 ms → 23.5 ms",
    ] {
        assert!(shown.contains(words), "{shown}");
    }
    let table = folder.run(&["t.json", "--table", "critical-path"]).stdout;
    assert!(
        ["By kind", "By operator", "aten::mm", "By kernel", "By rank"]
            .iter()
            .all(|it| table.contains(it)),
        "{table}"
    );
}

#[test]
fn a_job_gains_from_a_cause_only_what_all_its_ranks_allow() {
    let late = |rank| Straggler { rank, delay: Delay::DataLoading, ns: 5_000_000, only_step: None };
    for late_count in [1, 4] {
        let stragglers = (0..late_count).map(late).collect();
        let traces = Cluster { ranks: 4, stragglers, ..Cluster::default() }.simulate().0;
        let folder = (0..)
            .zip(traces)
            .fold(Folder::new(), |it, (rank, trace)| it.with(&format!("job/{rank}.json"), trace));
        let job = &folder.report(&["job"])["jobs"][0];
        assert_eq!(job["limiting_rank"].is_null(), late_count == 4);
        for shared in job["shared_findings"].as_array().unwrap() {
            let change =
                if shared["code"] == "data_loading" { "host:DataLoader=0" } else { "comm=0" };
            let diff = folder.run(&["whatif", "job", "--scale", change, "--format=json"]).json();
            let [before, after] = ["before", "after"].map(|side| step_time(&diff, side));
            let error = shared["gain_per_step_ns"].as_f64().unwrap() - (before - after);
            assert!(error.abs() < before * 0.03, "{shared}: {before} to {after}");
        }
        let shown = folder.run(&["job"]).stdout;
        assert_eq!(shown.contains("  data_loading: "), late_count == 4, "{shown}");
    }
}

#[test]
fn a_finding_is_a_selector_that_gives_its_own_gain() {
    let folder = Folder::new().with("t.json", trace());
    let gain_ns = |scale: &str| {
        let diff = folder.report(&["whatif", "t.json", "--scale", scale]);
        step_time(&diff, "before") - step_time(&diff, "after")
    };
    let whole_ns = folder.report(&["t.json"])["traces"][0]["findings"][0]["gain_per_step_ns"]
        .as_f64()
        .unwrap();
    assert_eq!(gain_ns("finding:data_loading=0"), whole_ns);
    assert!((gain_ns("finding:data_loading=0.5") / whole_ns - 0.5).abs() < 0.05);
    for (scale, why) in [
        ("finding:launch_bound=0.5", "its factor must be 0"),
        ("finding:nothing=0", "matches nothing"),
        ("family:nothing=0", "`kerntime report --table families` shows what there is"),
    ] {
        let run = folder.run(&["whatif", "t.json", "--scale", scale]);
        assert!(run.status == 2 && run.stderr.contains(why), "{}", run.stderr);
    }
}
