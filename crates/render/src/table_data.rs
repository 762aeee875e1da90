//! One of the devices' tables for programs, with the JSON's names and units.

use indexmap::IndexMap;
use kerntime_analysis::Device;
use kerntime_report::{Report, TraceReport};
use serde_json::{Value, json};

use crate::escape;
use crate::page::scope::scoped;
use crate::page::{TableName, View};

/// Paths within a row. New ones go last.
fn columns(table: TableName) -> &'static str {
    match table {
        TableName::Kernels => "name short_name family count total_ns median_ns p95_ns share",
        TableName::Operators => "name count total_ns copy_ns host_median_ns",
        TableName::Annotations => "name count total_ns",
        TableName::Modules => "path instances count total_ns",
        TableName::Families => "family count total_ns",
        TableName::Roofline => {
            "operator shapes family precision count total_ns flops size_bytes flops_per_second bytes_per_second peak_flops_per_second bound share_of_limit fits_in_cache"
        }
        TableName::Copies => "direction count pageable_count total_ns total_bytes bytes_per_second",
        TableName::Collectives => {
            "operation size_bytes ranks count total_ns median_ns shortest_ns bytes_per_second bus_bytes_per_second"
        }
        TableName::Streams => "stream kernel_count copy_count active_ns",
        TableName::Launches => {
            "count call_ns/median call_ns/p95 call_ns/peak latency_ns/median latency_ns/p95 latency_ns/peak queue_depth/median queue_depth/p95 queue_depth/peak"
        }
        TableName::Memory => "operator module count size_bytes",
        TableName::Steps => {
            "name phase batch_size tokens start_ns window_ns activity_ratio compute_ratio"
        }
        TableName::CriticalPath => {
            "position total_ns host_ns launch_ns kernel_ns gap_ns copy_ns comm_ns unexplained_ns"
        }
    }
}

fn rows(table: TableName, device: &Device, view: &View) -> Value {
    match table {
        TableName::Kernels => json!(device.kernels),
        TableName::Operators => json!(device.operators),
        TableName::Annotations => json!(device.annotations),
        TableName::Modules => json!(device.module_tree),
        TableName::Families => json!(device.families),
        TableName::Roofline => json!(device.roofline.as_ref().map(|it| &it.rows)),
        TableName::Copies => json!(device.copies),
        TableName::Collectives => json!(kerntime_ranks::own_traffic(device, view.whole_file)),
        TableName::Streams => json!(device.streams),
        TableName::Launches => json!(device.launches.as_slice()),
        TableName::Memory => {
            let live = device.memory.iter().flat_map(|it| &it.live_at_peak);
            let rows = live.flat_map(|live| {
                let before = json!({"operator": "(before the capture)", "size_bytes": live.before_capture_bytes});
                [before].into_iter().chain(live.rows.iter().map(|row| json!(row)))
            });
            rows.collect()
        }
        TableName::Steps => json!(device.steps),
        TableName::CriticalPath => json!(device.critical_path.as_ref().map(|it| &it.steps)),
    }
}

fn header(table: TableName) -> impl Iterator<Item = String> {
    let whose = ["file", "rank", "device", "simulated", "predicted", "as_stated"];
    whose.into_iter().chain(columns(table).split(' ')).map(|it| it.replace('/', "_"))
}

/// The rows of all devices, with the cells that [`header`] names.
fn records(report: &Report, table: TableName, view: &View) -> Vec<Vec<Value>> {
    let mut records = Vec::new();
    for TraceReport { file, analysis } in &report.traces {
        for device in &analysis.devices {
            let whose = [
                json!(file),
                json!(device.rank),
                json!(device.device),
                json!(analysis.simulated),
                json!(analysis.predicted),
                json!(report.as_stated),
            ];
            for row in rows(table, &scoped(device, view).1, view).as_array().into_iter().flatten() {
                let at = |path: &str| path.split('/').fold(row, |value, key| &value[key]).clone();
                let own = columns(table).split(' ').map(at);
                records.push(whose.iter().cloned().chain(own).collect());
            }
        }
    }
    records
}

/// A list of values for each name, which is what data frames are made from.
pub fn table_columns(report: &Report, table: TableName, view: &View) -> String {
    let records = records(report, table, view);
    let column = |at: usize| Vec::from_iter(records.iter().map(|record| &record[at]));
    let columns = header(table).enumerate().map(|(at, name)| (name, column(at)));
    let json = serde_json::to_string(&columns.collect::<IndexMap<_, _>>());
    crate::json::inert(json.expect("its keys are strings")) + "\n"
}

pub fn table_csv(report: &Report, table: TableName, view: &View) -> String {
    let write = || -> Result<String, Box<dyn std::error::Error>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(header(table))?;
        for record in records(report, table, view) {
            writer.write_record(record.iter().map(cell))?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    };
    write().expect("writing rows of equal length to memory cannot fail")
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => escape::spreadsheet(text),
        other => other.to_string(),
    }
}
