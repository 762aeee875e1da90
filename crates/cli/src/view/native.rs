//! Gives the inputs to the page's engine.

use std::io::{self, Read};
use std::sync::Arc;

use anyhow::{Error, Result};
use kerntime_archive::Stored;
use kerntime_inputs::{Content, File, Refusal};
use kerntime_trace::Reading;
use kerntime_viewer::{Arrival, Results, Session};
use tempfile::TempPath;

use super::Flags;
use crate::archives::{self, Member};
use crate::evidence_files::{now, read_document, signature_of};
use crate::inputs::{self, Input, Source};
use crate::progress::Progress;
use crate::{drafts, load};

pub fn session(flags: &Flags) -> Result<Session> {
    let options = flags.analysis.apply(flags.reading.options())?;
    let run_options = flags.runs.options()?;
    let mut session = Session::new(options.clone(), run_options.clone());
    let mut paths = flags.inputs.clone();
    if let Some(signers) = &flags.allowed_signers {
        session
            .allow_signers(&signers.display().to_string(), &read_document(signers)?, now()?)
            .map_err(Error::msg)?;
        paths.extend(flags.inputs.iter().map(|it| signature_of(it)).filter(|it| it.is_file()));
    }
    let reading = options.settings().reading;
    let inputs =
        if flags.sample { vec![Input::sample()] } else { inputs::expand(&paths, &options)? };
    let outcomes = load::side_by_side(&inputs, reading.threads, |input, threads, progress| {
        let content = load::read(input, &Reading { threads, ..reading }, &run_options, progress)?;
        let mut results = Results::new(content, &options)?;
        results.events.take_if(|_| inputs.len() > 1);
        Ok(results)
    });
    let arrival = if flags.sample { Arrival::Sample } else { Arrival::Typed };
    for (input, outcome) in inputs.into_iter().zip(outcomes) {
        session.add(input.file.clone(), Box::new(OnDisk { input, _copy: None }), outcome, arrival);
    }
    Ok(session)
}

/// A file that was dropped on the page.
pub struct Dropped(OnDisk);

impl Dropped {
    /// `query` has its name and folder, which only name it: the bytes go to a private temporary file.
    pub fn receive(query: &str, body: &mut io::Take<impl Read>) -> io::Result<Self> {
        let field =
            |key| form_urlencoded::parse(query.as_bytes()).find(|it| it.0 == key).map(|it| it.1);
        let name = field("name").unwrap_or_default();
        let file = field("folder")
            .map_or_else(|| File::named(&name), |folder| File::found(&folder, &name));
        let mut copy = drafts::temporary("")?;
        let size_bytes = io::copy(body, &mut copy)?;
        if body.limit() > 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let input = Input { file, source: Source::File(copy.path().to_owned()), size_bytes };
        Ok(Self(OnDisk { input, _copy: Some(copy.into_temp_path().into()) }))
    }

    pub fn join(self, session: &mut Session) {
        let file = self.0.input.file.clone();
        let (path, size_bytes) =
            (self.0.input.path().map(Into::into).unwrap_or_default(), self.0.input.size_bytes);
        let packed = |content: Arc<dyn Stored>| {
            let size_bytes = content.size_bytes();
            let member = Member {
                archive: Default::default(),
                path: Default::default(),
                position: 0,
                is_link: false,
                content,
            };
            let input = Input { file: file.clone(), source: Source::Member(member), size_bytes };
            Box::new(OnDisk { input, _copy: self.0._copy.clone() }) as _
        };
        if session.add_archive(&file, Arc::new(archives::OnDisk { path, size_bytes }), packed) {
            return;
        }
        let results = session.read(&file, &self.0, true);
        session.add(file, Box::new(self.0), results, Arrival::Dropped);
    }
}

struct OnDisk {
    input: Input,
    /// It goes when the file is removed from the page.
    _copy: Option<Arc<TempPath>>,
}

impl OnDisk {
    /// Opening a pipe again could wait for ever.
    fn regular(&self) -> Result<&Input, Refusal> {
        match &self.input.source {
            Source::File(path) if path.is_file() => Ok(&self.input),
            Source::Member(_) | Source::Sample => Ok(&self.input),
            _ => Err(Refusal::Failed(
                "it is gone, or is a pipe, which can be read only once; give a file".into(),
            )),
        }
    }
}

impl kerntime_viewer::Source for OnDisk {
    fn size_bytes(&self) -> u64 {
        self.input.size_bytes
    }

    fn bytes(&self) -> Result<Box<dyn Read + '_>, String> {
        self.regular().and_then(Input::open).map_err(|why| why.to_string())
    }

    fn content(
        &self,
        file: &File,
        reading: Reading,
        run_options: &kerntime_logs::Options,
    ) -> Result<Content, Refusal> {
        let input = Input { file: file.clone(), ..self.regular()?.clone() };
        let progress = Progress::new(Some(input.size_bytes));
        load::read(&input, &reading, run_options, &progress)
    }
}
