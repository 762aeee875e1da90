//! What rocprofv3 records, whether it comes as JSON, as CSV or as a database.
//!
//! Its files also hold the workload's command and environment, which no reader asks for.

pub(crate) mod csv;
pub(crate) mod json;

use foldhash::{HashMap, HashSet};

use crate::{
    ApiCall, Fault, HostEvent, HostKind, LaunchConfig, NameId, Producer, Span, Trace, Work,
    WorkKind,
};

/// Makes a trace of the records of one or more processes.
#[derive(Default)]
pub struct Recording {
    pub trace: Trace,
    launch_configs: HashMap<Dispatch, Option<crate::Id<LaunchConfig>>>,
    /// The process of each row of the trace's work.
    owners: Vec<Option<u32>>,
    callers: HashSet<u32>,
}

/// What every record has.
#[derive(Clone, Copy)]
pub struct Record {
    pub process: u32,
    pub start_ns: Option<i64>,
    pub end_ns: Option<i64>,
    pub correlation: Option<i64>,
    pub name: NameId,
}

/// How a kernel was launched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dispatch {
    /// In work-items, where CUDA counts blocks.
    pub grid: [Option<u64>; 3],
    pub workgroup: [Option<u64>; 3],
    pub local_memory_bytes: Option<u64>,
    pub vector_registers: Option<u64>,
}

impl Recording {
    /// The hardware queue serves as the stream: it is what orders the work, and every form has it.
    pub fn add_kernel(
        &mut self,
        record: Record,
        device: Option<i64>,
        queue: Option<i64>,
        dispatch: Dispatch,
    ) {
        let configs = &mut self.trace.launch_configs;
        let launch_config = *self.launch_configs.entry(dispatch).or_insert_with(|| {
            let (key, config) = (format!("{dispatch:?}"), dispatch.launch_config());
            (config != LaunchConfig::default())
                .then(|| configs.intern(&[key.as_bytes()], || config))
        });
        self.add_work(WorkKind::Kernel, record, device, |work| Work {
            stream: queue.into(),
            launch_config,
            ..work
        });
    }

    /// `from` and `to` are GPUs, or `None` for the host. The record's name is not used.
    pub fn add_copy(
        &mut self,
        record: Record,
        from: Option<i64>,
        to: Option<i64>,
        bytes: Option<i64>,
    ) {
        let name = match (from, to) {
            (None, None) => return,
            (None, Some(_)) => "Memcpy HtoD",
            (Some(_), None) => "Memcpy DtoH",
            _ if from == to => "Memcpy DtoD",
            _ => "Memcpy PtoP",
        };
        let record = Record { name: self.trace.names.intern(name.as_bytes()), ..record };
        self.add_work(WorkKind::Copy, record, from.or(to), |work| Work {
            bytes: bytes.into(),
            ..work
        });
    }

    /// `kind` is rocprofv3's name for the API that was called. A range of ROCTx has its message as its name.
    pub fn add_call(&mut self, kind: &str, record: Record, thread: i64) {
        let is_call = kind.starts_with("HIP_RUNTIME_API");
        let is_range = kind.starts_with("MARKER_CORE") || kind == "RCCL_API";
        if !(is_call || is_range) || (is_range && record.start_ns == record.end_ns) {
            return self.trace.ignore(kind.as_bytes());
        }
        let Some(span) = self.span(record) else { return };
        let [mut process, mut id] = [itoa::Buffer::new(); 2];
        let (process, id) = (process.format(record.process), id.format(thread));
        let thread = self.trace.thread(process.as_bytes(), id.as_bytes());
        let Record { name, correlation, .. } = record;
        if is_call {
            self.callers.insert(record.process);
            self.trace.add_call(ApiCall { span, correlation: correlation.into(), name, thread });
        } else {
            self.trace.add_host_event(thread, HostEvent::new(HostKind::Annotation, name, span));
        }
    }

    pub fn finish(mut self) -> Trace {
        self.callers.extend(self.owners.iter().flatten());
        if self.callers.len() > 1 {
            let owner = |process: u32| process & 0xff_ffff;
            let owners = Vec::from_iter(self.owners.iter().map(|it| it.map(owner)));
            self.trace.separate_correlations(|pid| pid.parse().ok().map(owner), &owners);
        }
        self.trace.producer = Producer::Rocprofv3;
        self.trace
    }

    fn add_work(
        &mut self,
        kind: WorkKind,
        record: Record,
        device: Option<i64>,
        complete: impl FnOnce(Work) -> Work,
    ) {
        let Some(span) = self.span(record) else { return };
        let Some(device) = device else { return self.trace.damage.note(Fault::NoDevice) };
        let work = Work::new(kind, record.name, device, span);
        self.trace.work.push(complete(Work { correlation: record.correlation.into(), ..work }));
        self.owners.push(Some(record.process));
    }

    fn span(&mut self, record: Record) -> Option<Span> {
        self.trace.span_between(record.start_ns, record.end_ns)
    }
}

impl Dispatch {
    fn launch_config(self) -> LaunchConfig {
        let all = |[x, y, z]: [Option<u64>; 3]| Some([x?, y?, z?]);
        let blocks = |axis: usize| {
            Some(self.grid[axis]?.div_ceil(self.workgroup[axis].filter(|&size| size > 0)?))
        };
        LaunchConfig {
            grid: all([0, 1, 2].map(blocks)),
            block: all(self.workgroup),
            registers_per_thread: self.vector_registers,
            shared_memory_bytes: self.local_memory_bytes,
        }
    }
}
