//! Training benchmarks: logs, sweeps and published tables. All figures here are made up.

mod logs;
#[cfg(unix)]
mod sweep;

use serde_json::Value;

use crate::{Folder, Run, column};

const OOM: &str = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 \
    has a total capacity of 80.00 GiB of which 512.00 MiB is free.";

impl Folder {
    /// `words` are split at spaces.
    fn words(&self, words: &str) -> Run {
        self.run(&Vec::from_iter(words.split(' ')))
    }

    #[track_caller]
    fn benchmark(&self, words: &str) -> Value {
        self.report(&Vec::from_iter(words.split(' ')))["benchmarks"][0].take()
    }

    fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }
}

fn codes(benchmark: &Value) -> Vec<Value> {
    column(&benchmark["warnings"], "code")
}

#[track_caller]
fn assert_near(found: &Value, expected: f64) {
    let is_near = found.as_f64().is_some_and(|found| (found / expected - 1.0).abs() < 1e-9);
    assert!(is_near, "{found} should be {expected}");
}
