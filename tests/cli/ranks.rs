//! The view of a distributed job. `crates/ranks/tests` holds its numbers against the simulator.

use kerntime_simulator::{Cluster, Delay, Straggler};
use serde_json::{Value, json};

use crate::{Folder, column};

pub(crate) fn slow(rank: u32, ranks: u32) -> Cluster {
    let straggler = Straggler { rank, delay: Delay::DataLoading, ns: 9_000_000, only_step: None };
    Cluster { ranks, steps: 4, layers: 2, stragglers: vec![straggler], ..Cluster::default() }
}

/// The traces are `job/rank0.json` and so on.
pub(crate) fn folder_of(cluster: &Cluster) -> Folder {
    let traces = cluster.simulate().0.into_iter().enumerate();
    traces
        .fold(Folder::new(), |folder, (rank, it)| folder.with(&format!("job/rank{rank}.json"), it))
}

#[test]
fn the_manual_shows_what_a_job_really_prints() {
    let shown = folder_of(&slow(11, 16)).run(&["job"]).stdout;
    assert!(shown.contains("Rank 11 (host sim-node001, GPU 3) kept the others waiting"), "{shown}");
    let (start, rest) = shown.split_once("  Within ranks").unwrap();
    assert!(include_str!("../../docs/ranks.md").contains(start), "it should show:\n{start}");
    assert!(rest.starts_with(": data_loading in rank 11 (gains"), "{rest}");
}

#[test]
fn a_thousand_ranks_fit_a_screen() {
    let folder = folder_of(&Cluster { steps: 3, layers: 1, ..slow(777, 1024) });
    std::fs::remove_file(folder.path("job/rank500.json")).unwrap();
    let text = folder.run(&["job"]).stdout;
    assert!(text.lines().count() <= 45, "{text}");
    assert!(text.lines().all(|line| line.chars().count() <= 80), "{text}");
    for words in ["1,023 ranks of 1,024", "straggler: rank 777,", "no results for rank 500."] {
        assert!(text.contains(words), "{words} in {text}");
    }
}

fn without_rank(trace: &[u8]) -> String {
    String::from_utf8_lossy(trace).replace("distributedInfo", "other")
}

#[test]
fn traces_that_name_no_rank_are_a_job_in_a_report_and_runs_in_a_check() {
    let traces = slow(10, 12).simulate().0.into_iter().enumerate();
    let folder = traces.fold(Folder::new(), |folder, (rank, trace)| {
        folder.with(&format!("job/{rank}.json"), without_rank(&trace))
    });
    let text = folder.run(&["job"]).stdout;
    for words in ["12 ranks", "Rank 10 (10.json, GPU 2)", "No rank is named"] {
        assert!(text.contains(words), "{words} in {text}");
    }
    let check = folder.run(&["check", "job", "--require", "step_time.median <= 1s"]);
    assert!(check.status == 0 && !check.stdout.contains("rank"), "{}", check.stdout);
}

#[test]
fn runs_that_name_no_rank_say_why_they_are_no_job() {
    let folder = (1..4).fold(Folder::new(), |folder, seed| {
        let trace = without_rank(&Cluster { seed, ..slow(2, 4) }.simulate().0[0]);
        folder.with(&format!("runs/{seed}.json"), trace)
    });
    assert_eq!(folder.report(&["runs"])["jobs"], Value::Null);
    let text = folder.run(&["runs"]).stdout;
    assert!(text.contains("These traces name no rank"), "{text}");
}

#[test]
fn labelled_pids_are_ranks_though_ids_and_gpu_numbers_repeat() {
    // Two hosts, each with GPUs 0 to 7.
    let cluster = slow(9, 16);
    let (mut merged, mut events) = (Value::Null, Vec::new());
    for (rank, trace) in cluster.simulate().0.iter().enumerate().rev() {
        merged = serde_json::from_slice(trace).unwrap();
        for mut event in merged["traceEvents"].as_array_mut().unwrap().drain(..) {
            let (tp, pp) = (rank % 4, rank / 4);
            event["pid"] = json!(format!("[TP{tp:02}-PP{pp:02}-EP{tp:02}] {}", event["pid"]));
            events.push(event);
        }
    }
    merged["traceEvents"] = events.into();
    let folder = folder_of(&cluster).with("all.json", merged.to_string());
    let (trace, codes) = crate::producers::report_and_codes(&folder, "all.json");
    assert!(codes.is_empty() && trace["rank"].is_null(), "{codes:?}");
    for field in ["rank", "device"] {
        assert_eq!(column(&trace["devices"], field), Vec::from_iter(0..16));
    }
    let alone = folder.report(&["job/rank9.json"])["traces"][0]["devices"][0].take();
    for field in ["in_window", "step_time", "operators", "launches", "name"] {
        assert_eq!(trace["devices"][9][field], alone[field], "{field}");
    }
    let [merged, separate] = ["all.json", "job"].map(|it| folder.report(&[it])["jobs"][0].take());
    assert_eq!(column(&merged["findings"], "rank"), [9]);
    assert_eq!(column(&merged["ranks"], "waiting"), column(&separate["ranks"], "waiting"));
}

