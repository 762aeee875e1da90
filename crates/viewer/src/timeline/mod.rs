//! One trace or several on one clock, indexed so that the cost of a picture depends on its pixels and
//! not on its events.
//!
//! A timeline has members: a trace, the ranks of a job, or two runs. Times that cross to the page are
//! nanoseconds from the timeline's start; those in an address count from their member's own trace.

mod arrows;
mod collectives;
mod colour;
mod details;
mod event_id;
mod gaps;
mod lane;
mod layout;
mod member;
mod path;
mod picture;
mod pointer;
mod search;
mod selection;
mod subject;
mod tracks;

use serde::{Deserialize, Serialize};

use self::collectives::Collectives;
use self::colour::Colour;
pub use self::event_id::EventId;
use self::member::Member;
use self::path::Path;
use self::picture::Viewport;
use self::pointer::{Drag, Pointer};
pub use self::search::Spellings;
use self::search::{Matches, Search};
use self::selection::Selection;
use self::subject::Kind;
pub use self::subject::Subject;
pub use self::tracks::Tracks;
use crate::Session;
use crate::protocol::json;

/// A lane: by the id of its member, the number of its track there, and its position in that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Row(u64, usize, usize);

pub struct Timeline {
    kind: Kind,
    /// In order of id.
    members: Vec<Member>,
    /// How the members were lined up, in words.
    note: String,
    /// The step at which two runs are lined up.
    step: Option<usize>,
    collectives: Collectives,
    path: Option<Path>,
    matches: Matches,
}

/// `open` has the ids of the ranks that are unfolded.
#[derive(Deserialize)]
#[serde(tag = "about", rename_all = "snake_case")]
pub enum Question {
    /// Without `path`, the critical path is there if it comes quickly.
    Layout {
        open: Vec<u64>,
        path: Option<bool>,
    },
    Picture(Viewport),
    Tooltip(Pointer),
    Pick(Pointer),
    Drag(Drag),
    Select(Selection),
    Find(Search),
}

impl Session {
    pub(crate) fn about_timeline(
        &mut self,
        subject: &Subject,
        question: Question,
    ) -> Result<String, String> {
        let kind = self.kind_of(subject);
        let known = self.timeline.take().filter(|it| it.kind == kind);
        let mut timeline = known.map_or_else(|| self.new_timeline(kind), Ok)?;
        let answer = self.answer_from(&mut timeline, subject.trace, question);
        // Only the session keeps events, so that it can free them.
        timeline.members.iter_mut().for_each(Member::unload);
        self.timeline = Some(timeline);
        answer
    }

    fn answer_from(
        &mut self,
        timeline: &mut Timeline,
        trace: usize,
        question: Question,
    ) -> Result<String, String> {
        let mut load = |timeline: &mut Timeline, ids: &[u64]| self.load_members(timeline, ids);
        match question {
            Question::Layout { open, path } => {
                let has_path = path.unwrap_or_else(|| timeline.is_path_quick());
                if has_path {
                    self.find_path(timeline)?;
                }
                self.load_members(timeline, &timeline.laid_out(&open))?;
                json(&timeline.layout(&open, has_path))
            }
            Question::Picture(viewport) => {
                if viewport.path {
                    self.find_path(timeline)?;
                }
                self.load_members(timeline, &timeline.drawn_from_events(&viewport))?;
                json(&timeline.picture(&viewport)?)
            }
            Question::Tooltip(pointer) => {
                load(timeline, timeline.needs_events(pointer.row).as_slice())?;
                json(&timeline.tooltip(&pointer))
            }
            Question::Pick(pointer) => {
                load(timeline, &[pointer.row.0])?;
                let event = timeline.under(&pointer).zip(timeline.member(pointer.row.0));
                json(&event.and_then(|(event, member)| timeline.describe(member, event)))
            }
            Question::Drag(drag) => {
                load(timeline, drag.row.map(|row| row.0).as_slice())?;
                json(&timeline.dragged(&drag, trace)?)
            }
            Question::Select(selection) => {
                let id = timeline.member_of(&selection, trace)?;
                load(timeline, &[id])?;
                if selection.event.as_deref().is_some_and(EventId::is_on_path) {
                    self.find_path(timeline)?;
                    self.load_members(timeline, &[id])?;
                }
                json(&timeline.select(id, &selection)?)
            }
            Question::Find(search) => {
                load(timeline, &timeline.searched(&search.open))?;
                json(&timeline.find(&search))
            }
        }
    }

    /// Outside a job, all are loaded. A rank that only a stored report has stays without events.
    fn load_members(&mut self, timeline: &mut Timeline, ids: &[u64]) -> Result<(), String> {
        let is_job = timeline.is_job();
        let wanted = timeline.members.iter_mut().filter(|it| !is_job || ids.contains(&it.id));
        let wanted = Vec::from_iter(wanted.filter(|it| !it.is_predicted && it.outline.is_some()));
        let events = self.events(&Vec::from_iter(wanted.iter().map(|it| it.trace)))?;
        wanted.into_iter().zip(events).for_each(|(member, events)| member.events = Some(events));
        Ok(())
    }
}

impl Timeline {
    fn is_job(&self) -> bool {
        matches!(self.kind, Kind::Job(_))
    }

    fn member(&self, id: u64) -> Option<&Member> {
        Some(&self.members[self.members.binary_search_by_key(&id, |it| it.id).ok()?])
    }

    /// The id of its member, unless the row is drawn from the outline.
    fn needs_events(&self, Row(id, track, _): Row) -> Option<u64> {
        self.member(id)?.activity_at(track).is_none().then_some(id)
    }

    fn lane(&self, Row(id, track, lane): Row) -> Option<&lane::Lane> {
        let member = self.member(id)?;
        match member.owner(track)? {
            owner @ tracks::Owner::Path(_) => {
                self.path.as_ref()?.lane(id, owner).filter(|_| lane == 0)
            }
            _ => member.track(track)?.lanes.get(lane),
        }
    }
}
