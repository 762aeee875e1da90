//! What is selected: an event or a range, from a click, a link or an address alike.

use kerntime_render::html::details::Details;
use kerntime_render::html::pieces::LATEST_ARRIVAL;
use kerntime_trace::Span;
use serde::{Deserialize, Serialize};

use super::arrows::Arrow;
use super::collectives::Mark;
use super::{EventId, Member, Row, Timeline};

/// Below this share of idle time, a range is not about what the CPU did.
const NOTABLY_IDLE: u64 = 10;

/// As an address has it. The times count from the start of the member's trace.
#[derive(Default, Serialize, Deserialize)]
pub struct Selection {
    /// Without it, the member that has the timeline's trace and this GPU.
    member: Option<u64>,
    device: Option<i64>,
    pub event: Option<String>,
    from: Option<i64>,
    to: Option<i64>,
}

#[derive(Serialize)]
pub struct Picked {
    selection: Selection,
    /// The position of its trace in the report.
    trace: usize,
    /// `None` for a range of all GPUs.
    row: Option<Row>,
    pub from: i64,
    pub to: i64,
    /// The thread that explains it, which should be in view too.
    pub companion: Option<Row>,
    pub html: String,
    pub arrows: Vec<Arrow>,
    pub marks: Vec<Mark>,
}

impl Timeline {
    pub(super) fn member_of(
        &self,
        selection: &Selection,
        trace: usize,
    ) -> Result<u64, &'static str> {
        let is_it = |member: &&Member| match (selection.member, selection.device) {
            (Some(id), _) => member.id == id,
            (_, Some(device)) if self.is_job() => {
                member.trace == trace && member.gpus().any(|(_, gpu)| gpu.device == device)
            }
            _ => member.trace == trace,
        };
        let member = self.members.iter().find(is_it).filter(|it| it.outline.is_some());
        Ok(member.ok_or("the address names a rank whose trace is not open")?.id)
    }

    pub(super) fn select(&self, id: u64, selection: &Selection) -> Result<Picked, String> {
        let member = self.member(id).ok_or("there is no such rank")?;
        if let Some(event) = selection.event.as_deref() {
            let id = if event == LATEST_ARRIVAL {
                self.latest_arrival(member)
            } else {
                EventId::parse(event)
            };
            let picked = id.and_then(|id| self.describe(member, id));
            return Ok(picked.ok_or("the address names an event that this trace does not have")?);
        }
        let (from, to) = selection.from.zip(selection.to).ok_or("a range needs both its ends")?;
        let gpu = selection.device.map(|device| {
            let gpu = member.gpus().find(|(_, gpu)| gpu.device == device);
            gpu.map(|it| it.0)
                .ok_or(format!("the address names GPU {device}, which did no work in this trace"))
        });
        let [start_ns, end_ns] =
            [from.min(to), from.max(to)].map(|ns| member.extent().start_ns.saturating_add(ns));
        Ok(self.range(member, gpu.transpose()?, Span::new(start_ns, end_ns)))
    }

    /// What one GPU of a member did in a span of its time, or what all GPUs did meanwhile.
    pub(super) fn range(&self, member: &Member, gpu: Option<usize>, span: Span) -> Picked {
        let extent_of = |other: &Member| {
            let Span { start_ns, end_ns } = other.extent();
            let shift_ns = member.instant(other.place(start_ns) as f64).saturating_sub(start_ns);
            (
                Span::new(start_ns.saturating_add(shift_ns), end_ns.saturating_add(shift_ns)),
                shift_ns,
            )
        };
        let measured = self
            .members
            .iter()
            .filter(|it| it.outline.is_some() && (gpu.is_none() || it.id == member.id));
        let bounds = measured.clone().map(|it| extent_of(it).0).fold(member.extent(), Span::hull);
        let clamped = |span: Span, to: Span| {
            let [start_ns, end_ns] =
                [span.start_ns, span.end_ns].map(|ns| ns.clamp(to.start_ns, to.end_ns));
            Span::new(start_ns, end_ns)
        };
        let span = clamped(span, bounds);
        // Time that a trace does not cover is not idle, so each is measured where it has any.
        let activities = Vec::from_iter(measured.flat_map(|other| {
            let (extent, shift_ns) = extent_of(other);
            let own = clamped(span, extent);
            let own = Span::new(own.start_ns - shift_ns, own.end_ns - shift_ns);
            let gpus = other.gpus().filter(move |(at, _)| gpu.is_none_or(|gpu| gpu == *at));
            gpus.map(move |(at, it)| (other.name_of(at), it.timeline.activity(&[own])))
        }));

        let (mut details, mut companion) = (Details::default(), None);
        if let [(whose, activity)] = &activities[..] {
            details.activity(whose, activity);
            let gpu = gpu.or(member.gpus().next().map(|it| it.0));
            let is_idle = activity.idle_ns * NOTABLY_IDLE > activity.window_ns;
            companion =
                gpu.and_then(|gpu| member.explain_idle(gpu, span, is_idle.then_some(&mut details)));
        } else {
            details.activities(span.len_ns(), &activities);
            if activities.iter().any(|(_, it)| it.window_ns < span.len_ns()) {
                details.note(
                    "Some traces cover only a part of this range, and are measured over that part.",
                );
            }
        }
        let [from, to] = [span.start_ns, span.end_ns].map(|ns| Some(ns - member.extent().start_ns));
        let device = gpu.and_then(|at| member.gpu_at(at)).map(|it| it.device);
        let selection = Selection { device, from, to, ..Selection::default() };
        let row = gpu.map(|gpu| member.activity_row(gpu));
        Picked { companion, ..self.picked(member, selection, row, span, details) }
    }

    pub(super) fn picked_event(
        &self,
        member: &Member,
        id: EventId,
        row: Row,
        span: Span,
        details: Details,
    ) -> Picked {
        let selection = Selection { event: Some(id.to_string()), ..Selection::default() };
        self.picked(member, selection, Some(row), span, details)
    }

    fn picked(
        &self,
        member: &Member,
        selection: Selection,
        row: Option<Row>,
        span: Span,
        details: Details,
    ) -> Picked {
        Picked {
            selection: Selection {
                member: (self.members.len() > 1).then_some(member.id),
                ..selection
            },
            trace: member.trace,
            row,
            from: member.place(span.start_ns),
            to: member.place(span.end_ns),
            companion: None,
            html: details.into_html(),
            arrows: Vec::new(),
            marks: Vec::new(),
        }
    }
}

impl Selection {
    pub fn is_event(&self, member: u64, id: EventId) -> bool {
        self.member.is_none_or(|own| own == member)
            && self.event.as_deref().and_then(EventId::parse) == Some(id)
    }
}

impl Member {
    /// Such as "GPU 0", "rank 3" or "Predicted, GPU 0".
    pub(super) fn name_of(&self, gpu: usize) -> String {
        let device = self.gpu_at(gpu).map_or(0, |it| it.device);
        match self.gpus().count() {
            _ if self.label.is_empty() => format!("GPU {device}"),
            1 => self.label.clone(),
            _ => format!("{}, GPU {device}", self.label),
        }
    }
}
