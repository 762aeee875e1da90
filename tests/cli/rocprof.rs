//! rocprofv3's three forms. The table and the databases are written here, from its JSON.

use std::collections::HashMap;
use std::fmt::Write;

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::corpus::{self, list};
use crate::producers::{report_and_round_trip, summary};
use crate::{Folder, column};

const JSON: &str = include_str!("../../fuzz/seeds/rocprof/results.json");
const SCHEMA: &str = include_str!("rocpd.sql");

fn process(json: &Value) -> &Value {
    &json["rocprofiler-sdk-tool"][0]
}

fn number(record: &Value, pointer: &str) -> i64 {
    record.pointer(pointer).unwrap().as_i64().unwrap()
}

fn by_id<'a>(all: &'a Value, pointer: &str) -> HashMap<i64, &'a Value> {
    list(all).iter().map(|it| (number(it, pointer), it)).collect()
}

/// Local memory, then the workgroup and the grid.
fn sizes(info: &Value) -> Vec<i64> {
    let axes = ["workgroup_size", "grid_size"]
        .map(|it| ["x", "y", "z"].map(|axis| format!("/{it}/{axis}")));
    let pointers = ["/group_segment_size".to_owned()].into_iter().chain(axes.concat());
    pointers.map(|pointer| number(info, &pointer)).collect()
}

fn table(process: &Value) -> String {
    let mut text =
        "Kind,Agent_Id,Queue_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp,\
        VGPR_Count,LDS_Block_Size,Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,\
        Grid_Size_Y,Grid_Size_Z\n"
            .to_owned();
    let agents = by_id(&process["agents"], "/id/handle");
    let symbols = by_id(&process["kernel_symbols"], "/kernel_id");
    for kernel in list(&process["buffer_records"]["kernel_dispatch"]) {
        let info = &kernel["dispatch_info"];
        let gpu = &agents[&number(info, "/agent_id/handle")]["gpu_index"];
        let symbol = symbols[&number(info, "/kernel_id")];
        let (queue, name) = (&info["queue_id"]["handle"], &symbol["formatted_kernel_name"]);
        write!(text, "\"KERNEL_DISPATCH\",\"GPU {gpu}\",{queue},{name}").unwrap();
        let own = ["/correlation_id/internal", "/start_timestamp", "/end_timestamp"];
        let own = own
            .map(|it| number(kernel, it))
            .into_iter()
            .chain([number(symbol, "/arch_vgpr_count")]);
        own.chain(sizes(info)).for_each(|value| write!(text, ",{value}").unwrap());
        text.push('\n');
    }
    text
}

