//! Chooses a device's window, and the steps that make it up.

use kerntime_trace::Span;

use crate::context::Context;
use crate::error::Cause;
use crate::intervals::Union;
use crate::steps::{Found, Mark, StepEnds, StepFinder};
use crate::work::DeviceWork;
use crate::{Error, Options, StepSource, Window, WindowSource};

pub(crate) struct Chosen {
    pub source: WindowSource,
    pub step_source: Option<StepSource>,
    /// The selected steps, as marked and as measured.
    pub steps: Vec<(Mark, Span)>,
    pub union: Union,
}

pub(crate) fn choose(
    work: &DeviceWork,
    finder: &mut StepFinder,
    context: &Context,
) -> Result<Chosen, Error> {
    let options = context.options;
    let whole = |source, span| {
        Ok(Chosen { source, step_source: None, steps: Vec::new(), union: Union::of([span]) })
    };
    let found = match options.window {
        Some(Window::Events) => return whole(WindowSource::Events, context.extent),
        Some(Window::Gpu) => return whole(WindowSource::Gpu, work.span),
        Some(Window::HostSteps) => {
            finder.find(work).filter(|found| found.source != StepSource::KernelPeriod)
        }
        _ => finder.find(work),
    };
    let Some(Found { source: step_source, marks }) = found else {
        if options.window.is_none() && !options.chooses_steps() {
            return whole(WindowSource::Events, context.extent);
        }
        let advice = if options.step_marker.is_custom() {
            "the step marker matches only in a process that does not drive it"
        } else {
            "call `prof.step()` in the loop, or name a range with --step-marker"
        };
        return Err(Cause::Steps(format!("GPU {} has no steps; {advice}", work.device)).into());
    };

    let source = match step_source {
        _ if options.window == Some(Window::HostSteps) => WindowSource::HostSteps,
        StepSource::ProfilerStep => WindowSource::Steps,
        StepSource::GraphLaunch | StepSource::KernelPeriod => WindowSource::Inferred,
        _ => WindowSource::Annotation,
    };
    let moves = source != WindowSource::HostSteps && step_source != StepSource::KernelPeriod;
    let ends = moves
        .then(|| StepEnds::new(&work.pieces, marks[0].span, context.launches.lowest_correlation));
    let measured =
        |mark: &Mark| (*mark, ends.as_ref().map_or(mark.span, |ends| ends.moved(mark.span)));
    let steps = Vec::from_iter(select(work.device, &marks, options)?.iter().map(measured));
    Ok(Chosen {
        source,
        step_source: Some(step_source),
        union: Union::of(steps.iter().map(|&(_, span)| span)),
        steps,
    })
}

fn select<'a>(device: i64, marks: &'a [Mark], options: &Options) -> Result<&'a [Mark], Error> {
    let Some(positions) = &options.steps else {
        return Ok(marks);
    };
    let count = marks.len();
    let selected = marks.get(positions.start..positions.end.min(count));
    selected.filter(|selected| !selected.is_empty()).ok_or_else(|| {
        Cause::Steps(format!(
            "no step is selected: GPU {device} has steps 0..{count}, counted by position"
        ))
        .into()
    })
}
