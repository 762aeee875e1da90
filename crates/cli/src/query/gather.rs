//! Reads the inputs into the tables that are wanted, and analyses no more than those need.

use anyhow::{Context, Result, bail, ensure};
use kerntime_analysis::{Analysis, Error, Options, Warning, analyse, file_warnings};
use kerntime_inputs::{Entry, Hashed, Holding, Refusal};
use kerntime_joined::Joined;
use kerntime_report::Report;
use kerntime_sql::{Results, Tables, Wanted};

use crate::inputs::Input;
use crate::load;
use crate::output::{self, Destination};

#[derive(Default)]
pub struct Gathered {
    pub tables: Tables,
    pub is_simulated: bool,
}

/// What one trace adds.
#[derive(Default)]
struct Share {
    sha256: String,
    events: Gathered,
    warnings: Vec<Warning>,
    analysis: Option<Box<Analysis>>,
}

impl Hashed for Share {
    fn sha256(&self) -> &str {
        &self.sha256
    }
}

/// Fails if any input does: a sum over the rest would look like an answer.
pub fn gather(
    inputs: &[Input],
    wanted: &Wanted,
    options: &Options,
    run_options: &kerntime_logs::Options,
    destinations: &[Destination],
) -> Result<Gathered> {
    let mut shares = load::entries(inputs, options, run_options, |input, joined| {
        of_trace(&input.file.name, joined, wanted)
    });
    load::select(&mut shares, inputs, destinations)?;
    shares.iter().for_each(load::announce_failure);
    let failed = shares.iter().filter(|it| matches!(it.outcome, Err(Refusal::Failed(_)))).count();
    ensure!(failed == 0, "nothing was written, since {failed} of the inputs could not be read");
    let has_results = shares.iter().any(|entry| entry.outcome.is_ok());

    let (mut gathered, mut entries) = (Gathered::default(), Vec::new());
    for Entry { id, file, outcome } in shares {
        let outcome = match outcome {
            Ok(Holding::Trace(Share { events, warnings, analysis, .. })) => {
                let label = file.label();
                warnings.iter().for_each(|it| output::warning(&format!("{label}: {}", it.message)));
                gathered.tables.append(events.tables);
                gathered.is_simulated |= events.is_simulated;
                let Some(analysis) = analysis else { continue };
                Ok(Holding::Trace(analysis))
            }
            Ok(Holding::Stored(stored)) => {
                accept(&stored, wanted, options).with_context(|| file.label().to_owned())?;
                Ok(Holding::Stored(stored))
            }
            Ok(Holding::Runs(runs)) => Ok(Holding::Runs(runs)),
            Err(refusal) => Err(refusal),
        };
        entries.push(Entry { id, file, outcome });
    }
    let report = kerntime_inputs::report(entries);
    for note in report.skipped.iter().filter(|note| note.unread) {
        output::skipped(&format!("{}: {}", note.file, note.message));
    }
    if report.as_stated {
        output::warning("some rows are as stated in evidence, and were not recomputed");
    }
    ensure!(has_results, "no trace, log or report was found; check the path");
    gathered.is_simulated |= report.traces.iter().any(|trace| trace.analysis.simulated);
    let results = Results::new(&report, options.settings().first_step(), wanted);
    results.warnings().iter().for_each(|warning| output::warning(warning));
    gathered.tables.append(Tables::of_results(&results, wanted));
    Ok(gathered)
}

/// Fails if an earlier report cannot give what is asked.
fn accept(stored: &Report, wanted: &Wanted, options: &Options) -> Result<()> {
    if let Some(error) = stored.errors.first() {
        bail!("this report lacks {}, which could not be read; make it again", error.file);
    }
    if stored.traces.is_empty() {
        return Ok(());
    }
    ensure!(
        wanted.is_everything() || !wanted.needs_events(),
        "a report holds no single events or kernels; give its traces"
    );
    ensure!(
        !options.settings().chooses_steps(),
        "a report stays as it was measured; give its traces to choose steps"
    );
    for trace in &stored.traces {
        let warnings = trace.analysis.warnings.iter();
        warnings.for_each(|it| output::warning(&format!("{}: {}", trace.file, it.message)));
    }
    Ok(())
}

fn of_trace(file: &str, joined: &Joined, wanted: &Wanted) -> Result<Share, Error> {
    let sha256 = hex::encode(joined.trace.sha256);
    let mut share = Share { sha256, ..Share::default() };
    if wanted.needs_events() {
        let tables = Tables::of_events(file, joined, wanted)?;
        share.events = Gathered { tables, is_simulated: joined.trace.metadata.simulated };
        share.warnings = file_warnings(joined);
    }
    if wanted.needs_report() {
        let analysis = analyse(joined)?;
        share.warnings = analysis.warnings.clone();
        share.analysis = Some(Box::new(analysis));
    }
    Ok(share)
}
