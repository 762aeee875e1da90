//! Runs every command that the README, the docs and `--help` show.
//!
//! Each example gets the files of `prepare`, the doubles of NVIDIA's libraries, and `stand-in` for
//! the programs that a reader would bring. `KERNTIME` names another binary, such as the wheel's.

#![cfg(target_os = "linux")]

mod examples;
#[allow(unused, reason = "the tests of recording use the rest")]
#[path = "../record/rig.rs"]
mod rig;
#[path = "../cli/skip.rs"]
mod skip;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use examples::Example;
use rig::Rig;
use skip::has;

const STAND_INS: [&str; 11] = [
    "python", "python3", "torchrun", "vllm", "srun", "mpirun", "sbatch", "ssh", "dcgmi", "man",
    "cargo",
];

/// These build, lint or install kerntime, which a test cannot wait for. Each has the file that
/// does it in CI, and the words there.
const RUN_BY_CI: [(&str, &str, &str); 11] = [
    ("cargo xtask test", ".ci/run", "cargo xtask test"),
    ("cargo test", "crates/xtask/src/test.rs", r#"["test", "--locked", "--workspace"]"#),
    ("cargo fmt --all", ".ci/run", "cargo fmt --all"),
    (
        "cargo clippy",
        ".ci/run",
        "--workspace --all-targets --features xtask/bindings -- -D warnings",
    ),
    (
        "rustup target add wasm32-unknown-unknown",
        ".ci/run",
        "rustup target add wasm32-unknown-unknown",
    ),
    ("capture/fetch-nvidia", ".ci/recording", "capture/fetch-nvidia"),
    ("capture/fetch-pytorch", ".ci/run", "capture/fetch-pytorch"),
    ("packaging/wheel", ".ci/wheel", "packaging/wheel --profile"),
    ("python3 packaging/check_wheel.py", ".ci/wheel", "python packaging/check_wheel.py"),
    ("pip install dist/", "tests/python/conftest.py", r#""install""#),
    ("uvx --from dist/", "tests/python/test_commands.py", r#""--from", wheel"#),
];

/// Optimised builds and benchmarks, which take longer than all of CI, and a test that needs HTA.
const RUN_BY_HAND: [&str; 3] =
    ["cargo install --locked", "cargo xtask bench", "KERNTIME_HTA_PYTHON="];

fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn binary() -> PathBuf {
    env::var_os("KERNTIME").map_or(rig::KERNTIME.into(), PathBuf::from)
}

fn printed(args: &[&str]) -> String {
    String::from_utf8(Command::new(binary()).args(args).output().unwrap().stdout).unwrap()
}

struct Desk {
    rig: Rig,
    folder: PathBuf,
}

impl Desk {
    /// `None` if the example needs what is not here.
    fn for_example(example: &Example) -> Option<Self> {
        let text = example.commands.join("\n");
        let records = ["kerntime record", "kerntime doctor"].iter().any(|it| text.contains(it));
        let signs = ["evidence", "page", "help-seal", "help-verify"].contains(&&*example.topic);
        if signs && !has(Command::new("ssh-keygen").arg("-?").output().is_ok(), "ssh-keygen") {
            return None;
        }
        let rig = if records { Rig::with_doubles("13.0")? } else { Rig::bare() };
        fs::create_dir(rig.path("bin")).unwrap();
        symlink(binary(), rig.path("bin/kerntime")).unwrap();
        for name in STAND_INS {
            symlink(project().join("tests/manual/stand-in"), rig.path("bin").join(name)).unwrap();
        }
        if text.contains("report.sqlite") {
            let export = rusqlite::Connection::open(rig.path("report.sqlite")).unwrap();
            export.execute_batch(include_str!("../cli/nsight.sql")).unwrap();
        }
        let desk = Self { folder: rig.path(""), rig };
        let prepared = rig::run(
            desk.shell(r#""$PROJECT/tests/manual/prepare" "$0" "$1""#)
                .args([&example.topic, &text]),
        );
        assert_eq!(prepared.status, Some(0), "{}: {prepared:?}", example.topic);
        Some(desk)
    }

    fn shell(&self, script: &str) -> Command {
        let path = format!("{}:{}", self.rig.path("bin").display(), env::var("PATH").unwrap());
        let mut bash = self.rig.command("bash");
        bash.args(["-o", "pipefail", "-c", script]).current_dir(&self.folder).env("PATH", path);
        bash.env("HOME", self.rig.path("")).env("PROJECT", project());
        bash.env("BASH_ENV", self.rig.path("variables"));
        bash
    }

    /// Whether the address that it prints serves the page.
    fn view(&self, command: &str) -> Result<(), String> {
        let mut shell = self.shell(&format!("exec {command}"));
        let mut server = shell.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut url = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut url).unwrap();
        let mut page = String::new();
        if let [_, _, address, token, _] = Vec::from_iter(url.split('/'))[..] {
            let mut stream = TcpStream::connect(address).unwrap();
            write!(stream, "GET /{token}/ HTTP/1.1\r\nHost: {address}\r\n\r\n").unwrap();
            stream.shutdown(std::net::Shutdown::Write).unwrap();
            stream.read_to_string(&mut page).unwrap();
        }
        server.kill().unwrap();
        server.wait().unwrap();
        page.starts_with("HTTP/1.1 200").then_some(()).ok_or(format!("no page at {url:?}"))
    }

    fn run(&mut self, Example { commands, shown, .. }: &Example) -> Result<(), String> {
        let (mut paused, mut printed) = (None, String::new());
        let possible = Vec::from_iter(commands.iter().filter(|it| is_possible_here(it)));
        for &command in &possible {
            let about = |why| format!("{command}\n    {why}");
            if let Some(folder) = command.strip_prefix("cd ") {
                self.folder.push(folder);
            } else if command.starts_with("kerntime view") && !command.contains("--export") {
                self.view(command).map_err(about)?;
            } else if command.contains("--paused") {
                paused = Some(rig::start(&mut self.shell(command)));
                self.rig.await_file("serving");
            } else {
                let run = rig::run(&mut self.shell(command));
                // The example's budget need not suit the simulated job; a wrong rule gives 2.
                let is_verdict =
                    command.contains("kerntime check") && matches!(run.status, Some(1 | 3));
                let is_shown_to_fail = run.status == Some(1) && shown.iter().any(|it| it == "FAIL");
                if run.status != Some(0) && !is_verdict && !is_shown_to_fail {
                    return Err(about(format!("{run:?}")));
                }
                printed += &(run.stderr + &run.stdout);
            }
        }
        let mut lines = printed.lines();
        let lacking = shown.iter().find(|line| !lines.any(|it| it.trim_end() == *line));
        if let Some(line) = lacking.filter(|_| possible.len() == commands.len()) {
            return Err(format!("it shows\n{line}\nbut prints\n{printed}"));
        }
        self.rig.write("stop", "");
        let ended = paused.map(rig::Running::finish).filter(|run| run.status != Some(0));
        ended.map_or(Ok(()), |run| Err(format!("{run:?}")))
    }
}

fn is_possible_here(command: &str) -> bool {
    if let Some((_, file, words)) = RUN_BY_CI.iter().find(|it| command.starts_with(it.0)) {
        assert!(fs::read_to_string(project().join(file)).unwrap().contains(words), "{command}");
        return false;
    }
    let has_feature = |name| printed(&["--version"]).contains(name);
    let needs_tables = command.contains("kerntime query") || command.contains("parquet");
    if needs_tables && !has_feature("tables") {
        // Never a failure, since CI runs all this again with the wheel's binary.
        let _ = writeln!(std::io::stderr(), "SKIPPED, for want of the feature tables: {command}");
        return false;
    }
    !RUN_BY_HAND.iter().any(|start| command.starts_with(start))
        && (!command.contains("view --export") || has(has_feature("page"), "the wasm"))
}

#[test]
fn every_example_runs() {
    let examples = [examples::of_pages(), examples::of_help()].concat();
    assert!(examples.len() > 60, "only {} examples were found", examples.len());
    let failure = |example: &Example| {
        let why = Desk::for_example(example)?.run(example).err()?;
        Some(format!("{}: {why}\n", example.topic))
    };
    let failures = String::from_iter(examples.iter().filter_map(failure));
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn every_flag_and_link_within_a_sentence_is_real() {
    let mut help =
        String::from_iter(examples::commands().iter().map(|it| printed(&[it, "--help"])));
    help.push_str(&printed(&["--help"]));
    let mut faults = Vec::new();
    for (path, page) in examples::pages() {
        let prose = String::from_iter(page.split("```").step_by(2));
        let spans = prose.split('`').skip(1).step_by(2);
        let ours = spans.filter(|span| span.starts_with("kerntime ") || span.starts_with("--"));
        let words =
            ours.flat_map(|span| span.split(" -- ").next().unwrap().split([' ', '=', '\n']));
        let is_known =
            |flag: &str| [' ', '\n'].iter().any(|end| help.contains(&format!("{flag}{end}")));
        let unknown = words.filter(|word| {
            word.starts_with("--") && !is_known(word) && !OTHERS_FLAGS.contains(word)
        });
        faults.extend(unknown.map(|flag| format!("{}: {flag}", path.display())));

        let links = prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        let broken =
            links.filter(|link| !link.starts_with("https://") && !leads_somewhere(&path, link));
        faults.extend(broken.map(|link| format!("{}: {link}", path.display())));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

/// Flags of other programs, which the docs name on their own.
const OTHERS_FLAGS: [&str; 8] = [
    "--",
    "--api-key",
    "--query-gpu",
    "--cuda-graph-trace",
    "--only",
    "--simulated",
    "--without-shared",
    "--binary",
];

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, heading) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    let anchor = |line: &str| {
        let title = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
    };
    let has_heading =
        |text: String| text.lines().any(|it| it.starts_with('#') && anchor(it) == heading);
    target.exists() && (heading.is_empty() || fs::read_to_string(target).is_ok_and(has_heading))
}
