//! `kerntime export --format qualification`: traces as the profiled models of one report.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use kerntime_analysis::Options;
use kerntime_evidence::qualification::{self, Profiled};
use kerntime_inputs::Refusal;
use kerntime_trace::Reading;

use crate::evidence_files::{canonical_folder_of, path_from};
use crate::inputs;
use crate::load;
use crate::output::{self, Destination};

pub fn export(
    paths: &[PathBuf],
    output: Option<&Path>,
    options: &Options,
    samples_per_step: Option<u64>,
) -> Result<()> {
    let destination = Destination::new(output)?;
    let home = canonical_folder_of(output.unwrap_or(Path::new("-")))?;
    let inputs = inputs::expand(paths, options)?;

    let reading = options.settings().reading;
    let outcomes = load::side_by_side(&inputs, reading.threads, |input, threads, progress| {
        let trace = load::trace(input, &Reading { threads, ..reading }, progress)?;
        if trace.metadata.predicted {
            return Err(Refusal::Failed(kerntime_evidence::PREDICTED.into()));
        }
        Ok(path_from(&home, input)
            .map(|file| Profiled::new(file, &trace, options, samples_per_step)))
    });
    let mut traces = Vec::new();
    for (input, outcome) in inputs.iter().zip(outcomes) {
        let label = input.label();
        let profiled = match outcome {
            Err(Refusal::Bystander(_) | Refusal::DamagedReport(_)) if input.is_found() => continue,
            Err(Refusal::Unread(why)) if input.is_found() => {
                output::skipped(&format!("{label}: {why}"));
                continue;
            }
            Err(why) => bail!("{label}: {why}"),
            Ok(profiled) => profiled?.map_err(|why| anyhow::anyhow!("{label}: {why}"))?,
        };
        destination.spare(input)?;
        profiled.warnings.iter().for_each(|it| output::warning(&format!("{label}: {it}")));
        traces.extend(profiled.has_gpu_work().then_some(profiled));
    }
    let paths = Vec::from_iter(paths.iter().map(|path| path.display().to_string())).join(", ");
    ensure!(!traces.is_empty(), "{paths}: no GPU work was found; record with CUDA activity on");
    destination.write(&kerntime_render::verification::evidence(&qualification::write(traces)))
}
