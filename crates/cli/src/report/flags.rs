//! The flags of `kerntime report`, and the options that they settle into.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use clap::{Args, ValueEnum, value_parser};
use kerntime_analysis::{Options, Window};

pub const EXAMPLES: &str = "\
Examples:
  kerntime --sample                            Try it on a simulated training job
  kerntime trace.json.gz                       One trace, on one screen
  kerntime logs/                               Every trace in a folder, a row for each GPU
  kerntime trace.json --steps 2..              Leave out two warm-up steps
  kerntime trace.json --step-marker decode     Take your own ranges as steps
  kerntime logs/ --format json -o report.json  Every number, for programs
  ssh gpu-host cat trace.json.gz | kerntime -  From standard input

Exit status: 0 if every input gave a result, else 2.";

#[derive(Args)]
pub struct Flags {
    /// Traces (plain, gzip or zstd), folders of them, or - for standard input
    #[arg(value_name = "INPUT", required_unless_present = "sample")]
    pub inputs: Vec<PathBuf>,
    /// Analyse the embedded trace of a small simulated training job
    #[arg(long, conflicts_with = "inputs")]
    pub sample: bool,
    /// Threads to use; no result depends on it [default: one per core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,

    /// What to write [default: by the extension of -o, else text]
    #[arg(long, value_enum, help_heading = "Output")]
    format: Option<Format>,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// Show every GPU and step in text and Markdown, not one screen
    #[arg(long, help_heading = "Output")]
    pub full: bool,

    /// The time over which ratios are taken [default: steps if there are any, else events]
    #[arg(long, value_enum, help_heading = "Analysis")]
    window: Option<WindowFlag>,
    /// Take as steps the host ranges named TEXT or, if none is, those that contain it
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new(), help_heading = "Analysis")]
    step_marker: Option<String>,
    /// Take as steps the host ranges whose name matches REGEX
    #[arg(long, value_name = "REGEX", value_parser = clap::builder::NonEmptyStringValueParser::new(), conflicts_with = "step_marker", help_heading = "Analysis")]
    step_regex: Option<String>,
    /// Keep the steps from position A up to, not including, B; the first is 0, and either end may
    /// be left out
    #[arg(long, value_name = "A..B", value_parser = parse_steps, help_heading = "Analysis")]
    steps: Option<Range<usize>>,
    /// Also count kernels that match REGEX, in any case, as communication; may be repeated
    #[arg(long, value_name = "REGEX", value_parser = clap::builder::NonEmptyStringValueParser::new(), help_heading = "Analysis")]
    comm_regex: Vec<String>,

    /// Levels of nesting within one event, 1000 at most [default: 128]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1000), help_heading = "Limits")]
    max_depth: Option<u16>,
    /// Length of one event or metadata value [default: 64MB]
    #[arg(long, value_name = "SIZE", help_heading = "Limits")]
    max_value_size: Option<ByteSize>,
    /// Events in one trace [default: 200000000]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_events: Option<u64>,
    /// How many times its size a compressed trace may grow, once past 256 MB [default: 500]
    #[arg(long, value_name = "RATIO", help_heading = "Limits")]
    max_expansion: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
    Csv,
}

#[derive(Clone, Copy, ValueEnum)]
enum WindowFlag {
    /// The steps, each lasting until its GPU work is done
    Steps,
    /// The steps as the CPU saw them
    #[value(alias = "host_steps")]
    HostSteps,
    /// From the first to the last event of the file
    Events,
    /// From the first to the last work of each GPU
    Gpu,
}

impl Flags {
    pub fn format(&self) -> Format {
        let extension = self.output.as_ref().and_then(|path| path.extension()?.to_str());
        self.format.unwrap_or(match extension.map(str::to_ascii_lowercase).as_deref() {
            Some("json") => Format::Json,
            Some("md") => Format::Markdown,
            Some("csv") => Format::Csv,
            _ => Format::Text,
        })
    }

    pub fn threads(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        self.threads.map_or_else(cores, usize::from)
    }

    pub fn options(&self) -> Result<Options> {
        let chooses_steps =
            self.steps.is_some() || self.step_marker.is_some() || self.step_regex.is_some();
        ensure!(
            !(chooses_steps && matches!(self.window, Some(WindowFlag::Events | WindowFlag::Gpu))),
            "--window events and --window gpu have no steps; drop --window, or the flags that choose steps"
        );
        let window = self.window.map(|window| match window {
            WindowFlag::Steps => Window::Steps,
            WindowFlag::HostSteps => Window::HostSteps,
            WindowFlag::Events => Window::Events,
            WindowFlag::Gpu => Window::Gpu,
        });
        let value_bytes =
            self.max_value_size.map(|size| size.as_u64().try_into().unwrap_or(usize::MAX));

        let mut options = Options::default();
        options = window.into_iter().fold(options, Options::window);
        options = self.steps.clone().into_iter().fold(options, Options::steps);
        options = self.step_marker.as_deref().into_iter().fold(options, Options::step_marker);
        options = self
            .step_regex
            .as_deref()
            .into_iter()
            .try_fold(options, Options::step_regex)
            .context("--step-regex")?;
        options = self
            .comm_regex
            .iter()
            .map(String::as_str)
            .try_fold(options, Options::comm_regex)
            .context("--comm-regex")?;
        options = self.max_depth.map(usize::from).into_iter().fold(options, Options::max_depth);
        options = value_bytes.into_iter().fold(options, Options::max_value_bytes);
        options = self.max_events.into_iter().fold(options, Options::max_events);
        Ok(self.max_expansion.into_iter().fold(options, Options::max_expansion))
    }
}

fn parse_steps(text: &str) -> Result<Range<usize>, &'static str> {
    const EXPECTED: &str = "expected positions counted from 0, such as 1..4, 2.. or ..3";
    let position = |text: &str, default| match text.trim() {
        "" => Ok(default),
        digits => digits.parse().map_err(|_| EXPECTED),
    };
    let (start, end) = text.split_once("..").ok_or(EXPECTED)?;
    let positions = position(start, 0)?..position(end, usize::MAX)?;
    if positions.is_empty() {
        return Err("the range is empty; its end is not included, so 1..2 is one step");
    }
    Ok(positions)
}
