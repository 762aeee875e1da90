//! Runs one command to its end or its time limit, and leaves none of its processes behind.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "windows.rs")]
mod system;

use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};

use self::system::Group;
pub(crate) use self::system::end_strays;

/// Tells the command its folder, and marks every process that descends from it.
const MARKER: &str = "KERNTIME_ATTEMPT_DIR";
/// A scheduler signals a job's processes one after another, within about this long.
const SIGNAL_SPREAD: Duration = Duration::from_millis(300);

pub(crate) struct Exit {
    /// As a shell gives it: 128 and the signal's number, if one ended the command.
    pub status: i32,
    pub timed_out: bool,
    pub duration: Duration,
}

pub(crate) fn run(mut command: Command, folder: &Path, limit: Option<Duration>) -> Result<Exit> {
    let group = Group::new(folder).context("cannot start /bin/sh, which guards each attempt")?;
    group.adopt(command.env(MARKER, folder));
    let started = Instant::now();
    let mut child = command.spawn().map_err(|error| explain(&command, &error))?;
    let limit = limit.unwrap_or(Duration::MAX);
    let timed_out = !wait_until(limit, || !matches!(child.try_wait(), Ok(None)));
    let duration = started.elapsed();
    group.end(&mut child)?;
    let status = system::shell_status(child.wait().context("cannot wait for the command")?);
    if status > 128 && !timed_out {
        // If the whole job is being ended, so are we, and the attempt is not to blame.
        thread::sleep(SIGNAL_SPREAD);
    }
    Ok(Exit { status, timed_out, duration })
}

fn explain(command: &Command, error: &io::Error) -> anyhow::Error {
    let cause = match error.kind() {
        ErrorKind::NotFound => "no such program; check its name and PATH".to_owned(),
        _ => format!("cannot be run: {error}"),
    };
    anyhow!("{}: {cause}", command.get_program().display())
}

/// Whether `is_done` came true in time. It is asked less often as time goes on.
fn wait_until(patience: Duration, mut is_done: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !is_done() {
        let waited = started.elapsed();
        if waited >= patience {
            return false;
        }
        thread::sleep((waited / 100).clamp(Duration::from_millis(1), Duration::from_millis(50)));
    }
    true
}
