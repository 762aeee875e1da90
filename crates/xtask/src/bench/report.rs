//! The whole of `kerntime report --format json`, hash included, beside its peers.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::measure::{Contender, Measured, in_turn};
use super::traces::BenchTrace;
use super::{Flags, Targets};
use crate::shell;

const JSON_LOAD: &str = "import json, sys; json.load(open(sys.argv[1]))";
const GZIP_JSON_LOAD: &str = "import gzip, json, sys; json.load(gzip.open(sys.argv[1]))";
const HTA: &str = "import sys; from hta.trace_analysis import TraceAnalysis as T; \
                   T(trace_dir=sys.argv[1]).get_temporal_breakdown(visualize=False)";
/// Ten times the size may cost this much more than ten times, for the machine's noise.
pub const LINEAR_WITH_NOISE: f64 = 11.0;

pub fn run(flags: &Flags, targets: &mut Targets) -> Result<()> {
    let bench = Bench { binary: &flags.binary()?, runs: flags.runs };
    println!(
        "{} cores; median wall time and highest peak memory",
        std::thread::available_parallelism()?
    );
    let trace = BenchTrace::new(flags.megabytes, flags.simulated)?;
    let ours = bench.plain(&trace, targets)?;
    bench.gzip(&trace, targets)?;
    match &flags.hta {
        Some(python) => {
            println!("\nHolistic Trace Analysis on the plain trace");
            let [hta] = in_turn([contender(
                "load and temporal breakdown",
                python,
                &["-c", HTA],
                trace.folder.path(),
                1,
            )])?;
            ratio("speed over Holistic Trace Analysis", hta.seconds / ours.seconds);
        }
        None => println!("\nSKIPPED: Holistic Trace Analysis; give --hta a Python that has it"),
    }
    if !flags.no_scaling {
        let large = BenchTrace::new(flags.megabytes * 10, flags.simulated)?;
        bench.growth((&trace, ours), &large, targets)?;
    }
    Ok(())
}

/// The traces that are nearly all kernels, as JSON and as Nsight's database.
pub fn run_kernels(flags: &Flags, targets: &mut Targets) -> Result<()> {
    let bench = Bench { binary: &flags.binary()?, runs: flags.runs };
    let of_nsight = |megabytes| BenchTrace::of_nsight(megabytes * 2);
    let kinds: [(fn(u64) -> _, _, _); 2] =
        [(BenchTrace::of_kernels, 1.8, Some(0.48)), (of_nsight, 6.0, None)];
    for (make, most_time, most_memory) in kinds {
        let Some(trace) = make(flags.megabytes).filter(|_| !flags.simulated).transpose()? else {
            println!("\nSKIPPED: the traces of kernels, which need ../shared");
            break;
        };
        bench.introduce(&trace)?;
        let [ours, hash] = in_turn([bench.kerntime(&trace), bench.openssl(&trace)])?;
        targets.at_most("time over openssl", ours.seconds / hash.seconds, most_time);
        if let Some(most) = most_memory {
            let share = ours.peak_bytes / trace.size_bytes;
            targets.at_most("peak memory over the trace's size", share, most);
        }
        if let Some(large) = (!flags.no_scaling).then(|| make(flags.megabytes * 10)).flatten() {
            bench.growth((&trace, ours), &large?, targets)?;
        }
    }
    Ok(())
}

struct Bench<'a> {
    binary: &'a Path,
    runs: u32,
}