/// In version 3 of the schema.
fn database(process: &Value, folder: &Folder, name: &str) -> Connection {
    let database = Connection::open(folder.path(name)).unwrap();
    database.execute_batch(&format!("BEGIN; {SCHEMA}")).unwrap();
    let insert = |table: &str, values: &[&dyn rusqlite::ToSql]| {
        let marks = vec!["?"; values.len()].join(", ");
        let sql = format!("INSERT INTO rocpd_{table}_a1 VALUES ({marks})");
        database.prepare(&sql).unwrap().insert(values).unwrap()
    };
    let none = None::<i64>;
    for agent in list(&process["agents"]) {
        let (id, index) = (number(agent, "/id/handle"), number(agent, "/logical_node_type_id"));
        let kind = if agent["type"] == 2 { "GPU" } else { "CPU" };
        insert(
            "info_agent",
            params![id, kind, index, agent["product_name"].as_str(), agent.to_string()],
        );
    }
    for symbol in list(&process["kernel_symbols"]) {
        let [id, registers] = ["/kernel_id", "/arch_vgpr_count"].map(|it| number(symbol, it));
        insert(
            "info_kernel_symbol",
            params![id, symbol["formatted_kernel_name"].as_str(), registers],
        );
    }
    let names =
        |record: &Value| &process["strings"]["buffer_records"][number(record, "/kind") as usize];
    let timed = |record: &Value, message: Option<&Value>| {
        let category = insert("string", params![none, names(record)["kind"].as_str()]);
        let (id, extra) = (number(record, "/correlation_id/internal"), json!({"message": message}));
        let event = insert("event", params![none, category, id, 0, extra.to_string()]);
        let own = ["/thread_id", "/start_timestamp", "/end_timestamp"].map(|it| number(record, it));
        [&[number(process, "/metadata/pid")][..], &own, &[event]].concat()
    };
    let add =
        |table, values: Vec<i64>| insert(table, &Vec::from_iter(values.iter().map(|it| it as _)));
    let records = |name: &str| list(&process["buffer_records"][name]);
    for kernel in records("kernel_dispatch") {
        let info = &kernel["dispatch_info"];
        let ids = ["/agent_id/handle", "/queue_id/handle", "/kernel_id"].map(|it| number(info, it));
        add("kernel_dispatch", [timed(kernel, None), ids.into(), sizes(info)].concat());
    }
    for copy in records("memory_copy") {
        let own =
            ["/src_agent_id/handle", "/dst_agent_id/handle", "/bytes"].map(|it| number(copy, it));
        add("memory_copy", [timed(copy, None), own.into()].concat());
    }
    for call in records("hip_api").iter().chain(records("marker_api")) {
        let name = &names(call)["operations"][number(call, "/operation") as usize];
        let mut messages = list(&process["strings"]["marker_api"]).iter();
        let message = messages.find(|it| it["key"] == call["correlation_id"]["internal"]);
        let name = insert("string", params![none, name.as_str()]);
        add("region", [timed(call, message.map(|it| &it["value"])), vec![name]].concat());
    }
    database.execute_batch("COMMIT").unwrap();
    database
}

/// Moves times and places into tables of their own.
fn to_version_4(database: &Connection) {
    let mut sql = "CREATE TABLE rocpd_timestamp_a1 (id, value);
        CREATE TABLE rocpd_track_a1 (id, pid, tid, agent_id, queue_id);
        CREATE TABLE rocpd_info_category_a1 AS SELECT id, string AS name FROM rocpd_string_a1;"
        .to_owned();
    for (table, place) in
        [("kernel_dispatch", "agent_id, queue_id"), ("memory_copy", "0, 0"), ("region", "0, 0")]
    {
        let table = format!("rocpd_{table}_a1");
        sql += &format!(
            "INSERT INTO rocpd_timestamp_a1 SELECT -start, start FROM {table} UNION SELECT -end, end FROM {table};
             INSERT INTO rocpd_track_a1 SELECT event_id, pid, tid, {place} FROM {table};
             UPDATE {table} SET start = -start, end = -end, pid = event_id;
             ALTER TABLE {table} RENAME start TO start_id; ALTER TABLE {table} RENAME end TO end_id;
             ALTER TABLE {table} RENAME pid TO track_id; ALTER TABLE {table} DROP tid;"
        );
    }
    database.execute_batch(&sql).unwrap();
}

/// All forms of `json`, in the folder `run`.
fn forms(json: &Value) -> Folder {
    let folder = Folder::new()
        .with("run/7_results.json", json.to_string())
        .with("run/7_kernel_trace.csv", table(process(json)));
    database(process(json), &folder, "run/7_results.db");
    to_version_4(&database(process(json), &folder, "newer.db"));
    folder
}

fn devices(folder: &Folder, name: &str) -> Value {
    folder.report(&[name])["traces"][0]["devices"].take()
}

