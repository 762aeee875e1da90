//! The busy GPU: its findings, the roofline, where kernels come from, and rules on them.

mod corpus;
mod graphs;

use kerntime_simulator::{KernelFault, Transformer};
use serde_json::{Value, json};

use crate::{Folder, column};

fn folder(fault: KernelFault) -> Folder {
    let trace = |fault| Transformer { seed: 1, fault, data_wait_ns: None }.simulate().0;
    Folder::new().with("healthy.json", trace(None)).with("t.json", trace(Some(fault)))
}

fn gpu(report: &Value) -> &Value {
    &report["traces"][0]["devices"][0]
}

fn sum(rows: &Value, field: &str) -> u64 {
    rows.as_array().unwrap().iter().map(|row| row[field].as_u64().unwrap()).sum()
}

#[test]
fn each_planted_fault_is_the_one_finding_with_its_place_and_nearly_its_gain() {
    for (fault, code, module) in [
        (KernelFault::UnfusedAttention, "unfused_attention", "Block.Attention"),
        (KernelFault::UnfusedElementwise, "unfused_elementwise", "Block.Mlp"),
        (KernelFault::UnalignedGemm, "unaligned_gemm", "Block.Mlp"),
        (KernelFault::NoTensorCores, "no_tensor_cores", "Block.Mlp"),
        (KernelFault::SmallGrid, "small_grid", "Block.Attention"),
        (KernelFault::SlowOperator, "slow_operator", "Block.Attention"),
    ] {
        let [healthy, planted] =
            ["healthy.json", "t.json"].map(|file| folder(fault).report(&[file]));
        assert_eq!(healthy["traces"][0]["findings"], json!([]));
        let findings = &planted["traces"][0]["findings"];
        assert_eq!(column(findings, "code"), [code]);
        assert_eq!(findings[0]["evidence"]["module"], module);
        assert!(findings[0]["evidence"]["source"].as_str().unwrap().starts_with("model.py("));
        let [before, after] =
            [&planted, &healthy].map(|it| gpu(it)["step_time"]["median_ns"].as_f64().unwrap());
        let error = findings[0]["gain_per_step_ns"].as_f64().unwrap() / (before - after) - 1.0;
        assert!(error.abs() < 0.15, "{code}: {error}");
    }
}

#[test]
fn the_roofline_has_the_windows_flops_against_the_gpus_peaks() {
    let report = folder(KernelFault::SmallGrid).report(&["healthy.json", "--steps", "1..3"]);
    let roofline = &gpu(&report)["roofline"];
    let (gemm, flops) = (&roofline["rows"][0], 2 * 4 * 2 * 8192 * 2048 * 8192_u64);
    assert_eq!(
        (&gemm["operator"], &gemm["count"], &gemm["flops"]),
        (&json!("aten::mm"), &json!(8), &json!(flops))
    );
    let at_peak_ns = flops as f64 / 312e3;
    assert!(
        (gemm["share_of_limit"].as_f64().unwrap()
            - at_peak_ns / gemm["total_ns"].as_f64().unwrap())
        .abs()
            < 1e-9
    );
    assert_eq!(column(&roofline["rows"], "bound"), ["compute", "compute", "memory", "memory"]);
    assert_eq!(
        sum(&roofline["families"], "total_ns"),
        sum(&gpu(&report)["kernels"], "in_window_ns")
    );
    let used = 1.5 * at_peak_ns / gpu(&report)["in_window"]["window_ns"].as_f64().unwrap();
    assert!((roofline["flops_utilization"].as_f64().unwrap() - used).abs() < 1e-9);
}

#[test]
fn an_unknown_gpu_has_rates_and_no_limits() {
    let trace =
        String::from_utf8(Transformer::default().simulate().0).unwrap().replace("A100", "Z9");
    let report = Folder::new().with("t.json", trace).report(&["t.json"]);
    let roofline = &gpu(&report)["roofline"];
    assert!(roofline["rows"][0]["flops_per_second"].as_f64().unwrap() > 1e14);
    assert!(
        roofline["rows"][0]["share_of_limit"].is_null() && roofline["flops_utilization"].is_null()
    );
}

#[test]
fn a_kernel_leads_to_its_line_and_modules_are_a_tree() {
    let folder = folder(KernelFault::UnfusedAttention);
    let shown = folder.run(&["t.json", "--kernel", "SOFTMAX"]).stdout;
    for words in [
        "aten::_softmax",
        "[[64, 2048, 2048], []]",
        "Block.Attention",
        "model.py(20): forward",
        "grid 1024×1×1",
    ] {
        assert!(shown.contains(words), "{words} in {shown}");
    }
    folder.run(&["t.json", "--kernel", "nothing"]).assert_refused(&["matches no kernel"]);
    let report = folder.report(&["t.json"]);
    assert_eq!(
        column(&gpu(&report)["module_tree"], "path"),
        ["Block", "Block.Attention", "Block.Mlp"]
    );
    assert_eq!(gpu(&report)["module_tree"][1]["instances"], 4);
}

