//! Redacts a trace in memory, for `export` to write.
//!
//! Each row is taken apart in full, so that a new field does not compile until it is decided here.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use kerntime_analysis::{Analysis, analyse};
use kerntime_joined::Joined;
use kerntime_trace::{
    ApiCall, Capture, GpuAnnotation, HostEvent, Metadata, NameId, NamedLaunch, NvmlSample,
    OperatorInputs, Overhead, Thread, Work,
};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{DROPPED, Error, Identities, Redactor};

/// The arguments of Kineto's events that are kept: ids within the trace, sizes, types and shapes.
const ARGUMENTS: &str = "device|stream|context|correlation|rank|Rank|External id|external id|\
    Ev Idx|Record function id|Sequence number|Fwd thread id|Python id|Python parent id|\
    Python module id|graph id|graph node id|step_name|step_num|bytes|memory bandwidth (GB/s)|kind|\
    queued|grid|block|registers per thread|shared memory|blocks per SM|warps per SM|\
    est. achieved occupancy %|theoretical occupancy %|num_warps|num_stages|Input Dims|Input dims|\
    Input Strides|Input type|Collective name|dtype|In msg nelems|Out msg nelems|In split size|\
    Out split size|Group size|Process Group Name|Process Group Ranks|Src Rank|Dst Rank|\
    Global rank start|Global rank stride|Concrete Inputs";
const SCALARS: &str = "Concrete Inputs";

/// `analysis` is that of `joined`, which must be the only owner of its trace. It must not change.
pub fn trace(
    joined: Joined,
    identities: &Identities,
    analysis: &Analysis,
) -> Result<Joined, Error> {
    let (trace, settings) = (joined.trace.clone(), joined.settings.clone());
    drop(joined);
    let mut stored = Arc::into_inner(trace).expect("nothing else holds the trace");
    let mut redactor = Redactor::new(identities);
    redactor.rows(&mut stored.trace, false);
    redactor.aliases.settle();
    redactor.rows(&mut stored.trace, true);
    stored.trace.finish();
    let redacted = Joined::new(stored, &settings);
    let is_alike = analyse(&redacted).is_ok_and(|after| measured(&after) == measured(analysis));
    is_alike.then_some(redacted).ok_or(Error::TraceDependsOnNames)
}

/// The results that go by what names say.
fn measured(analysis: &Analysis) -> impl PartialEq {
    let windows = analysis.devices.iter().map(|device| {
        (&device.in_window, Vec::from_iter(device.steps.iter().map(|step| &step.activity)))
    });
    let findings = analysis.findings.iter().map(|it| (it.device, &it.code, it.cost_ns));
    (Vec::from_iter(windows), BTreeSet::from_iter(findings))
}

impl Redactor {
    fn rows(&mut self, trace: &mut kerntime_trace::Trace, is_settled: bool) {
        let (mut texts, mut objects) = (Vec::new(), Vec::new());
        // The export writes a thread's ids only as numbers, and of a collective only its rank.
        for Thread { events, calls, name, process: _, id: _ } in &mut trace.threads {
            *name = NameId::EMPTY;
            for HostEvent { name, arguments, inputs: _, span: _, kind: _ } in events {
                texts.push(name);
                objects.push(arguments);
            }
            for ApiCall { name, span: _, correlation: _, thread: _ } in calls {
                texts.push(name);
            }
        }
        for work in &mut trace.work {
            #[rustfmt::skip]
            let Work {
                name, arguments,
                collective: _, launch_config: _, graph_node: _, copy: _,
                span: _, correlation: _, device: _, stream: _, bytes: _, kind: _,
            } = work;
            texts.push(name);
            objects.push(arguments);
        }
        trace.gpu_annotations.retain(|it| it.row == NameId::EMPTY);
        for GpuAnnotation { name, span: _, device: _, stream: _, row: _ } in
            &mut trace.gpu_annotations
        {
            texts.push(name);
        }
        for NamedLaunch { kernel, correlation: _ } in &mut trace.named_launches {
            texts.push(kernel);
        }
        for Overhead { name, span: _ } in &mut trace.overheads {
            texts.push(name);
        }
        for NvmlSample { gauge, time_ns: _, device: _, value: _ } in &mut trace.nvml {
            texts.push(gauge);
        }

        type Redact = fn(&mut Redactor, &str) -> String;
        for (ids, redact) in [(texts, Self::name as Redact), (objects, Self::arguments)] {
            let mut done = vec![None; trace.names.iter().len()];
            for id in ids.into_iter().filter(|id| **id != NameId::EMPTY) {
                *id = *done[id.index()].get_or_insert_with(|| {
                    let redacted = redact(self, trace.names.get(*id));
                    if is_settled { trace.names.intern(redacted.as_bytes()) } else { *id }
                });
            }
        }
        // Of the inputs, the export writes only the shapes.
        for OperatorInputs { shapes, .. } in trace.operator_inputs.values_mut() {
            let redacted = self.name(shapes);
            if is_settled {
                *shapes = redacted;
            }
        }
        self.metadata(&mut trace.metadata, is_settled);
    }

