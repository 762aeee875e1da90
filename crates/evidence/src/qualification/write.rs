//! Traces as a qualification report. What a trace does not tell is left out.

use std::sync::Arc;

use kerntime_analysis::{Analysis, Device, METHOD, Options, Window, WindowSource, analyse};
use kerntime_joined::{Gpu, Joined};
use kerntime_logs::words::unpacked;
use kerntime_trace::StoredTrace;
use serde_json::{Map, Value, json};

use super::telemetry::{facts, microseconds, nvml, streams};
use super::{Artifact, IN_WINDOW, MERGED, OBSERVED, Origin, PERCENT, RATIO, SUMMED, WINDOW};
use crate::boundaries::{Boundaries, SealedOptions};

const KERNEL_EXAMPLES: usize = 3;
/// Ratios that differ by less tell the same story.
const NOTABLE_RATIO_GAP: f64 = 0.01;

/// One trace, measured as a qualification report does it.
pub struct Profiled {
    artifact: Artifact,
    /// By device.
    models: Vec<(i64, Value)>,
    pub warnings: Vec<String>,
}

impl Profiled {
    /// `file` is the trace's path from the report.
    pub fn new(
        file: String,
        trace: &Arc<StoredTrace>,
        options: &Options,
        samples_per_step: Option<u64>,
    ) -> Result<Self, kerntime_analysis::Error> {
        let join = |options: &Options| Joined::new(trace.clone(), options.settings());
        let joined = join(options);
        let analysis = analyse(&joined)?;
        let mut warnings = Vec::from_iter(analysis.warnings.iter().map(|it| it.message.clone()));
        // A server's steps are not moved by default, but `verify` times the moved ones.
        let is_moved = analysis.devices.iter().all(|it| it.window_source == WindowSource::Steps);
        let moved = (!is_moved).then(|| analyse(&join(&options.clone().window(Window::Steps))));
        let moved = moved.and_then(Result::ok);
        let timed = &moved.as_ref().unwrap_or(&analysis).devices;
        let on_host = options.clone().window(Window::HostSteps);
        let (options, windows) = match Boundaries::detect(&join(&on_host)) {
            Ok(windows) => (&on_host, windows),
            // Nothing on the CPU marks the steps.
            Err(_) => (options, analysis.devices.iter().map(Boundaries::new).collect()),
        };
        let mut models = Vec::new();
        for ((usual, timed), boundaries) in analysis.devices.iter().zip(timed).zip(windows) {
            let device = boundaries.measure(&joined)?;
            warnings.extend(ran_ahead(&device, usual));
            let origin =
                Origin { method: METHOD, options: SealedOptions::new(options), boundaries };
            let mut model = Map::from_iter(facts(&device).map(|(key, it)| (key.to_owned(), it)));
            model.extend(throughput(timed, samples_per_step));
            let fields = [
                ("cuda_device", format!("cuda:{}", device.device).into()),
                ("cuda_telemetry", telemetry(&file, &analysis, &device, &joined)),
                ("nvml_diagnostic", nvml(&analysis, &device)),
                ("simulated", analysis.simulated.then_some(true).into()),
                ("kerntime", json!(origin)),
            ];
            model.extend(fields.map(|(key, value)| (key.to_owned(), value)));
            model.retain(|_, value| !value.is_null());
            models.push((device.device, model.into()));
        }
        let size_bytes = Some(analysis.size_bytes);
        Ok(Self {
            artifact: Artifact { file, sha256: analysis.sha256, size_bytes },
            models,
            warnings,
        })
    }

    pub fn has_gpu_work(&self) -> bool {
        !self.models.is_empty()
    }
}

/// A profiled model for each trace, or for each GPU of a trace that has several.
pub fn write(traces: Vec<Profiled>) -> Value {
    let (mut models, mut artifacts) = (Map::new(), Vec::new());
    for Profiled { artifact, models: of_trace, .. } in traces {
        let has_several = of_trace.len() > 1;
        for (device, mut model) in of_trace {
            let on = |name: &str| match has_several {
                true => format!("{name} cuda:{device}"),
                false => name.to_owned(),
            };
            let short = on(stem(&artifact.file));
            // Two folders may hold traces of one name.
            let numbered = (2..).map(|number| format!("{short} ({number})"));
            let mut names = [short.clone()].into_iter().chain(numbered);
            let name = names.find(|name| !models.contains_key(name)).unwrap_or_default();
            model["model"] = name.clone().into();
            models.insert(name, model);
        }
        artifacts.push(artifact);
    }
    json!({
        "model_count": models.len(),
        "observation_note": "Merged kernel time divided by the window. Profiling overhead may \
                             lower the ratio, and it says nothing of how full the SMs were.",
        "profiled_models": models,
        "raw_profiler_artifacts": artifacts,
        "utilization_type": "CUDA_ACTIVITY_RATIO (not NVML GPU utilization)",
    })
}

fn stem(path: &str) -> &str {
    let name = unpacked(path.rsplit('/').next().unwrap_or(path));
    let suffixes = [".chrome.json", ".pt.trace.json", ".json", ".sqlite"];
    suffixes.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

fn telemetry(file: &str, analysis: &Analysis, device: &Device, joined: &Joined) -> Value {
    let activity = &device.in_window;
    let work = joined.gpu(device.device).into_iter().flat_map(Gpu::work);
    let examples = work.filter(|work| work.is_kernel()).take(KERNEL_EXAMPLES).map(|kernel| {
        let (name, stream) = (joined.trace.names.get(kernel.name), kernel.row().stream.get());
        json!({"duration_us": microseconds(kernel.span.len_ns()), "name": name, "stream": stream})
    });
    json!({
        MERGED: microseconds(activity.kernel_active_ns),
        SUMMED: microseconds(device.in_file.kernel_sum_ns),
        IN_WINDOW: activity.kernel_count,
        OBSERVED: device.in_file.kernel_count,
        PERCENT: activity.activity_ratio.map(|ratio| 100.0 * ratio),
        RATIO: activity.activity_ratio,
        WINDOW: microseconds(activity.window_ns),
        "gpu_streams": streams(device),
        "kernel_examples": Vec::from_iter(examples),
        "trace_bytes": analysis.size_bytes,
        "trace_file": file,
        "trace_sha256": analysis.sha256,
    })
}

/// Over steps that last until their GPU work is done, as a synchronised clock would see them.
fn throughput(device: &Device, samples_per_step: Option<u64>) -> Map<String, Value> {
    let mut fields = Map::new();
    let (steps, seconds) = (device.steps.len() as u64, device.in_window.window_ns as f64 / 1e9);
    if steps > 0 && seconds > 0.0 {
        fields.insert("synchronized_wall_time_seconds".into(), seconds.into());
        if let Some(samples) = samples_per_step.and_then(|count| count.checked_mul(steps)) {
            fields.insert("total_samples".into(), samples.into());
            fields.insert("samples_per_second".into(), (samples as f64 / seconds).into());
        }
    }
    fields
}

fn ran_ahead(on_host: &Device, usual: &Device) -> Option<String> {
    let (ours, theirs) = usual.in_window.activity_ratio.zip(on_host.in_window.activity_ratio)?;
    ((ours - theirs).abs() > NOTABLE_RATIO_GAP).then(|| {
        format!(
            "The CPU ran ahead of GPU {}. This format measures over the CPU's steps, which gives \
             a ratio of {theirs:.3}; `kerntime report` gives {ours:.3}.",
            usual.device
        )
    })
}
