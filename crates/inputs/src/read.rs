//! Reads one file of any kind, in one pass, from a source that cannot be rewound.

use std::io::{BufReader, Read};

use kerntime_logs::{Log, Text};
use kerntime_notice::Message;
use kerntime_published::Format;
use kerntime_report::{MAX_STORED_BYTES, Report};
use kerntime_trace::{DiskReader, Error, Foreign, Reading, StoredText};

use crate::detect::Head;
use crate::names::{Name, is_draft, is_of_spool};
use crate::{Content, File, Holding, Refusal};

/// What is held of a log, once the bulk of NCCL's debug lines has been dropped.
const MAX_LOG_BYTES: u64 = 500_000_000;

/// How to read.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub reading: Reading,
    pub run_options: &'a kerntime_logs::Options,
    /// Reads what takes a file system, where there is one.
    pub disk: Option<DiskReader<'a>>,
}

/// Reads a trace, a log, a table or a stored report, plain or compressed.
pub fn read(file: &File, source: &mut dyn Read, reader: &Reader) -> Result<Content, Refusal> {
    if is_of_spool(&file.path) {
        return Err(Refusal::of_spool());
    } else if file.folder.is_some() && is_draft(file.own_name()) {
        return Err(Refusal::Bystander("it is a draft of kerntime's".into()));
    }
    let (head, whole) = Head::read(source).map_err(Refusal::of_io)?;
    let input = Input { file, head: &head, reader };
    if head.starts_as_stored() && !head.has(b"\"traceEvents\"") {
        input.stored(whole)
    } else if input.may_be_a_log() {
        input.log(whole)
    } else {
        input.trace(whole)
    }
}

pub(crate) struct Input<'a> {
    pub file: &'a File,
    pub head: &'a Head,
    pub reader: &'a Reader<'a>,
}

impl Input<'_> {
    /// Any text may be, since its first result can come after any amount of other output.
    pub fn may_be_a_log(&self) -> bool {
        let head = self.head;
        if head.has_events() || head.is_profile() || head.is_binary() {
            return false;
        }
        // These can be huge, and would say at their start if they were a log.
        let is_unlikely =
            head.starts_a_long_document() || Name::new(self.file.own_name()).is_of_other_binary();
        !is_unlikely || holds_runs(&Text::clean(&head.0), self.reader.run_options)
    }

    fn trace(&self, source: impl Read) -> Result<Content, Refusal> {
        let stored = kerntime_trace::read_with_disk(source, &self.reader.reading, self.reader.disk);
        let stored = stored.map_err(|error| self.refusal(error))?;
        Ok(Holding::Trace(stored.into()))
    }

    fn stored(&self, source: impl Read) -> Result<Content, Refusal> {
        let stored = self.decoded(source, |text| {
            let mut json = Vec::new();
            text.take(MAX_STORED_BYTES + 1).read_to_end(&mut json)?;
            Ok((json.len() as u64 <= MAX_STORED_BYTES).then_some(json))
        })?;
        let Some(stored) = stored else {
            let limit = MAX_STORED_BYTES / 1_000_000_000;
            let why =
                format!("it is a report of more than {limit} GB; report fewer files at a time");
            return Err(Refusal::DamagedReport(Message::own(why)));
        };
        match Report::from_stored(&stored.text) {
            Some(Ok(report)) => Ok(Holding::Stored(Box::new(report))),
            Some(Err(error)) => Err(Refusal::DamagedReport(error.to_string().into())),
            None => self.runs(stored.map(|json| Text::clean(&json))),
        }
    }

    fn log(&self, source: impl Read) -> Result<Content, Refusal> {
        match self.text(source)? {
            Some(stored) => self.runs(stored),
            None => Err(Refusal::Unread(
                "it is text of more than 500 MB; if it is a log, drop its noise first, with `grep -v`"
                    .into(),
            )),
        }
    }

    /// `None` if it is too long.
    pub fn text(&self, source: impl Read) -> Result<Option<StoredText<Text>>, Refusal> {
        self.decoded(source, |text| Text::read(BufReader::new(text), MAX_LOG_BYTES))
    }

    fn runs(&self, stored: StoredText<Text>) -> Result<Content, Refusal> {
        let StoredText { text, size_bytes, sha256, is_whole } = stored;
        let options = self.reader.run_options;
        if text.contains("\"traceEvents\":") {
            return Err(self.refusal(Error::NotATrace(Foreign::TextBeforeTrace)));
        }
        if !holds_runs(&text, options) {
            // A job's errors often go to a file of their own, beside results that look whole.
            let is_output = Name::new(self.file.own_name()).is_of_output();
            if let Some(why) = is_output.then(|| kerntime_logs::bad_ending(&text)).flatten() {
                let what = Message::own("it is the output of a run that did not end well: ");
                return Err(Refusal::Unread(what.then(&why)));
            }
            // The trace reader knows best what else it may be.
            let error = kerntime_trace::read(&self.head.0[..], &Reading::default()).err();
            return Err(self.refusal(error.unwrap_or(Error::NotATrace(Foreign::BrokenJson))));
        }
        if !is_whole {
            return Err(Refusal::Failed(
                "it is a compressed log that breaks off or has other data after it, so how the run \
                 ended is unknown; copy it again, or decompress it to read what is there"
                    .into(),
            ));
        }
        let log =
            Log { file: self.file.name.clone(), size_bytes, sha256: hex::encode(sha256), text };
        kerntime_published::read(&log, options)
            .map(Holding::Runs)
            .map_err(|why| Refusal::Failed(why.into()))
    }

    fn decoded<T>(
        &self,
        source: impl Read,
        take: impl FnOnce(&mut dyn Read) -> std::io::Result<Option<T>>,
    ) -> Result<Option<StoredText<T>>, Refusal> {
        kerntime_trace::read_stored_text(source, &self.reader.reading.limits, take)
            .map_err(|error| self.refusal(error))
    }

    fn refusal(&self, error: Error) -> Refusal {
        Refusal::of_content(error, self.file, self.head)
    }
}

fn holds_runs(text: &Text, options: &kerntime_logs::Options) -> bool {
    Format::detect(text).is_some() || kerntime_logs::recognises(text, options)
}
