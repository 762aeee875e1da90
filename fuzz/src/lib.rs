//! The fuzz targets, as ordinary functions. Each takes any bytes as far as a command would, and
//! panics if a law is broken on the way.

pub mod archive;
pub mod budgets;
pub mod driver;
pub mod evidence;
pub mod files;
pub mod logs;
pub mod mutate;
mod outputs;
pub mod profiles;
pub mod scanner;
#[cfg(target_os = "linux")]
pub mod spool;

use std::fs;
use std::path::{Path, PathBuf};

/// Parts one input into several files.
const NEXT_FILE: &[u8] = b"--- next file ---\n";
const MAX_FILES: usize = 6;

pub struct Target {
    pub name: &'static str,
    /// The length of the bytes chooses the options and the format of the output.
    pub run: fn(&[u8]),
    /// Seeds in formats that kerntime writes, so that they cannot fall behind.
    made_seeds: fn() -> Vec<Vec<u8>>,
}

impl Target {
    pub fn seeds(&self) -> Vec<Vec<u8>> {
        let files = fs::read_dir(self.folder("seeds")).into_iter().flatten();
        let stored = files.map(|file| fs::read(file.unwrap().path()).unwrap());
        stored.chain((self.made_seeds)()).collect()
    }

    fn folder(&self, kind: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join(kind).join(self.name)
    }
}

fn split(mut bytes: &[u8]) -> Vec<&[u8]> {
    let mut files = Vec::new();
    while files.len() + 1 < MAX_FILES
        && let Some(at) = bytes.windows(NEXT_FILE.len()).position(|it| it == NEXT_FILE)
    {
        files.push(&bytes[..at]);
        bytes = &bytes[at + NEXT_FILE.len()..];
    }
    files.push(bytes);
    files
}
