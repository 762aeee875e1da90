//! Where a file lies, and what a report calls it.

use std::collections::{BTreeMap, BTreeSet};

use kerntime_logs::words::without_digits;

/// Paths here have `/` between their parts, on every system.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// As the user would type it, for messages.
    pub path: String,
    /// The folder that was given, if the file was found in one and not named itself.
    pub folder: Option<String>,
    /// What the report calls it.
    pub name: String,
    /// The path of the archive that it lies in.
    pub archive: Option<String>,
}

impl File {
    pub fn named(path: &str) -> Self {
        Self {
            path: path.to_owned(),
            folder: None,
            name: base_name(path).to_owned(),
            archive: None,
        }
    }

    pub fn found(folder: &str, within: &str) -> Self {
        Self {
            path: format!("{}/{within}", folder.trim_end_matches('/')),
            folder: Some(folder.to_owned()),
            name: within.to_owned(),
            archive: None,
        }
    }

    /// The file at `within` in this one, which is an archive.
    pub fn holding(&self, within: &str) -> Self {
        let file = match &self.folder {
            Some(folder) => Self::found(folder, &format!("{}/{within}", self.own_name())),
            None => Self::found(&self.path, within),
        };
        Self { archive: Some(self.path.clone()), ..file }
    }

    /// The file or folder that the user gave.
    pub fn given_as(&self) -> &str {
        self.folder.as_deref().unwrap_or(&self.path)
    }

    /// What messages call it.
    pub fn label(&self) -> &str {
        if self.path == "-" { "standard input" } else { &self.path }
    }

    /// Its path within the folder that was given, or else its base name.
    pub fn own_name(&self) -> &str {
        let within = |folder: &String| self.path.strip_prefix(folder.trim_end_matches('/'));
        let within = self.folder.as_ref().and_then(within).and_then(|it| it.strip_prefix('/'));
        within.filter(|within| !within.is_empty()).unwrap_or(base_name(&self.path))
    }

    fn folders_above_own_name(&self) -> Vec<&str> {
        let above = self.path.strip_suffix(self.own_name()).unwrap_or_default();
        above.split_terminator('/').filter(|&folder| folder != ".").collect()
    }
}

pub(crate) fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

/// Where files from several folders have names that differ at most in their numbers, as
/// `roce/run1.log` and `tcp/run2.log` do, only the folders tell them apart. Then every file keeps
/// its folders.
pub fn keep_folders<'a>(files: impl IntoIterator<Item = &'a mut File>) {
    let files = Vec::from_iter(files);
    let folders = Vec::from_iter(files.iter().map(|file| file.folders_above_own_name()));
    let mut first_seen_in = BTreeMap::new();
    let is_ambiguous = files.iter().zip(&folders).any(|(file, folder)| {
        *first_seen_in.entry(without_digits(file.own_name())).or_insert(folder) != folder
    });
    let prefixes = Vec::from_iter(telling_folders(&folders).map(|folders| {
        let kept = folders.iter().filter(|folder| is_ambiguous && !folder.is_empty());
        String::from_iter(kept.map(|folder| format!("{folder}/")))
    }));
    for (file, prefix) in files.into_iter().zip(prefixes) {
        file.name = prefix + file.own_name();
    }
}

/// The part of each path to keep. Relative ones stay as they were typed, but a whole path from the
/// root would put the user's home folder into the report.
fn telling_folders<'a>(paths: &'a [Vec<&'a str>]) -> impl Iterator<Item = &'a [&'a str]> {
    let is_any_absolute = paths.iter().any(|path| path.first() == Some(&""));
    let shared_with_first =
        |path: &Vec<&str>| path.iter().zip(&paths[0]).take_while(|(a, b)| a == b).count();
    let shared = paths.iter().map(shared_with_first).min().filter(|_| is_any_absolute).unwrap_or(0);
    let last = move |path: &'a Vec<&'a str>, count: usize| {
        &path[path.len().saturating_sub(count).max(shared)..]
    };
    let distinct = |count| BTreeSet::from_iter(paths.iter().map(|path| last(path, count))).len();
    let all = distinct(usize::MAX);
    let share_only_the_root = is_any_absolute && shared <= 1;
    let fewest = share_only_the_root.then(|| (1..).find(|&count| distinct(count) == all));
    let count = fewest.flatten().unwrap_or(usize::MAX);
    paths.iter().map(move |path| last(path, count))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_are_kept_where_only_they_tell_files_apart() {
        // A `|` stands between a folder that was given and the path within it.
        for (given, names) in [
            ("a/x.json b/y.json", "x.json y.json"),
            ("a/rank0.json ./a/rank1.json", "rank0.json rank1.json"),
            ("a/report.json b/report.json", "a/report.json b/report.json"),
            ("t.json ../t.json", "t.json ../t.json"),
            ("x/a|t.json x/b|t.json", "x/a/t.json x/b/t.json"),
            ("/x/tcp/1/job7.out /x/roce/2/job8.out", "tcp/1/job7.out roce/2/job8.out"),
            ("/home/me/a/|n/t.json /home/me/b|n/t.json", "a/n/t.json b/n/t.json"),
            ("/home/me/a/t.json /scratch/me/b/t.json t.json", "a/t.json b/t.json t.json"),
            ("nccl|a.log dcgm|b.log", "a.log b.log"),
        ] {
            let file =
                |it: &str| it.split_once('|').map_or(File::named(it), |(a, b)| File::found(a, b));
            let mut files = Vec::from_iter(given.split(' ').map(file));
            keep_folders(&mut files);
            assert_eq!(Vec::from_iter(files.iter().map(|file| &*file.name)).join(" "), names);
        }
    }
}
