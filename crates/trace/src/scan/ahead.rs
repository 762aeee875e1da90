//! Reads a block without knowing what came before it, by guessing where its first event starts.

use std::ops::Range;

use super::events::{EventReader, RunEnd};
use crate::json::lookahead::{Restart, Text};
use crate::json::tolerant::Separator;
use crate::{Reading, Trace};

/// One thread's reader of blocks.
pub(crate) struct Scout(EventReader);

/// The events in `bytes` of a block, if an event of the list really starts there.
pub(crate) struct ScannedRun {
    pub(super) bytes: Range<usize>,
    pub(super) events: Trace,
    /// The state of the list at the end of `bytes`.
    pub(super) then: Separator,
}

impl Scout {
    pub fn new(reading: &Reading) -> Self {
        Self(EventReader::new(reading))
    }

    pub fn scan(&mut self, block: &[u8]) -> Option<ScannedRun> {
        let text = Text { bytes: block, is_last: false };
        let Ok(Restart::Event(start)) = text.find_restart(0) else {
            return None;
        };
        let mut events = Trace::default();
        let (end, then) = match self.0.read_run(text, start, &mut events) {
            RunEnd::After(end) => (end, Separator::AfterItem),
            RunEnd::Stopped(next, _) | RunEnd::TooLong(next) => (next, Separator::OneComma),
        };
        Some(ScannedRun { bytes: start..end, events, then })
    }
}
