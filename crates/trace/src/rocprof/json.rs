//! `rocprofv3 --output-format json`. Records name their GPU, kernel and call by number.

use std::io::{BufReader, Read};

use foldhash::HashMap;
use serde::Deserialize;

use super::{Dispatch, Record, Recording};
use crate::{Error, Limits, NameId, Trace};

const GPU_AGENT: i64 = 2;

#[derive(Deserialize)]
struct Document {
    #[serde(rename = "rocprofiler-sdk-tool")]
    processes: Vec<Process>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Process {
    metadata: Metadata,
    agents: Vec<Agent>,
    strings: Strings,
    kernel_symbols: Vec<Symbol>,
    buffer_records: Records,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    pid: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Agent {
    id: Handle,
    r#type: i64,
    logical_node_type_id: Option<i64>,
    gpu_index: Option<i64>,
    product_name: String,
    cu_count: Option<u64>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Handle {
    handle: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Strings {
    /// By a record's `kind`, and then its `operation`.
    buffer_records: Vec<Api>,
    /// By correlation.
    marker_api: Vec<Marker>,
}

#[derive(Deserialize)]
struct Api {
    kind: String,
    operations: Vec<String>,
}

#[derive(Deserialize)]
struct Marker {
    key: i64,
    value: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Symbol {
    kernel_id: u64,
    kernel_name: String,
    formatted_kernel_name: String,
    arch_vgpr_count: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Records {
    kernel_dispatch: Vec<Kernel>,
    memory_copy: Vec<Copy>,
    hip_api: Vec<Call>,
    marker_api: Vec<Call>,
    rccl_api: Vec<Call>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Correlation {
    internal: i64,
}

#[derive(Deserialize)]
struct Kernel {
    start_timestamp: u64,
    end_timestamp: u64,
    #[serde(default)]
    correlation_id: Correlation,
    dispatch_info: DispatchInfo,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DispatchInfo {
    agent_id: Handle,
    queue_id: Handle,
    kernel_id: u64,
    group_segment_size: Option<u32>,
    workgroup_size: Option<Extents>,
    grid_size: Option<Extents>,
}

#[derive(Clone, Copy, Deserialize)]
struct Extents {
    x: u32,
    y: u32,
    z: u32,
}

#[derive(Deserialize)]
struct Copy {
    start_timestamp: u64,
    end_timestamp: u64,
    #[serde(default)]
    correlation_id: Correlation,
    src_agent_id: Handle,
    dst_agent_id: Handle,
    bytes: Option<i64>,
}

#[derive(Deserialize)]
struct Call {
    start_timestamp: u64,
    end_timestamp: u64,
    #[serde(default)]
    correlation_id: Correlation,
    kind: u32,
    operation: i32,
    thread_id: i64,
}

pub(crate) fn starts(head: &[u8]) -> bool {
    let members = head.trim_ascii_start().strip_prefix(b"{").unwrap_or_default();
    members.trim_ascii_start().starts_with(b"\"rocprofiler-sdk-tool\"")
}

pub(crate) fn read(content: impl Read, limits: &Limits) -> Result<Trace, Error> {
    let document = serde_json::from_reader(BufReader::with_capacity(64 << 10, content));
    let Document { processes } = document.map_err(|error| match error.is_io() {
        true => std::io::Error::from(error).into(),
        // The library's own words can quote a value.
        false => {
            let how = if error.is_eof() { "it ends" } else { "it cannot be read" };
            let detail = format!("{how} at line {}, column {}", error.line(), error.column());
            Error::Damaged { what: "rocprofv3's JSON", detail }
        }
    })?;
    let mut recording = Recording::default();
    for process in processes {
        let Records { kernel_dispatch, memory_copy, hip_api, marker_api, rccl_api } =
            &process.buffer_records;
        let calls = hip_api.len() + marker_api.len() + rccl_api.len();
        recording.trace.event_count += (kernel_dispatch.len() + memory_copy.len() + calls) as u64;
        if recording.trace.event_count > limits.max_events {
            return Err(Error::TooManyEvents { limit: limits.max_events });
        }
        process.add_work(&mut recording);
        process.add_calls(&mut recording);
    }
    Ok(recording.finish())
}

impl Process {
    fn add_work(&self, recording: &mut Recording) {
        let Trace { metadata, names, .. } = &mut recording.trace;
        let mut gpus = HashMap::default();
        for agent in self.agents.iter().filter(|agent| agent.r#type == GPU_AGENT) {
            let device =
                agent.logical_node_type_id.or(agent.gpu_index).unwrap_or(gpus.len() as i64);
            gpus.insert(agent.id.handle, device);
            metadata.describe_device(device, &agent.product_name, agent.cu_count);
        }
        let symbols = HashMap::from_iter(self.kernel_symbols.iter().map(|symbol| {
            let names_it = [&symbol.formatted_kernel_name, &symbol.kernel_name];
            let name = names_it.into_iter().find(|name| !name.is_empty());
            let name = name.map_or(NameId::EMPTY, |name| names.intern(name.as_bytes()));
            (symbol.kernel_id, (name, symbol.arch_vgpr_count))
        }));
        let gpu = |agent: Handle| gpus.get(&agent.handle).copied();

        for kernel in &self.buffer_records.kernel_dispatch {
            let Kernel { start_timestamp, end_timestamp, correlation_id, dispatch_info: info } =
                kernel;
            let (name, vector_registers) =
                symbols.get(&info.kernel_id).copied().unwrap_or((NameId::EMPTY, None));
            let axes = |it: Option<Extents>| {
                it.map_or([None; 3], |it| [it.x, it.y, it.z].map(|size| Some(size.into())))
            };
            let dispatch = Dispatch {
                grid: axes(info.grid_size),
                workgroup: axes(info.workgroup_size),
                local_memory_bytes: info.group_segment_size.map(u64::from),
                vector_registers,
            };
            let record = self.record(*start_timestamp, *end_timestamp, *correlation_id, name);
            let queue = info.queue_id.handle.try_into().ok();
            recording.add_kernel(record, gpu(info.agent_id), queue, dispatch);
        }
        for copy in &self.buffer_records.memory_copy {
            let Copy { start_timestamp, end_timestamp, correlation_id, .. } = *copy;
            let record = self.record(start_timestamp, end_timestamp, correlation_id, NameId::EMPTY);
            recording.add_copy(record, gpu(copy.src_agent_id), gpu(copy.dst_agent_id), copy.bytes);
        }
    }

    fn add_calls(&self, recording: &mut Recording) {
        let Records { hip_api, marker_api, rccl_api, .. } = &self.buffer_records;
        let messages =
            HashMap::from_iter(self.strings.marker_api.iter().map(|it| (it.key, &it.value)));
        for call in hip_api.iter().chain(marker_api).chain(rccl_api) {
            let Call { start_timestamp, end_timestamp, correlation_id, .. } = *call;
            let api = self.strings.buffer_records.get(call.kind as usize);
            let kind = api.map_or("", |api| &api.kind);
            let message =
                messages.get(&correlation_id.internal).filter(|_| kind.starts_with("MARKER"));
            let name = message.copied().or_else(|| api?.operations.get(call.operation as usize));
            let name = recording.trace.names.intern(name.map_or(&[], String::as_bytes));
            let record = self.record(start_timestamp, end_timestamp, correlation_id, name);
            recording.add_call(kind, record, call.thread_id);
        }
    }

    fn record(&self, start: u64, end: u64, correlation: Correlation, name: NameId) -> Record {
        Record {
            process: self.metadata.pid,
            start_ns: start.try_into().ok(),
            end_ns: end.try_into().ok(),
            correlation: Some(correlation.internal).filter(|&id| id != 0),
            name,
        }
    }
}
