//! The output folder, which ranks and hosts may share. No file in it is ever written over.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use tempfile::NamedTempFile;

use crate::session::{self, Author};

/// A folder of their own, because Holistic Trace Analysis takes every `.json` beside them for one.
pub const TRACES: &str = "traces";
const DEFAULT_NAME: &str = "kerntime-out";

/// What is needed of an earlier `recording.json` to replace it.
#[derive(Deserialize)]
struct Earlier {
    #[serde(flatten)]
    author: Author,
    traces: Vec<EarlierTrace>,
}

#[derive(Deserialize)]
struct EarlierTrace {
    file: PathBuf,
}

/// Creates the folder that was chosen or, if none was, one that is new.
pub fn create(chosen: Option<&Path>) -> Result<PathBuf> {
    let created = match chosen {
        Some(folder) => fs::create_dir_all(folder).map(|()| folder.to_owned()),
        None => {
            first_free(numbered(DEFAULT_NAME, ""), |name| fs::create_dir(name)).map(PathBuf::from)
        }
    };
    created.with_context(|| {
        let folder = chosen.unwrap_or(Path::new(DEFAULT_NAME)).display();
        format!("{folder}: cannot be made a folder; choose another with -o")
    })
}

/// The files of the recordings that `author` finished in `folder` before.
pub fn earlier_files(folder: &Path, author: &Author) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with("recording.")
            && name.ends_with(".json")
            && entry.path().is_file()
            && let Ok(earlier) = session::load::<Earlier>(&entry.path())
            && earlier.author.is_same_as(author)
        {
            // By name alone, so that an edited list cannot point out of the folder.
            let names = earlier.traces.iter().filter_map(|trace| trace.file.file_name());
            files.extend(names.map(|name| folder.join(TRACES).join(name)));
            files.push(entry.path());
        }
    }
    files
}

/// `stem` + `suffix`, then `stem-2` + `suffix`, and so on.
pub fn numbered(stem: &str, suffix: &str) -> impl Iterator<Item = String> {
    (1_u32..).map(move |number| match number {
        1 => format!("{stem}{suffix}"),
        _ => format!("{stem}-{number}{suffix}"),
    })
}

/// Gives the draft the first of `names` that is free in `folder`, and returns it.
pub fn publish(
    draft: NamedTempFile,
    folder: &Path,
    names: impl Iterator<Item = String>,
) -> io::Result<String> {
    draft.as_file().sync_all()?;
    fs::create_dir_all(folder)?;
    first_free(names, |name| {
        let path = folder.join(name);
        match fs::hard_link(draft.path(), &path) {
            // A file system without links: claim the name, then move in.
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                File::create_new(&path).and_then(|_| fs::rename(draft.path(), &path))
            }
            linked => linked,
        }
    })
}

fn first_free(
    names: impl Iterator<Item = String>,
    claim: impl Fn(&str) -> io::Result<()>,
) -> io::Result<String> {
    for name in names {
        match claim(&name) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            claimed => return claimed.map(|()| name),
        }
    }
    Err(ErrorKind::AlreadyExists.into())
}
