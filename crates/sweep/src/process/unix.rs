//! An attempt's processes: its process group and, on Linux, those that left it, as torchrun's
//! workers do. Those are known by a variable in their environment.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{Pid, getpgid};

use super::{MARKER, wait_until};

/// For launchers to end their workers, and for `record` to write its traces.
const GRACE: Duration = Duration::from_secs(10);
/// A killed process can take this long to give back a large GPU's memory.
const PATIENCE: Duration = Duration::from_secs(120);

/// Leads the group, and waits for its input to close, which it does however we die. It is a shell
/// so that `pkill kerntime` spares it. No value of a sweep is ever part of this text. It spares
/// the processes of another group, since a resumed sweep may already be using the same folder.
const GUARD: &str = r#"
trap '' HUP INT TERM
read -r line
kill -TERM 0
sleep 2
for file in $(grep -lsxzF -e "$MARK" /proc/[0-9]*/environ); do
    grep -qsxzF -e "KERNTIME_ATTEMPT_GROUP=$$" "$file" || continue
    file=${file#/proc/}
    kill -KILL "${file%/*}"
done
kill -KILL 0
"#;

pub(super) struct Group {
    /// Until it is waited for, no other group can get its number.
    guard: Child,
    folder: PathBuf,
}

impl Group {
    pub fn new(folder: &Path) -> io::Result<Self> {
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", GUARD]).env("MARK", mark(folder)).current_dir("/").process_group(0);
        guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { guard: guard.spawn()?, folder: folder.to_owned() })
    }

    fn id(&self) -> Pid {
        Pid::from_raw(self.guard.id() as i32)
    }

    pub fn adopt(&self, command: &mut Command) {
        command.process_group(self.id().as_raw());
        command.env("KERNTIME_ATTEMPT_GROUP", self.id().to_string());
    }

    /// Asks whatever still runs to end, then makes it.
    pub fn end(&self, command: &mut Child) -> Result<()> {
        let _ = killpg(self.id(), Signal::SIGTERM);
        for stray in marked(&self.folder).filter(|&pid| getpgid(Some(pid)) != Ok(self.id())) {
            let _ = kill(stray, Signal::SIGTERM);
        }
        wait_until(GRACE, || {
            !matches!(command.try_wait(), Ok(None)) && marked(&self.folder).next().is_none()
        });
        let _ = killpg(self.id(), Signal::SIGKILL);
        let _ = command.kill();
        end_strays(&self.folder)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = killpg(self.id(), Signal::SIGKILL);
        let _ = self.guard.wait();
    }
}

/// Kills what is left of the attempt in `folder`, and waits, so that the next has the GPUs alone.
pub(crate) fn end_strays(folder: &Path) -> Result<()> {
    let are_gone = wait_until(PATIENCE, || {
        marked(folder).filter(|&pid| kill(pid, Signal::SIGKILL).is_ok()).count() == 0
    });
    ensure!(
        are_gone,
        "a process of the attempt in {} does not end, and would disturb the next; check the GPU and its driver, then resume",
        folder.display()
    );
    Ok(())
}

pub(super) fn shell_status(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(255)
}

fn mark(folder: &Path) -> std::ffi::OsString {
    [MARKER.as_ref(), "=".as_ref(), folder.as_os_str()].into_iter().collect()
}

/// None where there is no `/proc`.
fn marked(folder: &Path) -> impl Iterator<Item = Pid> {
    let mark = mark(folder);
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let environment = fs::read(entry.path().join("environ")).ok()?;
        let is_marked = environment.split(|&byte| byte == 0).any(|it| it == mark.as_bytes());
        is_marked.then(|| Pid::from_raw(pid))
    })
}
