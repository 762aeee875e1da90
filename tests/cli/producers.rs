//! Each producer's format, in a tiny made-up trace, and its export as a Chrome trace.

use kerntime_simulator::Job;
use serde_json::{Value, json};

use crate::{Folder, Run, column, trace, trace_of};

/// The report of `name`, having checked that its export gives the same devices and no warning.
pub(crate) fn report_and_round_trip(folder: &Folder, name: &str) -> Value {
    let source = folder.report(&[name])["traces"][0].take();
    assert_eq!(folder.run(&["export", name, "--format", "chrome", "-o", "out.json"]).status, 0);
    serde_json::from_slice::<Value>(&std::fs::read(folder.path("out.json")).unwrap()).unwrap();
    let exported = folder.report(&["out.json"])["traces"][0].take();
    assert_eq!((&exported["devices"], &exported["warnings"]), (&source["devices"], &json!([])));
    source
}

/// Each device's number, kernel count, active time, copy time and idle time before a launch.
pub(crate) fn summary(report: &Value) -> Vec<[u64; 5]> {
    let fields = [
        "/device",
        "/in_file/kernel_count",
        "/in_window/kernel_active_ns",
        "/in_window/exposed_copy_ns",
        "/in_window/idle/host_ns",
    ];
    let devices = report["devices"].as_array().unwrap().iter();
    devices
        .map(|device| fields.map(|field| device.pointer(field).unwrap().as_u64().unwrap()))
        .collect()
}

fn row_name(kind: &str, pid: u32, tid: u32, name: &str) -> Value {
    json!({"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": {"name": name}})
}

fn range(name: &str, (pid, tid): (u32, u32), (ts, dur): (u32, u32), args: Value) -> Value {
    json!({"ph": "X", "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": dur, "args": args})
}

fn chrome(events: Value) -> Value {
    report_and_round_trip(
        &Folder::new().with("t.json", json!({"traceEvents": events}).to_string()),
        "t.json",
    )
}

#[test]
fn jax_and_tensorflow_2_count_only_stream_rows() {
    let report = chrome(json!([
        range("train", (9, 1), (10, 90), json!({"step_name": "4"})),
        range(
            "cuLaunchKernel",
            (9, 2),
            (20, 5),
            json!({"correlation_id": "1", "name": "jit(f)/dot"})
        ),
        range(
            "gemm",
            (4, 1),
            (30, 20),
            json!({"correlation_id": "1", "kernel_details": "grid:1,1,1"})
        ),
        range(
            "MemcpyH2D",
            (4, 1),
            (50, 10),
            json!({"memcpy_details": "kind_src:pinned size:4096"})
        ),
        range("dot", (4, 2), (30, 60), json!({})),
        row_name("process_name", 9, 0, "/host:CPU"),
        row_name("process_name", 4, 0, "/device:GPU:3"),
        row_name("thread_name", 4, 1, "Stream #14(Compute)"),
        row_name("thread_name", 4, 2, "XLA Ops"),
        {},
    ]));
    assert_eq!(
        (&report["producer"], summary(&report)),
        (&json!("xla"), vec![[3, 1, 20_000, 10_000, 50_000]])
    );
    let device = &report["devices"][0];
    assert_eq!(
        (
            &device["steps"][0]["name"],
            &device["operators"][0]["name"],
            &device["copies"][0]["total_bytes"]
        ),
        (&json!("step 4"), &json!("jit(f)/dot"), &json!(4096))
    );
}

#[test]
fn tensorflow_1_counts_each_kernel_once() {
    let op = |name, pid, span| {
        let mut event = range(name, (pid, 0), span, json!({"op": name}));
        event["cat"] = "Op".into();
        event
    };
    let report = chrome(json!([
        row_name("process_name", 1, 0, "/job:localhost/replica:0/task:0/gpu:1 Compute"),
        row_name("process_name", 2, 0, "/device:GPU:1/stream:all Compute"),
        row_name("process_name", 3, 0, "/device:GPU:1/stream:12 Compute"),
        op("MatMul", 1, (10, 5)),
        op("MatMul", 2, (20, 30)),
        op("MatMul", 3, (20, 30)),
        op("MEMCPYDtoH", 3, (50, 5)),
    ]));
    assert_eq!(
        (&report["producer"], summary(&report)),
        (&json!("tf1"), vec![[1, 1, 30_000, 5_000, 0]])
    );
}

