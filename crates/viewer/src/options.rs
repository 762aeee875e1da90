//! The options that the page can set. Each has the name of its flag, since messages advise those.

use std::collections::BTreeMap;

use bytesize::ByteSize;
use kerntime_analysis::{Options, Window};
use kerntime_inputs::Holding;
use kerntime_joined::{StepMarker, parse_steps};
use kerntime_logs::training::{Workload, from_model_config};
use kerntime_logs::typed::{parse_collective, parse_count, parse_ranks, parse_size};
use kerntime_trace::Reading;
use serde::Serialize;
use serde_json::{Value, json};

use crate::Session;
use crate::entry::{Entry, Results};

const WINDOWS: [(&str, Window); 4] = [
    ("steps", Window::Steps),
    ("host-steps", Window::HostSteps),
    ("events", Window::Events),
    ("gpu", Window::Gpu),
];

/// The section, name, label and an example of each. Those of a [`Workload`] follow.
const FIELDS: [[&str; 4]; 15] = [
    ["Traces", "step-marker", "Step marker", "a range's name, or a part of it"],
    ["Traces", "step-regex", "Step pattern", r"^iteration \d+$"],
    ["Traces", "steps", "Steps", "1..4 or 2.., counted from 0"],
    ["Traces", "window", "Window", ""],
    ["Traces", "comm-regex", "More communication kernels", "a regular expression"],
    ["Traces", "graph-capture", "Capture of CUDA graphs", ""],
    ["Limits", "max-depth", "Levels of nesting", "128"],
    ["Limits", "max-value-size", "Length of one event", "64MB"],
    ["Limits", "max-events", "Events in a trace", "200000000"],
    ["Limits", "max-expansion", "Growth of a packed trace", "500"],
    ["Logs", "collective", "Collective", "all_reduce"],
    ["Logs", "size", "Message size", "1GiB"],
    ["Logs", "columns", "Columns of nvidia-smi", "timestamp,index,utilization.gpu"],
    ["Logs", "ranks", "Ranks of scenarios", "single-*=8,dual-*=16"],
    ["Training", "model-config", "Model's config.json", "paste its text"],
];

/// What was typed, by the option's name.
pub type Values = BTreeMap<String, String>;

#[derive(Clone, Default)]
pub struct Chosen {
    pub options: Options,
    pub run_options: kerntime_logs::Options,
    /// The path of an open file.
    pub graph_capture: Option<String>,
}

#[derive(Serialize)]
pub struct Field {
    section: &'static str,
    name: String,
    label: String,
    example: &'static str,
    /// `None` if it is typed.
    choices: Option<Vec<String>>,
}

impl Chosen {
    pub fn reading(&self) -> Reading {
        self.options.settings().reading
    }

    fn set(&mut self, name: &str, text: &str) -> Result<(), String> {
        let (options, runs) = (self.options.clone(), &mut self.run_options);
        let refused = |error: kerntime_analysis::Error| error.to_string();
        let size = || text.parse::<ByteSize>().map_err(|_| "expected a size such as 100MB");
        let whole = |count: u64| usize::try_from(count).unwrap_or(usize::MAX);
        match name {
            "step-marker" => self.options = options.step_marker(text),
            "step-regex" => self.options = options.step_regex(text).map_err(refused)?,
            "steps" => self.options = options.steps(parse_steps(text)?),
            "window" => {
                let window =
                    WINDOWS.iter().find(|it| it.0 == text).ok_or("there is no such window")?;
                self.options = options.window(window.1);
            }
            "comm-regex" => self.options = options.comm_regex(text).map_err(refused)?,
            "graph-capture" => self.graph_capture = Some(text.to_owned()),
            "max-depth" => self.options = options.max_depth(whole(parse_count(text)?)),
            "max-value-size" => self.options = options.max_value_bytes(whole(size()?.as_u64())),
            "max-events" => self.options = options.max_events(parse_count(text)?),
            "max-expansion" => self.options = options.max_expansion(parse_count(text)?),
            "collective" => runs.collective = Some(parse_collective(text)?),
            "size" => {
                let bytes = Some(parse_size(text)?).filter(|&bytes| bytes > 0);
                runs.size_bytes = Some(bytes.ok_or("no bandwidth is measured at 0 bytes")?);
            }
            "columns" => runs.columns = list(text),
            "ranks" => runs.scenario_ranks = Result::from_iter(text.split(',').map(parse_ranks))?,
            "model-config" => runs.workload = runs.workload.clone().or(&from_model_config(text)?),
            _ => runs.workload = fact(&name.replace('-', "_"), text)?.or(&runs.workload),
        }
        Ok(())
    }

