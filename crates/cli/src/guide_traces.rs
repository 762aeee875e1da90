//! `kerntime guide-traces`: the simulated traces that the guide works on.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::drafts::Drafts;
use crate::output::Destination;

pub const EXAMPLES: &str = "\
Examples:
  kerntime guide-traces demo    Then: kerntime diff demo/before.json.gz demo/after.json.gz";

const TRACES: [(&str, &[u8]); 2] = [
    ("before.json.gz", include_bytes!("../../../traces/simulated-before.json.gz")),
    ("after.json.gz", include_bytes!("../../../traces/simulated-after.json.gz")),
];

#[derive(Args)]
pub struct Flags {
    /// The folder to write them to; it is made if it is not there
    folder: PathBuf,
}

pub fn run(Flags { folder }: &Flags) -> Result<ExitCode> {
    fs::create_dir_all(folder)
        .with_context(|| format!("{}: cannot make this folder; name another", folder.display()))?;
    let (mut drafts, mut listed) = (Drafts::default(), String::new());
    for (name, trace) in TRACES {
        let path = folder.join(name);
        let is_own = || path.is_file() && fs::read(&path).is_ok_and(|it| it == trace);
        ensure!(
            path.symlink_metadata().is_err() || is_own(),
            "{}: another file has this name; choose another folder",
            path.display()
        );
        drafts.add(&path, |sink| sink.write_all(trace))?;
        listed += &format!("{}\n", kerntime_render::printable(&path.to_string_lossy()));
    }
    drafts.finish()?;
    Destination::Stdout.write(&listed)?;
    Ok(ExitCode::SUCCESS)
}
