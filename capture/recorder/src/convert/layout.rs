//! What must be known of a capture before its first event is written.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use kerntime_spool::{NameId, Record};

/// Rows beyond this many, as with a thread for each request, go without a name.
const MAX_NAMED_ROWS: usize = 4096;

#[derive(Default)]
pub struct Layout {
    /// By device and stream.
    pub streams: BTreeSet<(u32, u32)>,
    pub threads: BTreeSet<u32>,
    /// Synchronisation records name a context but no device.
    pub device_of_context: HashMap<u32, u32>,
    pub has_launches: bool,
    pub has_samples: bool,
    launch_names: HashSet<NameId>,
}

impl Layout {
    pub fn add(&mut self, record: &Record) {
        if let Some(at) = record.placement() {
            self.device_of_context.insert(at.context, at.device);
            if self.streams.len() < MAX_NAMED_ROWS {
                self.streams.insert((at.device, at.stream));
            }
        }
        match *record {
            Record::Name { id, text } => {
                let text = String::from_utf8_lossy(text);
                if text.contains("LaunchKernel") || text.contains("GraphLaunch") {
                    self.launch_names.insert(id);
                }
            }
            Record::Call { name, thread, .. } => {
                self.has_launches |= self.launch_names.contains(&name);
                if self.threads.len() < MAX_NAMED_ROWS {
                    self.threads.insert(thread);
                }
            }
            Record::Sample { .. } => self.has_samples = true,
            _ => {}
        }
    }

    pub fn has_work(&self) -> bool {
        !self.streams.is_empty()
    }
}
