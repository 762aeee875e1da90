//! Replays of the real traces in `../shared`.

use std::fs;

use serde_json::Value;

use crate::Folder;
use crate::corpus::{list, path};

#[test]
#[ignore = "needs ../shared"]
fn no_change_gives_back_every_time_and_each_path_is_as_long_as_its_step() {
    let (folder, mut count) = (Folder::new(), 0);
    for root in [path(""), path("../workloads")] {
        let all = folder.run(&[root.to_str().unwrap(), "--format", "json"]).json();
        for trace in list(&all["traces"]).iter().filter(|it| !list(&it["devices"]).is_empty()) {
            let file = root.join(trace["file"].as_str().unwrap());
            let file = file.to_str().unwrap();
            let args = [
                "whatif",
                file,
                "--table",
                "critical-path",
                "--format",
                "json",
                "--save",
                "p.json",
            ];
            let diff = folder.run(&args).json();
            assert_eq!(folder.run(&["export", file, "-o", "e.json"]).status, 0);
            let [replayed, recorded] =
                ["p.json", "e.json"].map(|it| fs::read_to_string(folder.path(it)).unwrap());
            assert!(
                replayed
                    .lines()
                    .filter(|it| !it.contains("kerntimePredicted"))
                    .eq(recorded.lines()),
                "{file}"
            );

            for (device, changed) in list(&trace["devices"]).iter().zip(list(&diff["devices"])) {
                assert!(
                    list(&changed["metrics"]).iter().all(|it| it["before"] == it["after"]),
                    "{file}"
                );
                for path in [&device["critical_path"], &changed["critical_path"][0]] {
                    assert!(!list(&path["steps"]).is_empty(), "{file}");
                    list(&path["steps"]).iter().for_each(|step| assert_adds_up(step, device, file));
                }
            }
            count += 1;
        }
    }
    assert!(count > 50);
}

fn assert_adds_up(step: &Value, device: &Value, file: &str) {
    let own = list(&device["steps"]).get(step["position"].as_u64().unwrap() as usize);
    let kinds = ["host", "launch", "kernel", "gap", "copy", "comm", "unexplained"];
    let sum_ns: u64 = kinds.iter().map(|kind| step[format!("{kind}_ns")].as_u64().unwrap()).sum();
    assert_eq!(sum_ns, own.unwrap_or(&device["in_window"])["window_ns"], "{file}");
}

#[test]
#[ignore = "needs ../shared"]
fn a_loop_that_is_half_graphed_is_predicted_in_one_graph() {
    let [half, whole] =
        ["-callables", ""].map(|it| path(&format!("../workloads/rtx5080-graphed{it}.json.gz")));
    let folder = Folder::new();
    let diff = folder.report(&["whatif", half.to_str().unwrap(), "--cuda-graphs"]);
    let real = &folder.report(&[whole.to_str().unwrap()])["traces"][0]["devices"][0]["step_time"]["median_ns"];
    let error =
        diff["devices"][0]["metrics"][0]["after"].as_f64().unwrap() / real.as_f64().unwrap() - 1.0;
    assert!(error.abs() < 0.1, "{error}");
}

#[test]
#[ignore = "needs ../shared"]
fn a_row_as_a_selector_takes_away_that_rows_time_and_a_finding_its_gain() {
    let (folder, file) = (Folder::new(), path("../workloads/h100-owlv2.json.gz"));
    let file = file.to_str().unwrap();
    let trace = &folder.report(&[file])["traces"][0];
    let (device, text) = (&trace["devices"][0], |it: &Value| it.as_str().unwrap().to_owned());
    let (operator, roofline) = (&device["operators"][0], &device["roofline"]["rows"][1]);
    let rows = [
        (format!("family:{}", text(&device["families"][0]["family"])), &device["families"][0]),
        (format!("module:{}", text(&device["module_tree"][5]["path"])), &device["module_tree"][5]),
        (format!("call:{}", text(&operator["name"])), operator),
        (
            format!("call:{} {}", text(&operator["name"]), text(&operator["shapes"][0]["name"])),
            &operator["shapes"][0],
        ),
        (format!("call:{} {}", text(&roofline["operator"]), text(&roofline["shapes"])), roofline),
    ];
    let lost_ns = |selector: &str, metric: &str| {
        let diff = folder.report(&["whatif", file, "--scale", &format!("{selector}=0")]);
        let row =
            list(&diff["devices"][0]["metrics"]).iter().find(|it| it["metric"] == metric).unwrap();
        row["before"].as_f64().unwrap() - row["after"].as_f64().unwrap()
    };
    for (selector, row) in rows {
        assert_eq!(
            lost_ns(&selector, "per_step.compute"),
            row["total_ns"].as_f64().unwrap(),
            "{selector}"
        );
    }
    for finding in list(&trace["findings"]) {
        let selector = format!("finding:{}", text(&finding["code"]));
        assert_eq!(
            lost_ns(&selector, "step_time.median"),
            finding["gain_per_step_ns"].as_f64().unwrap()
        );
    }
}
