//! A CUDA workload with a known answer, to hold a recording against.
//!
//! Its kernels spin for a set time on the GPU's own clock: one after another with pauses between,
//! two at once on two streams, and as a graph. CUDA events time the same work a second way.

#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::time::{Duration, Instant};
use std::{ptr, thread};

pub use cudarc::driver::DriverError;
use cudarc::driver::{result, sys};

type Result<T> = std::result::Result<T, DriverError>;

const PTX: &str = concat!(include_str!("spin.ptx"), "\0");
const MILLISECOND_NS: u64 = 1_000_000;
const SERIAL_KERNELS: u64 = 8;
const SERIAL_NS: u64 = 10 * MILLISECOND_NS;
const PAUSE_NS: u64 = 5 * MILLISECOND_NS;
const OVERLAPPING_NS: u64 = 50 * MILLISECOND_NS;
const GRAPH_KERNELS: u64 = 3;
const GRAPH_LAUNCHES: u64 = 2;
const GRAPH_KERNEL_NS: u64 = 10 * MILLISECOND_NS;
const COPY_BYTES: usize = 16 << 20;
const TIMED_LAUNCHES: u32 = 20_000;

/// What a recording of [`run`] must show.
pub mod answer {
    use super::*;

    /// One to warm up, and two that overlap.
    pub const KERNEL_COUNT: u64 = 1 + SERIAL_KERNELS + 2 + GRAPH_LAUNCHES * GRAPH_KERNELS;
    pub const KERNEL_ACTIVE_NS: u64 = SERIAL_KERNELS * SERIAL_NS
        + OVERLAPPING_NS
        + GRAPH_LAUNCHES * GRAPH_KERNELS * GRAPH_KERNEL_NS;
    pub const KERNEL_SUM_NS: u64 = KERNEL_ACTIVE_NS + OVERLAPPING_NS;
    /// A sleep may last longer, never shorter.
    pub const LEAST_IDLE_NS: u64 = SERIAL_KERNELS * PAUSE_NS;
}

/// The first GPU, with the kernel loaded. It lasts as long as the process, so nothing is freed.
struct Gpu {
    spin: sys::CUfunction,
    streams: [sys::CUstream; 2],
    events: [sys::CUevent; 2],
}

/// Runs the workload. Returns how long kernels were running by CUDA's events, in nanoseconds.
///
/// # Panics
/// If there is no CUDA driver.
pub fn run() -> Result<u64> {
    let gpu = Gpu::open()?;
    let [main, side] = gpu.streams;
    let mut active_ns = 0;
    for _ in 0..SERIAL_KERNELS {
        active_ns += gpu.timed(main, || gpu.launch(main, SERIAL_NS))?;
        thread::sleep(Duration::from_nanos(PAUSE_NS));
    }
    active_ns += gpu.timed(side, || {
        gpu.launch(main, OVERLAPPING_NS)?;
        gpu.launch(side, OVERLAPPING_NS)
    })?;
    let graph = gpu.graph()?;
    for _ in 0..GRAPH_LAUNCHES {
        // SAFETY: the graph and the stream are live.
        active_ns += gpu.timed(main, || unsafe { sys::cuGraphLaunch(graph, main) }.result())?;
    }

    let mut bytes = vec![1_u8; COPY_BYTES];
    // SAFETY: the allocation is as large as `bytes`, and each call returns when it is done with them.
    unsafe {
        let memory = result::malloc_sync(COPY_BYTES)?;
        result::memcpy_htod_sync(memory, &bytes)?;
        result::memset_d8_sync(memory, 0, COPY_BYTES)?;
        result::memcpy_dtoh_sync(&mut bytes, memory)?;
        result::free_sync(memory)?;
    }
    Ok(active_ns)
}

/// The wall time of one launch of an empty kernel among many, in nanoseconds.
///
/// # Panics
/// If there is no CUDA driver.
pub fn launch_cost_ns() -> Result<u64> {
    let gpu = Gpu::open()?;
    let (stream, started) = (gpu.streams[0], Instant::now());
    gpu.timed(stream, || (0..TIMED_LAUNCHES).try_for_each(|_| gpu.launch(stream, 0)))?;
    Ok((started.elapsed() / TIMED_LAUNCHES).as_nanos() as u64)
}

impl Gpu {
    fn open() -> Result<Self> {
        result::init()?;
        // SAFETY: each handle is fresh from the driver, and the PTX ends in a zero.
        let spin = unsafe {
            result::ctx::set_current(result::primary_ctx::retain(result::device::get(0)?)?)?;
            let module = result::module::load_data(PTX.as_ptr().cast())?;
            result::module::get_function(module, c"spin".to_owned())?
        };
        let stream = || result::stream::create(result::stream::StreamKind::NonBlocking);
        let event = || result::event::create(sys::CUevent_flags::CU_EVENT_DEFAULT);
        let gpu = Self { spin, streams: [stream()?, stream()?], events: [event()?, event()?] };
        // The first launch loads the kernel, which events would count.
        gpu.timed(gpu.streams[0], || gpu.launch(gpu.streams[0], 0))?;
        Ok(gpu)
    }

    fn launch(&self, stream: sys::CUstream, mut length_ns: u64) -> Result<()> {
        let mut arguments = [(&raw mut length_ns).cast::<c_void>()];
        // SAFETY: the kernel takes one `u64`, which the driver copies before it returns.
        unsafe { result::launch_kernel(self.spin, (1, 1, 1), (1, 1, 1), 0, stream, &mut arguments) }
    }

    /// From before `work` on the first stream to after it on `last`; returns once the GPU is idle.
    fn timed(&self, last: sys::CUstream, work: impl FnOnce() -> Result<()>) -> Result<u64> {
        let [start, end] = self.events;
        // SAFETY: the events and streams are live.
        let milliseconds = unsafe {
            result::event::record(start, self.streams[0])?;
            work()?;
            result::event::record(end, last)?;
            result::ctx::synchronize()?;
            result::event::elapsed(start, end)?
        };
        Ok((f64::from(milliseconds) * MILLISECOND_NS as f64).round() as u64)
    }

    fn graph(&self) -> Result<sys::CUgraphExec> {
        let (stream, mut executable) = (self.streams[0], ptr::null_mut());
        // SAFETY: the stream is live, and the graph is the one that its capture gave.
        unsafe {
            result::stream::begin_capture(
                stream,
                sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL,
            )?;
            (0..GRAPH_KERNELS).try_for_each(|_| self.launch(stream, GRAPH_KERNEL_NS))?;
            let graph = result::stream::end_capture(stream)?;
            sys::cuGraphInstantiateWithFlags(&mut executable, graph, 0).result()?;
        }
        Ok(executable)
    }
}
