//! The text of `dcgmi diag`: a table of two columns for each run, or an error instead.

use std::collections::BTreeMap;

use super::{Diagnostic, Overall, Status};
use crate::words::quoted;
use crate::{Log, Options, Runs, hosts, stopped};

const GREETING: &str = "Successfully ran diagnostic";
const NO_ENGINE: &str = "Error: Unable to connect to host engine";
const ABORT: &str = "Aborting the iterative runs of the diagnostic";
/// What a shell says of a host that lacks DCGM.
const NOT_INSTALLED: [&str; 2] = ["dcgmi: command not found", "dcgmi: not found"];
const ERRORS: [&str; 8] = [
    "Error when executing the diagnostic",
    "Error: Unable to complete diagnostic",
    "Error: Unable to run diagnostic",
    "Error: unable to establish a connection to the specified host",
    NO_ENGINE,
    "Error: Diagnostic could not be run",
    "Error: Diagnostic can only be performed",
    ABORT,
];

pub(crate) fn recognises(head: &str, options: &Options) -> bool {
    let mut lines = head.lines().map(|line| with_host(line).1);
    lines.clone().any(|line| opens_a_run(&line))
        || (super::document::recognises(head, options) && lines.any(stopped::is_sign))
}

pub(crate) fn read(log: &Log, options: &Options, runs: &mut Runs) -> Result<(), String> {
    // With --json, some releases print the greeting above the document.
    let has_json = super::document::recognises(&log.text, options);
    for (_, text) in log.text.by_task(is_header) {
        let mut by_host = BTreeMap::<_, Vec<_>>::new();
        text.lines()
            .map(with_host)
            .for_each(|(host, line)| by_host.entry(host).or_default().push(line));
        for (host, lines) in by_host {
            let blank = Diagnostic { host: host.map(quoted), ..Diagnostic::new(log) };
            read_lines(&lines, &blank, has_json, runs);
            // dcgmi prints only at its end. Among benchmarks, the word is taken to be about those.
            if runs.collective_benchmarks.is_empty() {
                let stops = lines.iter().filter(|line| stopped::is_sign(line));
                stops.for_each(|_| blank.clone().finish(Some(Overall::Killed), runs));
            }
        }
    }
    Ok(())
}

/// `host: text`, as pdsh and clush print it.
fn with_host(line: &str) -> (Option<&str>, &str) {
    hosts::prefix(line).map_or((None, line.trim_start()), |(host, text)| (Some(host), text))
}

fn opens_a_run(line: &&str) -> bool {
    is_header(line) || is_error(line) || line.starts_with(GREETING)
}

fn is_error(line: &str) -> bool {
    ERRORS.iter().any(|error| line.starts_with(error))
        || NOT_INSTALLED.iter().any(|error| line.trim_end().ends_with(error))
}

fn is_header(line: &str) -> bool {
    cells(line).is_some_and(|(name, value)| {
        name == "Diagnostic" && value.trim_matches([' ', '|']) == "Result"
    })
}

/// The name, and the value with its padding and border.
fn cells(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.trim().strip_prefix('|')?.split_once('|')?;
    Some((name.trim(), value))
}

fn read_lines(mut lines: &[&str], blank: &Diagnostic, has_json: bool, runs: &mut Runs) {
    while let Some(start) = lines.iter().position(opens_a_run) {
        let (first, rest) = (lines[start], &lines[start + 1..]);
        let (own, next) = rest.split_at(rest.iter().position(opens_a_run).unwrap_or(rest.len()));
        let mut diagnostic = blank.clone();
        lines = next;
        if is_header(first) {
            let is_whole = read_table(own, &mut diagnostic);
            diagnostic.finish((!is_whole).then_some(Overall::Cut), runs);
        } else if is_error(first) {
            let last = runs.diagnostics.last().filter(|last| last.host == blank.host);
            let is_told = |told: fn(Overall) -> bool| last.is_some_and(|last| told(last.overall));
            // These two only repeat the fault before them.
            if (first.starts_with(ABORT) && is_told(|overall| overall != Overall::Pass))
                || (first.starts_with(NO_ENGINE) && is_told(|it| it == Overall::RuntimeError))
            {
                continue;
            }
            let more = own.iter().take_while(|line| line.starts_with("Error: "));
            diagnostic.set_error(&more.fold(first.to_owned(), |text, line| text + " " + line));
            diagnostic.finish(Some(Overall::RuntimeError), runs);
        } else if !has_json && !next.first().is_some_and(|line| is_header(line)) {
            diagnostic.finish(Some(Overall::Cut), runs);
        }
    }
}

