//! Any two of the folders and files given, as `kerntime diff` compares them.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use kerntime_compare::diff;
use kerntime_inputs::{Holding, Refusal};
use kerntime_ranks::Job;
use kerntime_render::html::pieces;
use kerntime_report::{FullReport, Given};
use serde::Serialize;

use crate::Session;
use crate::entry::{Arrival, Entry};
use crate::state::{key, told_apart};

/// Words of a name that tell the earlier side, and the later, where the traces do not say their time.
const ORDER_WORDS: [&str; 2] = ["before old base baseline control", "after new candidate"];

pub struct Sides<'a> {
    /// First what was given, then each file of its folders.
    pub all: Vec<Side<'a>>,
    given: usize,
}

pub struct Side<'a> {
    pub label: String,
    members: Vec<&'a Entry>,
    is_folder: bool,
}

#[derive(Serialize)]
pub struct Comparison {
    html: String,
    /// A trace of each side, for a timeline of both.
    traces: Option<[usize; 2]>,
    /// Whether the side called after was recorded first, if that is known.
    is_reversed: Option<bool>,
}

impl Side<'_> {
    /// It stays the same while other files come and go.
    pub fn key(&self) -> String {
        match self.members[0].sha256() {
            Some(sha256) if !self.is_folder => key(sha256),
            _ => self.label.clone(),
        }
    }

    fn recorded_ns(&self) -> Option<i64> {
        self.members.iter().filter_map(|it| it.outline.as_ref()?.recorded_ns).min()
    }

    fn is_recorded_after(&self, other: &Self) -> Option<bool> {
        let (own_ns, other_ns) = self.recorded_ns().zip(other.recorded_ns())?;
        (own_ns != other_ns).then_some(own_ns > other_ns)
    }

    fn is_called(&self, words: &str) -> bool {
        let mut own = self.label.split(|it: char| !it.is_alphabetic());
        own.any(|own| words.split(' ').any(|word| word.eq_ignore_ascii_case(own)))
    }
}

impl Sides<'_> {
    pub fn pair(&self) -> Option<[usize; 2]> {
        let pair = match (self.given, self.all.len()) {
            (given @ 2.., _) => [given - 2, given - 1],
            (1, 3..) => [1, 2],
            _ => return None,
        };
        let [first, second] = pair.map(|at| &self.all[at]);
        // A shell and a file dialog give names in alphabetical order. Another order was meant.
        let are_typed = [first, second].iter().all(|it| it.members[0].arrival == Arrival::Typed);
        let [earlier, later] = ORDER_WORDS;
        let is_reversed = first.is_recorded_after(second).unwrap_or_else(|| {
            (first.is_called(later) || second.is_called(earlier))
                && !(first.is_called(earlier) || second.is_called(later))
        });
        let is_meant = are_typed && first.label > second.label;
        Some(if is_reversed && !is_meant { [pair[1], pair[0]] } else { pair })
    }

    /// Two things with traces were given, and they are not ranks of one job.
    pub fn are_before_and_after(&self, together: &FullReport) -> bool {
        let first_rank = |side: &Side| {
            let ranks = side.members.iter().filter_map(|entry| match &entry.outcome {
                Ok(Holding::Trace(analysis)) => Some(analysis.rank),
                Ok(Holding::Stored(report)) => {
                    report.traces.iter().map(|it| it.analysis.rank).min()
                }
                Ok(Holding::Runs(_)) | Err(_) => None,
            });
            ranks.min()
        };
        let [before, after] = &self.all[..self.given] else { return false };
        let ranks = first_rank(before).zip(first_rank(after));
        ranks.is_some_and(|(before, after)| {
            let jobs = &together.jobs;
            let holds_all = |job: &Job| {
                BTreeSet::from_iter(job.ranks.iter().map(|rank| rank.trace)).len()
                    == together.traces.len()
            };
            match (before, after) {
                (None, None) => !jobs.iter().any(holds_all),
                _ => before == after || jobs.is_empty(),
            }
        })
    }
}

