//! `kerntime export`: an input in another format.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail};
use clap::{Args, ValueEnum};
use flate2::write::GzEncoder;
use kerntime_analysis::internal;
use kerntime_trace::Reading;

use crate::options::{ReadingFlags, StepFlags};
use crate::output::{self, Destination};
use crate::progress::Progress;
use crate::{inputs, load};

pub const EXAMPLES: &str = "\
Examples:
  kerntime export damaged.json -o clean.json             Repair a trace for other viewers
  kerntime export big.json --steps 3..5 -o two.json.gz   Keep two steps, and compress them
  kerntime export report.sqlite -o trace.json            Convert an Nsight Systems export";

#[derive(Args)]
pub struct Flags {
    /// A trace of any kind that `report` reads, or - for standard input
    input: PathBuf,
    /// What to write
    #[arg(long, value_enum, default_value = "chrome")]
    format: Format,
    /// Write to this file instead of standard output; gzipped if its name ends in .gz
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    steps: StepFlags,
    #[command(flatten)]
    reading: ReadingFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// A clean Kineto trace, which Perfetto and Holistic Trace Analysis open
    Chrome,
}

pub fn run(flags: &Flags) -> Result<ExitCode> {
    let Format::Chrome = flags.format;
    let options = flags.steps.apply(flags.reading.options())?;
    let destination = Destination::new(flags.output.as_deref())?;
    if flags.input.is_dir() {
        bail!("{}: this is a folder; export one trace at a time", flags.input.display());
    }
    let input = inputs::expand(std::slice::from_ref(&flags.input))?.remove(0);
    destination.spare(&input)?;
    let about = |message: &str| format!("{}: {message}", input.label());

    let reading = Reading { keep_arguments: true, ..internal::reading(&options) };
    let progress = Progress::new((input.size_bytes > 0).then_some(input.size_bytes));
    let trace = load::read(&input, &reading, &progress)
        .map_err(|refusal| anyhow!(about(refusal.message())))?;
    drop(progress);
    // Before any byte is written, so that a wrong --steps leaves nothing behind.
    let analysis = trace.analyse(&options).map_err(|error| anyhow!(about(&error.to_string())))?;
    if analysis.producer.is_none() {
        bail!(about(
            "it has no events of a profiler that kerntime knows, so there is nothing to export"
        ));
    }
    analysis.warnings.iter().for_each(|warning| output::warning(&about(&warning.message)));

    let export = |sink: &mut dyn Write| {
        internal::export(&trace, &options, sink).map_err(io::Error::other)?
    };
    let is_gzip = flags
        .output
        .as_ref()
        .is_some_and(|path| path.extension().is_some_and(|extension| extension == "gz"));
    destination.stream(|sink| {
        if !is_gzip {
            return export(sink);
        }
        let mut packed = GzEncoder::new(sink, flate2::Compression::default());
        export(&mut packed)?;
        packed.try_finish()
    })?;
    Ok(ExitCode::SUCCESS)
}
