//! The real binary, driven as a user would.

mod acceptance;
mod accounting;
mod action;
mod archives;
mod causes;
mod compatibility;
mod corpus;
mod evidence;
#[cfg(target_os = "linux")]
mod faults;
mod formats;
mod gate;
mod generated;
mod help;
mod html;
mod inputs;
mod kernels;
mod like_with_like;
mod options;
mod output;
mod producers;
mod query;
mod ranks;
mod redact;
mod rocprof;
mod shards;
mod skip;
mod training;
mod trust;
mod view;
mod whatif;
mod xplane;

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use assert_cmd::Command;
use kerntime_simulator::Job;
use serde_json::Value;
use tempfile::TempDir;

/// A scratch folder, in which commands run.
struct Folder(TempDir);

struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(binary());
        command.current_dir(self.0.path()).env_remove("CLICOLOR_FORCE").args(args);
        command
    }

    fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args))
    }

    /// `words` are split at spaces.
    fn words(&self, words: &str) -> Run {
        self.run(&Vec::from_iter(words.split(' ')))
    }

    /// The JSON report of a run that must succeed without a message.
    fn report(&self, args: &[&str]) -> Value {
        let run = self.run(&[args, &["--format", "json"]].concat());
        assert_eq!((run.status, &*run.stderr), (0, ""));
        run.json()
    }
}

impl Run {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    fn assert_refused(&self, words: &[&str]) {
        assert_eq!((self.status, &*self.stdout), (2, ""), "{}", self.stderr);
        assert!(
            words.iter().all(|word| self.stderr.contains(word)),
            "{words:?} in {}",
            self.stderr
        );
    }
}

#[cfg(unix)]
fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let started = std::time::Instant::now();
    while !condition() {
        assert!(
            started.elapsed() < std::time::Duration::from_secs(300),
            "gave up waiting until {what}"
        );
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
}

/// This build's, unless `KERNTIME` names another, such as the wheel's.
fn binary() -> PathBuf {
    std::env::var_os("KERNTIME").unwrap_or(env!("CARGO_BIN_EXE_kerntime").into()).into()
}

fn trace() -> String {
    trace_of(&Job::default())
}

fn trace_of(job: &Job) -> String {
    String::from_utf8(job.simulate().0).unwrap()
}

fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(content.as_ref()).unwrap();
    packed.finish().unwrap()
}

/// One field of each entry of a JSON list.
fn column(list: &Value, field: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|entry| entry[field].clone()).collect()
}
