//! Reading `dcgmi diag`.

use serde_json::{Value, json};

use super::{assert_survives_respelling, diagnostic, entries};
use crate::column;

const SERIAL: &str = "1650000000042";

fn diagnostics(log: &str) -> Value {
    entries("diagnostics", log, &[]).into()
}

fn of_version_4(statuses: [&str; 2], summary: &str) -> Value {
    let warnings = json!([{"warning": format!("Board {SERIAL} is hot"), "error_id": 9}]);
    let results = [0, 1].map(|id| {
        json!({"entity_group": "GPU", "entity_id": id, "status": statuses[id], "warnings": warnings})
    });
    let test = json!({"name": "memory", "results": results, "test_summary": {"status": summary}});
    json!({
        "DCGM Diagnostic": {"test_categories": [{"category": "Hardware", "tests": [test]}]},
        "entity_groups": [{"entity_group": "GPU", "entities": [{"serial_num": SERIAL}, {}]}],
        "metadata": {"version": "4.5.3", "Driver Version Detected": "580.1"},
    })
}

#[test]
fn tables_name_the_gpu_that_failed() {
    let wrapped =
        [("Warning", "GPU 0 Thermal violations totaling 13.3 second"), ("", "s. Fail - safe")];
    let head = [("-Metadata", ""), ("GPU Device IDs Detected", "2330, 2330"), ("-Hardware", "")];
    let old = [("memory", "Pass - GPU: 1"), ("", "Fail - GPU: 0")];
    let new = [("memory", "Fail"), ("", "GPU0: Fail"), ("", "GPU1: Pass")];
    for rows in [&old[..], &new] {
        let log = diagnostic(&[&head, rows, &wrapped, &[("Info", SERIAL)]].concat());
        let found = &diagnostics(&log)[0];
        assert_eq!((&found["outcome"], &found["gpus"]), (&json!("failed"), &json!(2)));
        let expected = json!([{
            "category": "Hardware", "name": "memory", "status": "fail",
            "entities": {"GPU0": "fail", "GPU1": "pass"},
            "warnings": ["GPU 0 Thermal violations totaling 13.3 seconds. Fail - safe"],
        }]);
        assert_eq!(found["tests"], expected);
        assert_survives_respelling("diagnostics", &log, &[]);
    }
}

#[test]
fn what_tested_nothing_is_neither_a_pass_nor_a_fault() {
    let with = |verdict| diagnostic(&[("software", verdict), ("EUD Test", "Skip - All")]);
    let good = with("Pass");
    let cut = &good[..good.find("| EUD").unwrap()];
    let json = serde_json::to_string_pretty(&of_version_4(["Pass"; 2], "Pass")).unwrap();
    let error = "Error: Unable to complete diagnostic for group 2. Return: (-30) No plugin.";
    for (log, expected) in [
        (good.clone(), &["pass"][..]),
        (with("Skip"), &["skipped"]),
        (with("Passable"), &["unknown"]),
        (format!("{cut}{good}"), &["cut", "pass"]),
        ("Successfully ran diagnostic for group.\n".to_owned(), &["cut"]),
        (format!("{error}\n"), &["runtime_error"]),
        (
            format!("{good}Aborting the iterative runs of the diagnostic due to failure: x\n"),
            &["pass", "runtime_error"],
        ),
        (
            json!({"iterations": [of_version_4(["Pass"; 2], "Pass")], "Overall Result": "Fail"})
                .to_string(),
            &["unknown"],
        ),
        ("Killed\n".to_owned(), &["killed"]),
        (format!("{good}Killed\n"), &["pass", "killed"]),
        (format!("{good}n2: Terminated\n"), &["pass", "killed"]),
        (format!("{json}\nKilled\n"), &["killed", "pass"]),
        (format!("{good}n2: bash: dcgmi: command not found\n"), &["pass", "runtime_error"]),
        ("Error when executing the diagnostic: no nvvs\n".to_owned(), &["runtime_error"]),
        (format!("Successfully ran diagnostic for group.\n{json}\n{json}"), &["pass", "pass"]),
        (json[..json.find("test_summary").unwrap()].to_owned(), &["cut"]),
        (of_version_4(["Skip", "Not Run"], "Skip").to_string(), &["skipped"]),
        (json!({"DCGM Diagnostic": {"runtime_error": error}}).to_string(), &["runtime_error"]),
    ] {
        let found = diagnostics(&log);
        assert_eq!(column(&found, "overall"), expected, "{log}");
        let outcomes =
            expected.iter().map(|&it| if it == "pass" { "complete" } else { "incomplete" });
        assert_eq!(column(&found, "outcome"), Vec::from_iter(outcomes), "{log}");
    }
}

#[test]
fn json_of_both_versions_is_read_without_its_serial_numbers() {
    let results = json!([{"gpu_id": "0", "status": "Pass"}, {"gpu_id": 1, "status": "Fail", "warnings": [{"warnings": "Bad SN-XY12345"}]}]);
    let old = json!({
        "DCGM GPU Diagnostic": {"test_categories": [{"tests": [{"name": "PCIe", "results": results}]}]},
        "GPU Device Serials": {"1": "SN-XY12345"}, "GPU Device IDs": ["2330", "2330"], "version": "3.3.9",
    });
    let runs = [of_version_4(["Pass"; 2], "Pass"), of_version_4(["Pass", "Fail"], "Fail"), old];
    let log = json!({"iterations": runs, "Overall Result": "Fail"}).to_string();
    let found = diagnostics(&log);
    assert_eq!(column(&found, "outcome"), ["complete", "failed", "failed"]);
    assert_eq!(column(&found, "version"), ["4.5.3", "4.5.3", "3.3.9"]);
    assert_eq!(
        (column(&found, "gpus"), &found[0]["status_counts"]),
        (vec![json!(2); 3], &json!({"Pass": 3}))
    );
    assert_eq!(found[0]["message"], "memory passed, but warns: Board [serial] is hot");
    assert_eq!(found[2]["message"], "it failed PCIe on GPU1");
    assert_eq!(found[2]["tests"][0]["warnings"], json!(["Bad [serial]"]));
    assert!(!found.to_string().contains(SERIAL));
    assert_survives_respelling("diagnostics", &log, &[]);
}

#[test]
fn pdsh_names_the_hosts() {
    let [good, bad] = ["Pass", "Fail"].map(|verdict| diagnostic(&[("software", verdict)]));
    let lines = good.lines().zip(bad.lines());
    let found = diagnostics(&String::from_iter(lines.map(|(a, b)| format!("n1: {a}\nn2: {b}\n"))));
    assert_eq!(
        [column(&found, "host"), column(&found, "overall")],
        [["n1", "n2"], ["pass", "fail"]]
    );
}
