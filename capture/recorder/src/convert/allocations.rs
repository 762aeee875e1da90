//! Puts allocations in time order, to keep each device's running total.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

/// CUPTI's records are out of order only across the buffers that it holds at one time.
const MAX_WAITING: usize = 1 << 18;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Allocation {
    pub time_ns: u64,
    /// Negative for a release.
    pub bytes: i64,
    pub device: u32,
    pub address: u64,
}

#[derive(Default)]
pub struct Allocations {
    waiting: BinaryHeap<Reverse<Allocation>>,
    totals: BTreeMap<u32, i64>,
}

impl Allocations {
    /// Takes one in and, when enough are waiting, gives out the earliest.
    pub fn push(&mut self, allocation: Allocation) -> Option<(Allocation, i64)> {
        self.waiting.push(Reverse(allocation));
        if self.waiting.len() > MAX_WAITING { self.pop() } else { None }
    }

    /// The earliest, and its device's total after it.
    pub fn pop(&mut self) -> Option<(Allocation, i64)> {
        let Reverse(allocation) = self.waiting.pop()?;
        let total = self.totals.entry(allocation.device).or_default();
        *total = total.saturating_add(allocation.bytes);
        Some((allocation, *total))
    }
}
