//! The traces that are timed.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use kerntime_simulator::Job;
use tempfile::TempDir;

use crate::shell;

const NSIGHT_COPY_KILOBYTES: u64 = 2_420;

/// A trace alone in a folder, as Holistic Trace Analysis wants it. Both go when this is dropped.
pub struct BenchTrace {
    pub path: PathBuf,
    pub size_bytes: f64,
    pub origin: &'static str,
    pub folder: TempDir,
}

impl BenchTrace {
    pub fn new(megabytes: u64, simulated: bool) -> Result<Self> {
        let tiled = || Self::by_tool("tile_trace.py", megabytes, "a real A100 trace, tiled");
        if let Some(trace) = (!simulated).then(tiled).flatten() {
            return trace;
        }
        Self::written_by("trace.json", "a simulated trace", |path| {
            let job = Job { layers: 200, steps: 1, ..Job::default() };
            let steps =
                (megabytes * 1_000_000).div_ceil(job.simulate().0.len() as u64).try_into()?;
            Job { steps, ..job }.write(BufWriter::new(File::create(path)?))?;
            Ok(())
        })
    }

    pub fn of_kernels(megabytes: u64) -> Option<Result<Self>> {
        Self::by_tool("kernel_trace.py", megabytes, "the kernels of a real decode step, tiled")
    }

    pub fn of_nsight(megabytes: u64) -> Option<Result<Self>> {
        let copies = (megabytes * 1000).div_ceil(NSIGHT_COPY_KILOBYTES);
        Self::by_tool("tile_nsys.py", copies, "a real Nsight Systems export, tiled")
    }

    /// `None` without `../shared`.
    fn by_tool(tool: &str, size: u64, origin: &'static str) -> Option<Result<Self>> {
        let tool = Some(shell::shared().join("tools").join(tool)).filter(|it| it.is_file())?;
        Some(Self::written_by("trace.json", origin, |path| {
            let mut python = Command::new("python3");
            shell::run(python.arg(tool).arg(path).arg(size.to_string()).stdout(Stdio::null()))
        }))
    }

    pub fn gzipped(&self) -> Result<Self> {
        Self::written_by("trace.json.gz", "the same, gzipped", |path| {
            let mut packed = GzEncoder::new(File::create(path)?, Compression::default());
            io::copy(&mut File::open(&self.path)?, &mut packed)?;
            packed.finish()?;
            Ok(())
        })
    }

    fn written_by(
        name: &str,
        origin: &'static str,
        write: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("bench-").tempdir_in(shell::target())?;
        let path = folder.path().join(name);
        write(&path)?;
        // No timed run should pay for writing the file back, or for reading it first.
        let mut file = File::open(&path)?;
        file.sync_all()?;
        let size_bytes = io::copy(&mut file, &mut io::sink())? as f64;
        Ok(Self { path, size_bytes, origin, folder })
    }
}
