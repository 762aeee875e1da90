//! The files that evidence may reach: those named and those within the folders given, or else
//! those within its own.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, ensure};
use kerntime_analysis::Options;
use kerntime_evidence::{Content, Error, File, Files};
use kerntime_trace::{Reading, StoredTrace};

use crate::evidence_files::canonical_folder_of;
use crate::inputs::{self, Input, Source};
use crate::progress::Progress;
use crate::{archives, load};

type Packed = BTreeMap<PathBuf, Input>;

/// Its paths are all canonical.
pub struct Disk {
    /// The evidence's folder.
    home: PathBuf,
    folders: Vec<PathBuf>,
    named: Vec<File>,
    /// The files in the archives that were given, and in those that lie in the folders.
    packed: Packed,
    packed_in_folders: OnceLock<Packed>,
    reading: Reading,
    /// The files that were read last, which are those that stood for a subject.
    subjects: Mutex<Vec<Input>>,
}

impl Disk {
    /// `documents` are the evidence and then the files that go with it, which `*` also names.
    /// `around` are the files of the archive that the evidence lies in.
    pub fn new(
        documents: &[PathBuf],
        places: &[PathBuf],
        around: Vec<Input>,
        options: &Options,
    ) -> Result<Self> {
        let reading = options.settings().reading;
        let mut packed = by_real_path(around);
        let home = canonical_folder_of(&documents[0])?;
        let documents = Vec::from_iter(documents.iter().flat_map(|it| archives::canonical(it)));
        let (mut folders, mut named) = (Vec::new(), Vec::new());
        for place in places {
            let path = fs::canonicalize(place)
                .with_context(|| format!("{}: cannot be found; check the path", place.display()))?;
            if path.is_dir() {
                folders.push(path);
            } else if let Some(members) = archives::members(&Input::named(&path), &reading.limits) {
                // One that cannot be listed may still be a subject itself.
                packed.extend(by_real_path(members.unwrap_or_default()));
                folders.push(path);
            } else if !documents.contains(&path) {
                let name = place.file_name().unwrap_or_default().to_string_lossy();
                let file = file_at(path, &name);
                ensure!(
                    file.is_some(),
                    "{}: this is no regular file; save it first",
                    place.display()
                );
                named.extend(file);
            }
        }
        if folders.is_empty() && named.is_empty() {
            folders.push(home.clone());
        }
        let (packed_in_folders, subjects) = Default::default();
        Ok(Self { home, folders, named, packed, packed_in_folders, reading, subjects })
    }

    pub fn into_subjects(self) -> Vec<Input> {
        self.subjects.into_inner().unwrap_or_default()
    }

    fn on_disk(&self) -> impl Iterator<Item = (PathBuf, Input)> {
        let found = inputs::on_disk(&self.folders).unwrap_or_default().into_iter();
        found.filter_map(|input| {
            Some((fs::canonicalize(input.path()?).ok().filter(|path| self.is_given(path))?, input))
        })
    }

    /// Listing an archive inflates it, so that waits until a file is not found otherwise.
    fn packed_in_folders(&self) -> &Packed {
        self.packed_in_folders.get_or_init(|| {
            let found = self.on_disk().filter(|(_, input)| input.is_found());
            let lists =
                found.filter_map(|(_, it)| archives::members(&it, &self.reading.limits)?.ok());
            by_real_path(lists.flatten().collect())
        })
    }

    fn packed_at(&self, path: &Path) -> Option<&Input> {
        archives::around(path)?;
        self.packed.get(path).or_else(|| self.packed_in_folders().get(path))
    }

    /// The file at `name` from `base`. It must be allowed as spelled, so that nothing outside is even
    /// asked about, and again once links are followed.
    fn reach(&self, base: &Path, name: &str) -> Option<File> {
        let mut spelled = PathBuf::new();
        for part in base.join(name).components() {
            match part {
                Component::ParentDir => drop(spelled.pop()),
                part => spelled.push(part),
            }
        }
        let path = self.is_given(&spelled).then(|| archives::canonical(&spelled))?.ok()?;
        match self.is_given(&path).then(|| self.packed_at(&path))? {
            Some(packed) => {
                Some(File { path, name: name.to_owned(), size_bytes: packed.size_bytes })
            }
            None => file_at(path, name),
        }
    }

    fn is_given(&self, path: &Path) -> bool {
        self.folders.iter().any(|folder| path.starts_with(folder))
            || self.named.iter().any(|file| file.path == path)
    }
}

impl Files for Disk {
    fn given(&self, name: &str) -> Option<File> {
        let mut bases = self.folders.iter().chain([&self.home]);
        bases.find_map(|base| self.reach(base, name))
    }

    fn named(&self) -> Vec<File> {
        self.named.clone()
    }

    fn in_folders(&self) -> Vec<File> {
        let on_disk = self.on_disk().filter_map(|(path, input)| file_at(path, &input.file.name));
        let packed = self.packed.iter().chain(self.packed_in_folders());
        let packed = packed.filter(|(path, _)| self.is_given(path)).map(|(path, input)| File {
            path: path.clone(),
            name: input.file.name.clone(),
            size_bytes: input.size_bytes,
        });
        on_disk.chain(packed).collect()
    }

    fn each<T: Send>(
        &self,
        files: &[&File],
        task: impl Fn(usize, &dyn Content) -> T + Sync,
    ) -> Result<Vec<T>, Error> {
        let inputs =
            Vec::from_iter(files.iter().map(|file| Input {
                file: kerntime_inputs::File::named(&file.path.to_string_lossy()),
                source: self.packed_at(&file.path).map_or_else(
                    || Source::File(file.path.clone()),
                    |packed| packed.source.clone(),
                ),
                size_bytes: file.size_bytes,
            }));
        let outcomes =
            load::side_by_side(&inputs, self.reading.threads, |input, threads, progress| {
                let position = inputs.element_offset(input).expect("it is one of the inputs");
                task(
                    position,
                    &Opened { input, reading: Reading { threads, ..self.reading }, progress },
                )
            });
        if let Ok(mut subjects) = self.subjects.lock() {
            *subjects = inputs;
        }
        Ok(outcomes)
    }
}

struct Opened<'a> {
    input: &'a Input,
    reading: Reading,
    progress: &'a Progress,
}

impl Content for Opened<'_> {
    fn bytes(&self) -> Result<Box<dyn Read + '_>, String> {
        Ok(Box::new(self.progress.watch(self.input.open().map_err(|why| why.to_string())?)))
    }

    fn trace(&self) -> Result<Arc<StoredTrace>, String> {
        load::trace(self.input, &self.reading, self.progress).map_err(|why| why.to_string())
    }
}

fn by_real_path(inputs: Vec<Input>) -> Packed {
    let members = inputs.into_iter().filter(|input| input.place_in_archive().is_some());
    members.filter_map(|input| Some((input.real_path()?, input))).collect()
}

/// Only a regular file: opening a pipe could wait for ever.
fn file_at(path: PathBuf, name: &str) -> Option<File> {
    let size_bytes = fs::metadata(&path).ok().filter(fs::Metadata::is_file)?.len();
    Some(File { path, name: name.to_owned(), size_bytes })
}
