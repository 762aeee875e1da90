//! The count of the events that no result depends on, by category.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use crate::{Fault, NameId, Trace};

/// The arrows from launches to their work, which are a third of many traces.
const LAUNCH_FLOWS: &str = "ac2g";

#[derive(Clone, Debug, Default)]
pub(crate) struct Ignored {
    /// Kept apart, so that they need no look-up.
    launch_flows: u64,
    counts: HashMap<(NameId, Relevance), u64>,
}

/// Whether an ignored event may have been a device's work or a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Relevance {
    None,
    /// It may, if this `pid` turns out to be a device.
    IfDevice(i64),
    MayMatter,
}

/// The ignored events of one category.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct IgnoredCount {
    pub events: u64,
    /// Those that may have been a device's work or launches.
    pub may_matter: u64,
}

impl Ignored {
    pub fn append(&mut self, part: Self, name: impl Fn(NameId) -> NameId) {
        self.launch_flows += part.launch_flows;
        for ((category, relevance), count) in part.counts {
            *self.counts.entry((name(category), relevance)).or_default() += count;
        }
    }
}

impl Trace {
    #[inline]
    pub(crate) fn ignore(&mut self, category: &[u8]) {
        if category == LAUNCH_FLOWS.as_bytes() {
            self.ignored.launch_flows += 1;
        } else {
            self.ignore_as(category, Relevance::None);
        }
    }

    pub(crate) fn ignore_as(&mut self, category: &[u8], relevance: Relevance) {
        let category = self.names.intern(category);
        *self.ignored.counts.entry((category, relevance)).or_default() += 1;
    }

    /// By category, which is empty for events that have none.
    pub fn ignored_events(&self) -> BTreeMap<&str, IgnoredCount> {
        let mut devices: Option<HashSet<i64>> = None;
        let mut categories = BTreeMap::<&str, IgnoredCount>::new();
        for (&(category, relevance), &events) in &self.ignored.counts {
            let may_matter = match relevance {
                Relevance::None => false,
                Relevance::IfDevice(process) => devices
                    .get_or_insert_with(|| self.work.iter().map(|work| work.device).collect())
                    .contains(&process),
                Relevance::MayMatter => true,
            };
            let count = categories.entry(self.names.get(category)).or_default();
            count.events += events;
            count.may_matter += if may_matter { events } else { 0 };
        }
        if self.ignored.launch_flows > 0 {
            categories.entry(LAUNCH_FLOWS).or_default().events += self.ignored.launch_flows;
        }
        categories
    }

    /// Those that may matter are a loss, which an export passes on.
    pub(crate) fn note_unknown_events(&mut self) {
        let count = self.ignored_events().values().map(|count| count.may_matter).sum();
        self.damage.note_many(Fault::UnknownCategory, count);
    }
}
