//! Warnings: each says what happened and what that does to the numbers. A clean trace gets none.

mod capture;
mod damage;
mod steps;

pub(crate) use capture::of_capture;
pub(crate) use damage::of_damage;
pub(crate) use steps::of_steps;

use crate::Warning;

fn warning(code: &str, count: u64, message: impl Into<String>) -> Warning {
    Warning { code: code.to_owned(), count, message: message.into() }
}

/// "1 event", "2 events".
fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
