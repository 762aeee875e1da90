//! Files are written as hidden drafts, and get their names only once all of them are whole.
//!
//! An error removes the drafts and, on Unix, so does a signal that asks us to end. What SIGKILL
//! leaves starts with `.kerntime-`, which readers of folders skip.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, bail};
use tempfile::{Builder, NamedTempFile, TempPath};

use crate::folder_lock::FolderLock;

/// Every draft that was made. While this is held, no signal that we handle ends the process.
static MADE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Files that belong together, such as evidence and its signature.
#[derive(Default)]
pub struct Drafts(Vec<Draft>);

struct Draft {
    file: TempPath,
    /// As the user gave it, and with its links followed.
    name: PathBuf,
    target: PathBuf,
}

impl Drafts {
    pub fn add(
        &mut self,
        path: &Path,
        produce: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        written_to(path, self.write(path, produce))
    }

    /// Gives each its name, in the order in which they were added. Two processes that write the
    /// same files take turns, so those that are left are all of one of them.
    pub fn finish(self) -> Result<()> {
        let mut lock = None;
        if let [first, _, ..] = &self.0[..] {
            let taken = FolderLock::take(folder_of(&first.target));
            written_to(&first.name, taken.map(|taken| lock = Some(taken)))?;
        }
        let _undisturbed = made();
        let renamed = self.0.into_iter().try_for_each(|Draft { file, name, target }| {
            written_to(&name, file.persist(target).map_err(Into::into))
        });
        drop(lock);
        renamed
    }

    fn write(
        &mut self,
        path: &Path,
        produce: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let existing = fs::metadata(path).ok();
        match &existing {
            // A device or a pipe must not be replaced.
            Some(it) if !it.is_file() => return write_all(File::create(path)?, produce),
            // Renaming would take no notice that the file is protected.
            Some(it)
                if it.permissions().readonly()
                    && File::options().write(true).open(path).is_err() =>
            {
                return Err(ErrorKind::PermissionDenied.into());
            }
            _ => {}
        }
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        // Created as any file is, so that the umask decides who may read it.
        let draft = create(|it| it.make_in(folder_of(&target), |path| File::create_new(path)))?;
        let (sink, file) = draft.into_parts();
        if let Some(existing) = existing {
            sink.set_permissions(existing.permissions())?;
        }
        write_all(&sink, produce)?;
        sink.sync_all()?;
        self.0.push(Draft { file, name: path.to_owned(), target });
        Ok(())
    }
}

/// A private file that never gets a name, and is removed as a draft is.
pub fn temporary(suffix: &str) -> io::Result<NamedTempFile> {
    create(|builder| builder.clone().suffix(suffix).tempfile())
}

pub fn create(
    make: impl FnOnce(&Builder) -> io::Result<NamedTempFile>,
) -> io::Result<NamedTempFile> {
    let mut made = made();
    #[cfg(unix)]
    if made.is_empty() {
        signals::remove_drafts_on_any();
    }
    let draft = make(Builder::new().prefix(".kerntime-"))?;
    made.push(draft.path().to_owned());
    Ok(draft)
}

fn made() -> MutexGuard<'static, Vec<PathBuf>> {
    MADE.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(unix)]
mod signals {
    use std::ffi::c_int;
    use std::sync::mpsc;
    use std::{fs, mem, ptr, thread};

    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;

    /// The process then dies of the signal, as it would have. Without a thread, nothing changes.
    pub fn remove_drafts_on_any() {
        let (is_listening, listening) = mpsc::channel::<()>();
        let _ = thread::Builder::new().spawn(move || {
            let wanted = [SIGHUP, SIGINT, SIGTERM].into_iter().filter(|&it| !is_ignored(it));
            let mut signals = Signals::new(wanted).ok()?;
            drop(is_listening);
            let signal = signals.forever().next()?;
            let made = super::made();
            made.iter().for_each(|draft| drop(fs::remove_file(draft)));
            signal_hook::low_level::emulate_default_handler(signal).ok()
        });
        let _ = listening.recv();
    }

    /// As under `nohup`.
    #[allow(unsafe_code)]
    fn is_ignored(signal: c_int) -> bool {
        // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills it in.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &raw mut action);
            action.sa_sigaction == libc::SIG_IGN
        }
    }
}

pub fn written_to(path: &Path, written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            bail!("{}: cannot be written: {error}{}", path.display(), remedy(&error))
        }
        _ => Ok(()),
    }
}

pub fn remedy(error: &io::Error) -> &'static str {
    match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
            "; make room, or write somewhere else"
        }
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
            "; check who may write the file and its folder, or write somewhere else"
        }
        _ => "",
    }
}

pub fn write_all(
    mut sink: impl Write,
    produce: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    produce(&mut sink)?;
    sink.flush()
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
