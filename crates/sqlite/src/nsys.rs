//! Has Nsight Systems export a report, whose own format is closed.

use std::io::ErrorKind;
use std::path::{Path, absolute};
use std::process::{Command, Stdio};

use kerntime_trace::{Error, Foreign};

const PROGRAM: &str = "nsys";

pub(crate) fn export(report: &Path, database: &Path) -> Result<(), Error> {
    let mut command = Command::new(PROGRAM);
    command.args(["export", "--type", "sqlite", "--force-overwrite", "true", "--output"]);
    let ended = match command.arg(database).arg(absolute(report)?).stdin(Stdio::null()).output() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Err(Error::NotATrace(Foreign::NsightReport));
        }
        ended => ended.map_err(|error| Error::NsightExport(error.to_string()))?,
    };
    if ended.status.success() && database.metadata().is_ok_and(|it| it.len() > 0) {
        return Ok(());
    }
    // What it prints has paths, which a stored report must not hold.
    Err(Error::NsightExport(format!("{}; run it yourself to see why", ended.status)))
}