    fn metadata(&mut self, metadata: &mut Metadata, is_settled: bool) {
        let Metadata {
            host,
            user,
            device_names,
            capture,
            base_time_ns,
            device_properties: _,
            rank: _,
            world_size: _,
            simulated: _,
            predicted: _,
            earlier_damage: _,
        } = metadata;
        #[rustfmt::skip]
        let Capture {
            is_recording: _,
            nvml_unavailable,
            dropped_records: _, untimed_records: _, cut_short: _, torch_memory: _,
        } = capture;
        (*host, *user, *base_time_ns) = (None, None, None);
        nvml_unavailable.iter_mut().for_each(|why| DROPPED.clone_into(why));
        for name in device_names.values_mut() {
            let redacted = self.name(name);
            if is_settled {
                *name = redacted;
            }
        }
    }

    /// Empty if they are no object; the export then writes those that the row itself holds.
    fn arguments(&mut self, json: &str) -> String {
        static KNOWN: LazyLock<BTreeSet<&str>> = LazyLock::new(|| ARGUMENTS.split('|').collect());
        let Ok(members) = serde_json::from_str::<BTreeMap<String, &RawValue>>(json) else {
            return String::new();
        };
        let known = members.iter().filter(|(key, _)| KNOWN.contains(key.as_str()));
        let kept = known.filter_map(|(key, value)| {
            // As they are spelled, which keeps every digit.
            let value = if key == SCALARS {
                whole_numbers(value.get())?.to_string()
            } else if value.get().contains('"') {
                self.argument(serde_json::from_str(value.get()).ok()?).to_string()
            } else {
                value.get().to_owned()
            };
            Some(format!("\"{key}\": {value}"))
        });
        format!("{{{}}}", Vec::from_iter(kept).join(", "))
    }

    fn argument(&mut self, value: Value) -> Value {
        match value {
            Value::String(text) => self.name(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.argument(item)).collect(),
            Value::Object(_) => Value::Null,
            number => number,
        }
    }
}

/// Of an operator's scalars, the sizes and switches that FLOPs depend on. A learning rate or a text goes.
fn whole_numbers(json: &str) -> Option<Value> {
    let is_whole = |item: &str| matches!(item, "True" | "False") || item.parse::<i64>().is_ok();
    let is_kept = |text: &str| text.trim_matches(['[', ']']).split(", ").all(is_whole);
    let scalars = serde_json::from_str::<Vec<String>>(json).ok()?;
    Some(scalars.iter().map(|text| if is_kept(text) { text.as_str() } else { "" }).collect())
}

#[test]
fn only_whole_numbers_and_switches_are_kept_of_scalars() {
    let kept = whole_numbers(r#"["[2, -1]", "True", "3e-4", "/home/ada", "[1, 0.5]"]"#);
    assert_eq!(kept, Some(serde_json::json!(["[2, -1]", "True", "", "", ""])));
}