#[test]
fn rpd_joins_work_to_calls_by_flows() {
    let flow = |phase, pid, ts| json!({"ph": phase, "cat": "api_op", "id": "1", "pid": pid, "tid": "0", "ts": ts});
    let report = chrome(json!([
        row_name("process_name", 2, 0, "GPU2"),
        range("hipGetDevice", (77, 0), (10, 1), json!({"desc": ""})),
        range("hipLaunchKernel", (77, 0), (20, 5), json!({"desc": ""})),
        {"ph": "X", "name": "gemm", "pid": "2", "tid": "0", "ts": "30", "dur": "20", "args": {"desc": "KernelExecution"}},
        range("CopyDeviceToHost", (2, 0), (50, 4), json!({"desc": "CopyDeviceToHost"})),
        flow("s", "77", "25"),
        flow("f", "2", "30"),
    ]));
    assert_eq!(
        (&report["producer"], summary(&report)),
        (&json!("rpd"), vec![[2, 1, 20_000, 4_000, 10_000]])
    );
}

const NSIGHT: &str = include_str!("nsight.sql");

fn database(name: &str, sql: &str) -> Folder {
    let folder = Folder::new();
    rusqlite::Connection::open(folder.path(name)).unwrap().execute_batch(sql).unwrap();
    folder
}

#[test]
fn nsight_joins_on_process_and_correlation() {
    let folder = database("a b?#%.sqlite", NSIGHT);
    let report = report_and_round_trip(&folder, "a b?#%.sqlite");
    assert_eq!(summary(&report), [[0, 1, 100, 0, 650], [1, 1, 300, 50, 400]]);
    assert_eq!(report["devices"][0]["operators"][0]["shapes"][0]["name"], "[[2, 2]]");
    assert_eq!(report["devices"][1]["copies"][0]["pageable_count"], 1);

    let stored = std::fs::read(folder.path("a b?#%.sqlite")).unwrap();
    let piped =
        Run::of(folder.command(&["-", "--format", "json"]).write_stdin(crate::gzip(&stored)))
            .json();
    assert_eq!(piped["traces"][0]["devices"], report["devices"]);
    folder
        .with("cut.sqlite", &stored[..stored.len() / 2])
        .run(&["cut.sqlite"])
        .assert_refused(&["cut.sqlite", "export it again"]);
}

/// The report of `name` and the codes of its warnings. Its export must give the same of both.
pub(crate) fn report_and_codes(folder: &Folder, name: &str) -> (Value, Vec<Value>) {
    assert_eq!(folder.run(&["export", name, "-o", "out.json"]).status, 0);
    let [source, exported] = [name, "out.json"].map(|it| folder.report(&[it])["traces"][0].take());
    let codes = column(&source["warnings"], "code");
    assert_eq!(exported["devices"], source["devices"]);
    assert_eq!(column(&exported["warnings"], "code"), codes);
    (source, codes)
}

#[test]
fn nsight_device_numbers_belong_to_a_process() {
    let alike = format!(
        "{NSIGHT}
        UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET deviceId = 0;
        UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET deviceId = 0;
        CREATE TABLE TARGET_INFO_GPU (id, cuDevice, name);
        INSERT INTO TARGET_INFO_GPU VALUES (2, 5, 'first'), (5, 2, 'second'), (0, 0, 'unused');"
    );
    let mapped = |rows: &str| {
        let table = "TARGET_INFO_CUDA_DEVICE";
        let sql = format!(
            "{alike} CREATE TABLE {table} (gpuId, cudaId, pid); INSERT INTO {table} VALUES {rows};"
        );
        report_and_codes(&database("t.sqlite", &sql), "t.sqlite")
    };
    let (apart, codes) = mapped("(2, 0, 1), (5, 0, 2), (0, 1, 2)");
    assert_eq!(summary(&apart), [[2, 1, 100, 0, 650], [5, 1, 300, 50, 400]]);
    assert_eq!(column(&apart["devices"], "name"), ["first", "second"]);
    assert!(codes.is_empty(), "{codes:?}");

    let (together, codes) = mapped("(5, 0, 1), (5, 0, 2)");
    assert_eq!((column(&together["devices"], "device"), codes), (vec![json!(5)], vec![]));
    assert_eq!(mapped("(0, 0, 1)").1, ["processes_share_device"]);

    let folder = database("t.sqlite", &alike);
    assert_eq!(report_and_codes(&folder, "t.sqlite").1, ["processes_share_device"]);
    let check = folder.run(&["check", "t.sqlite", "--require", "activity_ratio >= 0"]);
    assert!(check.status == 2 && check.stdout.contains("merged-ranks"), "{}", check.stdout);
}

