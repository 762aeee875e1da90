//! From an archive's list to what unpacking it would leave.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{Budget, Closed, Error, Member, Stored};

/// Links to links are followed this far.
const MAX_HOPS: usize = 8;

pub(crate) struct Listed {
    pub path: String,
    pub entry: Entry,
}

/// A link's target counts from the archive's root.
pub(crate) enum Entry {
    File(Result<Arc<dyn Stored>, Closed>),
    HardLink(String),
    SymbolicLink(String),
}

impl Entry {
    /// The link at `path`, which may lead above the archive's root.
    pub fn symbolic(path: &str, target: &str) -> Self {
        let ups = target.split('/').filter(|&part| part == "..").count();
        match !target.starts_with('/') && ups < normal(path).split('/').count() {
            true => Self::SymbolicLink(format!("{path}/../{target}")),
            false => Self::File(Err(Closed::Link)),
        }
    }
}

/// In the archive's order. Of two with one path the later is left, and no link to a folder that is
/// read anyway.
pub(crate) fn resolve(listed: Vec<Listed>, budget: &mut Budget) -> Result<Vec<Member>, Error> {
    let paths = listed.iter().enumerate().map(|(at, it)| (normal(&it.path), at));
    let paths = BTreeMap::from_iter(paths);
    let is_folder = |target: &str| {
        let folder = normal(target) + "/";
        paths.range(folder.clone()..).next().is_some_and(|(it, _)| it.starts_with(&folder))
    };
    let mut members = Vec::new();
    for (position, Listed { path, entry }) in listed.iter().enumerate() {
        let path = normal(path);
        let is_link = matches!(entry, Entry::SymbolicLink(_));
        let leads_to_folder = matches!(entry, Entry::SymbolicLink(target) if is_folder(target));
        if paths[&path] != position || path.is_empty() || leads_to_folder {
            continue;
        }
        let hops = std::iter::successors(Some(entry), |entry| match entry {
            Entry::File(_) => None,
            Entry::HardLink(to) | Entry::SymbolicLink(to) => {
                Some(&listed[*paths.get(&normal(to))?].entry)
            }
        });
        let content = match hops.take(MAX_HOPS).last() {
            Some(Entry::File(content)) => content.clone(),
            _ => Err(Closed::Link),
        };
        if !matches!(entry, Entry::File(_)) {
            budget.spend(content.as_ref().map_or(0, |content| content.size_bytes()))?;
        }
        members.push(Member { path, position, is_link: is_link && content.is_ok(), content });
    }
    Ok(members)
}

fn normal(path: &str) -> String {
    let mut parts = Vec::new();
    // PowerShell's zips have backslashes.
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    parts.join("/")
}
