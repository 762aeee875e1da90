//! A report as text, Markdown, HTML, CSV or JSON.
//!
//! `page` decides what people are shown, and `text`, `markdown` and `html` draw it. Every string is
//! taken to come from a trace, and is escaped by the format that writes it.

pub mod benchmark;
mod ci;
mod csv;
pub mod diff;
mod elide;
mod escape;
pub mod gate;
pub mod html;
mod json;
mod markdown;
mod page;
pub mod rows;
pub mod statement;
mod svg;
mod table_data;
mod text;
mod top;
mod units;
pub mod verification;

pub use csv::csv;
pub use escape::printable;
pub use json::{json, write_json};
pub use markdown::markdown;
pub use page::{TableName, View};
pub use table_data::{table_columns, table_csv};
pub use text::text;
pub use top::json_top;
pub use units::duration;
