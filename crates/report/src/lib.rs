//! The documents above single traces: the report, the difference of two, and a check against
//! budgets or a baseline. Their JSON is a stable format; this crate's API is not.

pub mod check;
pub mod diff;
mod document;
mod metric;
mod noise;
mod side;

pub use document::{FileNote, Report, StoredError, TraceReport};
pub use metric::{Metric, Unit};
pub use side::Given;
