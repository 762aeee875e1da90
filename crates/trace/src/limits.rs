//! Bounds that keep a hostile or broken file from exhausting time or memory.

/// How much a trace may ask of the reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Levels of nesting within one event or one metadata value.
    pub max_depth: usize,
    /// Bytes of one event or one metadata value.
    pub max_value_bytes: usize,
    /// Entries of the event list, of any kind.
    pub max_events: u64,
    /// Decompressed bytes per stored byte, once past [`Limits::EXPANSION_FREE_BYTES`].
    pub max_expansion: u64,
}

impl Limits {
    /// The parser recurses, so no setting may take it past what a thread's stack holds.
    pub const DEPTH_CEILING: usize = 1_000;
    /// Output below this size is harmless whatever its ratio.
    pub const EXPANSION_FREE_BYTES: u64 = 256_000_000;
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_depth: 128,
            max_value_bytes: 64_000_000,
            max_events: 200_000_000,
            max_expansion: 500,
        }
    }
}

/// How to read. Threads and blocks never change the outcome.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub limits: Limits,
    /// Threads to use, the caller's included. Must be 1 where threads do not exist.
    pub threads: usize,
    pub block_bytes: usize,
    /// Keeps the `args` of Kineto's work and host events as JSON, for export. It is much slower.
    pub keep_arguments: bool,
    /// Off where another thread of the caller's hashes. The hash given is then that of nothing.
    pub hashes: bool,
}

impl Reading {
    /// For a pass over so many rows. Starting a thread takes longer than a short one.
    pub fn threads_for(&self, rows: usize) -> usize {
        if rows < 10_000 { 1 } else { self.threads }
    }
}

impl Default for Reading {
    fn default() -> Self {
        // A block is still in the cache when it is hashed.
        Self {
            limits: Limits::default(),
            threads: 1,
            block_bytes: 256 << 10,
            keep_arguments: false,
            hashes: true,
        }
    }
}
