//! Partial reports, and joining them.
//!
//! Each shard takes one unbroken stretch of the inputs, so the whole is its parts end to end.

use std::ops::Range;

use kerntime_ranks::number_list;

use crate::Report;
pub use crate::document::Part;

/// Reading a file costs about as much as this many bytes, whatever its size.
const FILE_COST_BYTES: u128 = 64 << 10;

/// Why partial reports do not make a whole.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum JoinError {
    #[error("{0} and {1} are parts of different runs: {2}")]
    Mismatch(String, String, &'static str),
    #[error("shard {0}/{1} is repeated, in {2} and {3}; give each part once")]
    Repeated(u64, u64, String, String),
    #[error(
        "{0}; give all the parts, or make what is missing with `kerntime report --shard {1}/{2}`"
    )]
    Missing(String, u64, u64),
    #[error("{0} is a damaged partial report; make it again")]
    Damaged(String),
}

/// The stretch of the files of these sizes that falls to shard `index` of `count`: those whose
/// middle lies in its share of the bytes.
pub fn share(sizes_bytes: &[u64], index: usize, count: usize) -> Range<usize> {
    let costs = || sizes_bytes.iter().map(|&bytes| u128::from(bytes) + FILE_COST_BYTES);
    let (total, mut before) = (costs().sum::<u128>(), 0);
    let shards = Vec::from_iter(costs().map(|cost| {
        before += cost;
        ((before - cost / 2 - 1) * count as u128 / total) as usize
    }));
    shards.partition_point(|&own| own < index)..shards.partition_point(|&own| own <= index)
}

/// Turns one of the partial reports among `reports` into their whole, and empties the rest. Each
/// report comes with a name for messages.
pub fn join<'a>(reports: impl Iterator<Item = (String, &'a mut Report)>) -> Result<(), JoinError> {
    let parts = reports.filter_map(|(name, report)| Some((report.shard.clone()?, name, report)));
    let mut parts = Vec::from_iter(parts);
    parts.sort_by_key(|(part, ..)| part.index);
    check(&Vec::from_iter(parts.iter().map(|(part, name, _)| (part, name))))?;
    if let [(.., whole), rest @ ..] = &mut parts[..] {
        whole.shard = None;
        rest.iter_mut().for_each(|(.., part)| whole.absorb(std::mem::take(part)));
    }
    Ok(())
}

/// `parts` are in order of index.
fn check(parts: &[(&Part, &String)]) -> Result<(), JoinError> {
    let Some(&(first, first_name)) = parts.first() else { return Ok(()) };
    for &(part, name) in parts {
        let why = if part.index >= part.count {
            return Err(JoinError::Damaged(name.clone()));
        } else if part.count != first.count {
            "their numbers of shards differ; remove the parts of the earlier run"
        } else if part.inputs != first.inputs {
            "they saw different files; give each shard the same inputs, and write nothing among \
             those meanwhile"
        } else if part.options != first.options {
            "their options or releases of kerntime differ; give each shard the same"
        } else {
            continue;
        };
        return Err(JoinError::Mismatch(first_name.clone(), name.clone(), why));
    }
    if let Some([(part, a), (_, b)]) = parts.array_windows().find(|[a, b]| a.0.index == b.0.index) {
        return Err(JoinError::Repeated(part.index, part.count, (*a).clone(), (*b).clone()));
    }
    let is_missing = |index: &u64| parts.binary_search_by_key(index, |it| it.0.index).is_err();
    let missing = Vec::from_iter((0..first.count).filter(is_missing).take(10_000));
    let which = match missing[..] {
        [] => return Ok(()),
        [only] => format!("shard {only}/{} is missing", first.count),
        _ => {
            let list = number_list(&missing, first.count - parts.len() as u64);
            format!("shards {list} of {} are missing", first.count)
        }
    };
    Err(JoinError::Missing(which, missing[0], first.count))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_cover_the_files_once_and_evenly() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let sizes = Vec::from_iter((0..random.usize(..40)).map(|_| random.u64(..1 << 30)));
            let count = random.usize(1..50);
            let shares = Vec::from_iter((0..count).map(|index| share(&sizes, index, count)));
            assert!(shares.iter().cloned().flatten().eq(0..sizes.len()));
            let limit = sizes.iter().sum::<u64>() / count as u64 + (1 << 30) + (4 << 20);
            assert!(shares.into_iter().all(|own| sizes[own].iter().sum::<u64>() <= limit));
        }
        assert!((0..8).all(|index| share(&[1000; 8], index, 8) == (index..index + 1)));
    }
}
