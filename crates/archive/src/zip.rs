//! Zip. The library lists it; a member is inflated here, so that its reader borrows nothing.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use kerntime_trace::Compression;
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use crate::links::{Entry, Listed};
use crate::stored::{Bytes, Part, Seeker, Stored, cut};
use crate::{Budget, Closed, Error, MAX_PATH_BYTES};

pub(crate) fn list(stored: &Arc<dyn Stored>, budget: &mut Budget) -> Result<Vec<Listed>, Error> {
    let mut archive =
        ZipArchive::new(BufReader::new(Seeker::new(stored.clone()))).map_err(damaged)?;
    // With its own list cut off, it would pass for a zip that it holds.
    if archive.offset() != 0 {
        return Err(cut());
    }
    let mut listed = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(damaged)?;
        let path = String::from_utf8_lossy(entry.name_raw()).into_owned();
        budget.count(&path)?;
        if entry.is_dir() {
            continue;
        }
        let start = entry.data_start().ok_or(Error::Damaged("a file has no data"))?;
        let packed = Part { of: stored.clone(), start, size_bytes: entry.compressed_size() };
        let (method, size_bytes, crc) = (entry.compression(), entry.size(), entry.crc32());
        let content = Packed { packed, method, size_bytes, crc };
        budget.spend(size_bytes)?;
        let entry = if entry.encrypted() {
            Entry::File(Err(Closed::Encrypted))
        } else if unpack(method, Box::new(io::empty())).is_none() {
            Entry::File(Err(Closed::Unsupported))
        } else if entry.is_symlink() {
            let link = io::read_to_string(content.open_at(0)?.take(MAX_PATH_BYTES as u64));
            Entry::symbolic(&path, &link?)
        } else {
            Entry::File(Ok(Arc::new(content) as _))
        };
        listed.push(Listed { path, entry });
    }
    Ok(listed)
}

struct Packed {
    packed: Part,
    method: CompressionMethod,
    size_bytes: u64,
    crc: u32,
}

impl Stored for Packed {
    fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    fn open_at(&self, offset: u64) -> io::Result<Bytes> {
        let bytes =
            CrcReader::new(unpack(self.method, self.packed.open_at(0)?).ok_or_else(spoilt)?);
        let mut bytes = Checked { bytes, left: self.size_bytes, crc: self.crc };
        io::copy(&mut (&mut bytes).take(offset), &mut io::sink())?;
        Ok(Box::new(bytes))
    }
}

fn unpack(method: CompressionMethod, packed: Bytes) -> Option<Bytes> {
    Some(match method {
        CompressionMethod::STORE => packed,
        CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(packed)),
        CompressionMethod::ZSTD => Box::new(Compression::Zstd.unpack(packed, drop)),
        _ => return None,
    })
}

/// Fails with its last bytes if they are not the ones that were packed.
struct Checked {
    bytes: CrcReader<Bytes>,
    left: u64,
    crc: u32,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (&mut self.bytes).take(self.left).read(buffer)?;
        self.left -= count as u64;
        if count == 0 && self.left > 0 && !buffer.is_empty() {
            return Err(cut().into());
        }
        if self.left == 0 && self.bytes.crc().sum() != self.crc {
            return Err(spoilt().into());
        }
        Ok(count)
    }
}

fn spoilt() -> Error {
    Error::Damaged("a checksum does not match")
}

fn damaged(error: ZipError) -> Error {
    match error {
        ZipError::Io(error) if error.kind() != io::ErrorKind::UnexpectedEof => error.into(),
        _ => Error::Damaged("its list of files cannot be read"),
    }
}
