//! What a change would gain: a trace as a graph of dependencies, played again with other durations.
//!
//! A [`Graph`] has a node for each moment that matters, on the CPU and on the GPU, and an edge from
//! each thing that it had to wait for. A [`Change`] makes some edges longer or shorter, and its
//! [`Replay`] says how far each node moves. No two clocks are ever compared: ranks meet only through
//! how long each waited in a collective. `docs/whatif.md` states the model and what it leaves out.

mod build;
mod change;
mod collectives;
mod cuda_graphs;
mod graph;
mod operators;
mod pace;
mod path;
mod pieces;
mod replay;
mod results;
mod retime;
mod selector;
mod steps;

pub use build::{gpus_by_process, sample};
pub use change::Change;
pub use collectives::Arrival;
pub use graph::{Graph, Process};
pub use pieces::{PathKind, PathPiece, PathPlace};
pub use replay::Replay;
pub use results::{CriticalPath, PathKernel, PathOperator, PathParts, PathRank, PathStep};
pub use retime::Retiming;
pub use selector::{Scale, SelectorError};
pub use steps::Steps;