impl Session {
    pub(crate) fn sides<'a>(&'a self) -> Sides<'a> {
        // A report or evidence of files that are open would be compared with those.
        let measured = self.entries.iter().filter(|it| it.is_measured());
        let measured = LazyCell::new(|| BTreeSet::from_iter(measured.filter_map(Entry::sha256)));
        let comparable = self.entries.iter().filter(|entry| match &entry.outcome {
            Ok(Holding::Stored(report)) => !report.hashes().any(|hash| measured.contains(hash)),
            outcome => outcome.is_ok() && !self.captured().used.contains(&entry.id),
        });
        // The folders above a file are shown only where they tell it from another.
        let name = |entry: &Entry| {
            let own = entry.file.own_name();
            let mut alone = self.entries.iter().filter(|it| it.file.folder.is_none());
            let is_shared = alone.any(|it| it.id != entry.id && it.file.own_name() == own);
            if is_shared { entry.path() } else { own.to_owned() }
        };
        let mut sides = Vec::<(String, Vec<&Entry>)>::new();
        for entry in comparable.clone() {
            let folder = &entry.file.folder;
            match sides
                .iter_mut()
                .find(|(_, side)| folder.is_some() && side[0].file.folder == *folder)
            {
                Some((_, side)) => side.push(entry),
                None => sides.push((folder.clone().unwrap_or_else(|| name(entry)), vec![entry])),
            }
        }
        let given = sides.len();
        sides.extend(
            comparable.filter(|it| it.file.folder.is_some()).map(|it| (it.path(), vec![it])),
        );
        let (labels, members): (Vec<_>, Vec<_>) = sides.into_iter().unzip();
        let all = told_apart(labels.into_iter()).into_iter().zip(members).enumerate();
        let side = |(at, (label, members)): (usize, (String, Vec<&'a Entry>))| Side {
            label,
            is_folder: at < given && members[0].file.folder.is_some(),
            members,
        };
        Sides { all: all.map(side).collect(), given }
    }

    pub(crate) fn comparison(&self, pair: [usize; 2]) -> Result<Comparison, String> {
        let (html, sides) = (pieces::diff(&self.compare(pair)?), self.sides());
        let [before, after] = pair.map(|at| &sides.all[at]);
        let first_trace = |side: &Side| {
            let traces = pieces::by_rank(self.report()).into_iter().map(|it| it.0);
            let is_its_own =
                |entry: &Entry| side.members.iter().any(|it| it.sha256() == entry.sha256());
            traces.into_iter().find(|&at| self.entry_of(at).is_some_and(is_its_own))
        };
        let traces = first_trace(before).zip(first_trace(after)).map(<[_; 2]>::from);
        Ok(Comparison { html, traces, is_reversed: before.is_recorded_after(after) })
    }

    pub(crate) fn compare(&self, [before, after]: [usize; 2]) -> Result<diff::Diff, String> {
        let sides = self.sides();
        let given = |side: usize| {
            let Side { label, members, is_folder } =
                sides.all.get(side).ok_or("add two traces to compare them")?;
            let folder = members[0].file.folder.as_ref().filter(|_| *is_folder);
            // The folder's unread files are worth a warning. Its failures are on the page already.
            let is_unread_in_it = |entry: &&Entry| {
                matches!(entry.outcome, Err(Refusal::Unread(_)))
                    && folder.is_some_and(|folder| entry.file.folder.as_ref() == Some(folder))
            };
            let unread = self.entries.iter().filter(is_unread_in_it);
            let entries = self.select(members.iter().copied().chain(unread))?;
            let given = kerntime_inputs::side(entries).pop().ok_or("it holds no result")?;
            Ok::<_, String>(Given { label: label.clone(), ..given })
        };
        diff::checked(&given(before)?, &given(after)?)
    }
}
