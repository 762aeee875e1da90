//! What has been put into each stream's queue so far.

use foldhash::HashMap;

use super::records::StreamId;

/// A search looks at this many streams, the most recently used, and this many waits of each.
const SEARCHED: usize = 32;

/// Some work in a queue.
#[derive(Clone, Copy)]
pub(super) struct Queued {
    /// Its position in the graph, which is the order of launching.
    pub work: u32,
    pub end_ns: i64,
}

#[derive(Default)]
pub(super) struct Stream {
    pub device: i64,
    /// Each ends no earlier than the one before; work that ends within earlier work is left out.
    queue: Vec<Queued>,
    /// The same with the work that the stream was told to wait for: the correlation of the call, the
    /// work, and whether that is the stream's own.
    history: Vec<(i64, Queued, bool)>,
    /// The position of the last work, wherever it ended.
    pub last: Option<u32>,
    pub has_comm: bool,
}

impl Stream {
    pub fn push(&mut self, queued: Queued, correlation: Option<i64>) {
        self.last = Some(queued.work);
        if self.latest().is_none_or(|latest| latest.end_ns <= queued.end_ns) {
            self.queue.push(queued);
            self.note(correlation, queued, true);
        }
    }

    pub fn wait_for(&mut self, queued: Queued) {
        self.note(None, queued, false);
    }

    fn note(&mut self, correlation: Option<i64>, queued: Queued, is_own: bool) {
        let earlier = self.history.last().map_or(i64::MIN, |it| it.0);
        self.history.push((correlation.map_or(earlier, |it| it.max(earlier)), queued, is_own));
    }

    /// The work that ends last.
    pub fn latest(&self) -> Option<Queued> {
        self.queue.last().copied()
    }

    /// The last work that had ended by then, of that before the position `before`.
    pub fn ended_by(&self, time_ns: i64, before: u32) -> Option<Queued> {
        let count = self.queue.partition_point(|it| it.end_ns <= time_ns && it.work < before);
        self.queue[..count].last().copied()
    }

    pub fn unfinished_at(&self, time_ns: i64) -> usize {
        self.queue.len() - self.queue.partition_point(|it| it.end_ns <= time_ns)
    }

    /// What an event that the call with this correlation recorded here stands for: the last work, and
    /// what the stream was told to wait for since.
    pub fn frontier(&self, correlation: i64) -> impl Iterator<Item = Queued> {
        // It is nearly always asked for the present.
        let is_earlier = |it: &(i64, Queued, bool)| it.0 < correlation;
        let earlier = match self.history.last() {
            Some(last) if is_earlier(last) => &self.history[..],
            _ => &self.history[..self.history.partition_point(is_earlier)],
        };
        let waits = earlier.iter().rev().take(SEARCHED).take_while(|it| !it.2).count();
        earlier.iter().rev().take(waits + 1).map(|it| it.1)
    }
}

#[derive(Default)]
pub(super) struct Streams {
    pub all: Vec<Stream>,
    positions: HashMap<StreamId, usize>,
    /// The most recently used first.
    recent: Vec<usize>,
}

impl Streams {
    /// The position of a stream, which is added if it is new.
    pub fn position(&mut self, id: StreamId) -> usize {
        *self.positions.entry(id).or_insert_with(|| {
            self.all.push(Stream { device: id.0, ..Stream::default() });
            self.all.len() - 1
        })
    }

    pub fn find(&self, id: StreamId) -> Option<&Stream> {
        Some(&self.all[*self.positions.get(&id)?])
    }

    pub fn note_use(&mut self, stream: usize) {
        match self.recent.iter().position(|&it| it == stream) {
            Some(at) => self.recent[..=at].rotate_right(1),
            None => {
                self.recent.insert(0, stream);
                self.recent.truncate(SEARCHED);
            }
        }
    }

    pub fn recent(&self) -> impl Iterator<Item = (usize, &Stream)> {
        self.recent.iter().map(|&at| (at, &self.all[at]))
    }

    /// Of the other streams that `is_eligible`, the work that ended last before then.
    pub fn last_ended(
        &self,
        time_ns: i64,
        is_eligible: impl Fn(usize, &Stream) -> bool,
    ) -> Option<Queued> {
        let eligible = self.recent().filter(|&(at, stream)| is_eligible(at, stream));
        eligible
            .filter_map(|(_, it)| it.ended_by(time_ns, u32::MAX))
            .max_by_key(|it| (it.end_ns, it.work))
    }
}
