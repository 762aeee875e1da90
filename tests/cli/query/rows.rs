//! What the tables hold, against the report and the manual.

use serde_json::{Value, json};

use crate::{Folder, column, trace};

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// Every GPU of a report, with its file, in the order of `ORDER BY file, device`.
fn gpus(report: &Value) -> Vec<(&Value, &Value)> {
    let gpus = list(&report["traces"])
        .iter()
        .flat_map(|trace| list(&trace["devices"]).iter().map(|device| (&trace["file"], device)));
    gpus.collect()
}

#[track_caller]
fn assert_sums_equal_the_report(folder: &Folder, args: &[&str]) {
    let report = folder.report(&[&["report"], args].concat());
    let gpus = gpus(&report);
    assert!(!gpus.is_empty());

    let sql = "SELECT file, device, name, short_name, family, count(*) AS count,
                      sum(duration_ns) AS total_ns,
                      sum(CASE WHEN in_window THEN duration_ns ELSE 0 END) AS in_window_ns
               FROM kernels GROUP BY file, device, name, short_name, family";
    let kernels = gpus.iter().flat_map(|&(file, gpu)| {
        list(&gpu["kernels"]).iter().map(move |row| {
            json!({
                "file": file, "device": gpu["device"], "name": row["name"],
                "short_name": row["short_name"], "family": row["family"], "count": row["count"],
                "total_ns": row["total_ns"], "in_window_ns": row["in_window_ns"],
            })
        })
    });
    assert_same_rows(&folder.query(sql, args), kernels);

    let sql = "SELECT file, device, count(*) AS count, sum(duration_ns) AS ns
               FROM events WHERE kind = 'copy' GROUP BY file, device";
    let copies = gpus.iter().filter(|(_, gpu)| gpu["copies"] != json!([])).map(|&(file, gpu)| {
        let sum = |field| column(&gpu["copies"], field).iter().flat_map(Value::as_u64).sum::<u64>();
        json!({"file": file, "device": gpu["device"], "count": sum("count"), "ns": sum("total_ns")})
    });
    assert_same_rows(&folder.query(sql, args), copies);

    let windows = |has_steps: bool| {
        let gpus = gpus.iter().filter(move |(_, gpu)| !has_steps || gpu["steps"] != json!([]));
        gpus.map(|&(file, gpu)| {
            let window = &gpu["in_window"];
            json!({
                "file": file, "device": gpu["device"], "window_ns": window["window_ns"],
                "active_ns": window["kernel_active_ns"], "idle_ns": window["idle_ns"],
                "kernels": window["kernel_count"],
            })
        })
    };
    for table in ["ranks", "steps"] {
        let sql = format!(
            "SELECT file, device, sum(window_ns) AS window_ns, sum(kernel_active_ns) AS active_ns,
                    sum(idle_ns) AS idle_ns, sum(kernel_count) AS kernels
             FROM {table} GROUP BY file, device"
        );
        assert_same_rows(&folder.query(&sql, args), windows(table == "steps"));
    }

    let by_kernels = "SELECT file, device, step, count(*) AS kernel_count FROM kernels
                      WHERE step IS NOT NULL GROUP BY file, device, step";
    let by_steps = "SELECT file, device, step, kernel_count FROM steps WHERE kernel_count > 0";
    assert_same_rows(&folder.query(by_kernels, args), list(&folder.query(by_steps, args)).to_vec());
}

#[track_caller]
fn assert_same_rows(found: &Value, expected: impl IntoIterator<Item = Value>) {
    let [mut found, mut expected] = [list(found).to_vec(), Vec::from_iter(expected)];
    found.sort_by_cached_key(Value::to_string);
    expected.sort_by_cached_key(Value::to_string);
    assert_eq!(found.len(), expected.len());
    found.iter().zip(&expected).for_each(|(found, expected)| assert_eq!(found, expected));
}

#[test]
#[ignore = "needs the feature tables"]
fn sums_equal_the_report() {
    let folder = Folder::new().with_job();
    for flags in [&[][..], &["--steps", "1..3"], &["--window", "gpu", "--comm-regex", "gemm"]] {
        assert_sums_equal_the_report(&folder, &[&["job"], flags].concat());
    }
}

mod corpus {
    #[test]
    #[ignore = "needs the feature tables and ../shared"]
    fn sums_equal_the_report() {
        // Only small folders, since this build is not optimised.
        for folder in ["aorta", "kineto", "nvfuser", "rocm-rpd", "tf1-timeline"] {
            let folder = format!("{}/../shared/corpus/{folder}", env!("CARGO_MANIFEST_DIR"));
            super::assert_sums_equal_the_report(&crate::Folder::new(), &[&folder]);
        }
    }
}

