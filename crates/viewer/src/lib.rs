//! The engine behind the page. It holds the files given, and answers the page's questions.
//!
//! The same [`Session`] runs as WebAssembly in a worker and natively in `kerntime view`, and both
//! speak the JSON of `protocol`. It reaches files through [`Source`] alone.

mod archive;
mod captures;
mod compare;
mod download;
mod entry;
mod events;
mod kernel_time;
mod options;
mod protocol;
mod session;
mod state;
mod timeline;
mod verify;
#[cfg(target_arch = "wasm32")]
mod wasm;
mod whatif;

pub use entry::{Arrival, Results, Source};
pub use session::Session;
