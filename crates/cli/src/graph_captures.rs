//! The traces in which CUDA graphs were captured: named by a flag, or found beside their replays.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use kerntime_analysis::Options;
use kerntime_joined::{Joined, Settings};

use crate::progress::Progress;
use crate::{inputs, load};

#[derive(Args)]
#[command(next_help_heading = "Analysis")]
pub struct CaptureFlags {
    /// Take the operators of CUDA graphs from this trace of their capture; may be repeated
    #[arg(long, value_name = "FILE")]
    graph_capture: Vec<PathBuf>,
}

impl CaptureFlags {
    pub fn apply(&self, mut options: Options) -> Result<Options> {
        let reading = options.settings().reading;
        for path in self.graph_capture.iter().map(std::slice::from_ref) {
            for input in inputs::expand(path, &options)? {
                let label = input.file.label();
                let trace = load::trace(&input, &reading, &Progress::new(None));
                let trace = trace.map_err(|refusal| anyhow!("{label}: {}", refusal.message()))?;
                let capture = Joined::new(trace, &Settings::default());
                ensure!(
                    capture.captures_graphs(),
                    "{label}: no graph is captured in it; give --graph-capture a trace with cudaStreamBeginCapture"
                );
                options = options.graph_capture(Arc::new(capture));
            }
        }
        Ok(options)
    }
}
