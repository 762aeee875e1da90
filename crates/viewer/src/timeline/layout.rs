//! The groups of tracks, from top to bottom.

use std::collections::BTreeMap;

use kerntime_render::printable;
use serde::Serialize;

use super::tracks::{Owner, Track};
use super::{Member, Timeline};

/// The page lays tracks out at once, and a trace may name a million threads.
pub const MAX_TRACKS: usize = 2_000;
const STEPS_OFFERED: usize = 2_000;

#[derive(Serialize)]
pub struct Layout<'a> {
    duration: i64,
    /// What to look at first, if not all.
    focus: Option<[i64; 2]>,
    groups: Vec<Group<'a>>,
    tracks_left_out: usize,
    note: &'a str,
    /// The steps at which two runs can be lined up, and the one at which they are.
    steps: Vec<String>,
    step: Option<usize>,
    has_path: bool,
}

#[derive(Serialize)]
struct Group<'a> {
    /// As the address names it.
    key: String,
    member: u64,
    title: String,
    caption: String,
    /// The number of the activity row that stands for it while it is folded.
    summary: Option<usize>,
    folded: bool,
    /// Whether it is a rank, whose tracks are given only if it is open.
    is_rank: bool,
    tracks: Vec<TrackLayout<'a>>,
}

#[derive(Serialize)]
struct TrackLayout<'a> {
    number: usize,
    title: &'a str,
    lanes: usize,
    too_deep: u64,
    folded: bool,
    is_activity: bool,
}

/// Groups stand in this order, and those of two runs side by side.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    /// A GPU's position, and whether these are the threads that drive it.
    Gpu(usize, bool),
    /// By the number of its first track.
    Process(usize),
    Profiler,
}

impl Timeline {
    /// The ids of the members whose events a layout needs.
    pub(super) fn laid_out(&self, open: &[u64]) -> Vec<u64> {
        open.iter().copied().chain(self.stepping_member().map(|it| it.id)).collect()
    }

    fn stepping_member(&self) -> Option<&Member> {
        self.members.iter().find(|it| !it.steps().is_empty())
    }

    pub(super) fn layout(&self, open: &[u64], has_path: bool) -> Layout<'_> {
        let mut groups =
            if self.is_job() { self.ranks(open, has_path) } else { self.traces(has_path) };
        let (mut room, mut tracks_left_out) = (MAX_TRACKS, 0);
        groups.retain_mut(|group| {
            tracks_left_out += group.tracks.len().saturating_sub(room);
            group.tracks.truncate(room);
            room -= group.tracks.len();
            group.is_rank || !group.tracks.is_empty()
        });
        let steps_of = |member: &Member| {
            let device = &member.events.as_ref()?.analysis.devices[member.stepping_gpu()?];
            let count =
                self.members.iter().map(|it| it.steps().len()).fold(STEPS_OFFERED, usize::min);
            Some(device.steps.iter().take(count).map(|step| printable(&step.name)).collect())
        };
        let lined_up = |at: usize| {
            let ends = self
                .members
                .iter()
                .map(|it| [it.steps()[at].start_ns, it.steps()[at].end_ns].map(|ns| it.place(ns)));
            ends.max()
        };
        let known = self.members.iter().filter(|it| it.outline.is_some());
        Layout {
            duration: known.map(|it| it.place(it.extent().end_ns)).max().unwrap_or(0),
            focus: self.step.and_then(lined_up),
            groups,
            tracks_left_out,
            note: &self.note,
            steps: self.step.and_then(|_| steps_of(&self.members[0])).unwrap_or_default(),
            step: self.step,
            has_path,
        }
    }

    fn ranks(&self, open: &[u64], has_path: bool) -> Vec<Group<'_>> {
        let steps = self.stepping_member().map(|member| {
            let steps = member.tracks().filter(|(_, it)| matches!(it.owner, Owner::Steps(_)));
            let caption = format!("as {} ran them", member.label);
            Group {
                tracks: steps.map(laid).collect(),
                ..Group::new(member, "steps", "The job's steps", caption)
            }
        });
        let ranks = self.members.iter().map(|member| {
            let gpu = member.gpu.filter(|_| member.outline.is_some());
            let is_open = open.contains(&member.id);
            let caption = match gpu {
                Some(gpu) => caption(member, gpu, true),
                None => "Only a stored report has it; add its trace.".to_owned(),
            };
            // The steps of that one are at the top.
            let is_first = self.stepping_member().is_some_and(|it| it.id == member.id);
            let own = member
                .tracks()
                .filter(|(_, it)| !(is_first && matches!(it.owner, Owner::Steps(_))));
            let tracks = gpu
                .filter(|_| is_open)
                .map(|gpu| with_activity(member, gpu, own.collect(), has_path));
            Group {
                summary: gpu.map(|gpu| member.activity_row(gpu).1),
                folded: true,
                is_rank: true,
                tracks: tracks.unwrap_or_default(),
                ..Group::new(member, "rank", &member.label, caption)
            }
        });
        steps.into_iter().chain(ranks).collect()
    }

    fn traces(&self, has_path: bool) -> Vec<Group<'_>> {
        let mut places = BTreeMap::<_, Vec<_>>::new();
        for (at, member) in self.members.iter().enumerate() {
            let mut processes = foldhash::HashMap::default();
            for (number, track) in member.tracks() {
                let place = match (track.owner, track.gpu, &member.events) {
                    (Owner::Thread(thread) | Owner::Python(thread), None, Some(events)) => {
                        Place::Process(
                            *processes
                                .entry(events.joined.trace.threads[thread].process)
                                .or_insert(number),
                        )
                    }
                    (Owner::Thread(_) | Owner::Python(_), Some(gpu), _) => Place::Gpu(gpu, true),
                    (_, gpu, _) => gpu.map_or(Place::Profiler, |gpu| Place::Gpu(gpu, false)),
                };
                places.entry((place, at)).or_default().push((number, track));
            }
        }
        let group = |((place, at), tracks): ((Place, usize), _)| {
            group(&self.members[at], place, tracks, has_path)
        };
        places.into_iter().map(group).collect()
    }
}

