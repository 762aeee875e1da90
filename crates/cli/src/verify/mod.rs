//! `kerntime verify`: holds evidence against its files.

mod disk;
mod documents;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use kerntime_evidence::signature::{AllowedSigners, Signed};
use kerntime_evidence::{Evidence, Verdict};
use kerntime_render::verification as render;

use self::disk::Disk;
use self::documents::Documents;
use crate::evidence_files::{now, read_document, read_whole};
use crate::inputs::{self, Input};
use crate::options::ReadingFlags;
use crate::output_flags::{OutputFlags, VerdictFormat as Format};
use crate::run_flags::RunFlags;

pub const EXAMPLES: &str = "\
Examples:
  kerntime verify evidence.json                            With the files where they were sealed
  kerntime verify evidence.json downloads/                 Find moved or renamed files by hash
  kerntime verify evidence.json --allowed-signers signers  Also check who signed it
  kerntime verify SHA256SUMS
  kerntime verify cluster-acceptance.json --ranks 'single-*=8,dual-*=16'

Exit status: 0 if something was checked and nothing failed or is missing, else 1;
2 if the evidence cannot be read.";

#[derive(Args)]
pub struct Flags {
    /// What `seal` wrote or an archive that holds it, a SHA256SUMS file, or a published result
    evidence: PathBuf,
    /// The only files and folders to look in [default: the evidence's folder]
    #[arg(value_name = "FILE|FOLDER")]
    places: Vec<PathBuf>,
    /// Pass even if files are missing, as long as something was checked
    #[arg(long)]
    allow_missing: bool,
    /// Demand a signature by a key in this file, in the allowed signers format of ssh-keygen
    #[arg(long, value_name = "FILE")]
    allowed_signers: Option<PathBuf>,
    /// The signature [default: EVIDENCE.sig]
    #[arg(long, value_name = "FILE", requires = "allowed_signers")]
    signature: Option<PathBuf>,

    #[command(flatten)]
    output: OutputFlags<Format>,

    #[command(flatten)]
    runs: RunFlags,
    #[command(flatten)]
    reading: ReadingFlags,
}

pub fn run(flags: &Flags) -> Result<ExitCode> {
    let destination = flags.output.destination()?;
    let options = flags.reading.options();
    let found = Documents::find(&flags.evidence, &options)?;
    let signature = found.signature(flags.signature.as_deref());
    let Documents { path, evidence: bytes, packed } = found;
    let name = path.display().to_string();
    let signed = signed(&bytes, &signature, flags.allowed_signers.as_deref())?;
    let evidence = Evidence::from_bytes(bytes, &flags.runs.options()?).context(name.clone())?;

    let mut documents = vec![path];
    documents.extend(signature.path().map(Path::to_owned));
    documents.extend(flags.allowed_signers.clone());
    let named = flags.places.iter().chain(&documents).filter(|path| path.is_file());
    inputs::on_disk(&Vec::from_iter(named.cloned()))?
        .iter()
        .try_for_each(|input| destination.spare(input))?;
    let disk = Disk::new(&documents, &flags.places, packed, &options)?;
    let verification =
        evidence.verify(&name, &disk, signed, flags.allow_missing).context(name.clone())?;
    drop(evidence);
    disk.into_subjects().iter().try_for_each(|input| destination.spare(input))?;

    let render = match flags.output.format() {
        Format::Text => render::text,
        Format::Json => render::json,
        Format::Markdown => render::markdown,
        Format::Html => kerntime_render::html::verification,
        Format::Junit => render::junit,
        Format::Github => render::github,
        Format::Badge => render::badge,
    };
    destination.write(&render(&verification))?;
    Ok(if verification.verdict == Verdict::Pass { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn signed(evidence: &[u8], signature: &Input, signers: Option<&Path>) -> Result<Signed> {
    let Some(signers) = signers else {
        let is_on_disk = signature.path().is_some_and(Path::is_file);
        let has_signature = is_on_disk || signature.place_in_archive().is_some();
        return Ok(Signed::Unchecked { has_signature });
    };
    let signers = AllowedSigners::parse(&read_document(signers)?)
        .with_context(|| signers.display().to_string())?;
    // Never merely missing: --allow-missing must not let a deleted signature through.
    Ok(match read_whole(signature) {
        Ok(signature) => Signed::check(evidence, &signature, &signers, now()?),
        Err(error) => Signed::Rejected(format!("there is no signature to check: {error:#}")),
    })
}
