//! The files that the page saves: what `kerntime report` and `kerntime seal` would write.

use std::collections::BTreeMap;

use kerntime_evidence::Fingerprint;
use kerntime_evidence::statement::{Stated, Statement};
use kerntime_render::View;
use serde::{Deserialize, Serialize};

use crate::Session;
use crate::entry::{Entry, Holding};
use crate::session::report_of;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Json,
    Html,
    Markdown,
    Evidence,
}

#[derive(Serialize)]
pub struct Download {
    name: &'static str,
    text: String,
}

impl Session {
    pub(crate) fn download(&self, format: Format) -> Result<Download, String> {
        let report = self.report();
        let (name, text) = match format {
            Format::Json => ("report.json", kerntime_render::json(report)),
            Format::Html => ("report.html", kerntime_render::html::report(report)),
            Format::Markdown => ("report.md", kerntime_render::markdown(report, &View::default())),
            Format::Evidence => ("evidence.json", self.seal()?),
        };
        Ok(Download { name, text })
    }

    /// Its paths start from the folder that was given, or from the one above several.
    fn seal(&self) -> Result<String, String> {
        if let Some(failure) = self.failures().first() {
            return Err(format!("{} gave no result; remove it, and seal the rest", failure.file));
        }
        let is_sealed = |entry: &&Entry| {
            entry.evidence.is_none() && !matches!(entry.holding, Holding::Stored(_))
        };
        let sealed = self.entries.iter().filter(is_sealed);
        if sealed.clone().all(|entry| entry.results().is_none()) {
            return Err("evidence is made from traces and logs; add them".to_owned());
        }
        let is_one_folder =
            self.entries.iter().all(|it| it.file.folder == self.entries[0].file.folder);
        let (mut subjects, mut traces) = (BTreeMap::new(), Vec::new());
        for entry in sealed.clone() {
            let name = if is_one_folder { entry.file.name.clone() } else { entry.path() };
            let fingerprint = match entry.results().and_then(|report| report.traces.first()) {
                Some(trace) => {
                    traces.push(name.clone());
                    Fingerprint {
                        size_bytes: trace.analysis.size_bytes,
                        sha256: trace.analysis.sha256.clone(),
                    }
                }
                None => Fingerprint::of(
                    entry.file.source.bytes().map_err(|why| format!("{name}: {why}"))?,
                )
                .map_err(|error| format!("{name}: cannot be read: {error}"))?,
            };
            if subjects.insert(name.clone(), fingerprint).is_some() {
                return Err(format!("two files are called {name}; remove or rename one"));
            }
        }
        let statement =
            Statement::seal(subjects, report_of(sealed), traces, &self.options, Stated::default());
        Ok(kerntime_render::verification::evidence(&statement))
    }
}
