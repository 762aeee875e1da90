//! The database that rocprofv3 writes by default, after `rocpd_tables.sql` of rocprofiler-sdk.
//!
//! Each process has tables of its own, whose names end in its id. From version 4 of the schema a
//! row no longer holds its times and its place, but points to them.

use foldhash::HashMap;
use kerntime_trace::rocprof::{Dispatch, Record, Recording};
use kerntime_trace::{Error, NameId, Trace};

use crate::database::{Database, Values};

const DISPATCHES: &str = "rocpd_kernel_dispatch";
/// What every timed row may have.
const TIMED: [&str; 10] = [
    "start", "end", "start_id", "end_id", "track_id", "pid", "tid", "agent_id", "queue_id",
    "event_id",
];

pub(crate) fn is_one(database: &Database) -> bool {
    database.tables().any(|table| table.starts_with(DISPATCHES))
}

pub(crate) fn read(database: &Database) -> Result<Trace, Error> {
    let mut recording = Recording::default();
    for suffix in database.tables().filter_map(|table| table.strip_prefix(DISPATCHES)) {
        let mut process = Process { database, suffix, ids: Ids::default() };
        process.ids = process.ids(&mut recording.trace)?;
        process.kernels(&mut recording)?;
        process.copies(&mut recording)?;
        process.calls(&mut recording)?;
    }
    recording.trace.event_count = database.rows_read();
    Ok(recording.finish())
}

struct Process<'a> {
    database: &'a Database,
    suffix: &'a str,
    ids: Ids,
}

/// What the ids in its rows stand for.
#[derive(Default)]
struct Ids {
    strings: HashMap<i64, String>,
    categories: HashMap<i64, String>,
    gpus: HashMap<i64, i64>,
    /// With their vector registers.
    kernels: HashMap<i64, (NameId, Option<i64>)>,
    times: HashMap<i64, i64>,
    /// Process, thread, agent and queue.
    tracks: HashMap<i64, [Option<i64>; 4]>,
    events: HashMap<i64, Event>,
}

#[derive(Clone, Copy, Default)]
struct Event {
    category: Option<i64>,
    correlation: Option<i64>,
    /// That of a ROCTx range.
    message: Option<NameId>,
}

struct Timed {
    record: Record,
    event: Event,
    thread: Option<i64>,
    agent: Option<i64>,
    queue: Option<i64>,
}

