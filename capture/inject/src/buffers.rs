//! The buffers that CUPTI borrows, fills with records and hands back.
//!
//! CUPTI is left to zero them. A promise that they come zeroed would hold for the whole process,
//! and so for the buffers of a profiler that takes over, which do not.

use std::sync::Mutex;

use foldhash::HashMap;
use kerntime_cupti_sys::CUcontext;

use crate::guest::{self, lock};

/// Small, because a buffer comes back only once all its records are finished: on a GPU that never
/// rests that is when it is full, and until then a kill would lose it.
const BUFFER_BYTES: usize = 128 << 10;
const MAX_SPARE_BUFFERS: usize = 32;

/// Of `u64`, for the alignment that CUPTI needs.
type Buffer = Vec<u64>;

#[derive(Default)]
pub struct Pool(Mutex<Buffers>);

#[derive(Default)]
struct Buffers {
    /// Each starts with a zero, which is no kind of record.
    spare: Vec<Buffer>,
    /// By address, with the number of the loan.
    lent: HashMap<usize, (u64, Buffer)>,
    loans: u64,
}

impl Pool {
    pub fn is_all_back(&self) -> bool {
        lock(&self.0).lent.is_empty()
    }

    pub fn loans(&self) -> u64 {
        lock(&self.0).loans
    }

    /// Whether one of the first `loans` is still out with a record in it. CUPTI may keep an empty
    /// buffer, or borrow another, at any time.
    pub fn misses_records(&self, loans: u64) -> bool {
        let buffers = lock(&self.0);
        let mut earlier = buffers.lent.values().filter(|(loan, _)| *loan < loans);
        // SAFETY: the buffer lives while the lock is held. Volatile, since CUPTI writes to it.
        earlier.any(|(_, buffer)| unsafe { buffer.as_ptr().read_volatile() } != 0)
    }

    fn lend(&self) -> *mut u8 {
        let mut buffers = lock(&self.0);
        let mut buffer = buffers.spare.pop().unwrap_or_else(new_buffer);
        let start = buffer.as_mut_ptr().cast::<u8>();
        let loan = buffers.loans;
        buffers.loans += 1;
        buffers.lent.insert(start.addr(), (loan, buffer));
        start
    }

    /// A buffer that another profiler lent is left alone.
    fn take_back(&self, start: *mut u8) {
        let Some((_, mut buffer)) = lock(&self.0).lent.remove(&start.addr()) else { return };
        buffer[0] = 0;
        let spare = &mut lock(&self.0).spare;
        if spare.len() < MAX_SPARE_BUFFERS {
            spare.push(buffer);
        }
    }
}

fn new_buffer() -> Buffer {
    vec![0; BUFFER_BYTES / size_of::<u64>()]
}

/// A request is never declined, since that can crash CUPTI before 12.9.
pub unsafe extern "C" fn requested(start: *mut *mut u8, size: *mut usize, max_records: *mut usize) {
    let buffer = guest::with(|guest| guest.pool.lend());
    let buffer = buffer.unwrap_or_else(|| new_buffer().leak().as_mut_ptr().cast());
    // SAFETY: CUPTI passes three valid places to write to.
    unsafe { (*start, *size, *max_records) = (buffer, BUFFER_BYTES, 0) };
}

pub unsafe extern "C" fn completed(_: CUcontext, _: u32, start: *mut u8, _: usize, filled: usize) {
    guest::with(|guest| {
        if let Some(cupti) = guest.cupti.get() {
            // SAFETY: CUPTI filled this much of the buffer, and is done with it.
            let (records, is_whole) = unsafe { cupti.records_in(start, filled) };
            let mut queue = guest.sink.queue();
            let was_worth_writing = queue.is_worth_writing();
            for record in records {
                // SAFETY: the record is CUPTI's, and its buffer is not taken back yet.
                unsafe { crate::decode::enqueue(record, cupti, &mut queue) };
            }
            // How many records follow one that cannot be stepped over is unknown: at least that one.
            queue.notes.dropped += u64::from(!is_whole);
            if queue.is_worth_writing() && !was_worth_writing {
                guest.wake_worker();
            }
        }
        guest.pool.take_back(start);
    });
}
