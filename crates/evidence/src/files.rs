//! What the caller lends: the files that may be read, and the means to read them.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

use kerntime_inputs::{Holding, Reader};
use kerntime_logs::{Options, Runs};
use kerntime_trace::StoredTrace;
use sha2::{Digest, Sha256};

use crate::Error;

const BLOCK_BYTES: usize = 256 << 10;

/// The files that the user gave. A name comes from the evidence, and must never lead to any other.
pub trait Files {
    /// The file that has the `/`-separated path `name` among those given.
    fn given(&self, name: &str) -> Option<File>;

    /// The files that the user named one by one.
    fn named(&self) -> Vec<File>;

    /// The files below the folders given. Asked for only if a subject is not where it was.
    fn in_folders(&self) -> Vec<File>;

    /// Runs `task` on the position and content of each of `files`, side by side if it can.
    fn each<T: Send>(
        &self,
        files: &[&File],
        task: impl Fn(usize, &dyn Content) -> T + Sync,
    ) -> Result<Vec<T>, Error>;
}

#[derive(Clone, Debug)]
pub struct File {
    /// The same for every way of reaching the file.
    pub path: PathBuf,
    /// Its `/`-separated path within the folder given, or its base name.
    pub name: String,
    pub size_bytes: u64,
}

/// One file, read from its start at each call. An error is the cause, in words.
pub trait Content {
    fn bytes(&self) -> Result<Box<dyn Read + '_>, String>;
    fn trace(&self) -> Result<Arc<StoredTrace>, String>;
}

/// The results in a log. `file` is what they call it.
pub(crate) fn runs_in(log: &dyn Content, file: &str, options: &Options) -> Result<Runs, String> {
    let reading = kerntime_trace::Reading::default();
    let reader = Reader { reading, run_options: options, disk: None };
    let file =
        kerntime_inputs::File { name: file.to_owned(), ..kerntime_inputs::File::named(file) };
    match kerntime_inputs::read(&file, &mut log.bytes()?, &reader).map_err(|why| why.to_string())? {
        Holding::Runs(runs) => Ok(runs),
        Holding::Trace(_) | Holding::Stored(_) => Err("it is not a log".to_owned()),
    }
}

/// What identifies a file's bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fingerprint {
    pub size_bytes: u64,
    /// In lower-case hexadecimal.
    pub sha256: String,
}

impl Fingerprint {
    pub fn from_reader(bytes: impl Read) -> io::Result<Self> {
        let mut hasher = Hasher::default();
        for_each_block(bytes, |block| hasher.update(block))?;
        Ok(hasher.finish())
    }

    pub(crate) fn of_trace(trace: &StoredTrace) -> Self {
        Self { size_bytes: trace.size_bytes, sha256: hex::encode(trace.sha256) }
    }

    pub(crate) fn of_content(content: &dyn Content) -> Result<Self, String> {
        Self::from_reader(content.bytes()?).map_err(|error| format!("cannot be read: {error}"))
    }
}

#[derive(Default)]
pub(crate) struct Hasher {
    size_bytes: u64,
    sha256: Sha256,
}

impl Hasher {
    pub fn update(&mut self, bytes: &[u8]) {
        self.size_bytes += bytes.len() as u64;
        self.sha256.update(bytes);
    }

    pub fn finish(self) -> Fingerprint {
        Fingerprint { size_bytes: self.size_bytes, sha256: hex::encode(self.sha256.finalize()) }
    }
}

pub(crate) fn for_each_block(mut bytes: impl Read, mut take: impl FnMut(&[u8])) -> io::Result<()> {
    let mut block = vec![0; BLOCK_BYTES];
    loop {
        match bytes.read(&mut block) {
            Ok(0) => return Ok(()),
            Ok(count) => take(&block[..count]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}
