//! A trace with everything worked out once: each kernel's launch, operator and class, the host's
//! stacks, the merged timeline of each GPU, and the steps.
//!
//! [`Joined`] owns all of it, and holds positions instead of references,
//! so threads can share it. This crate promises no stable API.

mod activity;
mod calls;
mod comm;
mod cursor;
mod export;
mod gpu;
mod graph_kernels;
mod host;
mod intervals;
mod joined;
mod kernel_names;
mod launches;
mod origin;
mod records_end;
mod settings;
mod steps;
mod timeline;
mod user_code;
mod window;
mod work;

pub use activity::{Activity, Idle};
pub use calls::{Role, Roles};
pub use cursor::Cursor;
pub use export::export;
pub use gpu::Gpu;
pub use host::{Host, LOADER_WORDS, operator_in};
pub use intervals::Union;
pub use joined::Joined;
pub use kernel_names::{demangle, family, short_name};
pub use launches::Launches;
pub use origin::{Origin, is_module_frame, module_class};
pub use settings::{Settings, StepMarker, Window, parse_steps};
pub use steps::{Batch, Mark, StepSource, StepsError, WindowSource, batch_of, tokens_of};
pub use timeline::Timeline;
pub use user_code::{is_generated, is_user_code};
pub use window::{GpuWindow, Unrecorded};
pub use work::{Class, JoinedWork, LaunchId, Links};
