//! Work on several threads, where the caller allows that and threads exist.

use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

/// Runs `own` on this thread and `tasks` on up to `threads` in all, in their order. This thread
/// takes up tasks too once it is free, so the results do not depend on how many there are.
pub fn side_by_side<T: Send, U>(
    threads: usize,
    tasks: impl IntoIterator<Item = impl FnOnce() -> T + Send>,
    own: impl FnOnce() -> U,
) -> (Vec<T>, U) {
    let tasks = Vec::from_iter(tasks);
    let helpers = threads.saturating_sub(1).min(tasks.len());
    if helpers == 0 {
        let own = own();
        return (tasks.into_iter().map(|task| task()).collect(), own);
    }
    let queue = Mutex::new(tasks.into_iter().enumerate());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || Vec::from_iter(std::iter::from_fn(next).map(|(at, task)| (at, task())));
    let (mut done, own) = thread::scope(|scope| {
        let start = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let helpers = Vec::from_iter((0..helpers).filter_map(start));
        let (own, mut done) = (own(), work());
        for helper in helpers {
            done.extend(helper.join().unwrap_or_else(|why| panic::resume_unwind(why)));
        }
        (done, own)
    });
    done.sort_by_key(|(at, _)| *at);
    (done.into_iter().map(|(_, result)| result).collect(), own)
}

/// The same for two things.
pub fn both<A: Send, B>(
    threads: usize,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B,
) -> (A, B) {
    let (mut first, second) = side_by_side(threads, [first], second);
    (first.remove(0), second)
}
