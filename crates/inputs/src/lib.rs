//! What each file is, and which files make a report. Every command and the page go through here.
//!
//! [`read`] takes one file to a result or a [`Refusal`], [`select`] decides what follows from the
//! files around it, and [`report`] or [`side`] puts the results together. No file drops out on the
//! way: each is a result, a bystander, or unread with a reason.
//!
//! It opens nothing itself, so that it builds for wasm.

mod archive;
mod assemble;
mod detect;
mod entry;
mod file;
mod kind;
mod names;
mod other_tools;
mod read;
mod refusal;
mod repeats;
mod select;

pub use archive::{Packed, unpack};
pub use assemble::{mark_unread, report, report_of_share, side};
pub use entry::{Content, Entry, Hashed, Holding};
pub use file::{File, keep_folders};
pub use kind::{Kind, kind_of};
pub use names::is_draft;
pub use read::{Reader, read};
pub use refusal::Refusal;
pub use repeats::{count_once, may_stand_for};
pub use select::{select, select_share};
