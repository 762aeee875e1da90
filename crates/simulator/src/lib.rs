//! Simulated Kineto traces with known answers.
//!
//! A [`Job`] is played on a model of one CPU thread and two GPU streams. Its [`Truth`] comes from
//! that model's own bookkeeping, and this crate depends on no other of the project, so it shares
//! no mistake with the analysis. A [`Cluster`] is many of them that meet in collectives. Every
//! trace says that it is simulated.

mod cluster;
mod fault;
mod job;
mod machine;
mod ranks;
mod writer;

pub use cluster::{Cluster, ClusterTruth, Delay, Layout, Straggler};
pub use fault::Fault;
pub use job::{Job, StepTruth, Truth};
