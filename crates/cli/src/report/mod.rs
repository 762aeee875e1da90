//! `kerntime report`: reads the inputs side by side and writes one report.

mod flags;
mod part;

use std::process::ExitCode;
use std::slice;
use std::sync::mpsc;

use anyhow::{Result, bail, ensure};
use kerntime_analysis::Options;
use kerntime_inputs::{Entry, Holding, Refusal};
use kerntime_redact::Identities;
use kerntime_report::Report;

use self::flags::Format;
pub use self::flags::{EXAMPLES, Flags};
use crate::inputs::{self, Input};
use crate::{load, output};

pub fn run(flags: &Flags) -> Result<ExitCode> {
    let options = flags.captures.apply(flags.analysis.apply(flags.reading.options())?)?;
    let options = flags.kernel.as_deref().into_iter().fold(options, Options::kernel);
    if let Some(shard) = flags.shard {
        return part::write(flags, shard, &options);
    }
    let format = flags.output.format();
    let view = flags.view();
    ensure!(
        format != Format::Csv || view.tables.len() < 2,
        "CSV holds one table; give --table one name"
    );
    ensure!(
        format != Format::Columns || view.tables.len() == 1,
        "--format columns holds one table; give --table one name"
    );
    ensure!(
        flags.top.is_none() || format == Format::Json,
        "--top bounds the JSON; add --format json"
    );
    ensure!(
        flags.kernel.is_none() || !matches!(format, Format::Csv | Format::Columns | Format::Html),
        "--kernel is shown as text, Markdown or JSON; choose one of those"
    );
    let destination = flags.output.destination()?;
    let inputs =
        if flags.sample { vec![Input::sample()] } else { inputs::expand(&flags.inputs, &options)? };
    let run_options = flags.runs.options()?;
    let (named, all_named) = mpsc::channel();
    let mut entries = load::entries(&inputs, &options, &run_options, |_, joined| {
        if flags.redact {
            named.send(Identities::of_trace(&joined.trace)).expect("the receiver outlives this");
        }
        kerntime_analysis::analyse(joined).map(Box::new)
    });
    // Once they are joined, parts no longer say which options they took.
    let digest = part::options_digest(&options, &run_options);
    let took_others = |report: &Report| report.shard.as_ref().is_none_or(|it| it.options != digest);
    let measured_otherwise = entries.iter().filter(|it| it.stored().is_some_and(took_others));
    let measured_otherwise = Vec::from_iter(measured_otherwise.map(|entry| entry.id));
    load::select(&mut entries, &inputs, slice::from_ref(&destination))?;
    let is_default = digest == part::options_digest(&Options::default(), &Default::default());
    let counts = |id: &usize| entries.iter().any(|it| it.id == *id && it.outcome.is_ok());
    if !is_default && measured_otherwise.iter().any(counts) {
        output::warning(
            "earlier reports stay as they were measured; the options change nothing in them",
        );
    }

    let has_results = entries.iter().any(|entry| {
        entry.is_measured() || entry.stored().is_some_and(|it| it.sources().next().is_some())
    });
    // The other formats carry their own warnings and skipped files.
    let needs_notes = matches!(format, Format::Csv | Format::Columns) || !has_results;
    entries.iter().for_each(|entry| announce(entry, needs_notes));
    let has_stored = entries.iter().any(|entry| entry.stored().is_some());
    let mut report = kerntime_inputs::report(entries);

    if let Some(text) = flags.kernel.as_ref().filter(|_| has_results) {
        let mut devices = report.traces.iter().flat_map(|trace| &trace.analysis.devices);
        let remedy = if has_stored {
            "a stored report has no sources"
        } else {
            "--table kernels lists them"
        };
        ensure!(
            devices.any(|device| !device.kernel_sources.is_empty()),
            "--kernel {text:.80} matches no kernel in a trace's window; {remedy}"
        );
    }
    ensure!(
        format != Format::Columns || !has_results || !report.traces.is_empty(),
        "--table is for traces, and there are none; --format csv and `kerntime query` have the results of logs"
    );
    if flags.redact {
        let mut identities = Identities::default();
        options
            .settings()
            .graph_captures
            .iter()
            .for_each(|it| identities.append(Identities::of_trace(&it.trace)));
        all_named.try_iter().for_each(|of_trace| identities.append(of_trace));
        inputs.iter().for_each(|input| identities.add_path(&input.whole_path()));
        report = kerntime_redact::report(&report, identities)?;
    }
    if has_results {
        let write = |text: String| destination.write(&text);
        match (format, flags.top) {
            (Format::Text, _) => write(kerntime_render::text(&report.in_full(), &view)),
            (Format::Json, Some(most)) => {
                write(kerntime_render::json_top(&report.in_full(), most.get()))
            }
            (Format::Json, None) => {
                destination.stream(|sink| kerntime_render::write_json(&report.in_full(), sink))
            }
            (Format::Markdown, _) => write(kerntime_render::markdown(&report.in_full(), &view)),
            (Format::Html, _) => write(kerntime_render::html::report(&report.in_full())),
            (Format::Columns, _) => {
                write(kerntime_render::table_columns(&report, view.tables[0], &view))
            }
            (Format::Csv, _) => write(match view.tables.first() {
                Some(&table) => kerntime_render::table_csv(&report, table, &view),
                None => kerntime_render::csv(&report),
            }),
        }?;
    } else if report.errors.is_empty() {
        let folders = Vec::from_iter(flags.inputs.iter().map(|path| path.display().to_string()));
        bail!("{}: no trace was found; check where the profiler writes", folders.join(", "));
    }
    Ok(if report.errors.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::from(crate::COULD_NOT_RUN)
    })
}

fn announce(entry: &Entry, needs_notes: bool) {
    let about = |message: &str| format!("{}: {message}", entry.file.label());
    load::announce_failure(entry);
    match &entry.outcome {
        Ok(Holding::Stored(stored)) => stored
            .errors
            .iter()
            .for_each(|it| output::error(&format!("{}: {}", it.file, it.message))),
        Ok(Holding::Trace(analysis)) if needs_notes => {
            analysis.warnings.iter().for_each(|warning| output::warning(&about(&warning.message)))
        }
        Err(Refusal::Bystander(why) | Refusal::Unread(why)) if needs_notes => {
            output::skipped(&about(why))
        }
        _ => {}
    }
}

/// The text report of some traces, as `record` prints it. A trace that fails is announced.
#[cfg(target_os = "linux")]
pub fn summary_of(traces: &[std::path::PathBuf], options: &Options) -> Result<String> {
    let inputs = inputs::expand(traces, options)?;
    let options = options.clone().threads(crate::options::cores());
    let mut entries = load::analyse(&inputs, &options, &Default::default());
    load::select(&mut entries, &inputs, &[])?;
    entries.iter().for_each(load::announce_failure);
    let report = kerntime_inputs::report(entries);
    let has_results = !report.traces.is_empty();
    Ok(if has_results {
        kerntime_render::text(&report.in_full(), &Default::default())
    } else {
        String::new()
    })
}
