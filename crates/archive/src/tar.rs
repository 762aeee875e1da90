//! Tar. Listing a compressed one inflates all of it, and so checks it.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use kerntime_trace::{Compression, Fault};
use tar::{Archive, EntryType};

use crate::links::{Entry, Listed};
use crate::stored::{Bytes, Part, Seeker, Stored, cut};
use crate::{Budget, Closed, Error, stream};

const BLOCK_BYTES: u64 = 512;
/// Small files are kept from the listing, up to a total: logs and evidence are read more than once,
/// and each time would inflate all that lies before them.
const SMALL_FILE_BYTES: u64 = 4_000_000;
const KEPT_BYTES: u64 = 64_000_000;

pub(crate) fn list(stored: Arc<dyn Stored>, budget: &mut Budget) -> Result<Vec<Listed>, Error> {
    let is_spoilt = Arc::new(AtomicBool::new(false));
    let content = unpacked(stored.clone(), budget, is_spoilt.clone())?;
    let mut archive = Archive::new(Seeker::new(content.clone()));
    // Archives may have been joined, each with its own end.
    archive.set_ignore_zeros(true);
    let (mut listed, mut end, mut room) = (Vec::new(), 0, KEPT_BYTES);
    for entry in archive.entries_with_seek()? {
        let mut entry = entry.map_err(damaged)?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let (path, link) = (text(&entry.path_bytes()), entry.link_name_bytes().map(|it| text(&it)));
        budget.count(&path)?;
        let (start, size_bytes) = (entry.raw_file_position(), entry.size());
        let entry = match entry.header().entry_type() {
            EntryType::Regular | EntryType::Continuous if !path.ends_with('/') => {
                end = start.saturating_add(size_bytes);
                if size_bytes > SMALL_FILE_BYTES.min(room) || Arc::ptr_eq(&content, &stored) {
                    Entry::File(Ok(Arc::new(Part { of: content.clone(), start, size_bytes }) as _))
                } else {
                    let mut bytes = Vec::with_capacity(size_bytes as usize);
                    room -= entry.read_to_end(&mut bytes)? as u64;
                    Entry::File(Ok(Arc::new(Arc::<[u8]>::from(bytes)) as _))
                }
            }
            EntryType::Link => Entry::HardLink(link.unwrap_or_default()),
            EntryType::Symlink => Entry::symbolic(&path, &link.unwrap_or_default()),
            EntryType::GNUSparse => Entry::File(Err(Closed::Unsupported)),
            _ => {
                end = start;
                continue;
            }
        };
        end = end.max(start);
        listed.push(Listed { path, entry });
    }
    // Only a block of zeros tells the end from a cut between two files.
    let size_bytes = archive.into_inner().position;
    let has_an_end = size_bytes.saturating_sub(end) >= BLOCK_BYTES;
    if !has_an_end || is_spoilt.load(Ordering::Relaxed) {
        return Err(cut());
    }
    budget.spend(size_bytes)?;
    Ok(listed)
}

fn unpacked(
    stored: Arc<dyn Stored>,
    budget: &Budget,
    is_spoilt: Arc<AtomicBool>,
) -> io::Result<Arc<dyn Stored>> {
    let mut head = Vec::new();
    stored.open_at(0)?.take(4).read_to_end(&mut head)?;
    let Some(compression) = Compression::detect(&head) else { return Ok(stored) };
    let open = move || {
        let is_spoilt = is_spoilt.clone();
        let note = move |_: Fault| is_spoilt.store(true, Ordering::Relaxed);
        Ok(Box::new(compression.unpack(stored.open_at(0)?, note)) as Bytes)
    };
    Ok(stream::new(open, budget))
}

/// The library's own words can quote the archive's bytes.
fn damaged(error: io::Error) -> Error {
    match Error::from(error) {
        Error::Read(kerntime_trace::Error::Io(error)) if error.kind() == io::ErrorKind::Other => {
            Error::Damaged("a header cannot be read")
        }
        error => error,
    }
}
