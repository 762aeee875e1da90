//! The flags of `kerntime report`, and the options that they settle into.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueEnum};
use kerntime_render::{TableName, View};

use crate::graph_captures::CaptureFlags;
use crate::options::{AnalysisFlags, ReadingFlags};
use crate::output_flags::OutputFlags;
use crate::run_flags::RunFlags;
use crate::shard::Shard;

pub const EXAMPLES: &str = "\
Examples:
  kerntime --sample                            Try it on a simulated training job
  kerntime trace.json.gz                       One trace, on one screen
  kerntime logs/                               Every trace in a folder; of a job, the straggler
  kerntime trace.json --table operators        GPU time by operator and input shape
  kerntime trace.json --table roofline         TFLOP/s and TB/s against the GPU's peaks
  kerntime trace.json --kernel gemm            Which module and line launched these kernels
  kerntime trace.json --steps 2..              Leave out two warm-up steps
  kerntime trace.json --step-marker decode     Take your own ranges as steps
  kerntime logs/ --format json -o report.json  Every number, for programs
  kerntime logs/ -o report.html                One file with charts, to keep or send
  kerntime logs/ --redact -o report.json       Without hosts, users and paths
  srun kerntime logs/ --shard auto -o parts/   Many nodes; then `kerntime parts/`
  ssh gpu-host cat trace.json.gz | kerntime -  From standard input

Exit status: 0 if every input gave a result, else 2.";

#[derive(Args)]
pub struct Flags {
    /// Traces (plain, gzip or zstd), logs, stored reports, folders of them, or - for standard input
    #[arg(value_name = "INPUT", required_unless_present = "sample")]
    pub inputs: Vec<PathBuf>,
    /// Analyse the embedded trace of a small simulated training job
    #[arg(long, conflicts_with = "inputs")]
    pub sample: bool,
    /// Read only share I of N, from 0, and write a partial report; auto asks Slurm or MPI. -o may
    /// be a folder, such as parts/
    #[arg(long, value_name = "I/N|auto", value_parser = Shard::parse, conflicts_with = "sample")]
    pub shard: Option<Shard>,

    #[command(flatten)]
    pub output: OutputFlags<Format>,
    /// Show every GPU, finding, step and row in text and Markdown, not one screen
    #[arg(long, help_heading = "Output")]
    full: bool,
    /// Replace hosts, users, paths and tokens by aliases; read the report before you share it
    #[arg(long, help_heading = "Output", conflicts_with = "shard")]
    pub redact: bool,
    /// Show these tables in text and Markdown, or write one as CSV or as columns of JSON
    #[arg(
        long,
        value_enum,
        value_name = "NAME,...",
        value_delimiter = ',',
        help_heading = "Output"
    )]
    pub table: Vec<TableFlag>,
    /// Let tables cover the entire file, and not the window
    #[arg(long, help_heading = "Output", requires = "table")]
    whole_file: bool,
    /// Show the operators, modules, source and launches of the kernels whose name contains TEXT
    #[arg(long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new(), help_heading = "Output")]
    pub kernel: Option<String>,
    /// Keep the first N entries of each list of the JSON, and count the rest in `left_out`
    #[arg(long, value_name = "N", help_heading = "Output", conflicts_with = "shard")]
    pub top: Option<NonZeroUsize>,

    #[command(flatten)]
    pub analysis: AnalysisFlags,
    #[command(flatten)]
    pub captures: CaptureFlags,
    #[command(flatten)]
    pub runs: RunFlags,
    #[command(flatten)]
    pub reading: ReadingFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, Default, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
    Html,
    Csv,
    Columns,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum TableFlag {
    Kernels,
    Operators,
    Annotations,
    Modules,
    Families,
    Roofline,
    Copies,
    Collectives,
    Streams,
    Launches,
    Memory,
    Steps,
    CriticalPath,
    All,
}

impl Flags {
    pub fn view(&self) -> View {
        let tables = [
            (TableFlag::Kernels, TableName::Kernels),
            (TableFlag::Operators, TableName::Operators),
            (TableFlag::Annotations, TableName::Annotations),
            (TableFlag::Modules, TableName::Modules),
            (TableFlag::Families, TableName::Families),
            (TableFlag::Roofline, TableName::Roofline),
            (TableFlag::Copies, TableName::Copies),
            (TableFlag::Collectives, TableName::Collectives),
            (TableFlag::Streams, TableName::Streams),
            (TableFlag::Launches, TableName::Launches),
            (TableFlag::Memory, TableName::Memory),
            (TableFlag::Steps, TableName::Steps),
            (TableFlag::CriticalPath, TableName::CriticalPath),
        ];
        let is_wanted = |flag| self.table.contains(&flag) || self.table.contains(&TableFlag::All);
        View {
            full: self.full,
            whole_file: self.whole_file,
            kernel_sources: self.kernel.is_some(),
            tables: tables
                .into_iter()
                .filter_map(|(flag, name)| is_wanted(flag).then_some(name))
                .collect(),
            ..View::default()
        }
    }
}