/// Whether it found the closing rule.
fn read_table(lines: &[&str], diagnostic: &mut Diagnostic) -> bool {
    let (mut section, mut rows) = (None, Vec::<Row>::new());
    let mut is_whole = false;
    for (at, line) in lines.iter().map(|line| line.trim()).enumerate() {
        if line.starts_with("+-") || line.starts_with("|-") {
            let title = line.trim_matches(['+', '-', '|', ' ']);
            // The next table's top rule is no end to this one.
            let is_next_top = at > 0 && !lines[at - 1].trim_end().ends_with(['|', '+']);
            if title.is_empty() && line.matches('+').count() == 3 {
                is_whole = !is_next_top;
                break;
            }
            section = Some(title).filter(|title| !title.is_empty()).or(section);
        } else if let Some((name, value)) = cells(line) {
            let Some(value) = value.strip_suffix('|') else { continue };
            // Text is wrapped at any letter, between one space of padding and two.
            let value = value.strip_prefix(' ').unwrap_or(value);
            let value = value.strip_suffix("  ").or(value.strip_suffix(' ')).unwrap_or(value);
            match rows.last_mut() {
                Some(row) if name.is_empty() && !is_verdict(value) => row.value.push_str(value),
                _ => rows.push(Row { section, name, value: value.to_owned() }),
            }
        }
    }
    rows.into_iter().for_each(|row| row.add_to(diagnostic));
    is_whole
}

/// `Fail - GPU: 0`, or `GPU0: Fail`.
fn is_verdict(value: &str) -> bool {
    let (word, entities) = verdict(value);
    let is_known = Status::parse(word) != Status::Unknown;
    !entities.is_empty() && (is_known || !word.contains(' ')) || (is_known && value.contains(" - "))
}

/// The word, and the entities that it is about.
fn verdict(value: &str) -> (&str, Vec<String>) {
    let value = value.trim();
    let is_entity = |name: &str| {
        let kind = name.trim_end_matches(|digit: char| digit.is_ascii_digit());
        kind != name && matches!(kind.trim_end(), "GPU" | "CPU" | "GPU_I" | "GPU_CI" | "ConnectX")
    };
    if let Some((entity, word)) = value.split_once(": ").filter(|(name, _)| is_entity(name)) {
        return (word.trim(), vec![entity.replace(' ', "")]);
    }
    let (word, scope) = value.split_once(" - ").unwrap_or((value, ""));
    let list = scope.strip_prefix("GPUs:").or(scope.strip_prefix("GPU:")).unwrap_or_default();
    let numbers = list.split([',', ' ']).filter_map(|number| number.parse::<u32>().ok());
    (word, numbers.map(|number| format!("GPU{number}")).collect())
}

/// A row, with those that continue its text.
struct Row<'a> {
    section: Option<&'a str>,
    name: &'a str,
    value: String,
}

impl Row<'_> {
    fn add_to(self, diagnostic: &mut Diagnostic) {
        let Self { section, name, value } = self;
        match name.split(':').next().unwrap_or(name) {
            "DCGM Version" => diagnostic.version = Some(quoted(&value)),
            "Driver Version Detected" => diagnostic.driver_version = Some(quoted(&value)),
            "GPU Device IDs Detected" => {
                diagnostic.gpus = Some(value.split(',').filter(|id| !id.trim().is_empty()).count())
            }
            "Info" => {}
            _ if section == Some("Metadata") => {}
            kind @ ("Warning" | "Error") => {
                if kind == "Error" && diagnostic.tests.is_empty() {
                    diagnostic.start_test(section, section.unwrap_or(kind));
                }
                if let Some(test) = diagnostic.tests.last_mut() {
                    test.warnings.push(value);
                    test.status = if kind == "Error" { Status::Fail } else { test.status };
                }
            }
            _ => {
                if !name.is_empty() {
                    diagnostic.start_test(section, name);
                }
                let (word, entities) = verdict(&value);
                diagnostic.add_verdict(word, entities);
            }
        }
    }
}