#[test]
fn every_view_names_the_same_straggler() {
    // Rank 5 keeps the others waiting less often, but at a greater cost.
    for (often_ns, once_ns) in
        [(3_000_000, 11_000_000), (3_000_000, 13_000_000), (2_000_000, 30_000_000)]
    {
        let late = |rank, ns, only_step| Straggler { rank, delay: Delay::SlowGpu, ns, only_step };
        let stragglers = vec![late(2, often_ns, None), late(5, once_ns, Some(2))];
        let folder =
            folder_of(&Cluster { stragglers, ..slow(0, 8) }).with("t.json", crate::trace());
        let rank = folder.report(&["job"])["jobs"][0]["findings"][0]["rank"].take();
        let (alone, beside) = (folder.run(&["job"]).stdout, folder.run(&["job", "t.json"]).stdout);
        assert!(alone.contains(&format!("straggler: rank {rank}")), "{rank} in {alone}");
        assert!(beside.contains(&format!("  rank {rank}")), "{rank} in {beside}");
    }
}

#[test]
fn a_merged_file_gives_the_view_of_its_separate_traces() {
    let cluster = slow(2, 4);
    let mut events = Vec::new();
    for (rank, trace) in (0..).zip(cluster.simulate().0) {
        let mut trace: Value = serde_json::from_slice(&trace).unwrap();
        for mut event in trace["traceEvents"].as_array_mut().unwrap().drain(..) {
            let apart = |id: &Value| json!(id.as_u64().unwrap() + rank * 100_000_000);
            event["pid"] = apart(&event["pid"]);
            event["args"]["rank"] = json!(rank);
            event["args"].get_mut("correlation").into_iter().for_each(|id| *id = apart(id));
            events.push(event);
        }
    }
    let folder = folder_of(&cluster).with("all.json", json!({"traceEvents": events}).to_string());
    let (merged, separate) = (folder.report(&["all.json"]), folder.report(&["job"]));
    assert_eq!(column(&merged["traces"], "rank"), [Value::Null]);
    assert_eq!(column(&merged["traces"][0]["devices"], "rank"), [0, 1, 2, 3]);
    for (list, field) in [("ranks", "waiting"), ("findings", "cost_ns"), ("findings", "rank")] {
        let [merged, separate] = [&merged, &separate].map(|it| column(&it["jobs"][0][list], field));
        assert!(merged == separate && !merged.is_empty(), "{merged:?} and {separate:?}");
    }
    for format in ["text", "html"] {
        assert!(folder.run(&["all.json", "--format", format]).stdout.contains("Rank 2 (GPU 2)"));
    }
}

#[test]
fn the_heat_map_leads_to_each_rank() {
    let html = folder_of(&slow(2, 4)).run(&["job", "--format", "html"]).stdout;
    assert!(html.contains("Waiting caused by rank and step"));
    for trace in 0..4 {
        assert!(html.matches(&format!("href=\"#trace-{trace}\"")).count() >= 4, "{trace}");
        assert!(html.contains(&format!("id=\"trace-{trace}\"")));
    }
}

#[test]
fn only_the_view_of_a_job_repeats_a_host_name() {
    let folder = folder_of(&slow(1, 2));
    assert_eq!(column(&folder.report(&["job"])["jobs"][0]["ranks"], "host"), ["sim-node000"; 2]);
    assert!(!folder.report(&["job/rank0.json"]).to_string().contains("sim-node"));
    assert_eq!(folder.run(&["seal", "job", "-o", "evidence.json"]).status, 0);
    assert!(!std::fs::read_to_string(folder.path("evidence.json")).unwrap().contains("sim-node"));
}

#[test]
fn a_host_name_stays_text() {
    let traces = slow(1, 2).simulate().0.into_iter().map(|it| String::from_utf8(it).unwrap());
    let folder = traces.zip(["a.json", "b.json"]).fold(Folder::new(), |folder, (trace, name)| {
        folder.with(name, trace.replace("sim-node000", r"<i>\u001b[2J|node"))
    });
    for format in ["text", "markdown", "html"] {
        let shown = folder.run(&[".", "--format", format]).stdout;
        assert!(shown.contains("node") && !shown.contains('\u{1b}'), "{shown}");
        assert!(format == "text" || !shown.replace(r"\<", "").contains("<i>"), "{shown}");
    }
}

