//! `diff` and `check`.

use kerntime_simulator::Job;
use serde_json::json;

use crate::{Folder, column, trace, trace_of};

fn steady(rank: u32, gemm_ns: u64, all_reduce_ns: u64) -> String {
    let job = Job {
        rank,
        gemm_ns,
        all_reduce_ns,
        steps: 10,
        noise_percent: 2,
        seed: gemm_ns + all_reduce_ns,
        ..Job::default()
    };
    trace_of(&job).replace("\"backend\"", "\"world_size\": 2, \"backend\"")
}

fn usual(rank: u32) -> String {
    steady(rank, 400_000, 1_500_000)
}

fn status(folder: &Folder, args: &[&str]) -> i32 {
    folder.run(&[&["check"], args].concat()).status
}

#[test]
fn diff_names_what_changed_and_calls_the_rest_noise() {
    let numbered = |trace: String, number| {
        trace.replace("sim_gemm_bf16_128x256_nt", &format!("triton_tem_fused_mm_{number}"))
    };
    let folder = Folder::new()
        .with("a.json", numbered(usual(0), 3))
        .with("b.json", numbered(steady(0, 400_000, 3_000_000), 17));
    let diff = folder.report(&["diff", "a.json", "b.json"]);
    let device = &diff["devices"][0];
    assert_eq!(column(&device["kernels"], "name"), ["ncclDevKernel_AllReduce_Sum_bf16_RING_LL"]);
    assert_eq!(
        (column(&device["operators"], "name"), column(&device["findings"], "name")),
        (vec![json!("c10d::allreduce_")], vec![json!("exposed_comm")])
    );
    assert!(device["kernels"][0]["after_ns"].as_u64().unwrap().abs_diff(36_000_000) < 360_000);
    assert_eq!(
        (&device["metrics"][0]["significant"], &diff["warnings"]),
        (&json!(true), &json!([]))
    );
    assert!(folder.run(&["diff", "a.json", "b.json"]).stdout.contains("within noise"));
}

#[test]
fn diff_warns_when_the_sides_were_not_measured_alike() {
    let folder = Folder::new().with("a.json", trace()).with(
        "b.json",
        trace().replace("Simulated GPU", "Other GPU").replace("ProfilerStep#", "step "),
    );
    assert_eq!(
        column(&folder.report(&["diff", "a.json", "b.json"])["warnings"], "code"),
        ["different_gpus", "different_windows"]
    );
    folder.run(&["diff", "a.json", "absent.json"]).assert_refused(&["absent.json: no such file"]);
}

#[test]
fn a_budget_passes_breaches_or_cannot_be_told() {
    let folder = Folder::new().with("t.json", trace());
    for (flags, expected) in [
        (&["--require", "step_time.median <= 120ms", "--require", "activity_ratio >= 0.6"][..], 0),
        (&["--require", "step_time.median <= 120ms", "--require", "activity_ratio >= 90%"], 1),
        (&["--require", "step_time.median <= 120ms", "--window", "gpu"], 3),
        (&[], 2),
    ] {
        assert_eq!(status(&folder, &[&["t.json"], flags].concat()), expected, "{flags:?}");
    }
    folder
        .run(&["check", "t.json", "--require", "activty_ratio > 0"])
        .assert_refused(&["did you mean `activity_ratio`"]);
}

