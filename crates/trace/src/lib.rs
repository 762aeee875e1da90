//! Bytes to a [`Trace`]: sniffing, decompression, hashing and scanning, in one streaming pass.
//!
//! The result depends on the bytes alone, never on how they arrive or how many threads read them.
//! This crate serves `kerntime-analysis` and promises no stable API.

mod clocks;
mod copies;
mod correlations;
mod damage;
mod details;
mod error;
mod export;
mod format;
mod ignored;
mod impossible;
mod json;
mod limits;
mod model;
mod names;
mod nvtx_operator;
mod parallel;
mod pipeline;
mod producers;
pub mod rocprof;
mod rows;
mod scan;
mod sniff;
mod source;
mod stream_order;
mod table;
mod time;
pub mod write;
mod xplane;

pub use copies::{CopyKind, Direction};
pub use damage::{Damage, Fault};
pub use details::{Collective, DeviceProperties, GraphNode, Input, LaunchConfig, OperatorInputs};
pub use error::Error;
pub use export::{EXPORT_KEY, PREDICTION_KEY, Selection, export};
pub use format::{Format, OnDisk};
pub use ignored::IgnoredCount;
pub use limits::{Limits, Reading};
pub use model::{Capture, Metadata, Producer, Thread, Trace};
pub use names::{NameId, Names};
pub use nvtx_operator::NvtxOperator;
pub use parallel::{both, side_by_side};
pub use pipeline::{
    DiskReader, StoredText, StoredTrace, read, read_stored_text, read_text, read_with_disk,
};
pub use rows::{
    ApiCall, AutogradLink, GpuAnnotation, HostEvent, HostKind, MemorySample, NamedLaunch,
    NvmlSample, OptionalInt, Overhead, SyncKind, Synchronisation, ThreadId, Work, WorkKind,
    is_profiler_step,
};
pub use sniff::Foreign;
pub use source::Compression;
pub use table::{Id, Table};
pub use time::Span;