#[test]
fn a_graph_that_nsight_recorded_whole_is_work_unless_its_kernels_are_there() {
    // The first has its kernel on record. The second has that kernel's id, in another process.
    let sql = format!(
        "{NSIGHT}
        DELETE FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE deviceId = 1;
        CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE
            (start, end, deviceId, streamId, correlationId, globalPid, graphId);
        INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE
            VALUES (290, 410, 0, 7, 5, 1 << 24, 3), (600, 900, 1, 7, 5, 2 << 24, 4);"
    );
    let (report, codes) = report_and_codes(&database("t.sqlite", &sql), "t.sqlite");
    assert_eq!(summary(&report), [[0, 1, 100, 0, 650], [1, 1, 300, 50, 400]]);
    assert_eq!(report["devices"][1]["kernels"][0]["name"], "CUDA graph 4");
    assert_eq!((codes, &report["warnings"][0]["count"]), (vec![json!("opaque_graphs")], &json!(1)));
}

#[test]
fn other_formats_get_the_command_that_converts_them() {
    for (name, content, command) in [
        (
            "my run.bin",
            &b"NVIDIA Tegra Profiler Report 2025"[..],
            "nsys export --type sqlite --output trace.sqlite 'my run.bin'",
        ),
        ("a.nsys-rep", b"\x01\x02", "nsys export"),
        ("snapshot.pickle", b"\x80\x04segments\x94total_size\x94segment_type", "memory_viz"),
        ("nccl_trace_rank_0", b"\x80\x02}versionX2.4pg_config}", "torchfrtrace"),
        ("train.log", b"{'loss': 2.1, 'learning_rate': 0.1, 'epoch': 0.5}\n", "Hugging Face"),
        ("trainer_state.json", br#"{"global_step": 5, "log_history": []}"#, "Hugging Face"),
        ("ds.log", b"epoch=0/micro_step=10, RunningAvgSamplesPerSec=31.5\n", "DeepSpeed"),
        ("a.bin", b"\n\x02\x40\x01\n\x02\x40\x02", "traceconv json a.bin trace.json"),
    ] {
        Folder::new().with(name, content).run(&[name]).assert_refused(&[command]);
    }
    database("a.rpd", "CREATE TABLE rocpd_op (id)")
        .run(&["a.rpd"])
        .assert_refused(&["rpd2tracing.py a.rpd"]);
    database("a.db", "CREATE VIEW StringIds AS SELECT 1")
        .run(&["a.db"])
        .assert_refused(&["not an Nsight"]);
}

/// A stand-in for nsys, which writes the database that follows the report's first line.
#[cfg(unix)]
#[test]
fn a_report_of_nsight_is_exported_if_nsys_is_on_the_path() {
    use std::os::unix::fs::PermissionsExt;
    const NSYS: &str = r#"#!/bin/sh
        [ "$1 $2 $3 $6" = "export --type sqlite --output" ] || exit 3
        case $8 in *.nsys-rep) tail -n +2 "$8" >"$7" ;; *) exit 4 ;; esac"#;
    let folder = database("t.sqlite", NSIGHT).with("bin/nsys", NSYS).with("tmp/.keep", "");
    std::fs::set_permissions(folder.path("bin/nsys"), PermissionsExt::from_mode(0o755)).unwrap();
    let database = std::fs::read(folder.path("t.sqlite")).unwrap();
    let report = [&b"NVIDIA Tegra Profiler Report\n"[..], &database].concat();
    let folder = (folder.with("-a.nsys-rep", &report).with("b.gz", crate::gzip(&report)))
        .with("both/t.nsys-rep", &report)
        .with("both/t.sqlite", &database)
        .with("empty.nsys-rep", "NVIDIA Tegra Profiler Report\n");
    let path = format!("{}:/usr/bin:/bin", folder.path("bin").display());
    let run = |args: &[&str]| {
        let mut command = folder.command(&[&["report", "--format=json", "--"], args].concat());
        Run::of(command.env("PATH", &path).env("TMPDIR", folder.path("tmp")))
    };
    let expected = folder.report(&["t.sqlite"])["traces"][0]["devices"].take();
    for given in [&["-a.nsys-rep"][..], &["b.gz"], &["both"], &["both/t.nsys-rep", "both/t.sqlite"]]
    {
        assert_eq!(
            column(&run(given).json()["traces"], "devices"),
            std::slice::from_ref(&expected),
            "{given:?}"
        );
    }
    assert_eq!(run(&["-a.nsys-rep"]).json()["traces"][0]["size_bytes"], report.len());
    run(&["empty.nsys-rep"]).assert_refused(&["empty.nsys-rep", "`nsys export` failed"]);
    assert_eq!(std::fs::read_dir(folder.path("tmp")).unwrap().count(), 1);
}

#[test]
fn nsight_gives_the_same_on_any_number_of_threads() {
    let folder = database("t.sqlite", NSIGHT);
    let [one, many] = ["1", "4"].map(|threads| folder.report(&["t.sqlite", "--threads", threads]));
    assert_eq!(one, many);
}

