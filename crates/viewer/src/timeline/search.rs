//! Finds events by any name that the page shows for them, and steps through them in order of time.

use foldhash::HashMap;
use kerntime_analysis::TableRow;
use kerntime_joined::demangle;
use kerntime_render::html::pieces::kernel_names;
use kerntime_render::printable;
use serde::{Deserialize, Serialize};

use super::lane::{Item, Lane, Slice};
use super::layout::MAX_TRACKS;
use super::selection::{Picked, Selection};
use super::tracks::Owner;
use super::{Member, Row, Timeline};
use crate::events::Events;

#[derive(Deserialize)]
pub struct Search {
    text: String,
    /// The ranks that are unfolded.
    pub open: Vec<u64>,
    /// What is selected now.
    current: Option<Selection>,
    go: Go,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Go {
    Nowhere,
    /// On this GPU first.
    Longest {
        device: Option<i64>,
    },
    /// From the current match if it is in view, and else from the view's edge. It wraps around.
    Step {
        back: bool,
        from: f64,
        to: f64,
    },
}

#[derive(Serialize)]
pub struct Found {
    count: usize,
    /// Of the match that was gone to, or that is selected.
    position: Option<usize>,
    /// The ranks that were searched, if not all.
    scope: Option<String>,
    picked: Option<Picked>,
}

/// The matches of the latest search.
#[derive(Default)]
pub struct Matches {
    /// The text, and the members that were searched.
    of: (String, Vec<u64>),
    lanes: HashMap<Row, Lane>,
    /// The start in the timeline, the row, and the position in that row's matches.
    in_order: Vec<(i64, Row, u32)>,
}

impl Matches {
    pub fn is_active(&self) -> bool {
        !self.of.0.is_empty()
    }

    pub fn in_row(&self, row: Row) -> Option<&Lane> {
        self.lanes.get(&row)
    }
}

impl Timeline {
    /// In a job, the ranks that are unfolded, or else the first.
    pub(super) fn searched(&self, open: &[u64]) -> Vec<u64> {
        let known = || self.members.iter().filter(|it| it.outline.is_some()).map(|it| it.id);
        let all = Vec::from_iter(known().filter(|id| !self.is_job() || open.contains(id)));
        if all.is_empty() { known().take(1).collect() } else { all }
    }

    pub(super) fn find(&mut self, search: &Search) -> Found {
        self.look_for(&search.text, &search.open);
        let (all, count) = (&self.matches.in_order, self.matches.in_order.len());
        let current = search.current.as_ref().filter(|it| it.event.is_some()).and_then(|current| {
            (0..count).find(|&at| {
                let found = self
                    .match_at(at)
                    .and_then(|(own, owner, it)| Some((own.id, own.id_of(owner, it)?)));
                found.is_some_and(|(member, id)| current.is_event(member, id))
            })
        });
        let target = match search.go {
            Go::Nowhere => None,
            Go::Longest { device } => (0..count).rev().max_by_key(|&at| self.merit(at, device)),
            Go::Step { back, from, to } => {
                let is_in_view = |&at: &usize| {
                    let end = self.match_at(at).map_or(0, |(own, _, it)| own.place(it.span.end_ns));
                    all[at].0 as f64 <= to && end as f64 >= from
                };
                let before = |time: f64| all.partition_point(|it| (it.0 as f64) < time);
                let next = match (current.filter(is_in_view), back) {
                    (Some(at), false) => at + 1,
                    (Some(at), true) => at + count - 1,
                    (None, false) => before(from),
                    (None, true) => (before(to) + count).saturating_sub(1),
                };
                next.checked_rem(count)
            }
        };
        let picked = target.and_then(|at| self.match_at(at));
        let searched = &self.matches.of.1;
        Found {
            count,
            position: target.or(current),
            scope: (searched.len() < self.members.len())
                .then(|| kerntime_ranks::rank_list(searched, searched.len() as u64)),
            picked: picked.and_then(|(member, owner, slice)| {
                self.describe(member, member.id_of(owner, slice)?)
            }),
        }
    }

    fn match_at(&self, position: usize) -> Option<(&Member, Owner, &Slice)> {
        let &(_, row, at) = self.matches.in_order.get(position)?;
        let member = self.member(row.0)?;
        Some((member, member.owner(row.1)?, &self.matches.lanes[&row].slices()[at as usize]))
    }

    /// A table's row is of one GPU, of its work if it can be, and of its steps.
    fn merit(&self, position: usize, device: Option<i64>) -> Option<(bool, bool, bool, u64)> {
        let (member, owner, slice) = self.match_at(position)?;
        let gpu =
            member.track(self.matches.in_order[position].1.1)?.gpu.and_then(|at| member.gpu_at(at));
        let steps = gpu.map_or(member.steps(), |it| &it.steps);
        let begun = &steps[..steps.partition_point(|it| it.start_ns <= slice.span.start_ns)];
        Some((
            gpu.is_some_and(|it| Some(it.device) == device),
            matches!(owner, Owner::Stream(..)),
            begun.last().is_some_and(|it| slice.span.start_ns < it.end_ns),
            slice.span.len_ns(),
        ))
    }

