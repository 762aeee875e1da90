//! A job's collectives: finding one on a rank, and marking it on all.

use std::cmp::Reverse;

use kerntime_ranks::{Matched, MatchedPart};
use kerntime_render::html::details::{Details, Link};
use kerntime_trace::Span;
use serde::Serialize;

use super::{EventId, Member, Row, Timeline};

#[derive(Default)]
pub struct Collectives {
    all: Vec<Matched>,
    /// For each member, the collective and the part in it, in order of start.
    by_member: Vec<Vec<(usize, usize)>>,
}

/// A collective on one rank: where, when, and whether that rank came last.
#[derive(Serialize)]
pub struct Mark(Row, pub i64, pub i64, bool);

impl Collectives {
    pub fn new(all: Vec<Matched>, members: usize) -> Self {
        let mut by_member = vec![Vec::new(); members];
        for (at, collective) in all.iter().enumerate() {
            collective
                .parts
                .iter()
                .enumerate()
                .for_each(|(own, it)| by_member[it.member].push((at, own)));
        }
        by_member
            .iter_mut()
            .for_each(|own| own.sort_by_key(|&(at, part)| all[at].parts[part].position));
        Self { all, by_member }
    }
}

impl Timeline {
    fn collectives_of(&self, member: &Member) -> impl Iterator<Item = (&Matched, &MatchedPart)> {
        let Collectives { all, by_member } = &self.collectives;
        let position = self.members.binary_search_by_key(&member.id, |it| it.id).ok();
        let own = position.and_then(|at| by_member.get(at)).into_iter().flatten();
        own.map(|&(at, part)| (&all[at], &all[at].parts[part]))
    }

    /// The one that fills most of `span`.
    pub(super) fn collective_in(
        &self,
        member: &Member,
        span: Span,
    ) -> Option<(&Matched, &MatchedPart)> {
        let within = self
            .collectives_of(member)
            .filter_map(|it| Some((own_span(member, it.1).overlap(span)?, it)));
        Some(within.max_by_key(|(overlap, _)| overlap.len_ns())?.1)
    }

    /// The one for which it came last, and kept the others waiting longest; or else for which it was least early.
    pub(super) fn latest_arrival(&self, member: &Member) -> Option<EventId> {
        let (_, part) = self.collectives_of(member).max_by_key(|(collective, part)| {
            let lead_ns = collective.parts[collective.parts.len() / 2 - 1]
                .early_ns
                .saturating_sub(part.early_ns);
            (lead_ns > 0 && !collective.may_be_start_skew, lead_ns, Reverse(part.early_ns))
        })?;
        Some(EventId::Collective(member.gpu?, part.position))
    }

    /// Says who came last to the collective at this position among a member's, and marks it on every rank.
    pub(super) fn across_ranks(
        &self,
        member: &Member,
        position: u32,
        details: &mut Details,
    ) -> Vec<Mark> {
        let Some((collective, _)) =
            self.collectives_of(member).find(|it| it.1.position == position)
        else {
            details.note("This one was not matched on other ranks: it lies outside the steps, or they lack it.");
            return Vec::new();
        };
        let parts = collective.parts.iter().map(|part| {
            let own = &self.members[part.member];
            (part, own, own.gpu.unwrap_or(0))
        });
        let links = parts.clone().map(|(part, own, gpu)| Link {
            text: own.label.clone(),
            member: own.id,
            event: own
                .outline
                .as_ref()
                .map_or(String::new(), |_| EventId::Collective(gpu, part.position).to_string()),
            key: None,
        });
        details.collective(collective, &Vec::from_iter(links));
        let marks = parts.enumerate().filter(|(_, it)| it.1.outline.is_some()).map(
            |(at, (part, own, gpu))| {
                let Span { start_ns, end_ns } = own_span(own, part);
                Mark(
                    own.activity_row(gpu),
                    own.place(start_ns),
                    own.place(end_ns),
                    at + 1 == collective.parts.len(),
                )
            },
        );
        marks.collect()
    }
}

fn own_span(member: &Member, part: &MatchedPart) -> Span {
    let start_ns = member.extent().start_ns.saturating_add(part.start_ns);
    Span::new(start_ns, start_ns.saturating_add_unsigned(part.duration_ns))
}
