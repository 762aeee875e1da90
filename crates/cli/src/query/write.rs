//! Answers a query, or writes whole tables as Parquet.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::ExitCode;
use std::{fs, slice};

use anyhow::{Context, Result, ensure};
use kerntime_render::View;
use kerntime_render::rows::{self, Rows};
use kerntime_sql::{Answer, Query, Table, Wanted};

use super::gather::{Gathered, gather};
use super::{Flags, Format};
use crate::drafts::Drafts;
use crate::inputs::{self, Input};
use crate::output::{self, Destination};
use crate::sweep::Export;

const IN_QUERY: &str = "in the query";

pub fn run(flags: &Flags) -> Result<ExitCode> {
    let options = flags.captures.apply(flags.analysis.apply(flags.reading.options())?)?;
    let run_options = flags.runs.options()?;
    let (format, destination) = (flags.output.format(), flags.output.destination()?);
    if format == Format::Parquet {
        spare_terminal(&destination)?;
    }
    ensure!(
        !flags.sql.starts_with('-') || flags.sql.contains('\n'),
        "{} is neither SQL nor a flag; see `kerntime query --help`",
        flags.sql
    );
    let query = Query::parse(&flags.sql).with_context(|| match Path::new(&flags.sql).exists() {
        true => "the SQL comes first, then the inputs",
        false => IN_QUERY,
    })?;
    let wanted = query.wanted();
    if options.settings().chooses_steps() && wanted.needs_events() && !wanted.needs_windows() {
        output::warning(
            "events and kernels cover the whole trace; for the chosen steps alone, add `WHERE in_window`",
        );
    }

    let inputs =
        if flags.sample { vec![Input::sample()] } else { inputs::expand(&flags.inputs, &options)? };
    let Gathered { tables, is_simulated } = if inputs.is_empty() {
        ensure!(
            !query.needs_inputs(),
            "there is nothing to query; give inputs after the SQL, or --sample"
        );
        Gathered::default()
    } else {
        gather(&inputs, wanted, &options, &run_options, slice::from_ref(&destination))?
    };
    let answer = query.run(tables).context(IN_QUERY)?;

    let view = View { full: flags.full || !query.needs_inputs(), ..View::default() };
    let rows = Rows { columns: answer.columns(), values: &mut answer.rows(), is_simulated };
    if is_simulated && !matches!(format, Format::Text | Format::Markdown) {
        output::warning("these rows are simulated, not measured");
    }
    match format {
        Format::Text => destination.write(&rows::text(rows, &view)),
        Format::Markdown => destination.write(&rows::markdown(rows, &view)),
        Format::Json => destination.stream(|sink| rows::json(rows, sink)),
        Format::Csv => destination.stream(|sink| rows::csv(rows, sink)),
        Format::Parquet => destination.stream(|sink| answer.write_parquet(sink)),
    }?;
    Ok(ExitCode::SUCCESS)
}

/// Every table into a folder, or the main one into a file.
pub fn export(export: &Export) -> Result<ExitCode> {
    let &Export { inputs: paths, output, options, run_options } = export;
    let is_file = |path: &Path| {
        let is_named_so = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("parquet"));
        !path.is_dir() && (is_named_so || path.as_os_str() == "-" || path.exists())
    };
    let (wanted, inputs) = (Wanted::everything(), inputs::expand(paths, options)?);
    let Some(folder) = output.filter(|path| !is_file(path)) else {
        let destination = Destination::new(output)?;
        spare_terminal(&destination)?;
        let mut tables =
            gather(&inputs, &wanted, options, run_options, slice::from_ref(&destination))?.tables;
        let answer = Answer::new(tables.take(tables.main(), &wanted))?;
        destination.stream(|sink| answer.write_parquet(sink))?;
        return Ok(ExitCode::SUCCESS);
    };

    // Empty tables too, so that none of an earlier export is left among the new.
    let file_of = |table: Table| folder.join(format!("{}.parquet", table.name()));
    let files = Table::ALL.map(|table| Destination::File(file_of(table)));
    let mut tables = gather(&inputs, &wanted, options, run_options, &files)?.tables;
    fs::create_dir_all(folder)
        .with_context(|| format!("{}: cannot be created", folder.display()))?;
    let mut drafts = Drafts::default();
    for table in Table::ALL {
        let answer = Answer::new(tables.take(table, &wanted))?;
        drafts.add(&file_of(table), |sink| answer.write_parquet(sink))?;
    }
    drafts.finish()?;
    Ok(ExitCode::SUCCESS)
}

fn spare_terminal(destination: &Destination) -> Result<()> {
    let is_terminal = matches!(destination, Destination::Stdout) && io::stdout().is_terminal();
    ensure!(!is_terminal, "Parquet is not text; say where it goes with -o");
    Ok(())
}