/// Real traces from `../shared`.
mod corpus {
    use std::collections::BTreeMap;

    use super::*;
    use crate::corpus::{json, list, path};

    fn job(name: &str) -> Value {
        Folder::new().report(&[path(name).to_str().unwrap()])["jobs"][0].take()
    }

    /// The durations of a rank's NCCL kernels, in order. These traces count whole microseconds.
    fn durations_ns(rank: usize) -> Vec<u64> {
        let trace = json(&format!("param/dlrm-8rank/worker{rank}.pt.trace.json"));
        let kernels = list(&trace["traceEvents"]).iter().filter(|event| {
            event["cat"] == "kernel" && event["name"].as_str().unwrap().starts_with("nccl")
        });
        let timed =
            kernels.map(|it| (it["ts"].as_u64().unwrap(), it["dur"].as_u64().unwrap() * 1000));
        BTreeMap::from_iter(timed).into_values().collect()
    }

    #[test]
    #[ignore = "needs ../shared"]
    fn eight_real_ranks_agree_with_their_raw_events() {
        let job = job("param/dlrm-8rank");
        let raw = Vec::from_iter((0..8).map(durations_ns));
        let across = |at: usize| raw.iter().map(move |own| own[at]);
        let transfer_ns = |at: usize| across(at).min().unwrap();
        assert_eq!((list(&job["collectives"]).len(), &job["warnings"]), (raw[0].len(), &json!([])));
        for collective in list(&job["collectives"]) {
            let at = collective["position"].as_u64().unwrap() as usize;
            let last = collective["last_rank"].as_u64().unwrap() as usize;
            assert_eq!(collective["transfer_ns"], transfer_ns(at));
            assert_eq!(collective["wait_ns"], across(at).sum::<u64>() - 8 * transfer_ns(at));
            assert_eq!(raw[last][at], transfer_ns(at));
            assert_eq!(collective["may_be_start_skew"], at == 0);
            assert_eq!(collective["bus_bytes_per_second"], Value::Null);
        }
        for rank in list(&job["ranks"]) {
            let own = &raw[rank["rank"].as_u64().unwrap() as usize];
            let mut waits = own.iter().enumerate().map(|(at, ns)| ns - transfer_ns(at));
            assert_eq!(rank["waiting"]["start_skew_ns"], waits.next().unwrap());
            assert_eq!(rank["waiting"]["wait_ns"], waits.sum::<u64>());
        }
        // Rank 7 is last to the first four collectives, and ranks 4 and 5 to the last three.
        let mut worst = column(&job["ranks"], "rank");
        worst[..3].sort_by_key(Value::as_u64);
        assert_eq!(worst[..3], [4, 5, 7]);
        assert_eq!(job["step_time_ns"]["min_rank"], 7);
        let findings = list(&job["findings"]);
        assert!(
            findings.iter().all(|it| it["suspect"] == true && worst[..3].contains(&it["rank"]))
        );
        assert_eq!(findings[0]["rank"], 7);
    }

    #[test]
    #[ignore = "needs ../shared"]
    fn real_processes_that_name_no_rank_are_a_job_and_two_runs_are_two() {
        let mut folder = Folder::new();
        for rank in 0..8 {
            let trace =
                std::fs::read(path(&format!("param/dlrm-8rank/worker{rank}.pt.trace.json")));
            folder = folder.with(&format!("{rank}.json"), without_rank(&trace.unwrap()));
        }
        assert_eq!(folder.report(&["."])["jobs"][0]["ranks"], job("param/dlrm-8rank")["ranks"]);

        let runs = ["nsys-ai/mfu-2gpu-before.sqlite", "../workloads/mfu-2gpu-after.sqlite.gz"];
        let runs = runs.map(path);
        let report = Folder::new().report(&runs.each_ref().map(|it| it.to_str().unwrap()));
        let traces = list(&report["jobs"]).iter().map(|job| column(&job["ranks"], "trace"));
        assert_eq!(Vec::from_iter(traces), [[0, 0], [1, 1]]);
    }

    #[test]
    #[ignore = "needs ../shared"]
    fn a_real_merged_file_and_a_sample_of_ranks_are_jobs() {
        let merged = job("amd-hpctraining/merged-4rank-rccl-only.json.gz");
        assert_eq!(column(&merged["ranks"], "trace"), [0; 4]);
        assert!(merged["traffic"][0]["bus_bytes_per_second"].as_f64().unwrap() > 0.0);
        assert_eq!(job("hta/sampled-2rank")["missing_count"], 126);
    }
}
