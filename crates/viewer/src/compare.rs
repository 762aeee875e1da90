//! Any two of the folders and files given, as `kerntime diff` compares them.

use kerntime_report::{Given, Report, diff, job};

use crate::Session;
use crate::entry::Entry;
use crate::session::report_of;
use crate::state::told_apart;

/// First what was given, then each file of its folders.
pub struct Sides<'a> {
    pub labels: Vec<String>,
    members: Vec<Vec<&'a Entry>>,
    given: usize,
}

impl Sides<'_> {
    pub fn pair(&self) -> Option<[usize; 2]> {
        match (self.given, self.members.len()) {
            (given @ 2.., _) => Some([given - 2, given - 1]),
            (1, 3..) => Some([1, 2]),
            _ => None,
        }
    }

    /// Two things with traces were given, and they are not ranks of one job.
    pub fn are_before_and_after(&self, together: &Report) -> bool {
        let first_rank = |side: &[&Entry]| {
            let reports = side.iter().filter_map(|entry| entry.results().or(entry.stored()));
            reports.flat_map(|report| &report.traces).map(|trace| trace.analysis.rank).min()
        };
        let [before, after] = &self.members[..self.given] else { return false };
        let ranks = first_rank(before).zip(first_rank(after));
        ranks.is_some_and(|(before, after)| {
            before == after || job::jobs(&together.traces).is_empty()
        })
    }
}

impl Session {
    pub(crate) fn sides(&self) -> Sides<'_> {
        let comparable = self.entries.iter().filter(|it| it.results().or(it.stored()).is_some());
        let mut sides = Vec::<(String, Vec<&Entry>)>::new();
        for entry in comparable.clone() {
            let folder = &entry.file.folder;
            match sides
                .iter_mut()
                .find(|(_, side)| folder.is_some() && side[0].file.folder == *folder)
            {
                Some((_, side)) => side.push(entry),
                None => sides.push((folder.clone().unwrap_or_else(|| entry.path()), vec![entry])),
            }
        }
        let given = sides.len();
        sides.extend(
            comparable.filter(|it| it.file.folder.is_some()).map(|it| (it.path(), vec![it])),
        );
        let (labels, members): (Vec<_>, _) = sides.into_iter().unzip();
        Sides { labels: told_apart(labels.into_iter()), members, given }
    }

    pub(crate) fn compare(&self, [before, after]: [usize; 2]) -> Result<diff::Diff, String> {
        let sides = self.sides();
        let given = |side: usize| {
            let members = sides.members.get(side).ok_or("add two traces to compare them")?;
            Ok::<_, String>(Given {
                label: sides.labels[side].clone(),
                is_folder: side < sides.given && members[0].file.folder.is_some(),
                report: report_of(members.iter().copied()),
            })
        };
        diff::checked(&given(before)?, &given(after)?)
    }
}
