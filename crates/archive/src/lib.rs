//! The files in a zip or tar archive, which are read where they lie and never unpacked to disk.
//!
//! An archive is listed first, and any member can then be opened any number of times. It opens no
//! file itself, so that it builds for wasm.

mod links;
mod stored;
mod stream;
mod tar;
mod zip;

use std::io::{self, Read};
use std::sync::Arc;

use kerntime_trace::Limits;

use self::links::resolve;
pub use self::stored::{Bytes, Stored};

const MAX_MEMBERS: usize = 100_000;
const MAX_PATH_BYTES: usize = 4096;
const HEAD_BYTES: u64 = 512;

#[derive(Clone)]
pub struct Member {
    /// With `/` between its parts, none of which is empty, `.` or `..`.
    pub path: String,
    /// Its place in the archive. A compressed tar is quick to read only in this order.
    pub position: usize,
    /// Whether it is a symbolic link to another member, whose content it has.
    pub is_link: bool,
    /// Why it cannot be read, if so.
    pub content: Result<Arc<dyn Stored>, Closed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Closed {
    #[error(
        "it is a link that leads nowhere, or outside its archive; pack the file, as `tar -h` does"
    )]
    Link,
    #[error("it is encrypted; unpack the archive first")]
    Encrypted,
    #[error("its archive stores it in a way that kerntime does not read; unpack that first")]
    Unsupported,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is an archive that is cut or damaged ({0}); copy it again")]
    Damaged(&'static str),
    #[error("it is an archive of more than {MAX_MEMBERS} files; pack fewer, or unpack it")]
    TooManyMembers,
    #[error(transparent)]
    Read(kerntime_trace::Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self::Read(error.into()))
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Read(error) => error.into(),
            error => io::Error::other(error),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Zip,
    /// Plain, gzip or zstd.
    Tar,
}

impl Kind {
    pub fn of(stored: &dyn Stored) -> Option<Self> {
        let mut head = Vec::new();
        let mut bytes = stored.open_at(0).ok()?;
        (&mut bytes).take(HEAD_BYTES).read_to_end(&mut head).ok()?;
        if head.starts_with(b"PK\x03\x04") {
            return Some(Self::Zip);
        }
        let head = kerntime_trace::read_text(head.chain(bytes), HEAD_BYTES).ok()?;
        (head.get(257..262) == Some(b"ustar")).then_some(Self::Tar)
    }
}

/// By path. A tar in a zip is listed too, as a CI artefact often holds one.
pub fn list(stored: Arc<dyn Stored>, kind: Kind, limits: &Limits) -> Result<Vec<Member>, Error> {
    let limit = limits.max_expansion;
    let bytes_left = stored.size_bytes().saturating_mul(limit).max(Limits::EXPANSION_FREE_BYTES);
    let mut budget = Budget { bytes_left, limit, members: 0 };
    let outer = match kind {
        Kind::Zip => zip::list(&stored, &mut budget)?,
        Kind::Tar => tar::list(stored, &mut budget)?,
    };
    let mut members = Vec::new();
    for member in resolve(outer, &mut budget)? {
        let inner = member.content.clone().ok().filter(|_| kind == Kind::Zip && !member.is_link);
        let inner = inner.filter(|content| Kind::of(&**content) == Some(Kind::Tar));
        match inner {
            None => members.push(member),
            Some(inner) => {
                let inner = stream::new(move || inner.open_at(0), &budget);
                let within =
                    |it: Member| Member { path: format!("{}/{}", member.path, it.path), ..it };
                let listed = tar::list(inner, &mut budget)?;
                members.extend(resolve(listed, &mut budget)?.into_iter().map(within));
            }
        }
    }
    members.iter_mut().enumerate().for_each(|(position, member)| member.position = position);
    members.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(members)
}

/// What an archive, with those in it, may still hold.
struct Budget {
    bytes_left: u64,
    limit: u64,
    members: usize,
}

impl Budget {
    fn spend(&mut self, bytes: u64) -> Result<(), Error> {
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or(too_large(self.limit))?;
        Ok(())
    }

    fn count(&mut self, path: &str) -> Result<(), Error> {
        self.members += 1;
        if path.len() > MAX_PATH_BYTES {
            return Err(Error::Damaged("a name is longer than any path"));
        }
        if self.members > MAX_MEMBERS { Err(Error::TooManyMembers) } else { Ok(()) }
    }
}

fn too_large(limit: u64) -> Error {
    Error::Read(kerntime_trace::Error::TooMuchExpansion { limit })
}
