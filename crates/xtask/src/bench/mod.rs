//! `cargo xtask bench`: every figure is a ratio to a peer that ran in turn with it.

mod measure;
mod page;
mod query;
mod ranks;
mod record;
mod report;
mod start;
mod traces;
mod verify;
mod whatif;

use std::path::{self, PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use crate::shell;

#[derive(Args)]
pub struct Flags {
    /// Time these parts alone
    #[arg(long, value_enum, value_delimiter = ',')]
    only: Vec<Part>,
    /// Time this kerntime, such as the wheel's, instead of building one
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// The size of the trace
    #[arg(long, default_value_t = 250)]
    megabytes: u64,
    /// Timed runs of each quick command; Python gets a third as many
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Leave out the trace of ten times the size
    #[arg(long)]
    no_scaling: bool,
    /// Use the simulator even if ../shared is there
    #[arg(long)]
    simulated: bool,
    /// A Python that has HolisticTraceAnalysis, to run that once as well
    #[arg(long, value_name = "PYTHON")]
    hta: Option<PathBuf>,
}

impl Flags {
    fn binary(&self) -> Result<PathBuf> {
        self.given_or(|| shell::build("release", &[]))
    }

    /// Built as the wheel's is.
    fn binary_with_tables(&self) -> Result<PathBuf> {
        self.given_or(|| shell::build("tables", &["--features", "tables"]))
    }

    fn given_or(&self, build: impl FnOnce() -> Result<PathBuf>) -> Result<PathBuf> {
        self.binary.as_ref().map_or_else(build, |given| Ok(path::absolute(given)?))
    }
}

// `Record` is last since it makes this process large, and a child's peak starts at its parent's.
#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Start,
    Report,
    Kernels,
    Verify,
    Whatif,
    Page,
    JobPage,
    Ranks,
    Query,
    Record,
}

/// The targets, printed as they are checked.
#[derive(Default)]
struct Targets {
    missed: u32,
}

impl Targets {
    fn at_most(&mut self, what: &str, found: f64, limit: f64) {
        self.record(what, found, "at most", limit, found <= limit);
    }

    fn at_least(&mut self, what: &str, found: f64, limit: f64) {
        self.record(what, found, "at least", limit, found >= limit);
    }

    fn record(&mut self, what: &str, found: f64, bound: &str, limit: f64, is_met: bool) {
        self.missed += u32::from(!is_met);
        println!(
            "  {what:<44}{found:>8.2}x   target {bound} {limit}x: {}",
            if is_met { "met" } else { "MISSED" }
        );
    }
}

pub fn run(flags: &Flags) -> Result<()> {
    let mut targets = Targets::default();
    for part in if flags.only.is_empty() { Part::value_variants() } else { &flags.only } {
        match part {
            Part::Report => report::run(flags, &mut targets)?,
            Part::Kernels => report::run_kernels(flags, &mut targets)?,
            Part::Verify => verify::run(flags, &mut targets)?,
            Part::Whatif => whatif::run(flags, &mut targets)?,
            Part::Page => page::run(flags, &mut targets)?,
            Part::JobPage => page::run_jobs(flags, &mut targets)?,
            Part::Ranks => ranks::run(flags, &mut targets)?,
            Part::Query => query::run(flags, &mut targets)?,
            Part::Record => record::run(flags, &mut targets)?,
            Part::Start => start::run(flags, &mut targets)?,
        }
    }
    ensure!(targets.missed == 0, "{} of the targets were missed", targets.missed);
    Ok(())
}
