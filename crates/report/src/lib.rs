//! The report document: the results of any number of inputs. Its JSON is a stable format; this
//! crate's API is not.

use kerntime_analysis::{Analysis, METHOD};
use serde::{Deserialize, Serialize};

pub const SCHEMA: &str = "kerntime.report/1";

/// What `kerntime report --format json` writes. Later releases may add fields and enum values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Report {
    /// The name and version of this format.
    #[cfg_attr(feature = "schema", schemars(extend("const" = SCHEMA)))]
    pub schema: String,
    /// The version of the metric definitions behind the numbers.
    pub method: u32,
    /// The traces, in the order given; those of a folder sorted by path.
    pub traces: Vec<TraceReport>,
    /// Inputs that gave no result. With any, the exit status is 2.
    pub errors: Vec<FileNote>,
    /// Files in a folder that are not traces.
    pub skipped: Vec<FileNote>,
}

/// The results of one trace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct TraceReport {
    /// The base name, the `/`-separated path within the folder given, or `-` for standard input.
    pub file: String,
    #[serde(flatten)]
    pub analysis: Analysis,
}

/// Why a file has no results.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct FileNote {
    /// The file, named as a trace would be.
    pub file: String,
    /// The cause, for people. The wording may change.
    pub message: String,
}

impl Default for Report {
    fn default() -> Self {
        Self {
            schema: SCHEMA.to_owned(),
            method: METHOD,
            traces: Vec::new(),
            errors: Vec::new(),
            skipped: Vec::new(),
        }
    }
}
