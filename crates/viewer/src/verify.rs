//! Holds each piece of evidence against all the other files, in whatever order they came.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::io::Read;
use std::sync::Arc;

use kerntime_evidence::signature::{AllowedSigners, Signed};
use kerntime_evidence::{Error, File, Files, Status, Verdict};
use kerntime_render::html::pieces::Outcome;
use kerntime_trace::{Reading, StoredTrace};

use crate::Session;
use crate::entry::Entry;
use crate::options::Chosen;

pub struct Signers {
    pub name: String,
    allowed: AllowedSigners,
    /// In seconds since 1970.
    now: i64,
}

impl Session {
    /// Demands that evidence is signed by a key in `text`. The user must choose that file: one that came
    /// with the evidence would vouch for anything.
    pub fn allow_signers(&mut self, name: &str, text: &[u8], now: i64) -> Result<(), String> {
        let allowed = AllowedSigners::parse(text).map_err(|error| format!("{name}: {error}"))?;
        self.set_signers(Some(Signers { name: name.to_owned(), allowed, now }));
        Ok(())
    }

    pub(crate) fn set_signers(&mut self, signers: Option<Signers>) {
        (self.signers, self.verifications) = (signers, Default::default());
    }

    /// One for each piece of evidence, or why it could not be made.
    pub(crate) fn verify(&mut self) -> &[Outcome] {
        if self.verifications.get().is_none() && self.has_evidence() {
            self.make_room();
        }
        self.verifications.get_or_init(|| {
            let all = self.entries.iter().filter(|entry| entry.evidence.is_some());
            let mut all = Vec::from_iter(all.map(|evidence| {
                let (session, namesakes) = (&*self, RefCell::default());
                let given = Given { evidence, session, namesakes, strays: Vec::new() };
                (given.verify(), given)
            }));
            let checks = all.iter().flat_map(|it| &it.0).flat_map(|it| &it.checks);
            let hashes = checks.filter(|it| it.claim == "sha256" && it.status == Status::Pass);
            let sealed = HashSet::<_>::from_iter(
                hashes.filter_map(|it| it.found.as_str().map(str::to_owned)),
            );
            // An intact copy does not excuse a file of its name that no evidence knows.
            for (outcome, given) in &mut all {
                let namesakes = given.namesakes.take();
                let is_stray = |it: &&Entry| {
                    namesakes.contains(&it.id)
                        && !it.sha256().is_some_and(|hash| sealed.contains(hash))
                };
                given.strays = self.entries.iter().filter(is_stray).map(file).collect();
                let passes = outcome.as_ref().is_ok_and(|it| it.verdict == Verdict::Pass);
                if passes && !given.strays.is_empty() {
                    *outcome = given.verify();
                }
            }
            all.into_iter().map(|(outcome, _)| outcome).collect()
        })
    }

    fn signatures_of<'a>(&'a self, evidence: &'a Entry) -> impl Iterator<Item = &'a Entry> {
        self.entries.iter().filter(|other| {
            let is_loose = other.file.folder.is_none() || evidence.file.folder.is_none();
            let name = other.file.own_name().strip_suffix(".sig").map(base_name);
            other.file.path.strip_suffix(".sig") == Some(&evidence.file.path)
                || (is_loose && name == Some(base_name(&evidence.file.path)))
        })
    }

    fn signed(&self, evidence: &Entry) -> Signed {
        let is_signed = |entry: &Entry| self.signatures_of(entry).next().is_some();
        let has_signature = is_signed(evidence);
        // A list of hashes claims nothing beside the signed evidence that it was written with.
        let is_spare = evidence.is_of_sums()
            && !has_signature
            && self.entries.iter().any(|it| it.evidence.is_some() && is_signed(it));
        let Some(Signers { allowed, now, .. }) = self.signers.as_ref().filter(|_| !is_spare) else {
            return Signed::Unchecked { has_signature };
        };
        let message = evidence.document().unwrap_or_default();
        let signatures = self.signatures_of(evidence).filter_map(Entry::document);
        let checked = signatures.map(|it| Signed::check(&message, &it, allowed, *now));
        checked.min_by_key(|it| !matches!(it, Signed::By(_))).unwrap_or_else(|| {
            let name = base_name(&evidence.file.path);
            Signed::Rejected(format!("there is no signature to check; add {name}.sig"))
        })
    }
}

struct Given<'a> {
    evidence: &'a Entry,
    session: &'a Session,
    /// The files that have a subject's name, and may not stand for it.
    namesakes: RefCell<BTreeSet<u32>>,
    strays: Vec<File>,
}

