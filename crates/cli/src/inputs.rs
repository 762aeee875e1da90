//! From the paths on the command line to the files to read.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use anyhow::{Result, ensure};
use kerntime_analysis::Options;
use kerntime_inputs::{File, Refusal, is_draft, keep_folders};
use kerntime_notice::Message;
use walkdir::WalkDir;

use crate::archives::{self, Member};

const MAX_SETTINGS_BYTES: u64 = 10_000_000;

pub const SAMPLE_NAME: &str = "simulated-training.json.gz";
pub const SAMPLE: &[u8] = include_bytes!("../../../traces/simulated-training.json.gz");

#[derive(Clone)]
pub struct Input {
    pub file: File,
    pub source: Source,
    /// 0 where it is not known beforehand.
    pub size_bytes: u64,
}

#[derive(Clone)]
pub enum Source {
    File(PathBuf),
    Member(Member),
    Stdin,
    Sample,
    /// What a folder holds that is not opened: a pipe, a link to a folder, or a part that cannot
    /// be listed.
    Unopened(PathBuf, Refusal),
}

impl Input {
    pub fn sample() -> Self {
        let size_bytes = SAMPLE.len() as u64;
        Self { file: File::named(SAMPLE_NAME), source: Source::Sample, size_bytes }
    }

    /// A file, or `-` for standard input.
    pub fn named(path: &Path) -> Self {
        let file = File::named(&slashed(path));
        if path.as_os_str() == "-" {
            return Self { file, source: Source::Stdin, size_bytes: 0 };
        }
        let size_bytes = fs::metadata(path).map_or(0, |metadata| metadata.len());
        Self { file, source: Source::File(path.to_owned()), size_bytes }
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.source {
            Source::File(path) | Source::Unopened(path, _) => Some(path),
            Source::Member(member) => Some(&member.path),
            Source::Stdin | Source::Sample => None,
        }
    }

    /// The same for every way to reach the file.
    pub fn real_path(&self) -> Option<PathBuf> {
        archives::canonical(self.path()?).ok()
    }

    /// The order in which a compressed archive is quickest to read.
    pub fn place_in_archive(&self) -> Option<(&Path, usize)> {
        let Source::Member(member) = &self.source else { return None };
        Some((&member.archive, member.position))
    }

    pub fn is_found(&self) -> bool {
        self.file.folder.is_some()
    }

    pub fn label(&self) -> &str {
        self.file.label()
    }

    /// From the root, so that it shows whose home folder it lies in.
    pub fn whole_path(&self) -> String {
        let whole = self.path().and_then(|path| std::path::absolute(path).ok());
        whole.map_or_else(|| self.label().to_owned(), |path| path.display().to_string())
    }

    pub fn open(&self) -> Result<Box<dyn Read>, Refusal> {
        match &self.source {
            Source::File(path) => match fs::File::open(path) {
                Ok(file) => Ok(Box::new(file)),
                Err(error) => Err(Refusal::of_closed(&self.file, explain(&error))),
            },
            Source::Member(member) => match member.content.open_at(0) {
                Ok(bytes) => Ok(bytes),
                Err(error) => Err(Refusal::Failed(explain(&error))),
            },
            Source::Stdin => Ok(Box::new(io::stdin())),
            Source::Sample => Ok(Box::new(SAMPLE)),
            Source::Unopened(_, refusal) => Err(refusal.clone()),
        }
    }
}

/// The files to measure: those of [`list`], each once, under the names that the report gives them.
pub fn expand(paths: &[PathBuf], options: &Options) -> Result<Vec<Input>> {
    Ok(named_apart(each_once(list(paths, options)?)))
}

pub fn named_apart(mut inputs: Vec<Input>) -> Vec<Input> {
    keep_folders(inputs.iter_mut().map(|input| &mut input.file));
    inputs
}

/// The inputs in the order given, with each folder and archive replaced by all the files in it.
pub fn list(paths: &[PathBuf], options: &Options) -> Result<Vec<Input>> {
    let limits = &options.settings().reading.limits;
    Ok(on_disk(paths)?.into_iter().flat_map(|input| archives::unpack(input, limits)).collect())
}

