//! Hardware diagnostics, from `dcgmi diag`.

use serde::{Deserialize, Serialize};

use crate::Outcome;

/// One run of the diagnostic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Diagnostic {
    /// The file, named as a trace would be.
    pub file: String,
    /// The size of the file as stored.
    pub size_bytes: u64,
    /// The hash of the file as stored.
    pub sha256: String,
    /// `complete` only if it passed, and `failed` only if a test did.
    pub outcome: Outcome,
}
