//! The two steps from bytes to results.

use std::cmp::Reverse;
use std::io::Read;
use std::sync::{Arc, OnceLock};

use kerntime_joined::Joined;
use kerntime_trace::{StoredTrace, side_by_side};

use crate::findings::Diagnosis;
use crate::operator_calls::OperatorCalls;
use crate::{Analysis, Error, Options, device, warnings};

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
    let threads = joined.settings.reading.threads_for(trace.event_count as usize);
    let calls = Vec::from_iter(joined.gpus.iter().map(|_| OnceLock::new()));
    let calls_of =
        |at: usize| calls[at].get_or_init(|| OperatorCalls::new(&joined.gpus[at], joined));
    let measure =
        |(at, (gpu, window))| move || device::with_calls(gpu, window, joined, || calls_of(at));
    // Findings take longest, so the tables make way for them.
    let (mut devices, causes) = side_by_side(threads, gpus().enumerate().map(measure), || {
        Diagnosis::new(joined).of_gpus(windows, calls_of, threads)
    });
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
