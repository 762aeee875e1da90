//! A progress bar on standard error, for a terminal and a read that takes a while.

use std::io::{self, Read};
use std::sync::Once;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const QUIET_FOR: Duration = Duration::from_millis(400);

pub struct Progress {
    bar: ProgressBar,
    shown: Once,
}

impl Progress {
    pub fn new(total_bytes: Option<u64>) -> Self {
        let template = match total_bytes {
            Some(_) => "reading {bar:32} {decimal_bytes} of {decimal_total_bytes}, {eta} left",
            None => "reading {decimal_bytes} at {decimal_bytes_per_sec}",
        };
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        let bar = ProgressBar::with_draw_target(total_bytes, ProgressDrawTarget::hidden());
        Self { bar: bar.with_style(style), shown: Once::new() }
    }

    pub fn watch<R: Read>(&self, source: R) -> impl Read {
        Watched { source, progress: self }
    }

    fn advance(&self, bytes: usize) {
        self.bar.inc(bytes as u64);
        if self.bar.elapsed() > QUIET_FOR {
            // This target draws nothing unless standard error is a terminal.
            self.shown.call_once(|| self.bar.set_draw_target(ProgressDrawTarget::stderr()));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

struct Watched<'a, R> {
    source: R,
    progress: &'a Progress,
}

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.source.read(buffer).inspect(|&count| self.progress.advance(count))
    }
}
