//! Text, Markdown and CSV.

use std::collections::HashMap;

use kerntime_simulator::Job;

use crate::{Folder, Run, trace, trace_of};

#[test]
fn a_gpu_without_communication_or_copies_gets_no_lines_about_them() {
    let folder = Folder::new();
    assert_eq!(folder.words("guide-traces .").status, 0);
    for words in ["before.json.gz", "diff before.json.gz after.json.gz"] {
        let text = folder.words(words).stdout.to_lowercase();
        assert!(text.contains("activity ratio") && text.contains("idle"), "{text}");
        assert!(
            ["exposed", "compute ratio", " 0 ns"].iter().all(|it| !text.contains(it)),
            "{text}"
        );
    }
    assert!(folder.words("--sample").stdout.contains("Compute ratio"));
}

#[test]
fn the_traces_of_the_guide_replace_only_themselves() {
    let folder = Folder::new().with("mine/after.json.gz", "mine");
    folder.words("guide-traces mine").assert_refused(&["after.json.gz", "another folder"]);
    assert_eq!(std::fs::read_dir(folder.path("mine")).unwrap().count(), 1);
    assert_eq!([(); 2].map(|()| folder.words("guide-traces new/demo").status), [0, 0]);
}

#[test]
fn columns_are_the_csv_with_its_types() {
    let folder = Folder::new();
    let columns = folder.words("--sample --table kernels --format columns").json();
    let csv = folder.words("--sample --table kernels --format csv").stdout;
    let mut rows = csv::Reader::from_reader(csv.as_bytes());
    let header = rows.headers().unwrap().clone();
    for (at, row) in rows.records().enumerate() {
        for (name, cell) in header.iter().zip(&row.unwrap()) {
            assert_eq!(columns[name][at].to_string().trim_matches('"'), cell, "{name}");
        }
    }
    assert!(columns["total_ns"][0].is_u64() && columns["share"][0].is_f64());
    folder.words("--sample --format columns").assert_refused(&["--table"]);
}

#[test]
fn a_summary_fits_a_screen_however_many_steps_or_traces() {
    let mut folder =
        Folder::new().with("long.json", trace_of(&Job { steps: 200, layers: 1, ..Job::default() }));
    for rank in 0..40 {
        folder = folder.with(
            &format!("job/{rank}.json"),
            trace_of(&Job { rank, layers: 1, ..Job::default() }),
        );
    }
    for input in ["long.json", "job"] {
        let text = folder.run(&[input]).stdout;
        assert!(
            text.lines().count() <= 45 && text.lines().all(|line| line.chars().count() <= 80),
            "{text}"
        );
    }
    assert!(folder.run(&["long.json", "--full"]).stdout.matches("ProfilerStep#").count() >= 200);
    assert_eq!(folder.run(&["job", "--full"]).stdout.matches("Activity ratio").count(), 40);
}

fn csv_rows(text: &str) -> Vec<HashMap<String, String>> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[test]
fn csv_has_the_numbers_of_the_json() {
    let folder = Folder::new();
    let device = &folder.report(&["--sample"])["traces"][0]["devices"][0];
    let rows = csv_rows(&folder.run(&["--sample", "--format", "csv"]).stdout);
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| &row["scope"])),
        ["window", "step", "step", "step", "step"]
    );
    for (row, activity) in [(&rows[0], &device["in_window"]), (&rows[4], &device["steps"][3])] {
        for field in [
            "window_ns",
            "kernel_count",
            "kernel_active_ns",
            "compute_ns",
            "comm_ns",
            "exposed_comm_ns",
            "exposed_copy_ns",
            "idle_ns",
        ] {
            assert_eq!(row[field], activity[field].to_string());
        }
        for cause in ["host_ns", "launch_ns", "queued_ns", "unknown_ns"] {
            assert_eq!(row[&format!("idle_{cause}")], activity["idle"][cause].to_string());
        }
    }
}

#[test]
fn names_from_a_trace_stay_text() {
    let hostile = r"=1+1\u001b[2J\u009b\u202e\n|<b>[x](y)";
    let names = ["sim_gemm_bf16_128x256_nt", "Simulated GPU", "ProfilerStep"];
    let folder = Folder::new()
        .with("@t.json", names.iter().fold(trace(), |trace, name| trace.replace(name, hostile)));
    let show = |format| {
        let run = folder.run(&["@t.json", "--step-marker", "=1", "--format", format]);
        assert!(
            run.stdout.contains("=1+1") && !run.stdout.contains(['\x1b', '\u{9b}', '\u{202e}']),
            "{}",
            run.stdout
        );
        run
    };
    assert!(!show("text").stdout.contains("\n|"));
    assert!(
        !["<b>", "[x]", "\n|&lt;"].iter().any(|markup| show("markdown").stdout.contains(markup))
    );
    assert!(
        csv_rows(&show("csv").stdout)[1..]
            .iter()
            .all(|row| row["step"].starts_with("'=") && row["file"] == "'@t.json")
    );
    assert_eq!(
        show("json").json()["traces"][0]["devices"][0]["name"],
        "=1+1\x1b[2J\u{9b}\u{202e}\n|<b>[x](y)"
    );
    folder.run(&["@t.json", "--step-marker", "absent"]).assert_refused(&[r"\u{1b}[2J"]);
}

#[test]
fn colour_comes_only_when_wanted() {
    let folder = Folder::new();
    let forced =
        Run::of(folder.command(&["--sample"]).env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR"));
    assert!(forced.stdout.contains('\x1b') && !folder.run(&["--sample"]).stdout.contains('\x1b'));
}

#[test]
fn tables_are_shown_on_request() {
    let folder = Folder::new();
    let operators = folder.run(&["--sample", "--table", "operators"]).stdout;
    assert!(
        operators.contains("aten::mm")
            && operators.contains("[[32, 1024], []]")
            && !operators.contains("Stream")
    );
    assert!(
        folder
            .run(&["--sample", "--table", "all", "--format", "markdown"])
            .stdout
            .contains("| Stream")
    );
}

#[test]
fn long_names_of_one_job_are_told_apart() {
    let name = |pid| format!("node-17.cluster.example_{pid}.1712195495505.pt.trace.json");
    let text = Folder::new().with(&name(101), trace()).with(&name(202), trace()).run(&["."]).stdout;
    assert!(text.contains("…101…") && text.contains("…202…"), "{text}");
}