    pub(super) fn look_for(&mut self, text: &str, open: &[u64]) {
        let text = text.trim();
        let of = (text.to_owned(), if text.is_empty() { Vec::new() } else { self.searched(open) });
        if self.matches.of == of {
            return;
        }
        let mut matches = Matches::default();
        for member in of.1.iter().filter_map(|&id| self.member(id)) {
            let Some(events) = &member.events else { continue };
            let wanted = Wanted::new(text, events);
            for (number, track) in member.tracks().take(MAX_TRACKS) {
                for (row, lane) in (0..).map(|lane| Row(member.id, number, lane)).zip(&track.lanes)
                {
                    let found = lane.slices().iter().filter(|it| wanted.has(track.owner, it));
                    for (position, slice) in (0..).zip(found) {
                        matches.lanes.entry(row).or_default().push(*slice);
                        matches.in_order.push((member.place(slice.span.start_ns), row, position));
                    }
                }
            }
        }
        matches.in_order.sort();
        self.matches = Matches { of, ..matches };
    }
}

/// By name: all that the page may show for it. One that no event has has none.
pub struct Spellings(Vec<Vec<String>>);

impl Spellings {
    /// A kernel goes by its full, demangled and short name, and by the one in its table.
    pub fn new(events: &Events) -> Self {
        let (names, tracks) = (&events.joined.trace.names, events.tracks());
        let mut in_tables = HashMap::<_, Vec<_>>::default();
        for device in &events.analysis.devices {
            for (row, shown) in device.kernels.iter().zip(kernel_names(device)) {
                in_tables.entry(&*row.name).or_default().push(shown);
            }
        }
        let mut all = vec![Vec::new(); names.iter().len()];
        for slice in tracks.all.iter().flat_map(|it| &it.lanes).flat_map(Lane::slices) {
            let (own, name) = (&mut all[slice.name.index()], names.get(slice.name));
            if own.is_empty() {
                own.push(name.to_owned());
                if let Some(short) = &tracks.short_names[slice.name.index()] {
                    own.extend([short.clone()].into_iter().chain(demangle(name)));
                    own.extend(in_tables.remove(name).unwrap_or_default());
                }
            }
        }
        Self(all)
    }
}

/// What a text stands for in one trace.
#[derive(Default)]
struct Wanted {
    /// By name.
    names: Vec<bool>,
    /// By GPU, and position there.
    steps: Vec<Vec<bool>>,
    work: Vec<Vec<bool>>,
}

impl Wanted {
    /// A whole name finds only itself, so that a table's row finds its own events. Any other text finds the
    /// names that hold it, in either case; and failing that, the work of the row that it names.
    fn new(text: &str, events: &Events) -> Self {
        let lower_case = text.to_lowercase();
        let (start, end) = text.split_once('…').unwrap_or((text, ""));
        let rules: [&dyn Fn(&str) -> bool; 3] = [
            &|name| name.trim() == text,
            &|name| name.to_lowercase().contains(&lower_case) || printable(name).trim() == text,
            // The page cuts long names in their middle.
            &|name| start != text && name.starts_with(start) && name.ends_with(end),
        ];
        let is_any = |it: &Self| {
            it.names.contains(&true) || it.steps.iter().chain(&it.work).flatten().any(|&it| it)
        };
        let rows = [text.to_owned(), format!("call:{text}"), format!("annotation:{text}")];
        let mut rows = rows.iter().filter_map(|it| TableRow::parse(it)).map(|row| {
            let work = events.joined.gpus.iter().map(|gpu| row.members(gpu, &events.joined));
            Self { work: work.collect(), ..Self::default() }
        });
        let by_name = rules.into_iter().map(|fits| Self::by_name(fits, events)).find(is_any);
        by_name
            .or_else(|| Some(Self::by_tag(text, events)).filter(is_any))
            .or_else(|| rows.find(is_any))
            .unwrap_or_default()
    }

    fn by_name(fits: &dyn Fn(&str) -> bool, events: &Events) -> Self {
        let devices = &events.analysis.devices;
        let names = events.spellings().0.iter().map(|all| all.iter().any(|it| fits(it)));
        let steps =
            devices.iter().map(|device| device.steps.iter().map(|it| fits(&it.name)).collect());
        Self { names: names.collect(), steps: steps.collect(), work: Vec::new() }
    }

    /// A shorter list tells namesakes apart by other words: `norm [256]`.
    fn by_tag(text: &str, events: &Events) -> Self {
        let Some((own, tag)) = text.strip_suffix(']').and_then(|it| it.rsplit_once(" [")) else {
            return Self::default();
        };
        let has_word = |name: &str, word| {
            name.split(|it: char| !it.is_alphanumeric() && it != '_').any(|it| it == word)
        };
        let names = events.joined.trace.names.iter().zip(&events.tracks().short_names);
        let names = names.map(|(name, short)| {
            short.as_deref() == Some(own)
                && tag.split(',').all(|it| it.is_empty() || has_word(name, it))
        });
        Self { names: names.collect(), ..Self::default() }
    }

    fn has(&self, owner: Owner, slice: &Slice) -> bool {
        let is_in = |all: &[Vec<bool>], gpu: usize, at: u32| {
            all.get(gpu).and_then(|it| it.get(at as usize)) == Some(&true)
        };
        match (owner, slice.item) {
            (Owner::Steps(gpu), Item::Step(at)) => is_in(&self.steps, gpu, at),
            (Owner::Stream(gpu, _), Item::Work(at)) if !self.work.is_empty() => {
                is_in(&self.work, gpu, at)
            }
            _ => self.names.get(slice.name.index()) == Some(&true),
        }
    }
}
