//! Wall time and peak memory of whole commands.

use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

#[derive(Clone, Copy)]
pub struct Measured {
    pub seconds: f64,
    pub peak_bytes: f64,
}

pub struct Contender {
    pub label: &'static str,
    pub command: Command,
    pub runs: u32,
}

/// Runs the contenders in turn, so that a change in the machine's load meets them all, and gives
/// each one's median time and highest peak.
pub fn in_turn<const N: usize>(mut contenders: [Contender; N]) -> Result<[Measured; N]> {
    let mut samples = [const { Vec::new() }; N];
    for round in 0..contenders.iter().map(|contender| contender.runs).max().unwrap_or(0) {
        for (contender, samples) in contenders.iter_mut().zip(&mut samples) {
            if round < contender.runs {
                samples.push(once(&mut contender.command)?);
            }
        }
    }
    Ok(std::array::from_fn(|index| summarise(contenders[index].label, &mut samples[index])))
}

fn summarise(label: &str, samples: &mut [Measured]) -> Measured {
    samples.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    let (fastest, slowest) = (samples[0].seconds, samples[samples.len() - 1].seconds);
    let seconds = samples[samples.len() / 2].seconds;
    let peak_bytes = samples.iter().map(|sample| sample.peak_bytes).fold(0.0, f64::max);
    println!(
        "  {label:<44}{seconds:>8.3} s  {:>6.0} MB   ({fastest:.3} to {slowest:.3} s in {})",
        peak_bytes / 1e6,
        samples.len()
    );
    Measured { seconds, peak_bytes }
}

fn once(command: &mut Command) -> Result<Measured> {
    let start = Instant::now();
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let usage = child.with_context(|| format!("cannot start {command:?}"))?.wait4()?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(usage.status.success(), "{command:?} failed: {}", usage.status);
    Ok(Measured { seconds, peak_bytes: usage.rusage.maxrss as f64 })
}
