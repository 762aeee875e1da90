//! The files that the page saves: what the binary's commands would write.

use std::collections::BTreeMap;

use kerntime_evidence::statement::{Sealing, Stated};
use kerntime_evidence::{Fingerprint, Verification};
use kerntime_inputs::{File, Holding};
use kerntime_render::{View, html};
use serde::{Deserialize, Serialize};

use crate::Session;
use crate::entry::Entry;
use crate::verify::unnumbered;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Json,
    Html,
    Markdown,
    Evidence,
    DiffHtml,
    VerificationHtml,
    VerificationJson,
}

#[derive(Serialize)]
pub struct Download {
    name: &'static str,
    text: String,
}

impl Session {
    /// Only verifications can be several. `pair` is that of a comparison.
    pub(crate) fn download(
        &mut self,
        format: Format,
        pair: [usize; 2],
    ) -> Result<Vec<Download>, String> {
        let (name, text) = match format {
            Format::Json => ("report.json", kerntime_render::json(&self.whole_report()?.in_full())),
            Format::Html => ("report.html", html::report(&self.whole_report()?.in_full())),
            Format::Markdown => (
                "report.md",
                kerntime_render::markdown(&self.whole_report()?.in_full(), &View::default()),
            ),
            Format::Evidence => ("evidence.json", self.seal()?),
            Format::DiffHtml => ("diff.html", html::diff(&self.compare(pair)?)),
            Format::VerificationHtml => {
                return self.verifications("verification.html", html::verification);
            }
            Format::VerificationJson => {
                return self
                    .verifications("verification.json", kerntime_render::verification::json);
            }
        };
        Ok(vec![Download { name, text }])
    }

    fn verifications(
        &mut self,
        name: &'static str,
        write: fn(&Verification) -> String,
    ) -> Result<Vec<Download>, String> {
        self.verify().iter().map(|it| Ok(Download { name, text: write(it.as_ref()?) })).collect()
    }

    /// Its paths start from the folder that was given, or from the one above several.
    fn seal(&self) -> Result<String, String> {
        let is_earlier = |entry: &Entry| {
            let is_stored = matches!(entry.outcome, Ok(Holding::Stored(_)));
            !entry.is_measured() && (entry.evidence.is_some() || is_stored)
        };
        let sealed =
            Vec::from_iter(self.entries.iter().filter(|it| !is_earlier(it) && !it.is_archive()));
        if !sealed.iter().any(|entry| entry.is_measured()) {
            return Err("evidence is made from traces and logs; add them".to_owned());
        }
        let mut all = Vec::from_iter(sealed.iter().copied().zip(told_apart(&sealed)));
        all.sort_by(|a, b| a.1.path.cmp(&b.1.path));
        let (sealed, files): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        let is_one_folder = files.iter().all(|it| it.folder == files[0].folder);
        let mut sealing = Sealing::default();
        let mut named = self.named(sealed.iter().copied().zip(files));
        kerntime_inputs::count_once(&mut named);
        for (entry, named) in sealed.iter().zip(named) {
            let (file, is_measured) = (&named.file, named.is_measured());
            let name =
                if !is_one_folder && file.folder.is_some() { &file.path } else { &file.name }
                    .clone();
            if sealing.subjects().contains_key(&name) {
                return Err(format!("two files are called {name}; remove or rename one"));
            }
            let added = sealing.add(name.clone(), named);
            added.map_err(|why| format!("{name}: {why}; remove it, and seal the rest"))?;
            if !is_measured {
                let bytes = entry.source.bytes().map_err(|why| format!("{name}: {why}"))?;
                let hashed = Fingerprint::from_reader(bytes);
                let hashed = hashed.map_err(|error| format!("{name}: cannot be read: {error}"))?;
                sealing.attach(name, hashed);
            }
        }
        let statement =
            sealing.finish(&self.chosen.options, &self.chosen.run_options, Stated::default());
        Ok(kerntime_render::statement::text(&statement))
    }
}

/// Files or folders that came under one name are put into folders 1, 2 and so on, by their content. The
/// number that the page gave one would depend on the order of dropping.
fn told_apart(entries: &[&Entry]) -> Vec<File> {
    let mut namesakes = BTreeMap::<&str, BTreeMap<_, Vec<&Entry>>>::new();
    for &entry in entries {
        let folder = entry.file.folder.as_deref();
        let own = namesakes.entry(folder.map_or(&entry.file.path, unnumbered)).or_default();
        own.entry(folder.ok_or(entry.id)).or_default().push(entry);
    }
    let mut numbers = BTreeMap::new();
    for mut all in
        namesakes.values().filter(|it| it.len() > 1).map(|it| Vec::from_iter(it.values()))
    {
        all.sort_by_cached_key(|own| {
            let times = own.iter().filter_map(|it| it.outline.as_ref()?.recorded_ns);
            (times.min(), Vec::from_iter(own.iter().map(|it| it.sha256())))
        });
        for (own, number) in all.into_iter().zip(1_u32..) {
            numbers.extend(own.iter().map(|entry| (entry.id, number)));
        }
    }
    let file = |Entry { id, file, .. }: &Entry| match (numbers.get(id), &file.folder) {
        (None, _) => file.clone(),
        (Some(number), None) => File::found(&number.to_string(), file.own_name()),
        (Some(number), Some(folder)) => {
            File::found(&format!("{number}/{}", unnumbered(folder)), file.own_name())
        }
    };
    entries.iter().copied().map(file).collect()
}