#[test]
#[ignore = "needs the feature tables"]
fn a_kernel_knows_its_launch_its_operator_and_its_step() {
    let events = json!({"traceEvents": [
        {"ph": "X", "cat": "user_annotation", "name": "ProfilerStep#7", "pid": 9, "tid": 8, "ts": 100, "dur": 50},
        {"ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 9, "tid": 8, "ts": 101, "dur": 9},
        {"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 9, "tid": 8, "ts": 102, "dur": 3, "args": {"correlation": 5}},
        {"ph": "X", "cat": "kernel", "name": "gemm", "pid": 0, "tid": 7, "ts": 110.001, "dur": 20, "args": {"device": 0, "stream": 7, "correlation": 5}},
        {"ph": "X", "cat": "kernel", "name": "late", "pid": 0, "tid": 7, "ts": 900, "dur": 1, "args": {"device": 0, "stream": 7}},
    ]});
    let folder = Folder::new().with("a.json", events.to_string());
    let sql = "SELECT name, start_ns, end_ns, step, launch_start_ns, operator, thread FROM kernels";
    assert_eq!(
        folder.query(sql, &["a.json"]),
        json!([
            {"name": "gemm", "start_ns": 10_001, "end_ns": 30_001, "step": 0,
             "launch_start_ns": 2_000, "operator": "aten::mm", "thread": "8"},
            {"name": "late", "start_ns": 800_000, "end_ns": 801_000, "step": null,
             "launch_start_ns": null, "operator": null, "thread": null},
        ])
    );
    let kinds = column(&folder.query("SELECT kind FROM events", &["a.json"]), "kind");
    assert_eq!(kinds, ["kernel", "kernel", "annotation", "operator", "call"]);
}

#[test]
#[ignore = "needs the feature tables"]
fn inputs_of_one_name_stay_apart() {
    let folder = Folder::new().with("a/t.json", trace()).with("b/t.json", trace());
    let files = folder.query("SELECT DISTINCT file FROM kernels", &["a/t.json", "b/t.json"]);
    assert_eq!(column(&files, "file"), ["a/t.json", "b/t.json"]);
}

#[test]
#[ignore = "needs the feature tables"]
fn one_bad_input_means_no_answer() {
    let folder = Folder::new().with_job().with("job/rank2.json", "");
    for table in ["kernels", "steps"] {
        let sql = format!("SELECT count(*) FROM {table}");
        folder.run(&["query", &sql, "job", "-o", "n.csv"]).assert_refused(&["rank2.json"]);
        assert!(!folder.path("n.csv").exists());
    }
}

#[test]
#[ignore = "needs the feature tables"]
fn damage_and_simulation_are_announced() {
    let whole = trace();
    let folder = Folder::new().with("cut.json", &whole[..whole.len() / 2]);
    let run = folder.run(&["query", "SELECT count(*) FROM kernels", "cut.json", "--format=csv"]);
    assert_eq!(run.status, 0);
    assert!(run.stderr.contains("warning: cut.json") && run.stderr.contains("simulated"));
}

#[test]
#[ignore = "needs the feature tables"]
fn a_query_tells_predicted_rows_from_recorded_ones() {
    let folder = Folder::new().with("t.json", trace());
    assert_eq!(folder.run(&["whatif", "t.json", "--scale=host=0", "--save=p.json.gz"]).status, 0);
    for table in ["kernels", "steps", "ranks"] {
        let sql = format!("SELECT DISTINCT file, predicted FROM {table} ORDER BY file");
        let run = folder.run(&["query", &sql, "t.json", "p.json.gz", "--format=csv"]);
        assert_eq!(run.stdout, "file,predicted\np.json.gz,true\nt.json,false\n");
    }
}

#[test]
#[ignore = "needs the feature tables"]
fn every_column_is_described_and_the_manuals_examples_run() {
    let (folder, manual) = (Folder::new().with_job(), include_str!("../../../docs/query.md"));
    for table in column(&folder.query("SHOW TABLES", &[]), "table") {
        let table = table.as_str().unwrap();
        assert!(manual.contains(&format!("| `{table}` |")), "docs/query.md lacks {table}");
        let meanings = column(&folder.query(&format!("DESCRIBE {table}"), &[]), "meaning");
        assert!(meanings.iter().all(|it| it.as_str().is_some_and(|it| !it.is_empty())), "{table}");
    }
    let examples = manual.split("```sql\n").skip(1).flat_map(|it| it.split("```").next());
    let examples = Vec::from_iter(examples.flat_map(|block| block.split("\n\n")));
    assert!(!examples.is_empty());
    for sql in examples {
        assert!(folder.query(sql, &["job"]).is_array());
    }
}