impl Process<'_> {
    fn each(&self, table: &str, columns: &[&str], visit: impl FnMut(Values)) -> Result<(), Error> {
        self.database.each(&format!("rocpd_{table}{}", self.suffix), columns, 0, visit)
    }

    fn ids(&self, trace: &mut Trace) -> Result<Ids, Error> {
        let mut ids = Ids::default();
        let texts = [
            ("string", "string", &mut ids.strings),
            ("info_category", "name", &mut ids.categories),
        ];
        for (table, column, texts) in texts {
            self.each(table, &["id", column], |row| {
                texts.extend(row.integers::<1>()[0].zip(row.text(1).map(Into::into)));
            })?;
        }
        self.each("info_agent", &["id", "type_index", "type", "product_name", "extdata"], |row| {
            let [Some(id), Some(device)] = row.integers() else { return };
            if row.text(2).is_some_and(|kind| kind == "GPU") {
                let units = extra(row, 4)["cu_count"].as_u64();
                trace.metadata.describe_device(device, &row.text(3).unwrap_or_default(), units);
                ids.gpus.insert(id, device);
            }
        })?;
        let columns = ["id", "arch_vgpr_count", "display_name", "kernel_name"];
        self.each("info_kernel_symbol", &columns, |row| {
            let [Some(id), registers] = row.integers() else { return };
            let name = row.text(2).filter(|it| !it.is_empty()).or(row.text(3)).unwrap_or_default();
            ids.kernels.insert(id, (trace.names.intern(name.as_bytes()), registers));
        })?;
        self.each("timestamp", &["id", "value"], |row| {
            let [id, value] = row.integers();
            ids.times.extend(id.zip(value));
        })?;
        self.each("track", &["id", "pid", "tid", "agent_id", "queue_id"], |row| {
            let [id, place @ ..] = row.integers::<5>();
            ids.tracks.extend(id.map(|id| (id, place)));
        })?;
        // `correlation_id` is the user's own, and 0 as a rule.
        self.each("event", &["id", "category_id", "stack_id", "extdata"], |row| {
            let [Some(id), category, correlation] = row.integers() else { return };
            let message =
                extra(row, 3)["message"].as_str().map(|it| trace.names.intern(it.as_bytes()));
            let correlation = correlation.filter(|&id| id != 0);
            ids.events.insert(id, Event { category, correlation, message });
        })?;
        Ok(ids)
    }

    /// From a row that starts with [`TIMED`].
    fn timed(&self, row: Values, name: NameId) -> Timed {
        let [start, end, start_id, end_id, track, own @ .., event] = row.integers::<10>();
        let [process, thread, agent, queue] =
            look_up(&self.ids.tracks, track).copied().unwrap_or(own);
        let event = look_up(&self.ids.events, event).copied().unwrap_or_default();
        let record = Record {
            process: process.unwrap_or(0) as u32,
            start_ns: start.or(look_up(&self.ids.times, start_id).copied()),
            end_ns: end.or(look_up(&self.ids.times, end_id).copied()),
            correlation: event.correlation,
            name,
        };
        Timed { record, event, thread, agent, queue }
    }

    fn gpu(&self, agent: Option<i64>) -> Option<i64> {
        look_up(&self.ids.gpus, agent).copied()
    }

    fn kernels(&self, recording: &mut Recording) -> Result<(), Error> {
        let grid = ["grid_size_x", "grid_size_y", "grid_size_z"];
        let workgroup = ["workgroup_size_x", "workgroup_size_y", "workgroup_size_z"];
        let columns =
            [&TIMED[..], &["kernel_id", "group_segment_size"], &grid, &workgroup].concat();
        self.each("kernel_dispatch", &columns, |row| {
            let [.., kernel, local_memory, a, b, c, x, y, z] = row.integers::<18>();
            let (name, registers) =
                look_up(&self.ids.kernels, kernel).copied().unwrap_or((NameId::EMPTY, None));
            let size = |value: Option<i64>| u64::try_from(value?).ok();
            let dispatch = Dispatch {
                grid: [a, b, c].map(size),
                workgroup: [x, y, z].map(size),
                local_memory_bytes: size(local_memory),
                vector_registers: size(registers),
            };
            let Timed { record, agent, queue, .. } = self.timed(row, name);
            recording.add_kernel(record, self.gpu(agent), queue, dispatch);
        })
    }

    fn copies(&self, recording: &mut Recording) -> Result<(), Error> {
        let columns = [&TIMED[..], &["src_agent_id", "dst_agent_id", "size"]].concat();
        self.each("memory_copy", &columns, |row| {
            let [.., from, to, bytes] = row.integers::<13>();
            let record = self.timed(row, NameId::EMPTY).record;
            recording.add_copy(record, self.gpu(from), self.gpu(to), bytes);
        })
    }

    fn calls(&self, recording: &mut Recording) -> Result<(), Error> {
        let Ids { strings, categories, .. } = &self.ids;
        let categories = if categories.is_empty() { strings } else { categories };
        self.each("region", &[&TIMED[..], &["name_id"]].concat(), |row| {
            let [.., name] = row.integers::<11>();
            let name = look_up(strings, name).map_or(&[][..], String::as_bytes);
            let Timed { record, event, thread, .. } =
                self.timed(row, recording.trace.names.intern(name));
            let kind = look_up(categories, event.category).map_or("", String::as_str);
            let record = Record { name: event.message.unwrap_or(record.name), ..record };
            recording.add_call(kind, record, thread.unwrap_or(0));
        })
    }
}

fn look_up<T>(table: &HashMap<i64, T>, id: Option<i64>) -> Option<&T> {
    table.get(&id?)
}

/// A column of JSON.
fn extra(row: Values, column: usize) -> serde_json::Value {
    row.text(column).and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default()
}