#[test]
fn the_forms_agree_and_count_once() {
    let folder = forms(&serde_json::from_str(JSON).unwrap());
    let report = report_and_round_trip(&folder, "run/7_results.json");
    assert_eq!(report["producer"], "rocprofv3");
    assert_eq!(summary(&report), [[1, 2, 300, 50, 150]]);
    let device = &report["devices"][0];
    assert_eq!(
        (&device["name"], &device["operators"][0]["name"]),
        (&json!("AMD Instinct MI300X"), &json!("forward"))
    );
    assert_eq!(
        (&device["copies"][0]["direction"], &device["copies"][0]["total_bytes"]),
        (&json!("host_to_device"), &json!(4096))
    );
    assert!(
        folder
            .words("export run/7_results.db")
            .stdout
            .contains(r#""grid": [4, 1, 1], "block": [256, 1, 1]"#)
    );

    for name in ["run/7_results.db", "newer.db"] {
        assert_eq!(devices(&folder, name), report["devices"], "{name}");
    }
    let table = devices(&folder, "run/7_kernel_trace.csv");
    assert_eq!((&table[0]["device"], &table[0]["kernels"]), (&json!(1), &device["kernels"]));
    assert_eq!(column(&folder.report(&["run"])["traces"], "file"), ["7_results.db"]);
    assert_eq!(folder.words("check run --require activity_ratio>0").status, 0);
}

#[test]
fn commands_and_environments_are_never_repeated() {
    let folder = forms(&serde_json::from_str(JSON).unwrap());
    assert!(JSON.contains("quokka") && SCHEMA.contains("quokka"));
    for name in ["run/7_results.json", "run/7_results.db"] {
        for command in ["report --format json", "report --full", "export"] {
            let run = folder.words(&format!("{command} {name}"));
            assert!(run.status == 0 && !(run.stdout + &run.stderr).contains("quokka"));
        }
    }
    // A parser's message may quote what it stumbled over.
    let folder = folder.with("t.json", JSON.replace("\"pid\": 7", "\"pid\": \"quokka\""));
    let run = folder.run(&["t.json"]);
    assert!(run.status == 2 && !run.stderr.contains("quokka"), "{}", run.stderr);
}

#[test]
fn a_table_is_read_as_it_was_saved_or_refused_by_its_cause() {
    let clean = table(process(&serde_json::from_str(JSON).unwrap()));
    let with = |text: &str| Folder::new().with("t.csv", text);
    let expected = devices(&with(&clean), "t.csv");
    for saved in [clean.replace('\n', "\r\n"), clean.replace(',', ";"), format!("\u{feff}{clean}")]
    {
        assert_eq!(devices(&with(&saved), "t.csv"), expected);
    }
    let cut = with(&clean[..clean.len() - 30]).report(&["t.csv"])["traces"][0].take();
    assert_eq!(column(&cut["warnings"], "code")[0], "cut_file");
    with(&clean.replace(",1300,", ",1.3E+03,")).run(&["t.csv"]).assert_refused(&["spreadsheet"]);
    with(&clean.replace(",1300,", "\n")).run(&["t.csv"]).assert_refused(&["does not fit"]);
}

#[test]
fn cut_json_and_a_cut_database_are_refused() {
    let folder = forms(&serde_json::from_str(JSON).unwrap());
    for (name, words) in [("run/7_results.json", "cut or damaged"), ("newer.db", "cannot be read")]
    {
        let whole = std::fs::read(folder.path(name)).unwrap();
        Folder::new().with("cut", &whole[..whole.len() / 2]).run(&["cut"]).assert_refused(&[words]);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn corpus_dispatches_measure_alike_in_every_form() {
    let name = "../workloads/mi350-rocprofv3-results.json.gz";
    let folder = forms(&corpus::json(name));
    let expected = devices(&folder, corpus::path(name).to_str().unwrap());
    assert_eq!(expected[0]["in_file"]["kernel_count"], 43_915);
    assert!(
        devices(&folder, "run/7_results.db") == expected
            && devices(&folder, "newer.db") == expected
    );
    let table = devices(&folder, "run/7_kernel_trace.csv");
    for field in ["device", "in_file", "in_window", "kernels", "streams", "steps"] {
        assert!(table[0][field] == expected[0][field], "{field}");
    }
}
