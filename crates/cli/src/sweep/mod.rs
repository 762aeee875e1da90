//! `kerntime sweep`: progress goes to standard error, and the report to standard output.

mod export;
mod flags;

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::error::{ContextKind, ContextValue};
use kerntime_logs::secrets::Known;
use kerntime_logs::training::{Attempt, Benchmark, Ending};
use kerntime_render::printable;
use kerntime_sweep::{Event, Sweep};

pub use self::export::Export;
pub use self::flags::{EXAMPLES, Flags};
use crate::output::{self, Destination};
use crate::{inputs, load, options};

#[derive(Default)]
struct Tally {
    run: usize,
    kept: usize,
    complete: usize,
}

pub fn run(flags: &Flags) -> Result<ExitCode> {
    let plan = flags.plan()?;
    ensure!(cfg!(target_os = "linux") || !plan.record, "--record needs Linux");
    let shard = flags.shard.map_or((0, 1), |shard| (shard.index, shard.count));
    let sweep = Sweep { plan: &plan, folder: &flags.output, shard, retry: &flags.retry() };
    if flags.dry_run {
        let lines = sweep.commands()?.into_iter().map(|command| quoted(&command) + "\n");
        Destination::Stdout.write(&String::from_iter(lines))?;
        return Ok(ExitCode::SUCCESS);
    }

    let mut tally = Tally::default();
    sweep.run(&mut |event| tally.tell(event))?;
    let folder = flags.output.display();
    say(&format!("{folder}: attempts run: {}, kept from before: {}", tally.run, tally.kept));
    if shard.1 > 1 {
        say(&format!("Once every shard has ended, `kerntime report {folder}` gives the results."));
    } else {
        let options = kerntime_analysis::Options::default().threads(options::cores());
        let inputs = inputs::expand(std::slice::from_ref(&flags.output), &options)?;
        let mut entries = load::analyse(&inputs, &options, &Default::default());
        load::select(&mut entries, &inputs, &[])?;
        let report = kerntime_inputs::report(entries);
        Destination::Stdout
            .write(&kerntime_render::text(&report.in_full(), &Default::default()))?;
    }
    // A shard may have drawn only the settings that do not fit.
    ensure!(
        tally.complete > 0 || shard.1 > 1,
        "{folder}: no attempt was complete; see their logs, then resume with --retry"
    );
    Ok(ExitCode::SUCCESS)
}

/// Without its `--`, a command's words are unexpected arguments, which clap repeats.
pub fn without_secret(mut mistake: clap::Error) -> clap::Error {
    if let Some(ContextValue::String(argument)) = mistake.get(ContextKind::InvalidArg) {
        let hidden = Known::default().hide(argument);
        if hidden != *argument {
            mistake.remove(ContextKind::Suggested);
            mistake.insert(ContextKind::InvalidArg, ContextValue::String(hidden));
        }
    }
    mistake
}

impl Tally {
    fn tell(&mut self, event: Event) {
        let is_complete = |attempt: &Attempt| usize::from(attempt.outcome == Ending::Complete);
        match event {
            Event::Started(position, Some(total), id) => say(&format!("[{position}/{total}] {id}")),
            Event::Started(position, None, id) => say(&format!("[{position}] {id}")),
            Event::Finished(attempt, log) => {
                (self.run, self.complete) = (self.run + 1, self.complete + is_complete(attempt));
                say(&match attempt.why_not_complete() {
                    Some(why) => format!("  {why} ({})", log.display()),
                    None => format!("  {}", kerntime_render::benchmark::brief(attempt)),
                });
            }
            Event::Kept(attempt) => {
                (self.kept, self.complete) = (self.kept + 1, self.complete + is_complete(attempt));
            }
            Event::SetAside(id, place) => {
                say(&format!("{id} runs again; what it left is in {}", place.display()));
            }
            Event::HoldsSecrets => output::warning(
                "an earlier release stored a secret in this sweep's folder; do not share the folder",
            ),
            Event::StoppedDoubling(settings, why) => {
                say(&format!("Doubling stops at {}: {why}", Benchmark::label(settings)));
            }
        }
    }
}

fn say(line: &str) {
    // A closed terminal must not end the sweep.
    let _ = writeln!(anstream::stderr(), "{}", printable(line));
}

fn quoted(command: &[String]) -> String {
    let words = shlex::try_join(command.iter().map(String::as_str));
    printable(&words.unwrap_or_else(|_| command.join(" ")))
}
