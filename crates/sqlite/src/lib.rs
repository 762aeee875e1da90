//! The profiles that take a file system to read, as a [`Trace`]: the SQLite databases of Nsight
//! Systems and rocprofv3, and Nsight's reports by way of their export.
//!
//! Tables and columns differ between releases, so each is looked up by name and may be missing.

mod database;
mod gpus;
mod names;
mod nsight;
mod nsys;
mod rocpd;
mod synchronisation;

use std::fs::File;
use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
use std::io::{self, BufReader, Read};
use std::path::Path;

use kerntime_trace::{Error, Foreign, Format, OnDisk, Reading, Trace};
use tempfile::NamedTempFile;

use crate::database::Database;

const DRAINED_AT_ONCE_BYTES: usize = 256 << 10;

/// Reads the profile whose bytes are `content`. That needs a file: `stored_at`, if it holds those
/// very bytes, and otherwise a copy in one that `temporary` makes with the suffix it is given.
pub fn read(
    format: OnDisk,
    content: &mut dyn Read,
    stored_at: Option<&Path>,
    reading: &Reading,
    temporary: fn(&str) -> io::Result<NamedTempFile>,
) -> Result<Trace, Error> {
    // nsys goes by the suffix.
    let suffixes =
        if format == OnDisk::NsightReport { &[".nsys-rep", ".qdrep"][..] } else { &[""] };
    let is_named_so = |path: &Path| suffixes.iter().any(|it| path.to_string_lossy().ends_with(it));
    let mut copy;
    let path = match stored_at.filter(|path| is_plain(path, format) && is_named_so(path)) {
        Some(path) => path,
        None => {
            copy = temporary(suffixes[0]).map_err(cannot_copy)?;
            io::copy(content, &mut copy).map_err(|error| match error.kind() {
                StorageFull | QuotaExceeded | FileTooLarge => cannot_copy(error),
                _ => error,
            })?;
            copy.path()
        }
    };
    if format == OnDisk::Database {
        return read_database(path, content, reading);
    }
    let exported = temporary(".sqlite").map_err(cannot_copy)?.into_temp_path();
    nsys::export(path, &exported)?;
    read_database(&exported, content, reading)
}

fn cannot_copy(error: io::Error) -> io::Error {
    io::Error::other(format!(
        "its temporary copy cannot be written: {error}; make room, or set TMPDIR to another folder"
    ))
}

fn is_plain(path: &Path, format: OnDisk) -> bool {
    let mut head = Vec::new();
    path.is_file()
        && File::open(path).and_then(|file| file.take(32).read_to_end(&mut head)).is_ok()
        && Format::detect(&head) == Some(Format::OnDisk(format))
}

/// Reading what is left of `content` hashes it, which need not wait for the tables.
fn read_database(path: &Path, content: &mut dyn Read, reading: &Reading) -> Result<Trace, Error> {
    let database = Database::open(path, reading.limits.max_events)?;
    let hash = || {
        io::copy(&mut BufReader::with_capacity(DRAINED_AT_ONCE_BYTES, content), &mut io::sink())?;
        Ok(())
    };
    if database.has_table("rocpd_op") {
        Err(Error::NotATrace(Foreign::RpdDatabase))
    } else if rocpd::is_one(&database) {
        rocpd::read(&database)
    } else if database.has_table("StringIds") {
        nsight::read(&database, reading.threads, hash)
    } else {
        Err(Error::NotATrace(Foreign::OtherDatabase))
    }
}
