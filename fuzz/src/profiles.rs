//! The formats of other profilers. They keep the laws of any trace, from seeds of their own.

use crate::{Target, scanner};

pub const XPLANE: Target = Target { name: "xplane", ..scanner::TARGET };
pub const ROCPROF: Target = Target { name: "rocprof", ..scanner::TARGET };
