//! Files in memory, and what `report`, `seal` and `verify` make of them.

use std::io::Read;
use std::sync::Arc;

use kerntime_analysis::Options;
use kerntime_evidence::signature::Signed;
use kerntime_evidence::statement::{Sealing, Stated};
use kerntime_evidence::{Error, Evidence, File, Files, Fingerprint, Verdict, Verification};
use kerntime_inputs::{Entry, Reader};
use kerntime_report::Report;
use kerntime_trace::{Reading, StoredTrace};

pub struct Folder<'a> {
    pub files: Vec<(String, &'a [u8])>,
    pub options: Options,
    pub run_options: kerntime_logs::Options,
}

impl<'a> Folder<'a> {
    /// Each `#` in `pattern` becomes a file's number.
    pub fn of(pattern: &str, contents: Vec<&'a [u8]>) -> Self {
        let names = (0..).map(|number: usize| pattern.replace('#', &number.to_string()));
        let (options, run_options) = Default::default();
        Self { files: names.zip(contents).collect(), options, run_options }
    }

    /// What gives no result is left out.
    pub fn report(&self) -> Report {
        let entries = self.entries().filter(Entry::is_measured);
        kerntime_inputs::report(entries)
    }

    pub fn seal(&self) -> String {
        let mut sealing = Sealing::default();
        for (entry, (file, bytes)) in self.entries().zip(&self.files) {
            if entry.is_measured() {
                sealing.add(file.clone(), entry).unwrap();
            } else {
                sealing.attach(file.clone(), Fingerprint::from_reader(*bytes).unwrap());
            }
        }
        let statement = sealing.finish(&self.options, &self.run_options, Stated::default());
        kerntime_render::statement::text(&statement)
    }

    fn entries(&self) -> impl Iterator<Item = Entry> {
        let reader =
            Reader { reading: Reading::default(), run_options: &self.run_options, disk: None };
        self.files.iter().enumerate().map(move |(id, (name, bytes))| {
            let file = kerntime_inputs::File::found("folder", name);
            let content = kerntime_inputs::read(&file, &mut &**bytes, &reader);
            let outcome = content.and_then(|content| content.analyse(&self.options));
            assert!(outcome.as_ref().err().is_none_or(|why| !why.message().is_empty()));
            Entry { id, file, outcome }
        })
    }

    pub fn verify(&self, evidence: &[u8], signed: Signed) -> Result<Verification, Error> {
        Evidence::parse_with(evidence, &self.run_options)?.verify("evidence", self, signed, false)
    }

    /// For evidence that kerntime has just written.
    #[track_caller]
    pub fn assert_verifies(&self, evidence: &str) {
        match self.verify(evidence.as_bytes(), Signed::Unchecked { has_signature: false }) {
            Ok(it) if it.verdict == Verdict::Pass => {}
            Ok(it) => panic!("{}", kerntime_render::verification::text(&it)),
            Err(error) => panic!("{error}"),
        }
    }
}

impl Files for Folder<'_> {
    fn given(&self, name: &str) -> Option<File> {
        self.in_folders().into_iter().find(|file| file.name == name)
    }

    fn named(&self) -> Vec<File> {
        Vec::new()
    }

    fn in_folders(&self) -> Vec<File> {
        let file = |(name, bytes): &(String, &[u8])| File {
            path: name.into(),
            name: name.clone(),
            size_bytes: bytes.len() as u64,
        };
        self.files.iter().map(file).collect()
    }

    fn each<T: Send>(
        &self,
        files: &[&File],
        task: impl Fn(usize, &dyn kerntime_evidence::Content) -> T + Sync,
    ) -> Result<Vec<T>, Error> {
        let bytes = |file: &File| self.files.iter().find(|it| file.path == *it.0).unwrap().1;
        Ok(files.iter().enumerate().map(|(at, file)| task(at, &Bytes(bytes(file)))).collect())
    }
}

struct Bytes<'a>(&'a [u8]);

impl kerntime_evidence::Content for Bytes<'_> {
    fn bytes(&self) -> Result<Box<dyn Read + '_>, String> {
        Ok(Box::new(self.0))
    }

    fn trace(&self) -> Result<Arc<StoredTrace>, String> {
        kerntime_trace::read(self.0, &Default::default())
            .map(Arc::new)
            .map_err(|error| error.to_string())
    }
}
