//! Which files sealing reads and which it writes, kept apart.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Result, anyhow, bail, ensure};
use kerntime_evidence::MAX_DOCUMENT_BYTES;
use kerntime_evidence::signature::Message;
use kerntime_evidence::statement::Statement;
use kerntime_inputs::Refusal;
use kerntime_report::Report;

use super::{Flags, stream};
use crate::drafts::Drafts;
use crate::evidence_files::{canonical_folder_of, path_from, read_document, signature_of};
use crate::inputs::{Input, Source};
use crate::output::{self, Destination};

/// The files that sealing writes. They are never subjects, and never replace one.
pub struct Outputs {
    home: PathBuf,
    evidence: PathBuf,
    signature: PathBuf,
    sums: Option<PathBuf>,
    key: Option<PathBuf>,
}

impl Outputs {
    pub fn new(flags: &Flags) -> Result<Self> {
        let evidence = flags.output.clone();
        let Destination::File(_) = Destination::new(Some(&evidence))? else {
            bail!("the paths in evidence start from its folder; give -o the name of a file");
        };
        let sums = flags.sha256sums.then(|| evidence.with_file_name("SHA256SUMS"));
        ensure!(sums.as_ref() != Some(&evidence), "-o names the evidence; choose another name");
        ensure!(
            !is_precious(&evidence),
            "{}: sealing would overwrite a key or a published report; choose another name for -o",
            evidence.display()
        );
        let (home, signature) = (canonical_folder_of(&evidence)?, signature_of(&evidence));
        Ok(Self { home, evidence, signature, sums, key: flags.sign.clone() })
    }

    /// Those of `inputs` that were not `seen` yet, and the path of each from the evidence.
    pub fn gather(
        &self,
        inputs: Vec<Input>,
        seen: &mut HashSet<String>,
    ) -> Result<Vec<(String, Input)>> {
        let own = [Some(&self.evidence), Some(&self.signature), self.sums.as_ref()];
        let own = Vec::from_iter(own.into_iter().flatten().flat_map(fs::canonicalize));
        let key = self.key.as_ref().and_then(|key| fs::canonicalize(key).ok());
        let mut gathered = Vec::new();
        for input in inputs {
            let label = input.label();
            let real = input.real_path();
            let is_own = real.as_ref().is_some_and(|real| own.contains(real));
            if is_own && !(input.is_found() && is_from_sealing(&input)) {
                bail!("{label}: sealing would overwrite this input; choose another name for -o");
            }
            match &input.source {
                _ if is_own || (input.is_found() && key.is_some() && real == key) => continue,
                Source::Unopened(_, Refusal::Bystander(_) | Refusal::Unread(_))
                | Source::Member(_) => {}
                Source::File(path) if path.exists() && !path.is_file() => {
                    bail!("{label}: a pipe cannot be checked later; save it to a file")
                }
                _ => drop(input.open().map_err(|why| anyhow!("{label}: {why}"))?),
            }
            let name = path_from(&self.home, &input)?;
            if real.is_some_and(|real| !real.starts_with(&self.home)) && !name.starts_with("../") {
                output::warning(&format!(
                    "{label} is a link that leaves the evidence's folder, so `verify` must be \
                     told where it leads"
                ));
            }
            if seen.insert(name.clone()) {
                gathered.push((name, input));
            }
        }
        Ok(gathered)
    }

    /// No file gets its name until all are whole, so a failure leaves the earlier evidence.
    pub fn write(
        &self,
        statement: &Statement<Report>,
        sign: impl FnOnce(&Message) -> Result<Option<String>>,
        list: Option<String>,
    ) -> Result<()> {
        let (mut drafts, mut message) = (Drafts::default(), Message::default());
        drafts.add(&self.evidence, |sink| {
            stream::write(statement, MAX_DOCUMENT_BYTES, sink, &mut message)
        })?;
        let signature = sign(&message)?;
        if signature.is_none() && self.signature.exists() && !holds(&self.evidence, &message) {
            let stale = self.signature.display();
            output::warning(&format!("{stale} signs earlier evidence; sign again, or remove it"));
        }
        let files = [Some(&self.signature).zip(signature), self.sums.as_ref().zip(list)];
        for (path, text) in files.into_iter().flatten() {
            drafts.add(path, |sink| sink.write_all(text.as_bytes()))?;
        }
        drafts.finish()
    }
}

fn holds(path: &Path, message: &Message) -> bool {
    let mut held = Message::default();
    path.is_file()
        && fs::File::open(path).and_then(|mut file| io::copy(&mut file, &mut held)).is_ok()
        && held.hash() == message.hash()
}

/// Evidence is never meant to replace one of these, as `seal -o *.json` would have it do.
fn is_precious(path: &Path) -> bool {
    let file = path.is_file().then(|| fs::File::open(path).ok()).flatten();
    let head =
        file.and_then(|file| kerntime_trace::read_text(file, 1 << 20).ok()).unwrap_or_default();
    let head = String::from_utf8_lossy(&head);
    ["\"profiled_models\":", "PRIVATE KEY-----\n"].iter().any(|sign| head.contains(sign))
}

/// Whether a file that stands where sealing writes was left there by an earlier run.
fn is_from_sealing(input: &Input) -> bool {
    let Some(Ok(bytes)) = input.path().map(read_document) else { return false };
    bytes.is_empty()
        || bytes.starts_with(b"-----BEGIN SSH SIGNATURE")
        || kerntime_evidence::Evidence::from_bytes(bytes, &Default::default()).is_ok()
}
