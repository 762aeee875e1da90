//! `kerntime trigger`.

use std::process::ExitCode;

use anyhow::Result;
use kerntime_render::printable;

use super::flags::Trigger;
use crate::output::{self, Destination};

pub fn run(flags: &Trigger) -> Result<ExitCode> {
    let mut status = ExitCode::SUCCESS;
    for answer in kerntime_recorder::trigger(&flags.folder, flags.duration)? {
        match answer {
            Ok(traces) => traces.iter().try_for_each(|trace| {
                Destination::Stdout.write(&format!("{}\n", printable(&trace.to_string_lossy())))
            })?,
            Err(error) => {
                output::error(&format!("{error:#}"));
                status = ExitCode::from(crate::COULD_NOT_RUN);
            }
        }
    }
    Ok(status)
}
