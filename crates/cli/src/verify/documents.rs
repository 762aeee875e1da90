//! The evidence and its signature, on disk or in an archive.

use std::path::{Path, PathBuf};
use std::slice;

use anyhow::{Result, bail};
use kerntime_analysis::Options;

use crate::archives;
use crate::evidence_files::{read_whole, signature_of};
use crate::inputs::{self, Input, Source};

pub struct Documents {
    /// That of the evidence, which may lead into an archive.
    pub path: PathBuf,
    pub evidence: Vec<u8>,
    /// The files of its archive, if it lies in one.
    pub packed: Vec<Input>,
}

impl Documents {
    /// `given` is evidence, or an archive with some in it.
    pub fn find(given: &Path, options: &Options) -> Result<Self> {
        if given.is_dir() {
            bail!("{}: this is a folder; name the file", given.display());
        }
        let file = archives::around(given).unwrap_or(given).to_owned();
        let mut packed = inputs::list(slice::from_ref(&file), options)?;
        if let [Input { source: Source::Unopened(_, why), .. }] = &packed[..] {
            bail!("{}: {why}", file.display());
        }
        let is_given = |input: &&Input| input.path().is_none_or(|path| path == given);
        let input = match packed.iter().find(is_given) {
            Some(input) => input.clone(),
            None if file == given => only_evidence(given, &packed)?.clone(),
            None => Input::named(given),
        };
        packed.retain(|input| matches!(input.source, Source::Member(_)));
        let path = input.path().unwrap_or(given).to_owned();
        Ok(Self { path, evidence: read_whole(&input)?, packed })
    }

    pub fn signature(&self, named: Option<&Path>) -> Input {
        let path = named.map_or_else(|| signature_of(&self.path), Path::to_owned);
        let packed = self.packed.iter().find(|input| input.path() == Some(&path));
        packed.cloned().unwrap_or_else(|| Input::named(&path))
    }
}

/// A list of hashes serves only where there is nothing that says more.
fn only_evidence<'a>(archive: &Path, packed: &'a [Input]) -> Result<&'a Input> {
    let mut in_order = Vec::from_iter(packed);
    in_order.sort_by_key(|input| input.place_in_archive());
    let mut found = in_order.clone();
    found.retain(|input| {
        let head = input.open().ok().and_then(|it| kerntime_trace::read_text(it, 64 << 10).ok());
        head.is_some_and(|head| is_a_statement(&head))
    });
    if found.is_empty() {
        found.extend(in_order.iter().filter(|input| input.file.name.ends_with("SHA256SUMS")));
    }
    let name = archive.display();
    match found[..] {
        [only] => Ok(only),
        [] => bail!("{name}: no evidence was found in it; name the file, as in {name}/FILE"),
        [first, ..] => bail!(
            "{name}: it holds several pieces of evidence; name one, such as {}",
            first.label()
        ),
    }
}

fn is_a_statement(head: &[u8]) -> bool {
    head.trim_ascii_start().starts_with(b"{")
        && String::from_utf8_lossy(head).contains("\"https://in-toto.io/Statement/")
}
