//! This process's files: its journal, and the records of the running capture.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use kerntime_spool::{Allowance, Entry, Process, SpoolId};

use crate::guest::Guest;
use crate::sink::{Notes, Sink};

pub struct Spool {
    id: SpoolId,
    folder: PathBuf,
    allowance: Allowance,
    captures: usize,
    /// What the journal already says of the running capture.
    told: Notes,
    bytes: Vec<u8>,
    is_broken: bool,
}

impl Spool {
    /// Where the spool cannot be made, says why in the private folder.
    pub fn create(guest: &Guest, process: Process) -> Option<Self> {
        let mut spool = Self {
            id: SpoolId::random(),
            folder: PathBuf::from(&guest.settings.spool_folder),
            allowance: guest.folder.allowance(&guest.settings),
            captures: 0,
            told: Notes::default(),
            bytes: Vec::new(),
            is_broken: false,
        };
        let started = Entry::Started(process);
        let announced = guest.folder.announce(spool.id);
        let Err(error) = announced.and_then(|()| spool.start_journal(&started)) else {
            return Some(spool);
        };
        let why = cannot_write(&spool.folder, &error);
        (spool.id, spool.folder) = (SpoolId::random(), guest.folder.0.clone());
        let _ =
            spool.start_journal(&started).and_then(|()| spool.append_entry(&Entry::Failed { why }));
        None
    }

    pub fn tell(&self, entry: &Entry) -> Result<(), String> {
        self.append_entry(entry).map_err(|error| cannot_write(&self.folder, &error))
    }

    pub fn begin_capture(&mut self, began: &Entry) -> Result<(), String> {
        self.captures += 1;
        self.told = Notes::default();
        File::create(self.records()).map_err(|error| cannot_write(&self.folder, &error))?;
        self.tell(began)
    }

    /// Moves what the sink holds to the disk.
    pub fn write(&mut self, sink: &Sink) -> Result<(), String> {
        self.try_write(sink).inspect_err(|_| self.is_broken = true)
    }

    /// Whether a write has failed.
    pub fn is_broken(&self) -> bool {
        self.is_broken
    }

    fn try_write(&mut self, sink: &Sink) -> Result<(), String> {
        let notes = sink.take(&mut self.bytes);
        let told = self.tell_news(notes);
        if !self.bytes.is_empty() {
            let granted = self.allowance.take(self.bytes.len());
            let granted = granted.map_err(|error| format!("the private folder failed: {error}"))?;
            kerntime_spool::append(&self.records(), &self.bytes[..granted])
                .map_err(|error| cannot_write(&self.folder, &error))?;
            if granted < self.bytes.len() {
                return Err("the recording reached --max-size".to_owned());
            }
        }
        told
    }

    fn tell_news(&mut self, notes: Notes) -> Result<(), String> {
        for &device in notes.devices.difference(&self.told.devices) {
            self.tell(&Entry::UsedDevice(device))?;
        }
        for (device, peaks) in &notes.torch_memory {
            if self.told.torch_memory.get(device) != Some(peaks) {
                self.tell(&Entry::TorchMemory(*peaks))?;
            }
        }
        if (notes.dropped, notes.untimed) != (self.told.dropped, self.told.untimed) {
            self.tell(&Entry::Lost { dropped: notes.dropped, untimed: notes.untimed })?;
        }
        self.told = notes;
        Ok(())
    }

    fn start_journal(&self, first: &Entry) -> io::Result<()> {
        File::create_new(self.folder.join(self.id.journal()))?;
        self.append_entry(first)
    }

    fn append_entry(&self, entry: &Entry) -> io::Result<()> {
        let mut bytes = Vec::new();
        kerntime_spool::encode(entry, &mut bytes);
        kerntime_spool::append(&self.folder.join(self.id.journal()), &bytes)
    }

    fn records(&self) -> PathBuf {
        self.folder.join(self.id.records(self.captures))
    }
}

fn cannot_write(folder: &Path, error: &io::Error) -> String {
    format!("cannot write to {}: {error}", folder.display())
}
