//! `kerntime view` as a server. `tests/page` drives it from a browser.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::{Folder, trace};

pub const HAS_WASM: bool = !include_bytes!(concat!(env!("OUT_DIR"), "/kerntime.js")).is_empty();

pub struct Served {
    server: Child,
    address: String,
    token: String,
}

impl Served {
    pub fn start(folder: &Folder, inputs: &[&str]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kerntime"));
        command.current_dir(folder.path("")).args(["view", "--no-open"]).args(inputs);
        let mut server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut url = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut url).unwrap();
        let ["http:", "", address, token, "\n"] = Vec::from_iter(url.split('/'))[..] else {
            panic!("{url:?} is not the address");
        };
        Self { address: address.to_owned(), token: token.to_owned(), server }
    }

    /// The status and the body.
    fn send(&self, request: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.write_all(request.replace("TOKEN", &self.token).as_bytes()).unwrap();
        stream.shutdown(Shutdown::Write).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    fn status(&self, path: &str, headers: &str) -> u16 {
        self.send(&format!("GET {path} HTTP/1.1\r\n{headers}\r\n\r\n")).0
    }

    pub fn ask(&self, request: &Value) -> Value {
        let body = request.to_string();
        let head = format!(
            "POST /TOKEN/ask HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}",
            body.len()
        );
        serde_json::from_str(&self.send(&format!("{head}\r\n\r\n{body}")).1).unwrap()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }
}

#[test]
fn only_the_page_itself_is_answered() {
    let folder = Folder::new().with("t.json", trace()).with("secret.txt", "secret");
    let (served, other) = (Served::start(&folder, &["t.json"]), Served::start(&folder, &[]));
    assert!(served.address.starts_with("127.0.0.1:"));
    assert!(served.token.len() == 32 && served.token != other.token);
    for (path, headers, status) in [
        ("/TOKEN/", "Host: localhost:9000", 200),
        ("/TOKEN/main.js?x", "Host: 127.0.0.1:1\r\nOrigin: http://127.0.0.1:1", 200),
        ("/", "Host: localhost", 403),
        (&format!("/{}/", other.token), "Host: localhost", 403),
        ("/TOKEN/", "Accept: */*", 403),
        ("/TOKEN/", "Host: localhost.example", 403),
        ("/TOKEN/", "Host: localhost:1\r\nHost: other.example", 403),
        ("/TOKEN/", "Host: localhost:1\r\nOrigin: http://localhost:2", 403),
        ("/TOKEN/", "Host: localhost\r\nOrigin: null", 403),
        ("/TOKEN/secret.txt", "Host: localhost", 404),
        ("/TOKEN/../secret.txt", "Host: localhost", 404),
        ("/TOKEN/", "Host: localhost\r\nContent-Length: 9999999999", 400),
        ("no path", "Host: localhost", 400),
    ] {
        assert_eq!(served.status(path, headers), status, "{path} with {headers}");
    }
}

#[test]
fn evidence_reaches_no_file_but_the_inputs() {
    let folder = Folder::new().with("t.json", trace());
    assert_eq!(folder.run(&["seal", "t.json", "-o", "e.json"]).status, 0);
    for (inputs, verdict) in [(&["e.json"][..], "Incomplete"), (&["e.json", "t.json"], "Passed")] {
        let answer = Served::start(&folder, inputs).ask(&json!({ "ask": "verify" }));
        assert!(answer["ok"].as_str().unwrap().contains(verdict), "{answer}");
    }
}

#[test]
fn the_page_seals_what_the_command_does() {
    let folder = Folder::new()
        .with("run/t.json", trace())
        .with("run/n1.log", "Killed\n")
        .with("run/n2.log", "");
    let request = json!({ "ask": "download", "format": "evidence" });
    let answer = Served::start(&folder, &["run"]).ask(&request);
    assert_eq!(folder.run(&["seal", "run", "-o", "run/e.json"]).status, 0);
    let sealed = fs::read_to_string(folder.path("run/e.json")).unwrap();
    assert_eq!(answer["ok"][0]["text"], sealed);
    let sealed: Value = serde_json::from_str(&sealed).unwrap();
    assert_eq!(sealed["predicate"]["report"]["skipped"][0]["file"], "n2.log");
}

