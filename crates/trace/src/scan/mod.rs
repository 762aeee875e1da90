//! The streaming scanner for the Chrome Trace Event Format.
//!
//! [`Scanner`] joins blocks of text, `document` follows the top level, `events` reads the event
//! list through `layout` or else `fields`, and a [`Scout`] reads ahead on another thread.

mod ahead;
mod blocks;
mod document;
mod events;
pub(crate) mod fields;
mod layout;

pub(crate) use ahead::{ScannedRun, Scout};
pub(crate) use blocks::Scanner;
