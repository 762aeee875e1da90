//! Results as HTML: whole files that open from disk, and the same markup in pieces for the page.
//!
//! maud escapes every string by construction. No markup has a script or an inline style.

mod blocks;
pub mod details;
pub mod kernel_time;
mod links;
mod listing;
mod overview;
pub mod pieces;
pub mod prediction;
mod trace;
mod verification;

use kerntime_compare::check::{Gate, Status};
use kerntime_compare::diff::Diff;
use kerntime_evidence::Verification;
use kerntime_report::{FullReport, Given};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::links::Links;
use crate::escape::printable;

const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

/// The style sheet of every result.
pub fn style() -> String {
    [crate::svg::STYLE, include_str!("report.css")].join("\n")
}

pub fn report(report: &FullReport) -> String {
    let title = match &report.traces[..] {
        [only] => &only.file,
        _ => "Report",
    };
    document(title, overview::of_report(report, Links::Sections))
}

pub fn diff(diff: &Diff) -> String {
    document(&format!("{} → {}", diff.before, diff.after), blocks::of_diff(diff))
}

/// The verdict, and beneath it what was checked, which says why.
pub fn gate(gate: &Gate, inputs: &[Given]) -> String {
    let all = crate::gate::blocks(gate);
    let (title, rest) = all.split_at(1);
    let tone = match gate.verdict {
        Status::Pass | Status::Allowed => "pass",
        Status::Inconclusive => "missing",
        Status::Fail | Status::Unusable => "fail",
    };
    let body = html! {
        div class={ "verdict " (tone) } { (blocks::draw_all(title, Links::None)) }
        (blocks::draw_all(rest, Links::None))
        @for input in inputs { section { br; (overview::of_report(&input.report.in_full(), Links::None)) } }
    };
    document("Check", body)
}

pub fn verification(verification: &Verification) -> String {
    let summary = crate::page::verification::summary(verification);
    document(&verification.evidence, verification::draw(verification, &summary))
}

fn document(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (printable(title)) " · kerntime" }
                style { (PreEscaped(style())) }
            }
            body {
                main { (body) }
                footer { "Made by kerntime " (env!("CARGO_PKG_VERSION")) }
            }
        }
    };
    page.into_string() + "\n"
}
