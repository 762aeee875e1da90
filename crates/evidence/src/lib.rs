//! Evidence binds numbers to the files that they came from, so that anyone can recompute them.
//!
//! Three kinds are read: kerntime's own in-toto Statement, `SHA256SUMS`, and a qualification
//! report. The crate touches no file or clock: the caller lends it [`Files`] and the time.

mod document;
mod files;
mod locate;
mod mismatch;
pub mod qualification;
pub mod signature;
pub mod statement;
pub mod sums;
mod verification;

use serde_json::Value;

pub use crate::document::{MAX_DOCUMENT_BYTES, decode_text};
pub use crate::files::{Content, File, Files, Fingerprint};
use crate::qualification::Qualification;
use crate::signature::Signed;
use crate::statement::Statement;
pub use crate::verification::{Check, Status, Verdict, Verification};

/// Why nothing could be sealed or verified. The caller knows the file's name.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    pub fn new(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}

/// A document that says which files there were, and what they showed.
pub struct Evidence(Kind);

enum Kind {
    Statement(Box<Statement>),
    Sums(Vec<locate::Subject>),
    Qualification(Qualification),
}

impl Evidence {
    /// Tells the kind by the content.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        const KINDS: &str =
            "give the file that `kerntime seal` wrote, SHA256SUMS or a qualification report first";
        let text = decode_text(bytes).map_err(|why| Error(format!("{why}; {KINDS}")))?;
        if !text.trim_start().starts_with(['{', '[']) {
            return match sums::parse(&text)? {
                Some(subjects) => Ok(Self(Kind::Sums(subjects))),
                None => Err(Error(format!("it is neither JSON nor a list of hashes; {KINDS}"))),
            };
        }
        let json: Value = document::parse_json(&text)?;
        let has = |key| json.get(key).is_some();
        Ok(Self(if has("_type") {
            Kind::Statement(Box::new(Statement::from_json(json)?))
        } else if has("profiled_models") {
            Kind::Qualification(Qualification::from_json(json)?)
        } else {
            let what = if has("traces") { "a report" } else { "a trace or other JSON" };
            return Err(Error(format!("it is {what}, not evidence; {KINDS}")));
        }))
    }

    /// Checks the files and recomputes the claims. `name` is what to call the evidence itself.
    pub fn verify(
        &self,
        name: &str,
        files: &impl Files,
        signed: Signed,
        allow_missing: bool,
    ) -> Result<Verification, Error> {
        let mut checks = match &self.0 {
            Kind::Statement(statement) => statement.verify(name, files)?,
            Kind::Sums(subjects) => locate::verify(subjects, files, |_, _| Vec::new())?,
            Kind::Qualification(report) => report.verify(name, files)?,
        };
        let (check, signer) = signed.into_check(name);
        checks.push(check);
        Ok(Verification::new(name, checks, signer, allow_missing))
    }
}

/// Refuses numbers that follow definitions which this release does not have.
fn known_method(method: u32) -> Result<(), Error> {
    match method {
        kerntime_analysis::METHOD => Ok(()),
        _ => Err(Error(format!(
            "its numbers follow method {method}, and this release knows method {}; update kerntime",
            kerntime_analysis::METHOD
        ))),
    }
}
