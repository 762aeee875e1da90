//! Bytes to a [`Trace`]: sniffing, decompression, hashing and scanning, in one streaming pass.
//!
//! The result depends on the bytes alone, never on how they arrive or how many threads read them.
//! This crate serves `kerntime-analysis` and promises no stable API.

mod damage;
mod error;
mod json;
mod kineto;
mod limits;
mod model;
mod names;
mod pipeline;
mod scan;
mod sniff;
mod source;
mod time;
pub mod write;

pub use damage::{Damage, Fault};
pub use error::Error;
pub use limits::Limits;
pub use model::{ApiCall, Correlation, HostEvent, Metadata, Trace, Work, WorkKind};
pub use names::{NameId, Names};
pub use pipeline::{Reading, StoredTrace, read};
pub use sniff::Foreign;
pub use time::Span;