#[test]
fn an_export_repairs_damage_and_keeps_arguments() {
    let folder = Folder::new().with(
        "t.json",
        trace().replace("\"context\": 1", "\"context\": inf").replace("aten::mm", "a\"b"),
    );
    assert_eq!(
        column(&report_and_round_trip(&folder, "t.json")["warnings"], "code"),
        ["bare_words", "unescaped_quotes"]
    );
    assert!(folder.run(&["export", "t.json"]).stdout.contains(r#""grid":[512,1,1]"#));
}

#[test]
fn an_export_of_nsight_keeps_what_the_model_holds() {
    let folder = database(
        "t.sqlite",
        "CREATE TABLE StringIds (id, value);
         INSERT INTO StringIds VALUES (1, 'gemm'), (2, 'cudaEventRecord_v3020'), (3, 'loader');
         CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, shortName, gridX, gridY, gridZ,
             staticSharedMemory, dynamicSharedMemory, graphNodeId);
         INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (5000, 9000, 0, 1, 8, 2, 1, 100, 28, 77);
         CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId);
         INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (1000, 2000, 5, 40, 2);
         CREATE TABLE CUPTI_ACTIVITY_KIND_CUDA_EVENT (deviceId, streamId, correlationId, eventId);
         INSERT INTO CUPTI_ACTIVITY_KIND_CUDA_EVENT VALUES (0, 7, 40, 3);
         CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION (start, end, deviceId, streamId, syncType, eventId);
         INSERT INTO CUPTI_ACTIVITY_KIND_SYNCHRONIZATION VALUES (3000, 9500, 0, 4294967295, 1, 3);
         CREATE TABLE ThreadNames (nameId, globalTid);
         INSERT INTO ThreadNames VALUES (3, 5);
         CREATE TABLE TARGET_INFO_GPU (id, smCount);
         INSERT INTO TARGET_INFO_GPU VALUES (0, 132);
         CREATE TABLE TARGET_INFO_SESSION_START_TIME (utcEpochNs);
         INSERT INTO TARGET_INFO_SESSION_START_TIME VALUES (1700000000000000001);",
    );
    let trace = folder.run(&["export", "t.sqlite"]).json();
    let events = trace["traceEvents"].as_array().unwrap();
    let named = |name: &str| events.iter().find(|event| event["name"] == name).unwrap();
    assert_eq!(
        named("gemm")["args"],
        json!({"device": 0, "grid": [8, 2, 1], "shared memory": 128, "graph node id": 77})
    );
    let (record, wait) = (named("cudaEvent"), &named("Event Sync")["args"]);
    assert_eq!((&record["ts"], &record["args"]["event_id"]), (&json!(1.0), &json!(3)));
    assert_eq!((&wait["stream"], &wait["wait_on_cuda_event_id"]), (&json!(-1), &json!(3)));
    assert_eq!(named("thread_name")["args"]["name"], "loader");
    assert_eq!(trace["deviceProperties"], json!([{"id": 0, "numSms": 132}]));
    assert_eq!(trace["baseTimeNanoseconds"], 1_700_000_000_000_000_001_u64);
}

#[test]
fn steps_that_were_found_are_marked_in_a_cut() {
    let folder = Folder::new().with("t.json", trace().replace("ProfilerStep#", "iteration "));
    assert_eq!(folder.run(&["export", "t.json", "--steps", "1..3", "-o", "cut.json"]).status, 0);
    let window = |args| folder.report(args)["traces"][0]["devices"][0]["in_window"].take();
    assert_eq!(window(&["cut.json"][..]), window(&["t.json", "--steps", "1..3"]));
}

#[test]
fn exported_steps_measure_as_they_did_in_the_source() {
    for synchronous in [true, false] {
        let folder = Folder::new()
            .with("t.json", trace_of(&Job { steps: 6, synchronous, ..Job::default() }));
        assert_eq!(
            folder.run(&["export", "t.json", "--steps", "2..4", "-o", "cut.json.gz"]).status,
            0
        );
        let [source, cut] = [&["t.json", "--steps", "2..4"][..], &["cut.json.gz"]]
            .map(|args| folder.report(args)["traces"][0]["devices"][0].take());
        assert_eq!(
            (&cut["in_window"], column(&cut["steps"], "name")),
            (&source["in_window"], column(&source["steps"], "name"))
        );
        assert!(
            cut["in_file"]["kernel_count"].as_u64().unwrap() * 2
                < source["in_file"]["kernel_count"].as_u64().unwrap()
        );
        folder
            .run(&["export", "t.json", "--steps", "7..", "-o", "none.json"])
            .assert_refused(&["has steps 0..6"]);
        assert!(!folder.path("none.json").exists());
    }
}