impl Group<'_> {
    fn new(member: &Member, key: &str, title: &str, caption: String) -> Self {
        Self {
            key: format!("{}-{key}", member.id),
            member: member.id,
            title: printable(title),
            caption: printable(&caption),
            summary: None,
            folded: false,
            is_rank: false,
            tracks: Vec::new(),
        }
    }
}

fn group<'a>(
    member: &'a Member,
    place: Place,
    tracks: Vec<(usize, &'a Track)>,
    has_path: bool,
) -> Group<'a> {
    let process = match (tracks[0].1.owner, &member.events) {
        (Owner::Thread(thread) | Owner::Python(thread), Some(events)) => {
            format!(
                "process {}",
                events.joined.trace.names.get(events.joined.trace.threads[thread].process)
            )
        }
        _ => String::new(),
    };
    let device = |gpu| member.gpu_at(gpu).map_or(0, |it| it.device);
    let is_alone = member.label.is_empty();
    let (key, title, caption) = match place {
        Place::Gpu(gpu, false) => {
            (format!("gpu{gpu}"), format!("GPU {}", device(gpu)), caption(member, gpu, !is_alone))
        }
        Place::Gpu(gpu, true) => {
            (format!("cpu{gpu}"), format!("Threads of GPU {}", device(gpu)), process)
        }
        Place::Process(number) => (format!("host{number}"), "Other threads".to_owned(), process),
        Place::Profiler => ("profiler".to_owned(), "Profiler".to_owned(), String::new()),
    };
    let group = match place {
        _ if is_alone => Group::new(member, &key, &title, caption),
        Place::Gpu(_, false) => {
            Group::new(member, &key, &member.label, format!("{} · {caption}", member.label))
        }
        _ => Group::new(member, &key, &title, format!("{} · {caption}", member.label)),
    };
    match place {
        Place::Gpu(gpu, false) => {
            let summary = Some(member.activity_row(gpu).1);
            Group { summary, tracks: with_activity(member, gpu, tracks, has_path), ..group }
        }
        _ => Group { tracks: tracks.into_iter().map(laid).collect(), ..group },
    }
}

fn caption(member: &Member, gpu: usize, with_number: bool) -> String {
    let Some(device) = member.events.as_ref().and_then(|it| it.analysis.devices.get(gpu)) else {
        return String::new();
    };
    let facts = [
        with_number.then(|| format!("GPU {}", device.device)),
        device.rank.filter(|_| member.gpu.is_none()).map(|rank| format!("rank {rank}")),
        device.name.clone(),
    ];
    Vec::from_iter(facts.into_iter().flatten()).join(" · ")
}

fn laid<'a>((number, track): (usize, &'a Track)) -> TrackLayout<'a> {
    let (title, lanes, too_deep) = (&*track.title, track.lanes.len(), track.too_deep);
    TrackLayout { number, title, lanes, too_deep, folded: track.starts_folded, is_activity: false }
}

/// The activity and the critical path go beneath the steps.
fn with_activity<'a>(
    member: &Member,
    gpu: usize,
    tracks: Vec<(usize, &'a Track)>,
    has_path: bool,
) -> Vec<TrackLayout<'a>> {
    let own = |owner, title| {
        let is_activity = matches!(owner, Owner::Activity(_));
        Some(TrackLayout {
            number: member.number_of(owner)?,
            title,
            lanes: 1,
            too_deep: 0,
            folded: false,
            is_activity,
        })
    };
    let own = [
        own(Owner::Activity(gpu), "Activity"),
        own(Owner::Path(gpu), "Critical path").filter(|_| has_path),
    ];
    let at = tracks.iter().take_while(|(_, it)| matches!(it.owner, Owner::Steps(_))).count();
    let mut all = Vec::from_iter(tracks.into_iter().map(laid));
    all.splice(at..at, own.into_iter().flatten());
    all
}
