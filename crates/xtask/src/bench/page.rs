//! The page in Chromium, beside `JSON.parse` in the same browser.

use std::ffi::OsStr;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use kerntime_simulator::Cluster;
use serde_json::Value;

use super::traces::BenchTrace;
use super::{Flags, Targets, ranks};
use crate::{page, shell};

const HUGE_MEGABYTES: u64 = 2_000;
const JOB_RANKS: u32 = 64;
const EVENTS_OF_A_RANK: usize = 100_000;

/// What one part of `tests/page/bench.js` measured.
struct Figures(Value);

impl Figures {
    fn measure(mut node: Command, args: &[&OsStr]) -> Result<Self> {
        let output = node.arg("bench.js").args(args).stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "the browser's benchmark failed");
        Ok(Self(serde_json::from_slice(&output.stdout)?))
    }

    fn get(&self, name: &str) -> Result<f64> {
        self.0[name].as_f64().with_context(|| format!("no {name}"))
    }

    fn show(&self, label: &str, name: &str) -> Result<f64> {
        self.get(name).inspect(|ms| println!("  {label:<44}{ms:>8.1} ms"))
    }

    fn frames(&self, targets: &mut Targets) -> Result<()> {
        let picture_ms = self.show("a picture from the engine, p95", "picture_ms")?;
        let paint_ms = self.show("painting it, p95", "paint_ms")?;
        println!("  {} of {} frames came late", self.get("late_frames")?, self.get("frames")?);
        targets.at_most("a frame / 16 ms", (picture_ms + paint_ms) / 16.0, 1.0);
        Ok(())
    }
}

/// `None`, and a line that says so, if something is lacking.
fn node(flags: &Flags) -> Result<Option<Command>> {
    let node = page::node(&flags.binary()?)?;
    Ok(node.inspect_err(|lacking| println!("SKIPPED: the page, which needs {lacking}")).ok())
}

pub fn run(flags: &Flags, targets: &mut Targets) -> Result<()> {
    let Some(node) = node(flags)? else { return Ok(()) };
    let trace = BenchTrace::new(flags.megabytes, flags.simulated)?;
    let huge = (!flags.no_scaling)
        .then(|| BenchTrace::new(HUGE_MEGABYTES, flags.simulated))
        .transpose()?;
    println!("\nThe page, on {:.0} MB: {}", trace.size_bytes / 1e6, trace.origin);
    let runs = flags.runs.to_string();
    let mut args = vec!["trace".as_ref(), runs.as_ref(), trace.path.as_os_str()];
    args.extend(huge.iter().map(|huge| huge.path.as_os_str()));
    let figures = Figures::measure(node, &args)?;

    let load_ms = figures.show("drop to overview, hash included", "load_ms")?;
    let parse_ms = figures.show("JSON.parse", "parse_ms")?;
    let block_ms = figures.show("longest wait of the main thread", "longest_block_ms")?;
    let what_if_ms = figures.show("a what-if's answer", "what_if_ms")?;
    figures.show("the same with both timelines", "what_if_drawn_ms")?;
    if let Some(huge) = &huge {
        figures.show(&format!("drop to overview, {:.0} MB", huge.size_bytes / 1e6), "huge_ms")?;
    }
    figures.frames(targets)?;
    targets.at_most("time to overview / JSON.parse", load_ms / parse_ms, 0.7);
    targets.at_most("longest wait / 100 ms", block_ms / 100.0, 1.0);
    targets.at_most("a what-if / 1 s", what_if_ms / 1000.0, 1.0);
    targets.at_most("gzipped wasm in MB", figures.get("wasm_bytes")? / 1e6, 3.0);
    Ok(())
}

/// The timeline of a job: a large one in the browser, and a wide one under `kerntime view`.
pub fn run_jobs(flags: &Flags, targets: &mut Targets) -> Result<()> {
    let pair = ranks::cluster(2);
    let events = String::from_utf8(pair.simulate().0.remove(0))?.matches("\"ph\"").count();
    let steps = (EVENTS_OF_A_RANK * pair.steps as usize).div_ceil(events) as u32 + 1;
    let jobs = [
        ("dropped", Cluster { steps, ..ranks::cluster(JOB_RANKS) }),
        ("served", ranks::cluster(ranks::RANKS)),
    ];
    for (how, cluster) in jobs {
        let Some(node) = node(flags)? else { return Ok(()) };
        let folder = tempfile::Builder::new().prefix("bench-").tempdir_in(shell::target())?;
        let job = folder.path().join("job");
        let megabytes = ranks::write(&cluster, &job)? / 1e6;
        let (ranks, events) =
            (cluster.ranks, events * cluster.steps as usize / pair.steps as usize);
        println!(
            "\nThe page, on {ranks} simulated ranks of {events} events, {megabytes:.0} MB, {how}"
        );
        let figures = Figures::measure(node, &[how.as_ref(), job.as_os_str()])?;
        figures.show("to the overview", "load_ms")?;
        figures.show("from there to the timeline", "open_ms")?;
        figures.show("picking the straggler's collective", "pick_ms")?;
        figures.frames(targets)?;
        if let Ok(bytes) = figures.get("memory_bytes") {
            targets.at_most("the engine's memory / 4 GB", bytes / 4e9, 1.0);
        }
    }
    Ok(())
}
