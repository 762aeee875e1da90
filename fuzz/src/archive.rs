//! Archives: each file that is listed reads as its size says, or fails.

use std::io::Read;
use std::sync::Arc;

use kerntime_archive::{Kind, Stored};
use kerntime_trace::Limits;

use crate::Target;

pub const TARGET: Target = Target { name: "archive", run, made_seeds: Vec::new };

fn run(bytes: &[u8]) {
    let stored = Arc::new(Arc::<[u8]>::from(bytes));
    let Some(kind) = Kind::of(&*stored) else { return };
    let Ok(members) = kerntime_archive::list(stored, kind, &Limits::default()) else { return };
    for member in members {
        assert!(member.path.split('/').all(|part| !["", ".", ".."].contains(&part)));
        let Ok(content) = member.content else { continue };
        let middle = content.size_bytes() / 2;
        if let Some((whole, half)) = read(&*content, 0).zip(read(&*content, middle)) {
            assert!(whole.len() as u64 == content.size_bytes() && whole[middle as usize..] == half);
        }
    }
}

fn read(content: &dyn Stored, offset: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    content.open_at(offset).ok()?.read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