#[test]
fn tables_cover_the_window_unless_told_otherwise_and_each_is_csv() {
    let folder = folder(KernelFault::SmallGrid);
    let csv = |table, more: &[&str]| {
        folder
            .run(&[&["t.json", "--steps=..2", "--format=csv", "--table", table], more].concat())
            .stdout
    };
    for (table, in_window, in_file) in [
        ("kernels", ",gemm,8,", ",gemm,20,"),
        ("streams", ",7,32,0,", ",7,80,0,"),
        ("modules", ",Block,4,32,", ",Block,4,80,"),
    ] {
        assert!(csv(table, &[]).contains(in_window), "{}", csv(table, &[]));
        assert!(csv(table, &["--whole-file"]).contains(in_file), "{table}");
    }
    for table in ["operators", "families", "roofline", "launches", "steps", "critical-path"] {
        let text = csv(table, &[]);
        assert!(text.lines().count() > 1 && text.contains("_ns"), "{table}: {text}");
    }
    folder.run(&["t.json", "--format=csv", "--table=all"]).assert_refused(&["one table"]);
}

#[test]
fn top_bounds_every_list_and_its_report_cannot_pass_for_a_whole_one() {
    fn longest(value: &Value) -> usize {
        let within = value
            .as_array()
            .into_iter()
            .flatten()
            .chain(value.as_object().into_iter().flat_map(|it| it.values()));
        within.map(longest).chain(value.as_array().map(Vec::len)).max().unwrap_or(0)
    }
    let folder = folder(KernelFault::UnfusedAttention);
    let (cut, whole) = (folder.report(&["t.json", "--top", "2"]), folder.report(&["t.json"]));
    assert_eq!((longest(&cut), &cut["left_out"]["traces[].devices[].steps"]), (2, &json!(3)));
    assert_eq!(gpu(&cut)["roofline"]["rows"][1], gpu(&whole)["roofline"]["rows"][1]);
    let folder = folder.with("cut.json", cut.to_string());
    folder.run(&["diff", "cut.json", "t.json"]).assert_refused(&["cut.json", "--top"]);
}

#[test]
fn a_diff_says_which_family_shape_and_module_changed() {
    let diff = folder(KernelFault::SlowOperator)
        .run(&["diff", "healthy.json", "t.json", "--format=json"])
        .json();
    let names = |rows| column(&diff["devices"][0][rows], "name");
    assert_eq!(names("families"), ["attention"]);
    assert_eq!(names("modules"), ["Block", "Block.Attention"]);
    assert!(names("shapes")[0].as_str().unwrap().contains("attention 4×16×2048×128, "));
    assert!(names("host_calls").is_empty());
}

#[test]
fn rules_hold_a_kernel_an_operator_or_a_family() {
    let folder = folder(KernelFault::SmallGrid);
    for (flag, rule, status) in [
        ("--require", "family_time[gemm] <= 6ms", 0),
        ("--require", "family_time[gemm] <= 5ms", 1),
        ("--require", "kernel_time[elementwise_kernel<MulFunctor>] < 0.6ms", 1),
        ("--require", "operator_time[aten::native_layer_norm] < 1.3ms", 0),
        ("--require", "operator_time[aten::nothing] < 1s", 2),
        ("--require", "kernel_time < 1s", 2),
        ("--tolerance", "family_time[gemm]=5%", 0),
        ("--tolerance", "kernel_time[layer_norm]=50%", 1),
        ("--tolerance", "family_time[nothing]=5%", 2),
    ] {
        let run = folder.run(&[
            "check",
            "t.json",
            "--baseline",
            "healthy.json",
            "--tolerance=30%",
            flag,
            rule,
        ]);
        assert_eq!(run.status, status, "{rule}: {}{}", run.stdout, run.stderr);
    }
}

#[test]
fn what_is_live_at_the_peak_adds_up_to_it() {
    let range = |category, name, ts| json!({"ph": "X", "cat": category, "name": name, "pid": 9, "tid": 9, "ts": ts, "dur": 10});
    let mut events = vec![
        range("cpu_op", "aten::mm", 10),
        range("cpu_op", "aten::add", 20),
        range("python_function", "nn.Module: Head_0", 20),
    ];
    events.push(
        json!({"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7, "ts": 12, "dur": 5}),
    );
    let mut total = 1000;
    // One of the releases is of memory from before the capture, and one address is used twice.
    for (ts, address, bytes) in
        [(11, 1, 100), (12, 2, 50), (13, 9, -200), (14, 2, -50), (21, 2, 700), (22, 1, -100)]
    {
        total += bytes;
        let args = json!({"Device Type": 1, "Device Id": 0, "Addr": address, "Bytes": bytes, "Total Allocated": total});
        events.push(
            json!({"ph": "i", "name": "[memory]", "pid": 9, "tid": 9, "ts": ts, "args": args}),
        );
    }
    let report = Folder::new()
        .with("t.json", json!({"traceEvents": events}).to_string())
        .report(&["t.json"]);
    let rows = json!([
        {"operator": "aten::add", "module": "Head", "count": 1, "size_bytes": 700},
        {"operator": "aten::mm", "module": null, "count": 1, "size_bytes": 100},
    ]);
    assert_eq!(
        gpu(&report)["memory"]["live_at_peak"],
        json!({"before_capture_bytes": 800, "rows": rows})
    );
}

#[test]
fn a_kernel_is_found_by_its_name_as_a_table_cuts_it() {
    let folder = Folder::new().with("t.json", Transformer::default().simulate().0);
    for shown in
        ["vectorized_el…kernel<MulFunctor>", "vectorized_elementwise_kernel<MulFunctor> [4]"]
    {
        let report = folder.report(&["t.json", "--kernel", shown]);
        let sources = &report["traces"][0]["devices"][0]["kernel_sources"];
        assert_eq!(column(sources, "operator"), ["aten::mul"]);
    }
    folder.run(&["t.json", "--kernel", "MulFunctor…vectorized"]).assert_refused(&["no kernel"]);
}
