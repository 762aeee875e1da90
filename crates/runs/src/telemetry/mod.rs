//! Samples of utilisation, memory, power and temperature.

use serde::{Deserialize, Serialize};

/// The samples in one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Telemetry {
    /// The file, named as a trace would be.
    pub file: String,
    /// The size of the file as stored.
    pub size_bytes: u64,
    /// The hash of the file as stored.
    pub sha256: String,
}