#[test]
fn odd_questions_get_an_answer_and_break_nothing() {
    let folder = Folder::new().with("t.json", trace());
    let served = Served::start(&folder, &["t.json"]);
    let asks =
        ["table", "kernel_time", "choices", "predict", "compare", "overview", "options", "?"];
    let abouts = ["layout", "picture", "pick", "tooltip", "drag", "select", "find"];
    let kinds =
        ["work", "collective", "step", "range", "call", "annotation", "overhead", "gap", "path"];
    let mut answered = std::collections::BTreeSet::new();
    for (time, number) in [(0.0, 0), (1e300, 1), (-1e300, 3), (0.4, u64::MAX), (9e18, 8_192)] {
        let what_if = json!({ "scales": [format!("host={time}")], "whole_job": true });
        let mut requests = Vec::from_iter(asks.map(|ask| json!({
            "ask": ask, "trace": 0, "device": 0, "table": "kernels", "search": "", "descending": true,
            "page": number, "sort": number, "unfolded": number, "pair": [0, number], "stack": ";;",
            "what_if": what_if, "values": { "steps": format!("{number}.."), "gpus": time.to_string() },
        })));
        let subjects = [
            json!({ "trace": 0 }),
            json!({ "trace": 0, "other": 0, "step": number }),
            json!({ "trace": number, "job": true }),
        ];
        for subject in &subjects {
            let events = kinds.iter().flat_map(|it| {
                [0, number].map(|of| Some(format!("{it}.{of}.{}", time as i64 / 8)))
            });
            let questions =
                abouts.iter().map(|&it| (it, None)).chain(events.map(|it| ("select", it)));
            requests.extend(questions.map(|(about, event)| {
                let [from, to] = [-time, time].map(|it| if about == "select" { json!(it as i64) } else { json!(it) });
                json!({ "ask": "timeline", "subject": subject, "question": {
                    "about": about, "from": from, "to": to, "time": time, "reach": time, "event": event,
                    "width": number, "row": [0, number % 4, 0], "rows": [[0, 0, 0], [0, 1, 0], [0, 3, 0], [0, number, number]],
                    "search": "…", "text": "e", "open": [number], "path": true,
                    "go": { "step": { "back": true, "from": -time, "to": time } },
                }})
            }));
        }
        for request in requests {
            let answer = served.ask(&request);
            assert!(
                answer.get("ok").is_some() != answer["error"].is_string(),
                "{request}: {answer}"
            );
            answered.extend(
                answer
                    .get("ok")
                    .map(|_| format!("{} {}", request["ask"], request["question"]["about"])),
            );
        }
    }
    assert!(answered.len() >= abouts.len() + 5, "{answered:?}");
    assert!(served.ask(&layout(1))["error"].is_string());
    let groups = served.ask(&layout(0)).to_string();
    assert!(groups.contains(r#""title":"Activity""#), "{groups}");
}

fn layout(trace: usize) -> Value {
    json!({ "ask": "timeline", "subject": { "trace": trace }, "question": { "about": "layout", "open": [] } })
}

#[test]
fn a_trace_that_changed_since_its_overview_gets_no_timeline() {
    let folder = Folder::new().with("a.json", trace()).with("b.json", trace() + "\n");
    let served = Served::start(&folder, &["a.json", "b.json"]);
    fs::write(folder.path("a.json"), trace() + " ").unwrap();
    let answer = served.ask(&layout(0));
    assert!(answer["error"].as_str().unwrap().starts_with("a.json: it has changed"));
}

#[test]
fn nothing_is_served_without_a_result_or_a_port() {
    let folder = Folder::new().with("notes.txt", "words").with("t.json", trace());
    folder.run(&["view", "notes.txt"]).assert_refused(&["notes.txt", "not a trace"]);
    folder.run(&["view", "gone.json"]).assert_refused(&["gone.json", "no such file"]);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    folder.run(&["view", "t.json", "--port", &port]).assert_refused(&[&port, "give another"]);
}

#[test]
fn an_export_replaces_only_an_earlier_one() {
    let folder = Folder::new().with("blog/index.html", "mine");
    if !HAS_WASM {
        return folder.run(&["view", "--export", "site"]).assert_refused(&["rustup target add"]);
    }
    folder.run(&["view", "--export", "blog"]).assert_refused(&["index.html", "overwritten"]);
    assert_eq!(fs::read_dir(folder.path("blog")).unwrap().count(), 1);
    for _ in 0..2 {
        assert_eq!(folder.run(&["view", "--export", "a/site"]).status, 0);
        assert!(
            fs::read(folder.path("a/site/engine/kerntime.wasm")).unwrap().starts_with(b"\0asm")
        );
        fs::write(folder.path("a/site/engine/kerntime.wasm"), "older").unwrap();
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_browser_gets_a_private_file_and_never_the_address() {
    use std::os::unix::fs::PermissionsExt;

    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let recorder = "#!/bin/sh\necho \"$@\" > arguments\n";
    for (variable, value, signal) in [("BROWSER", "./xdg-open", "-TERM"), ("DISPLAY", ":9", "-HUP")]
    {
        let folder = Folder::new().with("t.json", trace()).with("script", recorder);
        // Another process writes it, since a file that we hold open could not be run.
        let mut install = Command::new("install");
        install.args(["script", "xdg-open"]).current_dir(folder.path("")).status().unwrap();
        let mut command = Command::new(crate::binary());
        command.current_dir(folder.path("")).args(["view", "t.json"]).env_clear();
        command.env("HOME", folder.path("")).env("PATH", folder.path("")).env(variable, value);
        let mut server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut url = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut url).unwrap();
        let arguments = || fs::read_to_string(folder.path("arguments")).unwrap_or_default();
        crate::wait_until("the browser has started", || arguments().ends_with('\n'));

        let file = std::path::PathBuf::from(arguments().trim_end());
        let page = fs::read_to_string(&file).unwrap();
        let modes = (mode(&file), mode(file.parent().unwrap()));
        let kill = format!("kill {signal} {}", server.id());
        Command::new("sh").args(["-c", &kill]).status().unwrap();
        server.wait().unwrap();
        assert!(!arguments().contains(url.split('/').nth(3).unwrap()));
        assert!(page.contains(&format!("content=\"0;url={}\"", url.trim_end())), "{page}");
        assert_eq!(modes, (0o600, 0o700));
        assert!(!file.exists());
    }
}
