//! One device's window, and its results within it.

use kerntime_trace::{HostEvent, Span, Trace};

use crate::error::Cause;
use crate::intervals::Union;
use crate::statistics::{self, ratio};
use crate::step_ends::StepEnds;
use crate::timeline::Timeline;
use crate::work::Piece;
use crate::{Device, Error, FileTotals, Options, Step, Window, WindowSource, top_kernels};

/// What the devices of one trace share.
pub(crate) struct Context<'a> {
    pub trace: &'a Trace,
    pub options: &'a Options,
    /// From the first to the last host event, API call or piece of work.
    pub extent: Span,
    pub lowest_correlation: Option<i64>,
}

pub(crate) fn analyse(
    id: i64,
    work: &[Piece],
    markers: &[&HostEvent],
    context: &Context,
) -> Result<Device, Error> {
    let Context { trace, options, extent, .. } = *context;
    let gpu_span = work.iter().map(|piece| piece.span).reduce(Span::hull).unwrap_or(extent);
    let window_source = choose_window(id, markers, options)?;
    let selected = select_steps(id, markers, options)?;
    let step_spans: Vec<Span> = match (window_source, markers.first()) {
        (WindowSource::Steps | WindowSource::Annotation, Some(first)) => {
            let ends = StepEnds::new(work, first.span, context.lowest_correlation);
            selected.iter().map(|marker| ends.moved(marker.span)).collect()
        }
        _ => selected.iter().map(|marker| marker.span).collect(),
    };
    let window = match window_source {
        WindowSource::Events => Union::of([extent]),
        WindowSource::Gpu => Union::of([gpu_span]),
        _ => Union::of(step_spans.iter().copied()),
    };

    let timeline = Timeline::new(work);
    let steps = selected.iter().zip(&step_spans).map(|(marker, &span)| Step {
        name: trace.names.get(marker.name).to_owned(),
        start_ns: span.start_ns.abs_diff(extent.start_ns),
        host_time_ns: marker.span.len_ns(),
        activity: timeline.activity(&[span]),
    });
    Ok(Device {
        device: id,
        name: trace.metadata.device_names.get(&id).cloned(),
        window_source,
        in_file: file_totals(work, gpu_span, &timeline),
        in_window: timeline.activity(window.spans()),
        step_time: statistics::step_time(step_spans.iter().map(|span| span.len_ns()).collect()),
        steps: steps.collect(),
        top_kernels: top_kernels::within(&window, work, &trace.names),
    })
}

fn choose_window(
    id: i64,
    markers: &[&HostEvent],
    options: &Options,
) -> Result<WindowSource, Error> {
    Ok(match options.window {
        Some(Window::Events) => WindowSource::Events,
        Some(Window::Gpu) => WindowSource::Gpu,
        None if markers.is_empty() && !options.chooses_steps() => WindowSource::Events,
        _ if markers.is_empty() => {
            let advice = if options.step_marker.is_custom() {
                "the step marker matches only in a process that does not drive it"
            } else {
                "call `prof.step()` in the loop, or name a range with --step-marker"
            };
            return Err(Cause::Steps(format!("GPU {id} has no steps; {advice}")).into());
        }
        Some(Window::HostSteps) => WindowSource::HostSteps,
        _ if options.step_marker.is_custom() => WindowSource::Annotation,
        _ => WindowSource::Steps,
    })
}

fn select_steps<'a, T>(id: i64, markers: &'a [T], options: &Options) -> Result<&'a [T], Error> {
    let Some(positions) = &options.steps else {
        return Ok(markers);
    };
    let count = markers.len();
    let selected = markers.get(positions.start..positions.end.min(count));
    selected.filter(|selected| !selected.is_empty()).ok_or_else(|| {
        Cause::Steps(format!(
            "no step is selected: GPU {id} has steps 0..{count}, counted by position"
        ))
        .into()
    })
}

fn file_totals(work: &[Piece], gpu_span: Span, timeline: &Timeline) -> FileTotals {
    let durations =
        || work.iter().filter(|piece| piece.is_kernel()).map(|kernel| kernel.span.len_ns());
    let kernel_active_ns = timeline.activity(&[gpu_span]).kernel_active_ns;
    FileTotals {
        kernel_count: durations().count() as u64,
        kernel_active_ns,
        kernel_sum_ns: durations().fold(0, u64::saturating_add),
        gpu_span_ns: gpu_span.len_ns(),
        gpu_span_activity_ratio: ratio(kernel_active_ns, gpu_span.len_ns()),
    }
}
