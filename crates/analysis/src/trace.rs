//! The entry point: one trace, read once and analysed any number of ways.

use std::io::Read;

use kerntime_trace::{Span, StoredTrace};

use crate::device::{self, Context};
use crate::error::Cause;
use crate::launches::Launches;
use crate::markers::Markers;
use crate::{Analysis, Error, Options, warnings, work};

/// A trace in memory, at 24 to 40 bytes for each event that matters.
#[derive(Debug)]
pub struct Trace(StoredTrace);

impl Trace {
    /// Reads `input` to its end; it needs no buffering. Of the options, the threads and the limits
    /// apply.
    pub fn read(input: impl Read, options: &Options) -> Result<Self, Error> {
        Ok(Self(kerntime_trace::read(input, &options.reading).map_err(Cause::Read)?))
    }

    /// Measures every device. Of the options, the window, the steps and the patterns apply.
    pub fn analyse(&self, options: &Options) -> Result<Analysis, Error> {
        if options.excludes_steps() && options.chooses_steps() {
            let conflict = "the `events` and `gpu` windows have no steps to mark or select";
            return Err(Cause::Options(conflict.to_owned()).into());
        }
        let StoredTrace { trace, size_bytes, sha256 } = &self.0;
        let launches = Launches::join(trace);
        let work_by_device = work::by_device(trace, &launches, &options.comm_patterns);
        let markers = Markers::find(trace, options)?;

        let mut warnings = warnings::of_damage(&trace.damage);
        warnings.extend(warnings::of_capture(trace, &launches, &work_by_device));
        let mut devices = Vec::new();
        if let Some(extent) = extent(trace) {
            let context =
                Context { trace, options, extent, lowest_correlation: launches.lowest_correlation };
            let markers_by_device = markers.assign(&work_by_device, options)?;
            for ((id, work), markers) in work_by_device.iter().zip(markers_by_device) {
                devices.push(device::analyse(*id, work, markers, &context)?);
            }
        }
        warnings.extend(warnings::of_steps(&devices, options));

        Ok(Analysis {
            size_bytes: *size_bytes,
            sha256: sha256.iter().map(|byte| format!("{byte:02x}")).collect(),
            rank: trace.metadata.rank,
            simulated: trace.metadata.simulated,
            warnings,
            devices,
        })
    }
}

fn extent(trace: &kerntime_trace::Trace) -> Option<Span> {
    let host = trace.host_events.iter().map(|event| event.span);
    let calls = trace.calls.iter().map(|call| call.span);
    let work = trace.work.iter().map(|work| work.span);
    host.chain(calls).chain(work).reduce(Span::hull)
}
