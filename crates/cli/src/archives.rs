//! Archives on disk. A file in one has the path that it would have if the archive were a folder.

use std::fs;
use std::io::{self, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kerntime_archive::{Bytes, Stored};
use kerntime_inputs::{File, Packed, Refusal};
use kerntime_trace::Limits;

use crate::inputs::{Input, Source};

#[derive(Clone)]
pub struct Member {
    pub archive: PathBuf,
    pub path: PathBuf,
    pub position: usize,
    pub is_link: bool,
    pub content: Arc<dyn Stored>,
}

pub struct OnDisk {
    pub path: PathBuf,
    pub size_bytes: u64,
}

impl Stored for OnDisk {
    fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    fn open_at(&self, offset: u64) -> io::Result<Bytes> {
        let mut file = fs::File::open(&self.path)?;
        file.seek(SeekFrom::Start(offset))?;
        Ok(Box::new(file))
    }
}

/// The files in `input`; `None` if it is no archive.
pub fn members(input: &Input, limits: &Limits) -> Option<Result<Vec<Input>, Refusal>> {
    let Source::File(archive) = &input.source else { return None };
    let stored = OnDisk { path: archive.clone(), size_bytes: input.size_bytes };
    // A pipe can be read only once.
    let stored = archive.is_file().then(|| Arc::new(stored))?;
    let member = |Packed { file, within, position, is_link, content }| {
        let path = archive.join(within);
        let size_bytes = content.as_ref().map_or(0, |content| content.size_bytes());
        let source = match content {
            Ok(content) => Source::Member(Member {
                archive: archive.clone(),
                path,
                position,
                is_link,
                content,
            }),
            Err(refusal) => Source::Unopened(path, refusal),
        };
        Input { file, source, size_bytes }
    };
    let packed = kerntime_inputs::unpack(&input.file, stored, limits)?;
    Some(packed.map(|all| all.into_iter().map(member).collect()))
}

/// `input` itself or, if it is an archive, the files in it.
pub fn unpack(input: Input, limits: &Limits) -> Vec<Input> {
    match (members(&input, limits), &input.source) {
        (Some(Ok(members)), _) => members,
        (Some(Err(refusal)), Source::File(path)) => {
            vec![Input { source: Source::Unopened(path.clone(), refusal), ..input }]
        }
        _ => named_within(&input, limits).unwrap_or_else(|| vec![input]),
    }
}

/// The archive that `path` leads into, if it is a path that does not exist as such.
pub fn around(path: &Path) -> Option<&Path> {
    path.ancestors().find(|it| it.exists()).filter(|&it| it != path && it.is_file())
}

/// The file or folder in an archive that was named by its path.
fn named_within(input: &Input, limits: &Limits) -> Option<Vec<Input>> {
    let path = input.path().filter(|_| !input.is_found())?;
    let mut inputs = unpack(Input::named(around(path)?), limits);
    if let [Input { source: Source::Unopened(..), .. }] = &inputs[..] {
        return Some(inputs);
    }
    inputs.retain_mut(|member| {
        let Some(below) = member.path().and_then(|it| it.strip_prefix(path).ok()) else {
            return false;
        };
        let file = match crate::inputs::slashed(below) {
            itself if itself.is_empty() => input.file.clone(),
            below => File::found(&input.file.path, &below),
        };
        member.file = File { archive: member.file.archive.take(), ..file };
        true
    });
    (!inputs.is_empty()).then_some(inputs)
}

/// As [`fs::canonicalize`], but the path may lead into an archive.
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|error| {
        let archive = around(path).ok_or(error)?;
        Ok(fs::canonicalize(archive)?.join(path.strip_prefix(archive).map_err(io::Error::other)?))
    })
}
