//! `export --format chrome`: one trace of any kind as a clean Kineto trace.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use flate2::write::GzEncoder;
use kerntime_analysis::{Options, analyse};
use kerntime_inputs::Kind;
use kerntime_joined::Joined;
use kerntime_redact::Identities;
use kerntime_trace::Reading;

use super::Flags;
use crate::output::{self, Destination};
use crate::progress::Progress;
use crate::{inputs, load};

pub fn export(flags: &Flags, options: &Options) -> Result<()> {
    let [path] = &flags.inputs[..] else { bail!("export one trace at a time") };
    let destination = Destination::replacing(flags.output.as_deref(), Kind::Export)?;
    if path.is_dir() {
        bail!("{}: this is a folder; export one trace at a time", path.display());
    }
    let [input] = &inputs::list(&flags.inputs, options)?[..] else {
        bail!("{0}: it holds several files; name one, as in {0}/FILE", path.display());
    };
    destination.spare(input)?;
    let about = |message: &str| format!("{}: {message}", input.label());

    let reading = Reading { keep_arguments: true, ..options.settings().reading };
    let progress = Progress::new((input.size_bytes > 0).then_some(input.size_bytes));
    let trace = load::trace(input, &reading, &progress)
        .map_err(|refusal| anyhow!(about(refusal.message())))?;
    drop(progress);
    let mut joined = Joined::new(trace, options.settings());
    // Before any byte is written, so that a wrong --steps leaves nothing behind.
    let analysis = analyse(&joined).map_err(|error| anyhow!(about(&error.to_string())))?;
    if analysis.producer.is_none() {
        bail!(about(
            "it has no events of a profiler that kerntime knows, so there is nothing to export"
        ));
    }
    analysis.warnings.iter().for_each(|warning| output::warning(&about(&warning.message)));
    if flags.redact {
        let mut identities = Identities::of_trace(&joined.trace);
        identities.add_path(&input.whole_path());
        joined = kerntime_redact::trace(joined, &identities, &analysis)
            .map_err(|error| anyhow!(about(&error.to_string())))?;
    }

    destination.stream(|sink| write(&joined, flags.output.as_deref(), sink))
}

/// Gzipped, if the name of its file says so.
pub fn write(joined: &Joined, path: Option<&Path>, sink: &mut dyn Write) -> io::Result<()> {
    let export =
        |sink: &mut dyn Write| kerntime_joined::export(joined, sink).map_err(io::Error::other)?;
    if !path.and_then(Path::extension).is_some_and(|it| it.eq_ignore_ascii_case("gz")) {
        return export(sink);
    }
    let mut packed = GzEncoder::new(sink, flate2::Compression::default());
    export(&mut packed)?;
    packed.try_finish()
}