impl Bench<'_> {
    fn plain(&self, trace: &BenchTrace, targets: &mut Targets) -> Result<Measured> {
        self.introduce(trace)?;
        let one_thread = contender(
            "kerntime, --threads 1",
            self.binary,
            &["report", "--format=json", "--threads=1"],
            &trace.path,
            self.runs,
        );
        let [ours, _, hash, python] = in_turn([
            self.kerntime(trace),
            one_thread,
            self.openssl(trace),
            self.python(JSON_LOAD, trace),
        ])?;
        targets.at_most("time over openssl", ours.seconds / hash.seconds, 1.4);
        targets.at_least("speed over json.load", python.seconds / ours.seconds, 12.0);
        targets.at_most(
            "peak memory over the trace's size",
            ours.peak_bytes / trace.size_bytes,
            0.25,
        );
        Ok(ours)
    }

    fn growth(
        &self,
        (small, ours): (&BenchTrace, Measured),
        large: &BenchTrace,
        targets: &mut Targets,
    ) -> Result<()> {
        self.introduce(large)?;
        let [of_large, hash] = in_turn([self.kerntime(large), self.openssl(large)])?;
        let to_tenfold = 10.0 * small.size_bytes / large.size_bytes;
        ratio("time over openssl", of_large.seconds / hash.seconds);
        let [time, memory] =
            [of_large.seconds / ours.seconds, of_large.peak_bytes / ours.peak_bytes];
        targets.at_most("growth of time", time * to_tenfold, LINEAR_WITH_NOISE);
        targets.at_most("growth of peak memory", memory * to_tenfold, 10.0);
        Ok(())
    }

    fn gzip(&self, plain: &BenchTrace, targets: &mut Targets) -> Result<()> {
        let trace = plain.gzipped()?;
        self.introduce(&trace)?;
        let gunzip = contender("gzip -t", "gzip", &["-t"], &trace.path, self.runs);
        let plain_hash = Contender { label: "openssl on the plain trace", ..self.openssl(plain) };
        let [ours, gunzip, hash, python] = in_turn([
            self.kerntime(&trace),
            gunzip,
            plain_hash,
            self.python(GZIP_JSON_LOAD, &trace),
        ])?;
        ratio("time over gzip -t", ours.seconds / gunzip.seconds);
        ratio("time over openssl on the plain trace", ours.seconds / hash.seconds);
        targets.at_least("speed over json.load", python.seconds / ours.seconds, 12.0);
        targets.at_most(
            "peak memory over the uncompressed size",
            ours.peak_bytes / plain.size_bytes,
            0.25,
        );
        Ok(())
    }

    /// Names the trace, and makes sure that what is timed is a real result.
    fn introduce(&self, trace: &BenchTrace) -> Result<()> {
        // A whole report would make this process large, and a child's peak starts at its parent's.
        let json = shell::output(self.kerntime(trace).command.arg("--top=1"));
        let json = json.context("kerntime failed")?;
        let report: serde_json::Value = serde_json::from_str(&json)?;
        let analysis = &report["traces"][0];
        let digest = shell::output(&mut self.openssl(trace).command).context("openssl failed")?;
        ensure!(
            analysis["sha256"].as_str().is_some_and(|ours| digest.ends_with(ours)),
            "the hashes differ"
        );
        let kernels = analysis["devices"][0]["in_file"]["kernel_count"]
            .as_u64()
            .context("no kernels were found")?;
        println!("\n{:.0} MB, {}: {kernels} kernels", trace.size_bytes / 1e6, trace.origin);
        Ok(())
    }

    fn kerntime(&self, trace: &BenchTrace) -> Contender {
        contender(
            "kerntime report --format json",
            self.binary,
            &["report", "--format=json"],
            &trace.path,
            self.runs,
        )
    }

    fn openssl(&self, trace: &BenchTrace) -> Contender {
        contender("openssl dgst -sha256", "openssl", &["dgst", "-sha256"], &trace.path, self.runs)
    }

    fn python(&self, program: &str, trace: &BenchTrace) -> Contender {
        contender(
            "Python json.load",
            "python3",
            &["-c", program],
            &trace.path,
            self.runs.div_ceil(3),
        )
    }
}

fn contender(
    label: &'static str,
    program: impl AsRef<Path>,
    args: &[&str],
    input: &Path,
    runs: u32,
) -> Contender {
    let mut command = Command::new(program.as_ref());
    command.args(args).arg(input);
    Contender { label, command, runs }
}

fn ratio(what: &str, found: f64) {
    println!("  {what:<44}{found:>8.2}x");
}