/// The same, but an archive is a file like any other.
pub fn on_disk(paths: &[PathBuf]) -> Result<Vec<Input>> {
    let is_stdin = |path: &PathBuf| path.as_os_str() == "-";
    ensure!(
        paths.iter().filter(|path| is_stdin(path)).count() < 2,
        "standard input can be read only once; give `-` once"
    );
    let is_folder = |path: &PathBuf| !is_stdin(path) && path.is_dir();
    let folders =
        Vec::from_iter(paths.iter().filter(|it| is_folder(it)).flat_map(fs::canonicalize));
    let mut inputs = Vec::new();
    for path in paths {
        if is_folder(path) {
            inputs.extend(files_below(path, &folders));
        } else {
            inputs.push(Input::named(path));
        }
    }
    Ok(inputs)
}

pub fn each_once(inputs: Vec<Input>) -> Vec<Input> {
    let repeats = repeats(&inputs);
    inputs.into_iter().zip(repeats).filter(|(_, is_repeat)| !is_repeat).map(|(it, _)| it).collect()
}

/// Whether each is a file that another input stands for: an earlier one or, for a link, the file
/// itself.
pub fn repeats(inputs: &[Input]) -> Vec<bool> {
    let real_paths = Vec::from_iter(inputs.iter().map(|input| match &input.source {
        Source::File(path) => input.real_path().map(|real| (real, path.is_symlink())),
        Source::Member(_) => input.real_path().map(|real| (real, false)),
        _ => None,
    }));
    let direct = real_paths.iter().flatten().filter(|(_, is_link)| !is_link);
    let direct: HashSet<&PathBuf> = direct.map(|(real, _)| real).collect();
    let mut seen = HashSet::new();
    let repeats = real_paths.iter().zip(inputs).map(|(real, input)| match real {
        _ if matches!(input.source, Source::Member(Member { is_link: true, .. }))
            && input.is_found() =>
        {
            true
        }
        Some((real, is_link)) => (*is_link && direct.contains(real)) || !seen.insert(real),
        None => false,
    });
    repeats.collect()
}

/// A small file that a person wrote, in whatever encoding their editor chose.
pub fn read_settings(path: &Path) -> Result<String> {
    let bytes = kerntime_trace::read_text(fs::File::open(path)?, MAX_SETTINGS_BYTES + 1)?;
    ensure!(bytes.len() as u64 <= MAX_SETTINGS_BYTES, "it is over 10 MB, so it is another file");
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// `given` are the real paths of all the folders that are read.
fn files_below(folder: &Path, given: &[PathBuf]) -> Vec<Input> {
    let within = |path: &Path| slashed(path.strip_prefix(folder).unwrap_or(path));
    let file_at = |path: &Path| match within(path) {
        itself if itself.is_empty() => {
            File { folder: Some(slashed(folder)), ..File::named(&slashed(folder)) }
        }
        within => File::found(&slashed(folder), &within),
    };
    let unopened = |path: &Path, refusal| Input {
        file: file_at(path),
        source: Source::Unopened(path.to_owned(), refusal),
        size_bytes: 0,
    };
    let mut inputs = Vec::new();
    for entry in WalkDir::new(folder).min_depth(1) {
        let path = match &entry {
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) => entry.path(),
            Err(error) => error.path().unwrap_or(folder),
        };
        if is_draft(&within(path)) {
            continue;
        }
        inputs.push(match (&entry, fs::metadata(path)) {
            (Err(error), _) => {
                let why = error.io_error().map_or_else(|| error.to_string().into(), explain);
                unopened(path, Refusal::Failed(why))
            }
            (_, Ok(metadata)) if metadata.is_dir() => {
                let is_given = |real: PathBuf| given.iter().any(|folder| real.starts_with(folder));
                unopened(
                    path,
                    Refusal::of_link_to_folder(fs::canonicalize(path).is_ok_and(is_given)),
                )
            }
            (_, Ok(metadata)) if !metadata.is_file() => {
                unopened(path, Refusal::of_special(&file_at(path)))
            }
            (_, metadata) => Input {
                file: file_at(path),
                source: Source::File(path.to_owned()),
                size_bytes: metadata.map_or(0, |metadata| metadata.len()),
            },
        });
    }
    inputs.sort_by(|a, b| (&a.file.name, a.path()).cmp(&(&b.file.name, b.path())));
    if inputs.is_empty() {
        let why = "the folder has no files; check where the profiler writes";
        inputs.push(unopened(folder, Refusal::Failed(why.into())));
    }
    inputs
}

pub fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

fn explain(error: &io::Error) -> Message {
    match error.kind() {
        ErrorKind::NotFound => "no such file or folder; check the path".into(),
        ErrorKind::PermissionDenied => "permission denied; check who may read it".into(),
        _ => Message::own("cannot be opened: ").foreign(error.to_string()),
    }
}
