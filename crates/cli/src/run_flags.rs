//! The flags that say what logs do not say of themselves.

use anyhow::{Result, ensure};
use clap::Args;
use kerntime_logs::typed::{parse_collective, parse_ranks, parse_size};
use kerntime_logs::{Options, Runs};

use crate::workload_flags::WorkloadFlags;

#[derive(Args)]
#[command(next_help_heading = crate::help::FOR_CLUSTER_LOGS)]
pub struct RunFlags {
    /// The collective of nccl-tests logs that do not name theirs, such as all_reduce
    #[arg(long, value_name = "NAME", value_parser = parse_collective)]
    collective: Option<String>,
    /// The message size at which collectives are compared [default: 1GiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    size: Option<u64>,
    /// The columns of nvidia-smi CSV without a header, as given to --query-gpu
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    columns: Vec<String>,
    /// The ranks of an acceptance summary's scenarios, such as 'single-*=8,dual-*=16'
    #[arg(long, value_name = "SCENARIO=N,...", value_delimiter = ',', value_parser = parse_ranks)]
    ranks: Vec<(String, u64)>,
    #[command(flatten)]
    workload: WorkloadFlags,
}

impl RunFlags {
    /// A flag that none of `read` could take, and the kind of file that it is for.
    pub fn first_unused(&self, read: &[&Runs]) -> Result<Option<(&'static str, &'static str)>> {
        let Options { collective, columns, size_bytes, scenario_ranks, workload } =
            self.options()?;
        let lacks = |is_empty: fn(&Runs) -> bool| read.iter().all(|runs| is_empty(runs));
        let no_benchmarks = lacks(|runs| runs.collective_benchmarks.is_empty());
        let no_telemetry = lacks(|runs| runs.telemetry.is_empty());
        let no_summaries = lacks(|runs| runs.acceptance_summaries.is_empty());
        let no_training = lacks(|it| {
            it.training_logs.is_empty()
                && it.sweep_records.is_empty()
                && it.benchmark_tables.is_empty()
        });
        let flags = [
            (collective.is_some() && no_benchmarks, "--collective", "log of nccl-tests"),
            (size_bytes.is_some() && no_benchmarks, "--size", "log of nccl-tests"),
            (!columns.is_empty() && no_telemetry, "--columns", "CSV of nvidia-smi"),
            (!scenario_ranks.is_empty() && no_summaries, "--ranks", "acceptance summary"),
            (workload != Default::default() && no_training, "a flag for training", "training log"),
        ];
        Ok(flags.into_iter().find_map(|(is_unused, flag, kind)| is_unused.then_some((flag, kind))))
    }

    pub fn options(&self) -> Result<Options> {
        ensure!(self.size != Some(0), "--size: no bandwidth is measured at 0 bytes");
        Ok(Options {
            collective: self.collective.clone(),
            columns: self.columns.clone(),
            size_bytes: self.size,
            scenario_ranks: self.ranks.iter().cloned().collect(),
            workload: self.workload.workload()?,
        })
    }
}
