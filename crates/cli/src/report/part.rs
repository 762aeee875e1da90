//! `kerntime report --shard`: a share of the inputs, to a partial report.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use kerntime_analysis::Options;
use kerntime_evidence::Fingerprint;
use kerntime_inputs::may_stand_for;
use kerntime_report::Report;
use kerntime_report::parts::{self, Part};

use super::flags::{Flags, Format};
use crate::drafts::folder_of;
use crate::inputs::{self, Input, Source};
use crate::load;
use crate::output::Destination;
use crate::shard::Shard;

/// Succeeds once the part is written. A launcher would end the other shards for one bad file, so
/// the merge answers for that.
pub fn write(flags: &Flags, shard: Shard, options: &Options) -> Result<ExitCode> {
    ensure!(
        flags.output.chosen_format().is_none_or(|format| format == Format::Json),
        "a partial report is JSON; choose the format when you merge the parts"
    );
    let path = flags.output.path().map(|path| file_of(shard, path)).transpose()?;
    let destination = Destination::new(path.as_deref())?;
    let mut inputs = inputs::each_once(inputs::list(&flags.inputs, options)?);
    ensure!(
        !inputs.iter().any(|input| matches!(input.source, Source::Stdin)),
        "standard input cannot be sharded; give files or folders"
    );
    // The parts of quicker shards must not change the list.
    let folder = |path: &Path| fs::canonicalize(folder_of(path)).ok();
    if let Some(own) = path.as_deref().and_then(folder) {
        let is_beside = |input: &Input| input.path().and_then(folder).as_ref() == Some(&own);
        inputs.retain(|input| !(input.is_found() && is_beside(input) && is_part(input)));
    }
    let inputs = inputs::named_apart(inputs);
    inputs.iter().try_for_each(|input| destination.spare(input))?;

    let run_options = flags.runs.options()?;
    let sizes = Vec::from_iter(inputs.iter().map(|input| input.size_bytes));
    let own = &inputs[parts::share(&sizes, shard.index, shard.count)];
    let is_related = |other: &&Input| {
        let stands_for =
            |it: &Input| may_stand_for((&other.file, other.size_bytes), (&it.file, it.size_bytes));
        own.element_offset(other).is_none() && own.iter().any(stands_for)
    };
    let read = Vec::from_iter(own.iter().chain(inputs.iter().filter(is_related)).cloned());
    let mut entries = load::analyse_apart(&read, options, &run_options);
    let all = Vec::from_iter(inputs.iter().map(|input| input.file.clone()));
    kerntime_inputs::select_share(&mut entries, &all);
    entries.truncate(own.len());
    entries.iter().for_each(load::announce_failure);
    let mut report = kerntime_inputs::report_of_share(entries);
    let listed = Vec::from_iter(inputs.iter().map(|input| (&input.file.name, input.size_bytes)));
    report.shard = Some(Part {
        index: shard.index as u64,
        count: shard.count as u64,
        inputs: digest(&format!("{listed:?}")),
        options: options_digest(options, &run_options),
        hosts: report.traces.iter().map(|trace| trace.analysis.host.clone()).collect(),
    });
    destination.stream(|sink| kerntime_render::write_json(&report.in_full(), sink))?;
    Ok(ExitCode::SUCCESS)
}

fn is_part(input: &Input) -> bool {
    let head = input.open().ok().and_then(|it| kerntime_trace::read_text(it, 64 << 10).ok());
    head.is_some_and(|head| Report::starts_as_part(&head))
}

/// Of all that a result can depend on besides its file.
pub fn options_digest(options: &Options, run_options: &kerntime_logs::Options) -> String {
    let options = options.clone().threads(1);
    digest(&format!("{} {options:?} {run_options:?}", env!("CARGO_PKG_VERSION")))
}

fn digest(text: &str) -> String {
    Fingerprint::from_reader(text.as_bytes()).expect("reading memory cannot fail").sha256
}

/// The tasks of a launcher share one command line, so in a folder each names its own file.
fn file_of(Shard { index, count }: Shard, path: &Path) -> Result<PathBuf> {
    if !path.is_dir() && !path.to_string_lossy().ends_with(std::path::is_separator) {
        return Ok(path.to_owned());
    }
    fs::create_dir_all(path).with_context(|| format!("{}: cannot be created", path.display()))?;
    Ok(path.join(format!("part-{index}-of-{count}.json")))
}
