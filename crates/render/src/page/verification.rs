//! What people are shown of a verification: a row for each subject, what is wrong, and the verdict.

use std::collections::{HashMap, HashSet};

use kerntime_evidence::{Check, Status, Verdict, Verification};
use serde_json::Value;

use super::{Align, Block, Cell, Table};
use crate::units::counted;

pub(crate) const STATUSES: [Status; 4] =
    [Status::Pass, Status::Fail, Status::Missing, Status::Unchecked];
/// Rows of the table, and checks spelled out, before the rest are only counted.
const SHOWN: usize = 24;
const NAME_ROOM: usize = 44;

pub(crate) fn blocks(verification: &Verification) -> Vec<Block> {
    let checks = &verification.checks;
    let mut blocks =
        vec![Block::Title(verification.evidence.clone(), vec![counted(checks.len(), "check")])];
    subjects(checks, &mut blocks);

    let with = |status| checks.iter().filter(move |check| check.status == status);
    let remarks = checks.iter().filter(|check| {
        check.is_notable
            && check.differences == 0
            && matches!(check.status, Status::Pass | Status::Unchecked)
    });
    let sections = [
        ("Failed", Vec::from_iter(with(Status::Fail))),
        ("Missing", with(Status::Missing).filter(|check| check.claim != "numbers").collect()),
        (
            "Unchecked differences",
            with(Status::Unchecked).filter(|it| it.differences > 0).collect(),
        ),
        ("Notes", remarks.collect()),
    ];
    for (heading, checks) in sections.into_iter().filter(|(_, checks)| !checks.is_empty()) {
        blocks.push(Block::Heading(heading.to_owned(), Vec::new()));
        blocks.extend(checks.iter().take(SHOWN).map(|check| Block::Note(line(check))));
        blocks.extend(rest(checks.len()));
    }
    let verdict = if verification.verdict == Verdict::Pass { "PASS" } else { "FAIL" };
    blocks.push(Block::Heading(verdict.to_owned(), Vec::from_iter(unchecked(verification))));
    blocks.push(Block::Paragraph(summary(verification)));
    blocks
}

fn subjects(checks: &[Check], blocks: &mut Vec<Block>) {
    // The rows of a long table are all alike, and what fails is spelled out below.
    let count =
        |name: fn(&Check) -> &String| HashSet::<_>::from_iter(checks.iter().map(name)).len();
    let by_claim = count(|check| &check.subject) > SHOWN
        && count(|check| &check.claim) <= SHOWN
        && checks.iter().all(|check| check.claim != "sha256");
    let (mut rows, mut positions) = (Vec::new(), HashMap::new());
    for check in checks {
        let name = if by_claim { &check.claim } else { &check.subject };
        let position = *positions.entry(name).or_insert_with(|| {
            rows.push((name, [0_usize; 4]));
            rows.len() - 1
        });
        let counts = rows[position].1.iter_mut().zip(STATUSES);
        counts.for_each(|(count, status)| *count += usize::from(check.status == status));
    }
    rows.sort_by_key(|&(_, [_, failed, missing, _])| (failed == 0, missing == 0));
    let cells = rows.iter().take(SHOWN).map(|(subject, counts)| {
        let [a, b, c, d] = counts.map(|count| match count {
            0 => Cell::from("-"),
            _ => count.to_string().into(),
        });
        [Cell::Name((*subject).clone(), NAME_ROOM), a, b, c, d]
    });
    let [a, b, c, d] = ["Pass", "Fail", "Missing", "Unchecked"].map(|title| (title, Align::Right));
    let first = if by_claim { "Claim" } else { "Subject" };
    blocks.push(Block::Table(Table::new([(first, Align::Left), a, b, c, d], cells)));
    blocks.extend(rest(rows.len()));
}

fn rest(count: usize) -> Option<Block> {
    let more = count.checked_sub(SHOWN).filter(|&more| more > 0)?;
    Some(Block::Note(format!("And {more} more; --format json lists them all.")))
}

fn line(check: &Check) -> String {
    let Check { subject, claim, note, .. } = check;
    match (check.status, note) {
        (Status::Missing, Some(note)) => format!("- {subject}: {note}."),
        (Status::Pass, Some(note)) if claim == "sha256" => format!("- {subject}: {note}."),
        (Status::Pass, Some(note)) => format!("- {subject}, {claim}: {note}."),
        _ => format!("- {subject}, {claim}: {}.", detail(check)),
    }
}

pub(crate) fn detail(check: &Check) -> String {
    let shown = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let (expected, found) = (shown(&check.expected), shown(&check.found));
    let values = match check.status {
        _ if check.expected.is_null() && check.found.is_null() => None,
        Status::Fail => Some(format!("stated {expected}, found {found}")),
        Status::Pass => Some(found),
        Status::Unchecked if check.differences > 0 => {
            Some(format!("{found} recomputed, {expected} as stated"))
        }
        Status::Unchecked => Some(expected),
        Status::Missing => None,
    };
    Vec::from_iter(values.into_iter().chain(check.note.clone())).join("; ")
}

/// Stands beside the verdict, which these differences do not change.
pub(crate) fn unchecked(verification: &Verification) -> Option<String> {
    let count = verification.unchecked_differences;
    (count > 0).then(|| format!("{} unchecked", counted(count, "difference")))
}

pub(crate) fn summary(verification: &Verification) -> String {
    let is_missing = |check: &Check| check.status == Status::Missing && check.claim == "numbers";
    let release = verification.other_release.as_ref().map(|release| {
        let count = counted(verification.unchecked_differences, "difference");
        format!(
            "It names another release, {release:.40}, so only its claims must hold: {count} \
             unchecked."
        )
    });
    let stated = (verification.checks.iter().any(is_missing))
        .then(|| "The numbers of a missing file stand as stated, not recomputed.".to_owned());
    Vec::from_iter([outcome(verification)].into_iter().chain(release).chain(stated)).join(" ")
}

/// Only a checked signature makes evidence authentic.
fn outcome(verification: &Verification) -> String {
    let [passed, failed, missing, _] = STATUSES.map(|status| verification.count(status));
    let lacking = format!("Files are missing for {}", counted(missing, "check"));
    if failed > 0 {
        return format!("The evidence does not hold: {} failed.", counted(failed, "check"));
    } else if passed == 0 {
        return "Nothing could be checked. Name the files, or their folder, after the evidence."
            .to_owned();
    } else if verification.verdict == Verdict::Fail {
        return format!("{lacking}. Name them or their folder, or give --allow-missing.");
    }
    let extent = match missing {
        0 if verification.is_published => {
            "No number was recomputed from raw logs. The result is consistent with itself"
                .to_owned()
        }
        0 if verification.unchecked_differences > 0 => {
            "The claims are consistent with the files".to_owned()
        }
        0 => "The evidence is consistent with its files".to_owned(),
        _ => format!("{lacking}. What could be checked is consistent"),
    };
    match &verification.signer {
        Some(signer) => format!("{extent}, and authentic: it was signed by {signer}."),
        None => format!("{extent}. No signature was checked, so anyone could have made it."),
    }
}
