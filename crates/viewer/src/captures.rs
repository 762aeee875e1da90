//! The traces in which CUDA graphs were captured: chosen as an option, or found beside their replays.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kerntime_analysis::{Analysis, analyse};
use kerntime_joined::{Joined, Settings};

use crate::Session;
use crate::entry::Entry;

/// Each by the id of its entry.
#[derive(Default)]
pub struct Captured {
    /// The results of a replay with its captures, and those.
    replays: BTreeMap<u32, (Analysis, Vec<Arc<Joined>>)>,
    /// The captures that a replay uses. They are no runs of their own.
    pub used: BTreeSet<u32>,
}

impl Captured {
    pub fn analysis_of(&self, replay: u32) -> Option<&Analysis> {
        Some(&self.replays.get(&replay)?.0)
    }

    pub fn captures_of(&self, replay: u32) -> Vec<Arc<Joined>> {
        self.replays.get(&replay).map_or(Vec::new(), |it| it.1.clone())
    }
}

impl Entry {
    pub fn only_captures_graphs(&self) -> bool {
        self.outline.as_ref().is_some_and(|it| it.captures_graphs && !it.replays_graphs)
    }
}

impl Session {
    pub(crate) fn captured(&self) -> &Captured {
        self.captured.get_or_init(|| {
            let (mut all, mut read) = (Captured::default(), BTreeMap::new());
            let captures =
                Vec::from_iter(self.entries.iter().filter(|it| it.only_captures_graphs()));
            let replays =
                self.entries.iter().filter(|it| it.outline.iter().any(|it| it.replays_graphs));
            for replay in replays {
                let own = captures.iter().filter(|capture| self.is_capture_of(capture, replay));
                let own = own.filter_map(|capture| {
                    let joined =
                        || Some(Joined::new(self.read_again(capture).ok()?, &Settings::default()));
                    Some((
                        capture.id,
                        read.entry(capture.id).or_insert_with(|| joined().map(Arc::new)).clone()?,
                    ))
                });
                let (ids, captures): (Vec<_>, Vec<_>) = own.unzip();
                if let Some(analysis) = self.with_captures(replay, &captures) {
                    all.replays.insert(replay.id, (analysis, captures));
                    all.used.extend(ids);
                }
            }
            all
        })
    }

    /// Servers keep their captures in a folder beside the replay.
    fn is_capture_of(&self, capture: &Entry, replay: &Entry) -> bool {
        let path = &replay.file.path;
        let folder = &path[..path.rfind('/').map_or(0, |at| at + 1)];
        let are_found = capture.file.folder.is_some() && replay.file.folder.is_some();
        (are_found && capture.file.path.starts_with(folder))
            || self.chosen.graph_capture.as_ref() == Some(&capture.file.path)
    }

    /// `None` unless one of them is matched.
    fn with_captures(&self, replay: &Entry, captures: &[Arc<Joined>]) -> Option<Analysis> {
        captures.first()?;
        let graph_captures = captures.to_vec();
        let settings = Settings { graph_captures, ..self.chosen.options.settings().clone() };
        let joined = Joined::new(self.read_again(replay).ok()?, &settings);
        let mut analysis =
            joined.graph_kernels.uses_other_traces().then(|| analyse(&joined))?.ok()?;
        replay.sha256()?.clone_into(&mut analysis.sha256);
        Some(analysis)
    }
}