impl Given<'_> {
    fn verify(&self) -> Outcome {
        let (name, signed) = (self.evidence.path(), self.session.signed(self.evidence));
        let evidence = self.evidence.evidence.as_ref().ok_or("it is no evidence")?;
        evidence.verify(&name, self, signed, false).map_err(|error| format!("{name}: {error}"))
    }

    fn others(&self) -> impl Iterator<Item = &Entry> {
        self.session.entries.iter().filter(|entry| entry.id != self.evidence.id)
    }
}

/// Without the number by which the page tells two folders of one name apart.
pub fn unnumbered(folder: &str) -> &str {
    let numbered = folder.strip_suffix(')').and_then(|it| it.rsplit_once(" ("));
    numbered.filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(folder, |(name, _)| name)
}

fn file(entry: &Entry) -> File {
    File {
        path: entry.id.to_string().into(),
        name: entry.file.own_name().to_owned(),
        size_bytes: entry.source.size_bytes(),
    }
}

impl Files for Given<'_> {
    fn given(&self, name: &str) -> Option<File> {
        let is_namesake = |it: &&Entry| it.file.folder.is_none() && it.file.name == base_name(name);
        self.namesakes.borrow_mut().extend(self.others().filter(is_namesake).map(|it| it.id));
        let evidence = self.evidence.path();
        let mut path = Vec::from_iter(evidence.split('/'));
        path.pop();
        for part in name.split('/').filter(|&part| part != ".") {
            if part == ".." {
                path.pop()?;
            } else {
                path.push(part)
            }
        }
        let path = path.join("/");
        // A file or evidence that came alone has lost its place, so its name must do. Else a
        // changed file would be excused by an intact copy.
        let is_at_name = |entry: &Entry| {
            let is_loose = entry.file.folder.is_none() || self.evidence.file.folder.is_none();
            is_loose && entry.file.own_name() == name
        };
        // Which of two folders got a number depends on the order in which they came.
        let is_at_path =
            |entry: &Entry| match (path.split_once('/'), entry.file.path.split_once('/')) {
                (Some(wanted), Some(own)) if self.evidence.file.folder.is_none() => {
                    (unnumbered(wanted.0), wanted.1) == (unnumbered(own.0), own.1)
                }
                _ => entry.file.path == path,
            };
        let may_be = |entry: &&Entry| name.ends_with(base_name(&entry.file.name));
        let found = Vec::from_iter(
            self.others().filter(may_be).filter(|it| is_at_name(it) || is_at_path(it)),
        );
        if let [only] = found[..] {
            return Some(File { name: name.to_owned(), ..file(only) });
        }
        // Of several, the hash must tell.
        self.namesakes.borrow_mut().extend(found.iter().map(|entry| entry.id));
        None
    }

    /// No others, so that a file which belongs to other evidence fails nothing.
    fn named(&self) -> Vec<File> {
        self.strays.clone()
    }

    fn in_folders(&self) -> Vec<File> {
        let mut all = Vec::from_iter(self.others().map(file));
        all.sort_by(|a, b| (&a.name, a.size_bytes).cmp(&(&b.name, b.size_bytes)));
        all
    }

    fn each<T: Send>(
        &self,
        files: &[&File],
        task: impl Fn(usize, &dyn kerntime_evidence::Content) -> T + Sync,
    ) -> Result<Vec<T>, Error> {
        let each = files.iter().enumerate().map(|(position, wanted)| {
            let id = wanted.path.to_str().and_then(|id| id.parse().ok());
            let entry = self.session.entries.iter().find(|entry| Some(entry.id) == id);
            let entry = entry.ok_or_else(|| Error::new("a file is gone"))?;
            Ok(task(position, &Lent(entry, &self.session.chosen)))
        });
        each.collect()
    }
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

struct Lent<'a>(&'a Entry, &'a Chosen);

impl kerntime_evidence::Content for Lent<'_> {
    fn bytes(&self) -> Result<Box<dyn Read + '_>, String> {
        self.0.source.bytes()
    }

    fn trace(&self) -> Result<Arc<StoredTrace>, String> {
        let Self(entry, chosen) = self;
        let reading = Reading { hashes: true, ..chosen.reading() };
        let content = entry.source.content(&entry.file, reading, &chosen.run_options);
        content.and_then(kerntime_inputs::Content::into_trace).map_err(|why| why.to_string())
    }
}
