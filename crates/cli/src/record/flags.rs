//! The flags of `kerntime record`, `trigger` and `doctor`.

#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

use std::ffi::OsString;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueEnum};
use kerntime_joined::parse_steps;

pub const EXAMPLES: &str = "\
Examples:
  kerntime record -o out -- python train.py                 The whole run
  kerntime record --steps 20..25 -- torchrun train.py       Five steps of every rank
  kerntime record --operators -- python train.py            With operators and their shapes
  kerntime record --delay 10min --duration 5s -- ./solver   Five seconds of a long job
  kerntime record --paused -o out -- vllm serve MODEL       Nothing, until:
  kerntime trigger out --duration 5s

The command keeps its standard streams; the report goes to standard error.
Exit status: the command's, or 2 if it could not be run.";

/// Enough for a trace that has more in it than its header.
const SMALLEST_SIZE: ByteSize = ByteSize::mb(1);

#[derive(Args)]
pub struct Record {
    /// The program and its arguments
    #[arg(value_name = "COMMAND", trailing_var_arg = true, required_unless_present = "recover")]
    pub command: Vec<OsString>,
    /// A libcupti.so for workloads that have not loaded one [default: search for it]
    #[arg(long, value_name = "FILE", value_parser = parse_file)]
    pub cupti: Option<PathBuf>,
    /// Record PyTorch's operators with their shapes, which slows the CPU during a capture
    #[arg(long)]
    pub operators: bool,
    /// Sample Python's stacks during a capture
    #[arg(long)]
    pub stacks: bool,
    /// Leave Python alone: no steps, ranges or ranks from PyTorch, and no peak of tensor memory
    #[arg(long, conflicts_with_all = ["operators", "stacks"])]
    pub no_python_hook: bool,
    /// Exit with 2 if the capture failed or found no GPU work, whatever the command returned
    #[arg(long)]
    pub require_capture: bool,
    /// Run nothing; write the traces from the spools that a killed kerntime left in DIR
    #[arg(long, value_name = "DIR", conflicts_with_all = [
        "command", "cupti", "operators", "stacks", "no_python_hook", "output", "force", "max_size", "delay", "duration", "steps", "paused",
    ])]
    pub recover: Option<PathBuf>,

    /// The folder to write to; ranks and hosts may share one [default: a new kerntime-out]
    #[arg(short, long, value_name = "DIR", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// Replace an earlier recording in that folder
    #[arg(long, requires = "output", help_heading = "Output")]
    pub force: bool,
    /// The most disk to use, half for spools and half for traces; the command carries on
    #[arg(long, value_name = "SIZE", default_value = "10GB", value_parser = parse_size, help_heading = "Output")]
    pub max_size: ByteSize,
    /// Print no report, only what went wrong
    #[arg(short, long, help_heading = "Output")]
    pub quiet: bool,

    /// Begin this long after the command starts, such as 90s or 10min
    #[arg(long, value_name = "TIME", value_parser = parse_time, help_heading = "When")]
    pub delay: Option<Duration>,
    /// End this long after the capture began
    #[arg(long, value_name = "TIME", value_parser = parse_length, help_heading = "When")]
    pub duration: Option<Duration>,
    /// Capture the steps from position A up to, not including, B; the first is 0
    #[arg(long, value_name = "A..B", value_parser = parse_steps, conflicts_with_all = ["delay", "duration"], help_heading = "When")]
    pub steps: Option<Range<usize>>,
    /// Take as steps the NVTX ranges whose name contains TEXT [default: ProfilerStep#]
    #[arg(long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new(), help_heading = "When")]
    pub step_marker: Option<String>,
    /// Capture only on `kerntime trigger`, and from cudaProfilerStart to cudaProfilerStop
    #[arg(long, conflicts_with_all = ["delay", "duration", "steps"], help_heading = "When")]
    pub paused: bool,
}

#[derive(Args)]
pub struct Trigger {
    /// The recording's output folder; every recorder that writes to it takes the capture
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// How long to capture
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = parse_length)]
    pub duration: Duration,
}

#[derive(Args)]
pub struct Doctor {
    /// The libcupti.so to try [default: search for it]
    #[arg(long, value_name = "FILE", value_parser = parse_file)]
    pub cupti: Option<PathBuf>,
    /// Be the workload that `doctor` and the GPU check record.
    #[arg(long, value_enum, hide = true)]
    pub probe: Option<Probe>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Probe {
    KnownAnswer,
    LaunchCost,
}

fn parse_time(text: &str) -> Result<Duration, &'static str> {
    humantime::parse_duration(text)
        .map_err(|_| "expected a time with its unit, such as 500ms, 5s or 10min")
}

fn parse_length(text: &str) -> Result<Duration, &'static str> {
    Some(parse_time(text)?)
        .filter(|length| !length.is_zero())
        .ok_or("a capture cannot last no time")
}

fn parse_size(text: &str) -> Result<ByteSize, &'static str> {
    let size = text.parse().ok().filter(|size| *size >= SMALLEST_SIZE);
    size.ok_or("expected a size of 1MB or more, such as 500MB or 2GB")
}

fn parse_file(text: &str) -> Result<PathBuf, &'static str> {
    // Absolute, or the loader would search for it.
    let path = std::path::absolute(text).ok().filter(|path| path.is_file());
    path.ok_or("there is no such file")
}
