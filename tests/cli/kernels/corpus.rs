//! The same on the real traces in `../shared`.

use super::{gpu, sum};
use crate::Folder;
use crate::corpus::{list, path};

fn real(file: &str) -> String {
    path(file).to_str().unwrap().to_owned()
}

#[test]
#[ignore = "needs ../shared"]
fn no_row_is_above_its_peak_unless_it_fits_in_the_cache_and_live_memory_adds_up() {
    let all = Folder::new().run(&[&real(""), &real("../workloads"), "--format=json"]).json();
    let (mut rows, mut peaks) = (0, 0);
    for trace in list(&all["traces"]) {
        for device in list(&trace["devices"]) {
            for row in device["roofline"]["rows"].as_array().into_iter().flatten() {
                let peak = row["peak_flops_per_second"].as_f64();
                assert!(
                    peak.is_none_or(|peak| row["flops_per_second"].as_f64().unwrap() <= peak),
                    "{row}"
                );
                assert!(
                    row["share_of_limit"].as_f64() <= Some(1.0) || row["fits_in_cache"] == true,
                    "{row}"
                );
                rows += 1;
            }
            let live = &device["memory"]["live_at_peak"];
            if let Some(before_bytes) = live["before_capture_bytes"].as_u64() {
                assert_eq!(
                    before_bytes + sum(&live["rows"], "size_bytes"),
                    device["memory"]["peak_allocated_bytes"]
                );
                peaks += 1;
            }
        }
    }
    assert!(rows > 1000 && peaks > 5, "{rows} {peaks}");
}

#[test]
#[ignore = "needs ../shared"]
fn qwen_is_covered_and_kernels_lead_to_the_models_own_lines() {
    let folder = Folder::new();
    let report = folder.report(&[&real("../workloads/h100-qwen.json.gz")]);
    assert!(gpu(&report)["roofline"]["covered_share"].as_f64() > Some(0.9));
    for (file, kernel, words) in [
        (
            "../workloads/h100-owlv2.json.gz",
            "cunn_SoftMaxForward",
            ["Owlv2Attention", "modeling_owlv2.py(410)"],
        ),
        (
            "../workloads/mi300-sd35-compiled.json.gz",
            "triton_poi_fused_addmm_gelu",
            ["SD3Transformer2DModel", "pipeline_stable_diffusion_3.py"],
        ),
        (
            "tracelens/mi300-resnet-rccl-steps.json.gz",
            "batch_norm_backward",
            ["Gradient of  aten::native_batch_norm", "resnet.py("],
        ),
    ] {
        let shown = folder.run(&[&real(file), "--kernel", kernel]).stdout;
        assert!(words.iter().all(|it| shown.contains(it)), "{shown}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn without_recorded_types_the_kernels_names_give_the_same_rows() {
    for file in ["../workloads/h100-qwen.json.gz", "../workloads/h100-owlv2.json.gz"] {
        let text = flate2::read::GzDecoder::new(std::fs::File::open(real(file)).unwrap());
        let text = std::io::read_to_string(text).unwrap().replace("\"Input type\"", "\"unused\"");
        let folder = Folder::new().with("untyped.json", text);
        let [typed, untyped] = [&real(file), "untyped.json"].map(|it| folder.report(&[it]));
        let [typed, untyped] = [&typed, &untyped].map(|it| &gpu(it)["roofline"]);
        for row in list(&untyped["rows"]) {
            let is_same = |it: &serde_json::Value| {
                ["operator", "shapes", "precision"].iter().all(|key| it[key] == row[key])
            };
            assert!(list(&typed["rows"]).iter().any(is_same), "{row}");
        }
        let gemm = |it: &serde_json::Value| {
            list(&it["families"]).iter().find(|it| it["family"] == "gemm").cloned().unwrap()
        };
        assert_eq!(gemm(untyped)["flops"], gemm(typed)["flops"], "{file}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn operators_that_a_graph_hides_do_not_seem_to_be_gone() {
    let [eager, graphed] = ["eager", "graphed"].map(|it| {
        format!("{}/../shared/workloads/rtx5080-{it}.json.gz", env!("CARGO_MANIFEST_DIR"))
    });
    let diff = Folder::new().report(&["diff", &eager, &graphed])["devices"][0].take();
    assert_eq!(diff["operators_not_compared"], true);
    for rows in ["operators", "shapes", "modules", "host_calls"] {
        assert!(diff[rows].as_array().is_none_or(Vec::is_empty), "{rows}");
    }
    assert_eq!(diff["findings"][0]["name"], "launch_bound");
}
