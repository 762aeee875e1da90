//! A device's steps: marked by the program where it can be, and otherwise found where the work
//! clearly repeats.

mod ends;
mod markers;
pub(crate) mod odd;
mod ranges;
mod repetition;
mod server;

use foldhash::HashMap;
use kerntime_trace::{HostEvent, NameId, Span};

pub(crate) use self::ends::StepEnds;
use self::markers::MarkerSet;
pub(crate) use self::markers::{StepMarker, is_profiler_step};
use self::ranges::RepeatedRanges;
pub(crate) use self::server::batch_of;
use crate::context::Context;
use crate::work::DeviceWork;
use crate::{Error, StepSource};

/// A step before its ends are moved.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub span: Span,
    /// `None` for a period, which is named by its position.
    pub name: Option<NameId>,
}

impl From<&HostEvent> for Mark {
    fn from(event: &HostEvent) -> Self {
        Self { span: event.span, name: Some(event.name) }
    }
}

pub(crate) struct Found {
    pub source: StepSource,
    /// In time order, and never empty.
    pub marks: Vec<Mark>,
}

pub(crate) struct StepFinder<'a> {
    context: &'a Context<'a>,
    /// In order of precedence.
    markers: Vec<(StepSource, MarkerSet)>,
    /// By process, since many devices may share one.
    ranges: HashMap<NameId, RepeatedRanges>,
}

impl<'a> StepFinder<'a> {
    pub fn new(context: &'a Context<'a>) -> Result<Self, Error> {
        let markers = markers::find(context.trace, &context.options.step_marker)?;
        Ok(Self { context, markers, ranges: HashMap::default() })
    }

    pub fn has_markers(&self) -> bool {
        self.markers.iter().any(|(_, markers)| !markers.of(None).is_empty())
    }

    /// A server's steps, which tell its busy time from its lulls whatever the window is.
    pub fn server_steps(&self, work: &DeviceWork) -> &[Mark] {
        let server = self.markers.iter().find(|(source, _)| *source == StepSource::Server);
        server.map_or(&[], |(_, markers)| markers.of(work.process))
    }

    pub fn find(&mut self, work: &DeviceWork) -> Option<Found> {
        let mut marked =
            self.markers.iter().map(|(source, markers)| (*source, markers.of(work.process)));
        if let Some((source, marks)) = marked.find(|(_, marks)| !marks.is_empty()) {
            return Some(Found { source, marks: marks.to_vec() });
        }
        if self.context.options.step_marker.is_custom() {
            return None;
        }
        let by_host = work.process.and_then(|process| {
            let ranges = self
                .ranges
                .entry(process)
                .or_insert_with(|| RepeatedRanges::new(self.context.trace, process));
            let launched = repetition::Sequence::by_launch(&work.pieces);
            (ranges.as_steps(&launched))
                .or_else(|| ranges.between_optimizer_steps(&launched))
                .or_else(|| {
                    repetition::between_graph_launches(work, &launched, &self.context.roles)
                })
                .or_else(|| ranges.between_starts(&launched))
        });
        by_host.or_else(|| repetition::kernel_period(work))
    }
}

/// The periods from each of `times` to the next.
fn periods(times: impl IntoIterator<Item = i64>) -> Vec<Mark> {
    let times = Vec::from_iter(times);
    times.windows(2).map(|pair| Mark { span: Span::new(pair[0], pair[1]), name: None }).collect()
}
