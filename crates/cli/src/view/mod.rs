//! `kerntime view`: serves the page, with the native engine behind it if there are inputs.

mod browser;
mod http;
mod native;
mod server;
mod site;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;
use kerntime_render::printable;

use self::server::Server;
use self::site::Site;
pub use self::site::has_wasm;
use crate::options::{AnalysisFlags, ReadingFlags};
use crate::output::{self, Destination};
use crate::run_flags::RunFlags;

pub const EXAMPLES: &str = "\
Examples:
  kerntime view                                      An empty page to drop files on
  kerntime view trace.json.gz                        One trace
  kerntime view before.json after.json               Two, compared
  kerntime view logs/ --port 8600 --no-open          On a GPU host; reach it through
      ssh -L 8600:localhost:8600 gpu-host
  kerntime view --export site/                       The page as files, for any web host";

#[derive(Args)]
pub struct Flags {
    /// Traces, logs, reports or evidence, or folders of them
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Open the embedded trace of a small simulated training job
    #[arg(long, conflicts_with = "inputs")]
    sample: bool,
    /// The port on this machine's loopback address [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the address, and do not open a browser
    #[arg(long)]
    no_open: bool,
    /// Demand that evidence is signed by a key in this file, as `verify` does
    #[arg(long, value_name = "FILE", requires = "inputs")]
    allowed_signers: Option<PathBuf>,
    /// Write the page into this folder as a static site, instead of serving it
    #[arg(long, value_name = "DIR", conflicts_with_all = ["inputs", "sample", "port"])]
    export: Option<PathBuf>,

    #[command(flatten)]
    analysis: AnalysisFlags,
    #[command(flatten)]
    runs: RunFlags,
    #[command(flatten)]
    reading: ReadingFlags,
}

pub fn run(flags: &Flags) -> Result<ExitCode> {
    if let Some(folder) = &flags.export {
        ensure!(site::has_wasm(), "{}; a static site needs it", site::NO_WASM);
        Site::new(false).export(folder)?;
        Destination::Stdout
            .write(&format!("Wrote the page to {}\n", printable(&folder.to_string_lossy())))?;
        return Ok(ExitCode::SUCCESS);
    }

    // First, so that a port in use is not found out after a long read.
    let server = Server::bind(flags.port.unwrap_or(0))?;
    let has_inputs = flags.sample || !flags.inputs.is_empty();
    let session = has_inputs.then(|| native::session(flags)).transpose()?;
    if let Some(session) = &session {
        let failures = session.failures();
        failures.iter().for_each(|it| output::error(&format!("{}: {}", it.file, it.message)));
        if !session.has_content() {
            ensure!(
                !failures.is_empty(),
                "no trace was found; `kerntime report` says what the files are"
            );
            return Ok(ExitCode::from(crate::COULD_NOT_RUN));
        }
    } else if !site::has_wasm() {
        output::warning(&format!("{}; until then, name the files to view", site::NO_WASM));
    }

    let url = server.url();
    Destination::Stdout.write(&format!("{url}\n"))?;
    // It lasts as long as the server, since a browser may be slow to start.
    let _redirect = (!flags.no_open).then(|| browser::open(&url));
    server.serve(&Site::new(session.is_some()), session)
}
