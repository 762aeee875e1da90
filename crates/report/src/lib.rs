//! The documents above single traces: the report, the difference of two, and a check against
//! budgets or a baseline. Their JSON is a stable format; this crate's API is not.

pub mod check;
pub mod diff;
mod document;
mod input;
mod metric;
mod noise;
mod side;

pub use document::{FileNote, Report, StoredError, TraceReport};
pub use input::{Content, Unread, read_input};
pub use kerntime_runs::Unit;
pub use metric::Metric;
pub use side::Given;
