//! The flags that say what logs do not say of themselves.

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use clap::Args;
use kerntime_runs::Options;

use crate::workload_flags::WorkloadFlags;

#[derive(Args)]
#[command(next_help_heading = "Logs")]
pub struct RunFlags {
    /// The collective of nccl-tests logs that do not name theirs, such as all_reduce
    #[arg(long, value_name = "NAME")]
    collective: Option<String>,
    /// The message size at which collectives are compared [default: 1GiB]
    #[arg(long, value_name = "SIZE")]
    size: Option<ByteSize>,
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
    pub fn options(&self) -> Result<Options> {
        let size_bytes = self.size.map(|size| size.as_u64());
        ensure!(size_bytes != Some(0), "--size: no bandwidth is measured at 0 bytes");
        Ok(Options {
            collective: self.collective.clone(),
            columns: self.columns.clone(),
            size_bytes,
            scenario_ranks: self.ranks.iter().cloned().collect(),
            workload: self.workload.workload()?,
        })
    }
}

fn parse_ranks(text: &str) -> Result<(String, u64), &'static str> {
    let (scenario, ranks) = text.rsplit_once('=').unwrap_or(("*", text));
    let ranks = ranks.trim().parse().ok().filter(|&ranks| ranks > 0);
    Ok((scenario.trim().to_owned(), ranks.ok_or("expected a scenario and its ranks: dual-*=16")?))
}
