//! Exact GPU activity from a Chrome trace of PyTorch, JAX, TensorFlow or ROCm's rpd.
//!
//! [`Trace::read`] streams plain, gzip or zstd bytes into a compact form, hashing them and
//! repairing common damage on the way. [`Trace::analyse`] merges the kernel intervals, in integer
//! nanoseconds, into an [`Analysis`] of each GPU and each step, with [`Finding`]s on why it waited.
//!
//! ```
//! use kerntime_analysis::{Options, Trace};
//!
//! // In a step of 100 µs, two kernels overlap from 30 µs to 40 µs.
//! let json = r#"{"traceEvents": [
//!   {"ph": "X", "cat": "user_annotation", "name": "ProfilerStep#1", "pid": 7, "ts": 0, "dur": 100},
//!   {"ph": "X", "cat": "kernel", "name": "gemm", "pid": 0, "ts": 10, "dur": 30},
//!   {"ph": "X", "cat": "kernel", "name": "ncclAllReduce", "pid": 0, "ts": 30, "dur": 40}
//! ]}"#;
//!
//! let options = Options::default();
//! let analysis = Trace::read(json.as_bytes(), &options)?.analyse(&options)?;
//!
//! let activity = &analysis.devices[0].in_window;
//! assert_eq!(activity.activity_ratio, Some(0.6));
//! assert_eq!(activity.compute_ns, 30_000);
//! assert_eq!(activity.exposed_comm_ns, 30_000);
//! assert!(analysis.warnings.is_empty());
//! # Ok::<(), kerntime_analysis::Error>(())
//! ```
//!
//! The crate touches no files, clocks or environment, and builds for `wasm32-unknown-unknown`.
//! The results serialise to the JSON of `kerntime report`; the project's `docs/metrics.md`
//! defines every number.

#![deny(missing_docs)]

mod collectives;
mod device;
mod error;
mod findings;
mod gpu_facts;
mod odd_steps;
mod operator_calls;
mod options;
mod outside;
mod results;
mod statistics;
mod tables;
mod trace;
mod warnings;

pub use device::measure;
pub use error::{Error, ErrorKind};
pub use findings::{AdviceError, follow_advice, is_about_kernels, takes_a_factor, telling_words};
pub use kerntime_joined::Window;
pub use operator_calls::OperatorCalls;
pub use options::Options;
pub use results::*;
pub use tables::{Allocation, Flame, FrameKind, MemoryPeak, TableRow, kernel_source, tidy_shapes};
pub use trace::{Trace, analyse};
pub use warnings::file_warnings;

/// The version of the metric definitions that this release follows.
pub const METHOD: u32 = 1;
