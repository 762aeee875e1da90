//! The parts of the page that hold results.

use kerntime_analysis::Device;
use kerntime_compare::diff::Diff;
use kerntime_evidence::{Status, Verification};
use kerntime_report::{FullReport, TraceReport};
use maud::{Markup, html};

use super::links::Links;
pub use super::listing::TableQuery;
pub use super::overview::by_rank;
use super::verification::Standing;
use super::{blocks, listing, overview};
use crate::elide::told_apart;
use crate::escape::printable;
use crate::page::layout::Detail;
pub use crate::page::{LATEST_ARRIVAL, named_selector};
use crate::page::{TableName, tables};
use crate::units::counted;

pub fn report(report: &FullReport) -> String {
    overview::of_report(report, Links::Timeline).into_string()
}

pub fn trace(trace: &TraceReport, position: usize) -> String {
    super::trace::draw(trace, position, Detail::Summary, Links::Timeline).into_string()
}

pub fn table(name: TableName, device: &Device, query: &TableQuery) -> String {
    listing::page(&tables::linked(name, device, query.trace), query).into_string()
}

/// Goes before a table that was taken from evidence.
pub fn as_stated() -> String {
    blocks::draw(&crate::page::as_stated(), Links::None).into_string()
}

pub fn diff(diff: &Diff) -> String {
    blocks::of_diff(diff).into_string()
}

/// Each kernel's name as its table shows it.
pub fn kernel_names(device: &Device) -> Vec<String> {
    told_apart(device.kernels.iter().map(|it| (&*it.short_name, &*it.name)))
}

/// A verification, or why it could not be made.
pub type Outcome = Result<Verification, String>;

/// The worst of all: its class in the style sheets, and its word.
pub fn verdict(outcomes: &[Outcome]) -> Option<(&'static str, &'static str)> {
    outcomes.iter().map(standing).min().map(Standing::words)
}

fn standing(outcome: &Outcome) -> Standing {
    outcome.as_ref().map_or(Standing::Failed, Standing::new)
}

/// One verdict for all, and then each, the worst first. What passed is folded, unless all did.
pub fn verifications(outcomes: &[Outcome]) -> String {
    let mut all = Vec::from_iter(outcomes);
    all.sort_by_key(|it| (standing(it), it.as_ref().map(|it| &it.evidence).ok()));
    let [worst, _, ..] = all[..] else {
        return String::from_iter(all.into_iter().map(|it| verification(it).into_string()));
    };
    let (worst, alike) =
        (standing(worst), all.iter().filter(|it| standing(it) == standing(worst)).count());
    let (tone, word) = worst.words();
    let piece = html! {
        div.overall.verdict.(tone) {
            h2 { (word) }
            p {
                @match worst {
                    Standing::Failed => { "Of " (all.len()) " pieces of evidence, " (alike) @if alike == 1 { " does" } @else { " do" } " not hold." },
                    Standing::Incomplete => { "Of " (all.len()) " pieces of evidence, " (alike) " cannot be checked in full." },
                    Standing::Passed => { "All " (all.len()) " pieces of evidence are consistent." },
                }
            }
        }
        @for outcome in all {
            @match outcome {
                Ok(passed) if standing(outcome) == Standing::Passed && worst != Standing::Passed => details {
                    summary { (printable(&passed.evidence)) small { " · its own checks hold" } }
                    (verification(outcome))
                },
                _ => (verification(outcome)),
            }
        }
    };
    piece.into_string()
}

fn verification(outcome: &Outcome) -> Markup {
    let verification = match outcome {
        Ok(verification) => verification,
        Err(why) => return html! { div.verdict.fail { p { (printable(why)) "." } } },
    };
    let summary =
        match [Status::Fail, Status::Missing, Status::Pass].map(|it| verification.count(it)) {
            [0, (1..), _] => {
                "Some of its files are missing, so their numbers stand as stated. Add them, and \
                        they are checked at once."
                    .to_owned()
            }
            [0, 0, 0] => "Nothing could be checked. Add the files that it speaks of.".to_owned(),
            _ => crate::page::verification::summary(verification),
        };
    super::verification::draw(verification, &summary)
}

/// Says which numbers were only read from the reports in `stored`, and where evidence is judged.
pub fn origin(stored: &[String], has_evidence: bool) -> String {
    let piece = html! {
        @if !stored.is_empty() || has_evidence {
            p.warning.origin {
                @if let [first, rest @ ..] = stored {
                    "The results in " (printable(first))
                    @if !rest.is_empty() { " and " (counted(rest.len(), "more file")) }
                    " are shown as stated, not recomputed. "
                }
                @if has_evidence { a href="#verify" { "Verify" } " says whether what was stated holds." }
            }
        }
    };
    piece.into_string()
}
