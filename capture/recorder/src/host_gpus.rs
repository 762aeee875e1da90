//! Every GPU of this host as NVML sees it, for callers that sample without recording.

use nvml_wrapper::Nvml;
use nvml_wrapper::enum_wrappers::device::Clock;

use crate::nvml::{explain, read};

pub struct HostGpus(Nvml);

pub struct GpuReading {
    /// NVML's number, which need not be CUDA's.
    pub index: u32,
    pub name: Option<String>,
    pub memory_total_bytes: Option<u64>,
    pub max_sm_clock_mhz: Option<u64>,
    counters: Vec<(&'static str, u64)>,
}

impl HostGpus {
    /// The error says why NVML is unavailable. Either call can hang.
    pub fn open() -> Result<Self, String> {
        Nvml::init().map(Self).map_err(explain)
    }

    /// The GPUs that answer; an error only if none does.
    pub fn read(&self) -> Result<Vec<GpuReading>, String> {
        let (mut readings, mut refusal) = (Vec::new(), "NVML lists no GPU".to_owned());
        for index in 0..self.0.device_count().map_err(explain)? {
            let reading = self.0.device_by_index(index).map_err(explain).and_then(|gpu| {
                Ok(GpuReading {
                    index,
                    name: gpu.name().ok(),
                    memory_total_bytes: gpu.memory_info().ok().map(|memory| memory.total),
                    max_sm_clock_mhz: gpu.max_clock_info(Clock::SM).ok().map(u64::from),
                    counters: read(&gpu)?,
                })
            });
            match reading {
                Ok(reading) => readings.push(reading),
                Err(why) => refusal = why,
            }
        }
        if readings.is_empty() { Err(refusal) } else { Ok(readings) }
    }
}

impl GpuReading {
    /// A counter by the name that it has in a recorded trace, such as `power_milliwatts`.
    pub fn counter(&self, name: &str) -> Option<u64> {
        self.counters.iter().find(|(counter, _)| *counter == name).map(|&(_, value)| value)
    }
}
