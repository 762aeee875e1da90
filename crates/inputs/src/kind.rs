//! What a file is, without reading its results: enough to know whether it may be replaced.

use std::io::{self, Read};

use kerntime_trace::{EXPORT_KEY, Error, Foreign, PREDICTION_KEY, Reading};

use crate::detect::Head;
use crate::names::Name;
use crate::read::Input;
use crate::{File, Reader};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A trace that `kerntime export` wrote.
    Export,
    /// A trace that `kerntime whatif` saved.
    Prediction,
    /// Any other trace, whole or not.
    Trace,
    Log,
    /// Results in a published form, such as a benchmark table.
    Published,
    /// A stored report, or evidence.
    Report,
    Parquet,
    /// A profile, an archive, a checkpoint, or whatever else no command writes.
    Binary,
    /// Anything else, or nothing.
    Text,
}

pub fn kind_of(file: &File, source: impl Read) -> io::Result<Kind> {
    let (head, whole) = Head::read(source)?;
    if head.has_events() && !head.starts_as_stored() {
        let marks = [(PREDICTION_KEY, Kind::Prediction), (EXPORT_KEY, Kind::Export)];
        let marked =
            marks.into_iter().find(|(key, _)| head.has(format!("\n\"{key}\": ").as_bytes()));
        return Ok(marked.map_or(Kind::Trace, |(_, kind)| kind));
    } else if head.starts_as_stored() {
        return Ok(Kind::Report);
    } else if head.is_binary() {
        return Ok(if head.is_parquet() { Kind::Parquet } else { Kind::Binary });
    }
    let read = || kerntime_trace::read(&head.0[..], &Reading::default());
    if head.is_profile() || matches!(read(), Err(Error::NotATrace(Foreign::ExecutionTrace))) {
        return Ok(Kind::Trace);
    }
    // Our own text may quote a crash, below a title whose facts are set apart by dots.
    let is_of_a_crash = |text: &str| {
        Name::new(file.own_name()).is_of_output()
            && !text.lines().next().is_some_and(|title| title.contains(" · "))
            && kerntime_logs::bad_ending(text).is_some()
    };
    let run_options = &Default::default();
    let reader = Reader { reading: Reading::default(), run_options, disk: None };
    Ok(match (Input { file, head: &head, reader: &reader }).text(whole) {
        Ok(Some(stored)) if kerntime_published::Format::detect(&stored.text).is_some() => {
            Kind::Published
        }
        Ok(Some(stored)) if kerntime_logs::recognises(&stored.text, run_options) => Kind::Log,
        Ok(Some(stored)) if stored.text.contains("\"traceEvents\":") => Kind::Trace,
        Ok(Some(stored)) if is_of_a_crash(&stored.text) => Kind::Log,
        Ok(Some(_)) => Kind::Text,
        Ok(None) => Kind::Log,
        Err(_) => Kind::Binary,
    })
}
