//! A job of 1,024 ranks: time against bytes and cores, and memory against the summaries.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use kerntime_simulator::{Cluster, Delay, Straggler};

use super::measure::{Contender, in_turn};
use super::{Flags, Targets};
use crate::shell;

pub const RANKS: u32 = 1024;
const FEWER_RANKS: u32 = 128;
const STRAGGLER: u32 = 77;
/// For the machine's noise.
const LINEAR_WITH_NOISE: f64 = 1.15;
const MIN_EFFICIENCY: f64 = 0.75;

pub fn run(flags: &Flags, targets: &mut Targets) -> Result<()> {
    let binary = flags.binary()?;
    let folder = tempfile::Builder::new().prefix("bench-").tempdir_in(shell::target())?;
    let (many, few) = (folder.path().join("many"), folder.path().join("few"));
    let (many_bytes, few_bytes) =
        (write(&cluster(RANKS), &many)?, write(&cluster(FEWER_RANKS), &few)?);
    let kerntime = |input: &Path, flags: &[&str]| {
        let mut command = Command::new(&binary);
        command.arg("report").arg(input).args(flags);
        command
    };
    let text = shell::output(&mut kerntime(&many, &[])).context("kerntime failed")?;
    ensure!(text.contains(&format!("straggler: rank {STRAGGLER},")), "no straggler in:\n{text}");

    let cores = std::thread::available_parallelism()?.get();
    println!("\n{RANKS} simulated ranks, {:.0} MB; {cores} cores", many_bytes / 1e6);
    let contender = |label, command| Contender { label, command, runs: flags.runs.div_ceil(3) };
    let [all, one_thread, _, fewer, one_rank] = in_turn([
        contender("kerntime report", kerntime(&many, &[])),
        contender("kerntime report --threads 1", kerntime(&many, &["--threads=1"])),
        contender("kerntime report --format json", kerntime(&many, &["--format=json"])),
        contender("kerntime report, a job of 128 ranks", kerntime(&few, &[])),
        contender("kerntime report, one rank", kerntime(&many.join("rank0.json"), &[])),
    ])?;
    let growth = (all.seconds / many_bytes) / (fewer.seconds / few_bytes);
    targets.at_most("time for a byte, over that of 128 ranks", growth, LINEAR_WITH_NOISE);
    let efficiency = one_thread.seconds / all.seconds / cores as f64;
    targets.at_least("speed over one thread, for each core", efficiency, MIN_EFFICIENCY);
    let summaries_bytes = all.peak_bytes - cores as f64 * one_rank.peak_bytes;
    targets.at_most(
        "memory beyond files in flight, over the size",
        summaries_bytes / many_bytes,
        0.1,
    );
    Ok(())
}

pub fn cluster(ranks: u32) -> Cluster {
    let slow = Straggler {
        rank: STRAGGLER % ranks,
        delay: Delay::SlowGpu,
        ns: 20_000_000,
        only_step: None,
    };
    Cluster { ranks, steps: 16, layers: 32, stragglers: vec![slow], ..Cluster::default() }
}

/// Returns the size of the traces.
pub fn write(cluster: &Cluster, folder: &Path) -> Result<f64> {
    fs::create_dir(folder)?;
    let path = |rank| folder.join(format!("rank{rank}.json"));
    cluster.write(|rank| File::create(path(rank)).map(BufWriter::new))?;
    // No timed run should pay for writing the files back.
    let size = |rank| {
        let file = File::open(path(rank))?;
        file.sync_all()?;
        Ok(file.metadata()?.len() as f64)
    };
    (0..cluster.ranks).map(size).sum()
}
