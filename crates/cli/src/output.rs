//! Results go to standard output or a file, whole or not at all. Messages go to standard error.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anstream::{AutoStream, StripStream};
use anyhow::{Context, Result, bail};
use clap::builder::styling::{AnsiColor, Style};
use kerntime_render::printable;

pub enum Destination {
    Stdout,
    File(PathBuf),
}

impl Destination {
    /// Fails now, not after a long read, if the file clearly cannot be written.
    pub fn new(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path.filter(|path| path.as_os_str() != "-") else {
            return Ok(Self::Stdout);
        };
        if path.is_dir() {
            bail!("{}: this is a folder; give -o the name of a file", path.display());
        }
        if !folder_of(path).is_dir() {
            bail!("{}: its folder does not exist; create it first", path.display());
        }
        Ok(Self::File(path.to_owned()))
    }

    pub fn would_overwrite(&self, input: &Path) -> bool {
        // Comparing opens both files, which could wait for ever on a pipe.
        matches!(self, Self::File(path) if path.is_file() && input.is_file() && same_file::is_same_file(path, input).unwrap_or(false))
    }

    /// Writes `text`, keeping its colour only for a terminal that wants it.
    pub fn write(&self, text: &str) -> Result<()> {
        let (written, label) = match self {
            Self::Stdout => (
                write_all(AutoStream::auto(io::stdout().lock()), text),
                "standard output".to_owned(),
            ),
            Self::File(path) => (write_file(path, text), path.display().to_string()),
        };
        match written {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => written.with_context(|| format!("{label}: cannot write the report")),
        }
    }
}

fn write_file(path: &Path, text: &str) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // A device or a pipe must not be replaced.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return write_all(StripStream::new(File::create(path)?), text);
    }
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    // Created as any file is, so that the umask decides who may read it.
    let mut draft = tempfile::Builder::new()
        .prefix(".kerntime-")
        .make_in(folder_of(&target), |path| File::create_new(path))?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    let plain = anstream::adapter::strip_str(text).to_string();
    draft.as_file_mut().write_all(plain.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(target)?;
    Ok(())
}

fn write_all(mut stream: impl Write, text: &str) -> io::Result<()> {
    stream.write_all(text.as_bytes())?;
    stream.flush()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn error(text: &str) {
    message(AnsiColor::Red.on_default().bold(), "error", text);
}

pub fn warning(text: &str) {
    message(AnsiColor::Yellow.on_default().bold(), "warning", text);
}

pub fn skipped(text: &str) {
    message(Style::new().bold(), "skipped", text);
}

fn message(style: Style, label: &str, text: &str) {
    // With standard error closed there is nowhere left to complain.
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", printable(text));
}
