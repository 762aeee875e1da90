//! `cargo xtask bench`: every figure is a ratio to a peer that ran in turn with it.

mod measure;
mod query;
mod ranks;
mod page;
mod record;
mod report;
mod traces;
mod verify;

use anyhow::{Result, ensure};
use clap::Args;

#[derive(Args)]
pub struct Flags {
    /// Time recording alone
    #[arg(long)]
    only_record: bool,
    /// Time a job of 1,024 ranks alone
    #[arg(long)]
    only_ranks: bool,
    /// Time `query` alone
    #[arg(long)]
    only_query: bool,
    /// Time the page alone
    #[arg(long)]
    only_page: bool,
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
    hta: Option<std::path::PathBuf>,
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
    let all = !(flags.only_record || flags.only_ranks || flags.only_query);
    if all || flags.only_ranks {
        ranks::run(flags, &mut targets)?;
    }
    if all {
        report::run(flags, &mut targets)?;
        verify::run(flags, &mut targets)?;
    }
    if all || flags.only_record {
        record::run(&mut targets)?;
    }
    if all || flags.only_query {
        query::run(flags, &mut targets)?;
    }
    ensure!(targets.missed == 0, "{} of the targets were missed", targets.missed);
    Ok(())
}
