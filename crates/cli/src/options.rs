//! The flags that several commands share, and the options that they settle into.

use std::num::NonZeroUsize;
use std::ops::Range;

use anyhow::{Context, Result};
use bytesize::ByteSize;
use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueEnum, value_parser};
use kerntime_analysis::{Options, Window};
use kerntime_joined::parse_steps;

/// Which steps there are, and which of them count.
#[derive(Args)]
#[command(next_help_heading = "Analysis")]
pub struct StepFlags {
    /// Take as steps the host ranges named TEXT or, if none is, those that contain it
    #[arg(long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
    step_marker: Option<String>,
    /// Take as steps the host ranges whose name matches REGEX
    #[arg(long, value_name = "REGEX", value_parser = NonEmptyStringValueParser::new(), conflicts_with = "step_marker")]
    step_regex: Option<String>,
    /// Keep the steps from position A up to, not including, B; the first is 0, and either end may
    /// be left out
    #[arg(long, value_name = "A..B", value_parser = parse_steps)]
    steps: Option<Range<usize>>,
}

#[derive(Args)]
#[command(next_help_heading = "Analysis")]
pub struct AnalysisFlags {
    /// The time over which ratios are taken [default: steps if there are any, else events]
    #[arg(long, value_enum)]
    window: Option<WindowFlag>,
    #[command(flatten)]
    steps: StepFlags,
    /// Also count kernels that match REGEX, in any case, as communication; may be repeated
    #[arg(long, value_name = "REGEX", value_parser = NonEmptyStringValueParser::new())]
    comm_regex: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub struct ReadingFlags {
    /// Threads to use; no result depends on it [default: one per core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Levels of nesting within one event, 1000 at most [default: 128]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1000))]
    max_depth: Option<u16>,
    /// Length of one event or metadata value [default: 64MB]
    #[arg(long, value_name = "SIZE")]
    max_value_size: Option<ByteSize>,
    /// Events in one trace [default: 200000000]
    #[arg(long, value_name = "N")]
    max_events: Option<u64>,
    /// How many times its size a compressed trace may grow, once past 256 MB [default: 500]
    #[arg(long, value_name = "RATIO")]
    max_expansion: Option<u64>,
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

impl StepFlags {
    pub fn apply(&self, mut options: Options) -> Result<Options> {
        options = self.steps.clone().into_iter().fold(options, Options::steps);
        options = self.step_marker.as_deref().into_iter().fold(options, Options::step_marker);
        self.step_regex
            .as_deref()
            .into_iter()
            .try_fold(options, Options::step_regex)
            .context("--step-regex")
    }
}

impl AnalysisFlags {
    pub fn first_given(&self) -> Option<&'static str> {
        let Self { window, steps: StepFlags { step_marker, step_regex, steps }, comm_regex } = self;
        let flags = [
            ("--window", window.is_some()),
            ("--step-marker", step_marker.is_some()),
            ("--step-regex", step_regex.is_some()),
            ("--steps", steps.is_some()),
            ("--comm-regex", !comm_regex.is_empty()),
        ];
        flags.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag))
    }

    pub fn apply(&self, mut options: Options) -> Result<Options> {
        let window = self.window.map(|window| match window {
            WindowFlag::Steps => Window::Steps,
            WindowFlag::HostSteps => Window::HostSteps,
            WindowFlag::Events => Window::Events,
            WindowFlag::Gpu => Window::Gpu,
        });
        options = self.steps.apply(window.into_iter().fold(options, Options::window))?;
        options.check().context("--window")?;
        self.comm_regex
            .iter()
            .map(String::as_str)
            .try_fold(options, Options::comm_regex)
            .context("--comm-regex")
    }
}

impl ReadingFlags {
    pub fn threads(&self) -> usize {
        self.threads.map_or_else(cores, usize::from)
    }

    pub fn options(&self) -> Options {
        let value_bytes =
            self.max_value_size.map(|size| size.as_u64().try_into().unwrap_or(usize::MAX));
        let mut options = Options::default().threads(self.threads());
        options = self.max_depth.map(usize::from).into_iter().fold(options, Options::max_depth);
        options = value_bytes.into_iter().fold(options, Options::max_value_bytes);
        options = self.max_events.into_iter().fold(options, Options::max_events);
        self.max_expansion.into_iter().fold(options, Options::max_expansion)
    }
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}
