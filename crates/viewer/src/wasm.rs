//! The engine as `web/engine/worker.js` sees it. Files are numbers, and are read a block at a time.

use std::io::{self, Read};
use std::sync::Arc;

use kerntime_archive::{Bytes, Stored};
use kerntime_inputs::{Content, File, Holding, Refusal};
use kerntime_trace::Reading;
use sha2::{Digest, Sha256};
use wasm_bindgen::prelude::*;

use crate::{Arrival, Results, Session, Source};

#[wasm_bindgen(raw_module = "./files.js")]
extern "C" {
    /// Throws the cause as a string.
    #[wasm_bindgen(catch, js_name = readAt)]
    fn read_at(handle: u32, offset: f64, into: &mut [u8]) -> Result<usize, JsValue>;
}

#[wasm_bindgen]
#[derive(Default)]
pub struct Engine {
    session: Session,
    unhashed: Option<(File, Lent, Results)>,
}

#[wasm_bindgen]
impl Engine {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns whether it now waits for [`Self::hashed`], which it may only unless it `hashes`.
    pub fn add(
        &mut self,
        handle: u32,
        name: String,
        folder: Option<String>,
        size: f64,
        hashes: bool,
        is_sample: bool,
    ) -> bool {
        let file = folder.map_or_else(|| File::named(&name), |folder| File::found(&folder, &name));
        let source = Lent(Arc::new(Picked { handle, size_bytes: size as u64 }));
        if self.session.add_archive(&file, source.0.clone(), |it| Box::new(Lent(it))) {
            return false;
        }
        let arrival = if is_sample { Arrival::Sample } else { Arrival::Dropped };
        match self.session.read(&file, &source, hashes) {
            Ok(results) if results.events.is_some() && !hashes => {
                self.unhashed = Some((file, source, results))
            }
            results => self.session.add(file, Box::new(source), results, arrival),
        }
        self.unhashed.is_some()
    }

    /// `sha256` is missing if the file could not be read to its end.
    pub fn hashed(&mut self, sha256: Option<String>) {
        let Some((file, source, mut results)) = self.unhashed.take() else { return };
        let results = match (sha256, &mut results.holding) {
            (Some(sha256), Holding::Trace(analysis)) => {
                analysis.sha256 = sha256;
                Ok(results)
            }
            _ => Err(Refusal::Failed("it could not be hashed; add it again".into())),
        };
        self.session.add(file, Box::new(source), results, Arrival::Dropped);
    }

    /// An archive takes one for each of its files.
    #[wasm_bindgen(js_name = nextId)]
    pub fn next_id(&self) -> u32 {
        self.session.next_id
    }

    pub fn answer(&mut self, request: &str) -> String {
        self.session.answer(request)
    }
}

/// For the second worker, which can wait for its bytes and so is handed them.
#[wasm_bindgen]
#[derive(Default)]
pub struct Hasher(Sha256);

#[wasm_bindgen]
impl Hasher {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn finish(self) -> String {
        hex::encode(self.0.finalize())
    }
}

struct Picked {
    handle: u32,
    size_bytes: u64,
}

impl Stored for Picked {
    fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    fn open_at(&self, offset: u64) -> io::Result<Bytes> {
        Ok(Box::new(Reader { handle: self.handle, offset }))
    }
}

/// A file that was picked, or one in an archive.
struct Lent(Arc<dyn Stored>);

impl Source for Lent {
    fn size_bytes(&self) -> u64 {
        self.0.size_bytes()
    }

    fn bytes(&self) -> Result<Box<dyn Read + '_>, String> {
        Ok(self.0.open_at(0).map_err(|error| error.to_string())?)
    }

    fn content(
        &self,
        file: &File,
        reading: Reading,
        run_options: &kerntime_logs::Options,
    ) -> Result<Content, Refusal> {
        let reader = kerntime_inputs::Reader { reading, run_options, disk: None };
        kerntime_inputs::read(
            file,
            &mut self.bytes().map_err(|why| Refusal::Failed(why.into()))?,
            &reader,
        )
    }
}

struct Reader {
    handle: u32,
    offset: u64,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = read_at(self.handle, self.offset as f64, buffer)
            .map_err(|cause| io::Error::other(cause.as_string().unwrap_or_default()))?;
        self.offset += count as u64;
        Ok(count)
    }
}