    /// The flags that give a command these settings for traces.
    pub fn flags(&self) -> Vec<(&'static str, String)> {
        let settings = self.options.settings();
        let marker = match &settings.step_marker {
            StepMarker::Known => None,
            StepMarker::Text(text) => Some(("--step-marker", text.clone())),
            StepMarker::Pattern(pattern) => Some(("--step-regex", pattern.to_string())),
        };
        let steps = settings.steps.as_ref().map(|steps| match steps.end {
            usize::MAX => ("--steps", format!("{}..", steps.start)),
            end => ("--steps", format!("{}..{end}", steps.start)),
        });
        let window = WINDOWS.iter().find(|it| Some(it.1) == settings.window);
        let window = window.map(|(name, _)| ("--window", (*name).to_owned()));
        let patterns = settings.comm_patterns.iter().map(|it| ("--comm-regex", it.to_string()));
        [marker, steps, window].into_iter().flatten().chain(patterns).collect()
    }
}

fn list(text: &str) -> Vec<String> {
    text.split(',').map(|it| it.trim().to_owned()).collect()
}

/// A workload of which only this field is known.
fn fact(field: &str, text: &str) -> Result<Workload, String> {
    let count = parse_count(text).ok().or(text.parse().ok()).map(Value::from);
    let text = if field == "precision" { &text.to_ascii_lowercase() } else { text };
    let readings = [
        count,
        text.parse::<f64>().ok().map(Value::from),
        Some(text.into()),
        Some(list(text).into()),
    ];
    let mut workloads = readings
        .into_iter()
        .flatten()
        .flat_map(|value| serde_json::from_value(json!({ field: value })));
    let workload: Workload = workloads.next().ok_or("expected a number")?;
    if workload == Workload::default() {
        return Err("there is no such option".to_owned());
    }
    workload.check().map(|()| workload)
}

impl Session {
    pub(crate) fn fields(&self) -> Vec<Field> {
        let captures = self.entries.iter().filter(|it| it.only_captures_graphs());
        let listed = FIELDS.map(|[section, name, label, example]| Field {
            section,
            name: name.to_owned(),
            label: label.to_owned(),
            example,
            choices: match name {
                "window" => Some(WINDOWS.map(|it| it.0.to_owned()).into()),
                "graph-capture" => Some(captures.clone().map(Entry::path).collect()),
                _ => None,
            },
        });
        let of_workload = Workload::FIELDS.iter().map(|field| Field {
            section: "Training",
            name: field.replace('_', "-"),
            label: String::new(),
            example: "",
            choices: None,
        });
        listed.into_iter().chain(of_workload).collect()
    }

    /// They come on top of the flags of `kerntime view`. If they would leave no result of files that have
    /// one now, nothing changes.
    pub(crate) fn set_options(&mut self, values: Values) -> Result<(), String> {
        if values == self.values {
            return Ok(());
        }
        if values.contains_key("step-marker") && values.contains_key("step-regex") {
            return Err("give --step-marker or --step-regex, not both".to_owned());
        }
        let mut chosen = self.flags.clone();
        for (name, text) in &values {
            chosen.set(name, text).map_err(|why| format!("--{name}: {why}"))?;
        }
        chosen.options.check().map_err(|error| format!("--window: {error}"))?;

        self.make_room();
        let read = |entry: &Entry| {
            let reading = Reading { hashes: true, ..chosen.reading() };
            let content = entry.source.content(&entry.file, reading, &chosen.run_options)?;
            Ok(Results { events: None, ..Results::new(content, &chosen.options)? })
        };
        let all: Vec<Result<_, kerntime_inputs::Refusal>> = self.entries.iter().map(read).collect();
        let traces =
            || self.entries.iter().zip(&all).filter(|(entry, _)| entry.analysis().is_some());
        let is_kept = |(_, it): (_, &Result<Results, _>)| {
            matches!(it, Ok(Results { holding: Holding::Trace(_), .. }))
        };
        if let Some((entry, Err(why))) = traces().next().filter(|_| !traces().any(is_kept)) {
            return Err(format!("{}: {why}", entry.path()));
        }
        self.entries
            .iter_mut()
            .zip(all)
            .for_each(|(entry, it)| entry.hold(it, &chosen.run_options));
        (self.chosen, self.values) = (chosen, values);
        self.retain(|_| true);
        Ok(())
    }
}
