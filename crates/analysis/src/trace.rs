//! The two steps from bytes to results.

use std::cmp::Reverse;
use std::io::Read;
use std::sync::Arc;

use kerntime_joined::Joined;
use kerntime_trace::{StoredTrace, side_by_side};

use crate::findings::{Causes, Inquiry};
use crate::gpu_facts::GpuFacts;
use crate::{Analysis, Device, Error, Options, device, warnings};

/// A trace in memory, at 32 to 72 bytes for each event that matters.
#[derive(Debug)]
pub struct Trace(Arc<StoredTrace>);

impl Trace {
    /// Reads a trace to its end; `input` needs no buffering. Of the options, the threads and
    /// the limits apply.
    pub fn read(input: impl Read, options: &Options) -> Result<Self, Error> {
        Ok(Self(kerntime_trace::read(input, &options.settings().reading)?.into()))
    }

    /// Measures every device. Of the options, the threads, the window, the steps and the
    /// patterns apply.
    pub fn analyse(&self, options: &Options) -> Result<Analysis, Error> {
        options.check()?;
        analyse(&Joined::new(self.0.clone(), options.settings()))
    }
}

/// [`Trace::analyse`] for kerntime's other crates, which keep the joined trace. It is not stable.
pub fn analyse(joined: &Joined) -> Result<Analysis, Error> {
    let (trace, windows) = (&joined.trace, joined.windows()?);
    let gpus = || joined.gpus.iter().zip(windows);
    let (mut devices, causes) =
        run_passes(joined, &Vec::from_iter(gpus().map(|(gpu, it)| GpuFacts::new(gpu, it, joined))));
    let (mut findings, mut of_gpus) = (Vec::new(), Vec::new());
    for (((gpu, window), device), causes) in gpus().zip(&mut devices).zip(causes) {
        of_gpus.extend(warnings::of_device(device, window, &causes, joined));
        of_gpus.extend(warnings::of_unlaunched(gpu, window, joined));
        findings.extend(causes.findings);
        device.costs_ns = Some(causes.costs_ns);
        device.gain_per_step_ns = causes.gain_ns;
        device.step_without_comm_ns =
            causes.comm_gain_ns.map(|ns| device.step_ns().saturating_sub(ns));
        device.critical_path = causes.critical_path;
    }
    findings.sort_by_key(|finding| Reverse((finding.gain_per_step_ns, finding.cost_ns)));

    let mut warnings = warnings::file_warnings(joined);
    warnings.extend(warnings::one_of_each(of_gpus));
    Ok(Analysis {
        size_bytes: trace.size_bytes,
        sha256: trace.sha256.iter().map(|byte| format!("{byte:02x}")).collect(),
        producer: trace.producer.name().map(str::to_owned),
        recording: trace.metadata.capture.is_recording,
        rank: trace.metadata.rank,
        world_size: trace.metadata.world_size,
        host: trace.metadata.host.clone().filter(|_| trace.metadata.rank.is_some()),
        simulated: trace.metadata.simulated,
        predicted: trace.metadata.predicted,
        nvml_unavailable: trace.metadata.capture.nvml_unavailable.clone(),
        warnings,
        ignored_events: crate::tables::ignored_events(trace),
        findings,
        devices,
    })
}

/// Each is for one process or one GPU, and needs only what earlier kinds work out.
enum Pass {
    Graph(usize),
    Savings(usize),
    Tables(usize),
    Causes(usize),
}

/// The tables and the causes of each GPU.
fn run_passes(joined: &Joined, gpus: &[GpuFacts]) -> (Vec<Device>, Vec<Causes>) {
    let inquiry = &Inquiry::new(joined, gpus);
    let of_gpus = [Pass::Savings, Pass::Tables, Pass::Causes].map(|it| (0..gpus.len()).map(it));
    let passes = (0..inquiry.process_count()).map(Pass::Graph).chain(of_gpus.into_iter().flatten());
    let run = move |pass| {
        match pass {
            Pass::Graph(process) => _ = inquiry.graph(process),
            Pass::Savings(gpu) => _ = inquiry.savings(gpu),
            Pass::Tables(gpu) => return (Some(device::of(&gpus[gpu])), None),
            Pass::Causes(gpu) => return (None, Some(inquiry.causes(gpu))),
        }
        (None, None)
    };
    let threads = joined.settings.reading.threads_for(joined.trace.event_count as usize);
    let (results, ()) = side_by_side(threads, passes.map(|pass| move || run(pass)), || {});
    let (devices, causes): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    (devices.into_iter().flatten().collect(), causes.into_iter().flatten().collect())
}
