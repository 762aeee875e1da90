//! Simulated Kineto traces with known answers.
//!
//! A [`Job`] is played on a model of one CPU thread and two GPU streams. Its [`Truth`] comes from
//! that model's own bookkeeping, and this crate depends on no other of the project, so it shares
//! no mistake with the analysis. Every trace says that it is simulated.

mod fault;
mod job;
mod machine;
mod writer;

pub use fault::Fault;
pub use job::{Job, StepTruth, Truth};
