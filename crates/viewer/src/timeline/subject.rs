//! What a timeline shows, and how its members are put on one clock.

use kerntime_render::duration;
use kerntime_trace::Span;
use serde::Deserialize;

use super::collectives::Collectives;
use super::{Member, Timeline};
use crate::Session;
use crate::whatif::WhatIf;

const NO_EVENTS: &str = "a stored report has no events; add its trace to see the timeline";

/// A trace, with its job, with another trace, or with its prediction.
#[derive(Deserialize)]
pub struct Subject {
    pub trace: usize,
    #[serde(default)]
    job: bool,
    other: Option<usize>,
    what_if: Option<WhatIf>,
    /// The position of the step at which two are lined up.
    step: Option<usize>,
}

#[derive(Clone, PartialEq)]
pub enum Kind {
    Trace(usize),
    Job(usize),
    Runs([usize; 2], Option<usize>),
    Prediction(usize, WhatIf, Option<usize>),
}

impl Session {
    pub(super) fn kind_of(
        &self,
        &Subject { trace, job, other, ref what_if, step }: &Subject,
    ) -> Kind {
        match (what_if, other, job.then(|| self.job_of(trace)).flatten()) {
            (Some(what_if), ..) => Kind::Prediction(trace, what_if.clone(), step),
            (_, Some(other), _) => Kind::Runs([trace, other], step),
            (.., Some(job)) => Kind::Job(job),
            _ => Kind::Trace(trace),
        }
    }

    pub(super) fn new_timeline(&mut self, kind: Kind) -> Result<Timeline, String> {
        let mut timeline = Timeline {
            kind: kind.clone(),
            members: Vec::new(),
            note: String::new(),
            step: None,
            collectives: Collectives::default(),
            path: None,
            matches: Default::default(),
        };
        match kind {
            Kind::Trace(trace) => timeline.members.push(self.whole(0, trace, "")?),
            Kind::Job(job) => self.line_up_ranks(job, &mut timeline)?,
            Kind::Runs(traces, step) => {
                let [first, second] = traces.map(|trace| self.trace(trace).map(|it| &*it.file));
                let labels =
                    crate::state::told_apart([first?, second?].map(str::to_owned).into_iter());
                for (id, (trace, label)) in (0..).zip(traces.into_iter().zip(labels)) {
                    timeline.members.push(self.whole(id, trace, &label)?);
                }
                timeline.line_up_runs(step);
            }
            Kind::Prediction(trace, what_if, step) => {
                let (recorded, predicted) =
                    (self.whole(0, trace, "Recorded")?, self.whole(1, trace, "Predicted")?);
                let own = self.prediction(trace, &what_if)?;
                let (outline, events) = (Some(own.outline.clone()), Some(own.events.clone()));
                timeline.members =
                    vec![recorded, Member { is_predicted: true, outline, events, ..predicted }];
                timeline.line_up_runs(step);
            }
        }
        let known = timeline.members.iter().filter(|it| it.outline.is_some());
        let first_ns = known.map(|it| it.shift_ns).min().ok_or(NO_EVENTS)?;
        timeline
            .members
            .iter_mut()
            .for_each(|it| it.shift_ns = it.shift_ns.saturating_sub(first_ns));
        Ok(timeline)
    }

    fn member(&self, id: u64, trace: usize, label: &str) -> Member {
        let outline = self.entry_of(trace).and_then(|entry| entry.outline.clone());
        let label = label.to_owned();
        Member {
            id,
            label,
            trace,
            gpu: None,
            shift_ns: 0,
            is_predicted: false,
            outline,
            events: None,
        }
    }

    fn whole(&self, id: u64, trace: usize, label: &str) -> Result<Member, &'static str> {
        Some(self.member(id, trace, label)).filter(|it| it.outline.is_some()).ok_or(NO_EVENTS)
    }

    fn line_up_ranks(&self, job: usize, timeline: &mut Timeline) -> Result<(), String> {
        let line_up =
            kerntime_ranks::line_up(&self.report().traces, job).ok_or("there is no such job")?;
        for rank in &line_up.ranks {
            let member = self.member(rank.rank, rank.trace, &format!("rank {}", rank.rank));
            let gpu = Some(self.gpu(rank.trace, Some(rank.device))?);
            timeline.members.push(Member { gpu, shift_ns: rank.shift_ns, ..member });
        }
        let loose = Vec::from_iter(line_up.ranks.iter().filter(|it| !it.is_tied).map(|it| it.rank));
        let by_steps = "lined up by a step's start, which may be far off";
        timeline.note = match line_up.disagreement_ns {
            None => format!("No collective was matched, so the ranks are {by_steps}."),
            Some(ns) => format!(
                "The ranks are lined up by their collectives, whose ends lie {} apart in the median.",
                duration(ns)
            ),
        };
        if line_up.disagreement_ns.is_some() && !loose.is_empty() {
            let ranks = kerntime_ranks::rank_list(&loose, loose.len() as u64);
            timeline.note += &format!(" None ties {ranks} to the others: {by_steps}.");
        }
        timeline.collectives = Collectives::new(line_up.collectives, timeline.members.len());
        Ok(())
    }
}

impl Timeline {
    /// At a step that both have, by default the middle one; else at their first GPU work.
    fn line_up_runs(&mut self, step: Option<usize>) {
        let count = self.members.iter().map(|it| it.steps().len()).min().unwrap_or(0);
        self.step = (count > 0).then(|| step.unwrap_or(count / 2).min(count - 1));
        for member in &mut self.members {
            let first_work = || member.gpus().map(|(_, gpu)| gpu.span.start_ns).min();
            let start_ns = self.step.map(|at| member.steps()[at].start_ns).or_else(first_work);
            member.shift_ns = -member.place(start_ns.unwrap_or(member.extent().start_ns));
        }
        if count == 0 {
            self.note =
                "They have no steps in common, so they are lined up at their first GPU work."
                    .to_owned();
        }
    }
}

impl Member {
    /// The first of its GPUs that has steps.
    pub fn stepping_gpu(&self) -> Option<usize> {
        self.gpus().find(|(_, gpu)| !gpu.steps.is_empty()).map(|it| it.0)
    }

    pub fn steps(&self) -> &[Span] {
        self.stepping_gpu().and_then(|at| self.gpu_at(at)).map_or(&[], |gpu| &gpu.steps)
    }
}
