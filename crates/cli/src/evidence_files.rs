//! The paths and the small files that `seal`, `verify` and `export` have in common.

use std::io::Read;
use std::iter;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use bytesize::ByteSize;
use kerntime_evidence::MAX_DOCUMENT_BYTES;

use crate::archives;
use crate::inputs::Input;

/// All of a file that is small enough to hold, such as evidence or a key.
pub fn read_document(path: &Path) -> Result<Vec<u8>> {
    let name = path.display();
    ensure!(!path.is_dir(), "{name}: this is a folder; name the file");
    read_whole(&Input::named(path))
}

pub fn read_whole(input: &Input) -> Result<Vec<u8>> {
    let name = input.label();
    let limit = ByteSize(MAX_DOCUMENT_BYTES).display().si();
    let too_large =
        format!("{name}: it is above the limit of {limit}; check the order of the files");
    ensure!(input.size_bytes <= MAX_DOCUMENT_BYTES, too_large);
    let source = input.open().map_err(|why| anyhow!("{name}: {why}"))?;
    let mut bytes = Vec::new();
    bytes
        .try_reserve_exact(input.size_bytes as usize)
        .map_err(|_| anyhow!("{name}: it does not fit in memory; use a larger machine"))?;
    let read = source.take(MAX_DOCUMENT_BYTES + 1).read_to_end(&mut bytes);
    read.with_context(|| format!("{name}: cannot be read"))?;
    ensure!(bytes.len() as u64 <= MAX_DOCUMENT_BYTES, too_large);
    Ok(bytes)
}

/// Where `ssh-keygen -Y sign` puts the signature of `file`.
pub fn signature_of(file: &Path) -> PathBuf {
    file.with_added_extension("sig")
}

/// `file` itself need not exist.
pub fn canonical_folder_of(file: &Path) -> Result<PathBuf> {
    let folder = Path::new(".").join(file.parent().unwrap_or(Path::new("")));
    archives::canonical(&folder)
        .with_context(|| format!("{}: its folder cannot be found; check the path", file.display()))
}

/// The `/`-separated path to `input` from the canonical folder `home`.
pub fn path_from(home: &Path, input: &Input) -> Result<String> {
    let path = input.path().context("standard input cannot be checked later; save it to a file")?;
    let path = canonical_folder_of(path)?.join(path.file_name().unwrap_or_default());
    let shared = iter::zip(home, &path).take_while(|(a, b)| a == b).count();
    let up = home.iter().skip(shared).map(|_| Some(".."));
    let down = path.iter().skip(shared).map(|part| part.to_str());
    let parts = up.chain(down).collect::<Option<Vec<_>>>().filter(|_| shared > 0);
    let unfit = "its path is not UTF-8, or is on another drive; rename or move it";
    Ok(parts.with_context(|| format!("{}: {unfit}", input.label()))?.join("/"))
}

/// In seconds since 1970, for signers who are allowed for a time.
pub fn now() -> Result<i64> {
    let elapsed = std::time::UNIX_EPOCH.elapsed().context("the clock is before 1970; set it")?;
    Ok(elapsed.as_secs().try_into()?)
}
