//! Windows has no process groups. A timeout ends the command's tree of processes; nothing does if
//! kerntime itself is killed.

use std::io;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

use anyhow::Result;

pub(super) struct Group;

impl Group {
    pub fn new(_: &Path) -> io::Result<Self> {
        Ok(Self)
    }

    pub fn adopt(&self, _: &mut Command) {}

    pub fn end(&self, command: &mut Child) -> Result<()> {
        if command.try_wait()?.is_none() {
            let id = command.id().to_string();
            let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &id]).output();
            let _ = command.kill();
        }
        Ok(())
    }
}

pub(crate) fn end_strays(_: &Path) -> Result<()> {
    Ok(())
}

pub(super) fn shell_status(status: ExitStatus) -> i32 {
    status.code().unwrap_or(255)
}