#[test]
fn a_stored_report_gates_every_rank_on_step_time() {
    let folder = Folder::new().with("old/0.json", usual(0)).with("old/1.json", usual(1));
    assert_eq!(folder.run(&["old", "-o", "base.json"]).status, 0);
    let stored = std::fs::read_to_string(folder.path("base.json")).unwrap();
    let folder = folder
        .with("windows.json", format!("\u{feff}{}", stored.replace('\n', "\r\n")))
        .with("sealed.json", format!(r#"{{"_type": "https://in-toto.io/Statement/v1", "predicate": {{"report": {stored}}}}}"#))
        .with("cut.json", &stored[..stored.len() / 2])
        .with("same/0.json", steady(0, 400_001, 1_500_000))
        .with("same/1.json", steady(1, 400_001, 1_500_000))
        .with("slow/0.json", steady(0, 400_001, 1_500_000))
        .with("slow/1.json", steady(1, 400_000, 3_000_000));
    for baseline in ["base.json", "windows.json", "sealed.json", "old"] {
        let statuses = ["same", "slow", "slow/0.json", "slow/1.json"]
            .map(|input| status(&folder, &[input, "--baseline", baseline]));
        assert_eq!(statuses, [0, 1, 0, 1], "{baseline}");
    }
    assert_eq!(status(&folder, &["slow", "--baseline", "base.json", "--tolerance", "80%"]), 0);
    assert_eq!(status(&folder, &["same", "--baseline", "cut.json"]), 2);
}

#[test]
fn what_cannot_be_trusted_passes_only_when_allowed() {
    let whole = usual(0);
    let unrecorded = trace_of(&Job {
        fault: Some(kerntime_simulator::Fault::UnrecordedKernel),
        ..Job::healthy()
    });
    for (name, content, more, doubt) in [
        (
            "t.json",
            whole.replace("\"kernel\"", "\"cuda_event\"").replace("cuda_runtime", "cuda_event"),
            &[][..],
            "no-gpu-work",
        ),
        (
            "t.json",
            whole.replace("\"kernel\", \"name\": \"void sim::multi", "\"x\", \"name\": \""),
            &[],
            "lost-kernels",
        ),
        ("t.json", unrecorded, &[], "lower-bound"),
        ("t.json", whole[..whole.len() - 100].to_owned(), &[], "cut-trace"),
        ("job/t.json", whole.clone(), &[], "missing-ranks"),
        (
            "t.json",
            whole.replace("Simulated GPU", "Other GPU"),
            &["--baseline", "base.json"],
            "incomparable",
        ),
    ] {
        let folder = Folder::new().with(name, content).with("base.json", &whole);
        let args =
            [&["check", name.split('/').next().unwrap(), "--require", "idle_ratio <= 1"], more]
                .concat();
        let run = folder.run(&args);
        assert!(run.status == 2 && run.stdout.contains(doubt), "{doubt}: {}", run.stdout);
        assert_eq!(folder.run(&[&args[..], &["--allow", doubt]].concat()).status, 0, "{doubt}");
    }
}

#[test]
fn baselines_never_dilute_the_inputs() {
    let mut folder = Folder::new()
        .with("all/new.json", steady(0, 480_000, 1_800_000).replace("world_size", "x"));
    let old = ["all/old/1.json", "all/old/2.json", "all/old/3.json"];
    for (name, jiggle) in old.iter().zip(0..) {
        folder =
            folder.with(name, steady(0, 400_000 + jiggle, 1_500_000).replace("world_size", "x"));
    }
    assert_eq!(status(&folder, &[&["all/new.json", "--baseline"], &old[..]].concat()), 1);
    assert_eq!(status(&folder, &["all", "--baseline", "all/old"]), 1);
    assert_eq!(status(&folder, &["--baseline", "all/old", "all/new.json"]), 2);
}

#[test]
fn a_gap_in_the_data_is_not_a_pass() {
    let folder = Folder::new()
        .with("runs/a/0.json", usual(0))
        .with("runs/a/1.json", usual(1))
        .with("runs/b/0.json", steady(0, 400_001, 1_500_000));
    assert_eq!(status(&folder, &["runs", "--require", "idle_ratio <= 1"]), 2);
    let folder = folder.with("5.json", usual(5));
    assert_eq!(status(&folder, &["5.json", "--baseline", "runs/a", "--allow", "incomparable"]), 3);
    assert_eq!(
        status(
            &folder,
            &["runs/b/0.json", "--baseline", "runs/a/0.json", "--tolerance", "step_time.jitter=5%"]
        ),
        3
    );
}

#[test]
fn rules_can_come_from_a_file() {
    let rules = "require = ['activity_ratio >= 0.6']\nbaseline = ['base.json']\n[tolerance]\nstep_time.median = '80%'\n";
    let folder = Folder::new()
        .with("t.json", steady(0, 400_000, 3_000_000))
        .with("ci/base.json", usual(0))
        .with("ci/rules.toml", rules);
    assert_eq!(status(&folder, &["t.json", "--budgets", "ci/rules.toml"]), 0);
    assert_eq!(
        status(
            &folder,
            &["t.json", "--budgets", "ci/rules.toml", "--tolerance", "compute_ratio=5%"]
        ),
        1
    );
    folder
        .with("kerntime.toml", "\nrequires = []")
        .run(&["check", "t.json"])
        .assert_refused(&["kerntime.toml: line 2", "requires"]);
}

#[test]
fn one_rule_in_a_file_needs_no_list() {
    let rules = "require = 'activity_ratio >= 0.99'\nbaseline = 't.json'\nallow = 'same-run'\n";
    let folder = Folder::new().with("t.json", usual(0)).with("kerntime.toml", rules);
    assert_eq!(status(&folder, &["t.json"]), 1);
}

#[test]
fn ci_formats_say_what_failed_and_keep_names_as_text() {
    let folder = Folder::new().with("a<b>&%0A.json", trace());
    let show = |format| {
        folder
            .run(&[
                "check",
                ".",
                "--require",
                "activity_ratio > 0.1",
                "--require",
                "idle_ratio < 0.1",
                "--format",
                format,
            ])
            .stdout
    };
    assert!(
        show("junit").contains(r#"tests="2" failures="1""#)
            && show("junit").contains("run is a&lt;b&gt;&amp;%0A.json")
    );
    assert!(
        show("github").starts_with("::error title=rank 0%2C GPU 0%3A idle_ratio < 0.1::")
            && show("github").contains("%250A")
    );
    assert!(show("badge").starts_with("<svg") && show("badge").contains(">failed<"));
    assert!(show("markdown").starts_with("## Failed"));
}

mod corpus {
    use super::*;

    #[test]
    #[ignore = "needs ../shared"]
    fn two_real_jobs_differ_most_in_their_matrix_multiplications() {
        let path = |name| {
            format!("{}/../shared/corpus/hta/diff-pair/{name}.json.gz", env!("CARGO_MANIFEST_DIR"))
        };
        let diff = Folder::new().report(&["diff", &path("control-a100"), &path("test-v100")]);
        assert!(column(&diff["warnings"], "code").contains(&json!("different_gpus")));
        assert!(
            column(&diff["devices"][0]["kernels"], "name")[..3]
                .iter()
                .any(|name| name.as_str().unwrap().contains("gemm"))
        );
    }
}
