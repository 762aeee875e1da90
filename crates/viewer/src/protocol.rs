//! The page's questions. A request is a JSON object whose `ask` names one; the reply holds `ok`,
//! or `error` with the cause in words.

use kerntime_render::TableName;
use kerntime_render::html::pieces::{self, TableQuery};
use kerntime_render::printable;
use serde::{Deserialize, Serialize};

use crate::Session;
use crate::download::Format;
use crate::options::Values;
use crate::timeline::{self, Subject};
use crate::whatif::WhatIf;

/// A `trace` is a position in the report's `traces`, and a `file` is an id.
#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "snake_case")]
enum Question {
    State,
    Remove {
        files: Vec<u32>,
    },
    Options {
        values: Values,
    },
    /// Without a file, no signature is checked. `now` is in seconds since 1970.
    Signers {
        from: Option<SignersFile>,
        now: i64,
    },
    Overview {
        trace: Option<usize>,
    },
    Table(TablePage),
    KernelTime {
        trace: usize,
        device: Option<i64>,
        stack: String,
    },
    Choices {
        trace: usize,
    },
    Predict {
        trace: usize,
        what_if: WhatIf,
    },
    Compare {
        pair: [usize; 2],
    },
    Verify,
    Verdict,
    Download {
        format: Format,
        #[serde(default)]
        pair: [usize; 2],
    },
    Timeline {
        subject: Subject,
        question: timeline::Question,
    },
}

#[derive(Deserialize)]
#[serde(untagged)]
enum SignersFile {
    Open { file: u32 },
    Picked { name: String, bytes: Vec<u8> },
}

#[derive(Deserialize)]
struct TablePage {
    trace: usize,
    table: Table,
    device: Option<i64>,
    search: String,
    sort: Option<usize>,
    descending: bool,
    page: usize,
    unfolded: Option<usize>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Table {
    Kernels,
    Operators,
}

impl Session {
    pub fn answer(&mut self, request: &str) -> String {
        match self.try_answer(request) {
            Ok(answer) => format!(r#"{{"ok":{answer}}}"#),
            Err(cause) => serde_json::json!({ "error": printable(&cause) }).to_string(),
        }
    }

    fn try_answer(&mut self, text: &str) -> Result<String, String> {
        let question = serde_json::from_str(text).map_err(|error| {
            format!("the engine cannot read the question: {error}; reload the page")
        })?;
        match question {
            Question::State => {}
            Question::Remove { files } => self.remove(&files),
            Question::Options { values } => self.set_options(values)?,
            Question::Signers { from, now } => self.choose_signers(from, now)?,
            Question::Overview { trace } => return json(&self.overview(trace)?),
            Question::Table(page) => return json(&self.table(&page)?),
            Question::KernelTime { trace, device, stack } => {
                return json(&self.kernel_time(trace, device, &stack)?);
            }
            Question::Choices { trace } => return json(&self.choices(trace)?),
            Question::Predict { trace, what_if } => {
                return json(&self.prediction(trace, &what_if)?.shown);
            }
            Question::Compare { pair } => return json(&self.comparison(pair)?),
            Question::Verify => return json(&pieces::verifications(self.verify())),
            Question::Verdict => return json(&pieces::verdict(self.verify())),
            Question::Download { format, pair } => return json(&self.download(format, pair)?),
            Question::Timeline { subject, question } => {
                return self.about_timeline(&subject, question);
            }
        }
        json(&self.state())
    }

    fn choose_signers(&mut self, from: Option<SignersFile>, now: i64) -> Result<(), String> {
        let (name, bytes) = match from {
            Some(SignersFile::Picked { name, bytes }) => (name, bytes),
            Some(SignersFile::Open { file }) => {
                let entry =
                    self.entries.iter().find(|it| it.id == file).ok_or("that file is gone")?;
                (entry.path(), entry.document().ok_or("that file cannot be read; add it again")?)
            }
            None => {
                self.set_signers(None);
                return Ok(());
            }
        };
        self.allow_signers(&name, &bytes, now)
    }

    /// It opens with where its numbers come from, unless they were all just computed.
    fn overview(&self, trace: Option<usize>) -> Result<String, String> {
        let origin = pieces::origin(self.stored_reports(), self.has_evidence());
        Ok(origin
            + &match trace.filter(|_| self.report().traces.len() > 1) {
                Some(trace) => pieces::trace(self.trace(trace)?, trace),
                None => pieces::report(self.report()),
            })
    }

    fn table(&self, asked: &TablePage) -> Result<String, String> {
        let &TablePage { trace, table, device, ref search, sort, descending, page, unfolded } =
            asked;
        let device = &self.trace(trace)?.analysis.devices[self.gpu(trace, device)?];
        let name = match table {
            Table::Kernels => TableName::Kernels,
            Table::Operators => TableName::Operators,
        };
        let query = TableQuery { trace, search, sort, descending, page, unfolded };
        Ok(self.mark_if_stated(trace) + &pieces::table(name, device, &query))
    }

    /// Goes before numbers that were taken from evidence.
    pub(crate) fn mark_if_stated(&self, trace: usize) -> String {
        let is_stated = self.report().as_stated && self.entry_of(trace).is_none();
        if is_stated { pieces::as_stated() } else { String::new() }
    }
}

pub fn json(answer: &impl Serialize) -> Result<String, String> {
    serde_json::to_string(answer).map_err(|error| error.to_string())
}
