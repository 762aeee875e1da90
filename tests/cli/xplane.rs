//! The XPlane profiles of JAX and TensorFlow.

use serde_json::json;

use crate::producers::{report_and_round_trip, summary};
use crate::{Folder, column, corpus, gzip};

fn varint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    [bytes, vec![value as u8]].concat()
}

fn number(field: u8, value: u64) -> Vec<u8> {
    [vec![field << 3], varint(value)].concat()
}

fn nested(field: u8, content: impl AsRef<[u8]>) -> Vec<u8> {
    [&[field << 3 | 2], &varint(content.as_ref().len() as u64)[..], content.as_ref()].concat()
}

/// A name, a start and a length in microseconds, and stats.
type Event<'a> = (&'a str, u64, u64, &'a [(&'a str, &'a str)]);

/// With one line. A stat that is no number refers to its text.
fn plane(name: &str, line: &str, events: &[Event]) -> Vec<u8> {
    let mut texts = Vec::<String>::new();
    let mut id = |text: &str| {
        texts.push(text.to_owned());
        texts.len() as u64
    };
    let events = events.iter().map(|&(name, start, length, stats)| {
        let stats = Vec::from_iter(stats.iter().flat_map(|&(name, value)| {
            let value = value.parse().map_or_else(|_| number(7, id(value)), |it| number(3, it));
            nested(4, [number(1, id(name)), value].concat())
        }));
        let times = [number(2, start * 1_000_000), number(3, length * 1_000_000)].concat();
        nested(4, [number(1, id(name)), times, stats].concat())
    });
    let events = Vec::from_iter(events.flatten());
    let line = nested(3, [number(1, 7), nested(2, line), number(3, 5_000), events].concat());
    let names = [4, 5].map(|field| {
        let entry =
            |(text, id)| nested(field, [number(1, id), nested(2, nested(2, text))].concat());
        Vec::from_iter(texts.iter().zip(1..).flat_map(entry))
    });
    nested(1, [nested(2, name), line, names.concat()].concat())
}

fn gpu() -> Vec<u8> {
    let kernel = |id| [("correlation_id", id), ("kernel_details", "grid:1,1,1")];
    let copy = [("memcpy_details", "kind_src:pinned size:4096")];
    let events: [Event; 3] = [
        ("gemm", 30, 20, &kernel("1")),
        ("MemcpyH2D", 50, 10, &copy),
        ("add", 60, 5, &kernel("2")),
    ];
    plane("/device:GPU:3", "Stream #14(Compute)", &events)
}

fn profile() -> Vec<u8> {
    let of_module = ("hlo_module", "jit_f");
    let host: [Event; 4] = [
        ("train", 10, 90, &[("step_num", "4")]),
        ("cuLaunchKernel", 20, 5, &[("correlation_id", "1"), ("name", "jit(f)/dot"), of_module]),
        ("cuLaunchKernel", 26, 2, &[("correlation_id", "2"), ("hlo_op", "fusion.7"), of_module]),
        ("an instant", 29, 0, &[]),
    ];
    [gpu(), plane("/host:CPU", "python", &host), nested(4, "quokka-host")].concat()
}

#[test]
fn operations_are_operators_and_modules_are_modules() {
    let folder = Folder::new().with("t.xplane.pb", profile()).with("packed", gzip(profile()));
    let report = report_and_round_trip(&folder, "t.xplane.pb");
    assert_eq!(report["producer"], "xla");
    assert_eq!(summary(&report), [[3, 2, 25_000, 10_000, 45_000]]);
    let device = &report["devices"][0];
    assert_eq!(column(&device["operators"], "name"), ["jit(f)/dot", "fusion.7", "(no launch)"]);
    assert_eq!(column(&device["modules"], "name"), ["jit_f"]);
    assert_eq!(column(&device["steps"], "name"), ["step 4"]);
    assert_eq!(device["copies"][0]["total_bytes"], 4096);
    assert_eq!(folder.report(&["packed"])["traces"][0]["devices"], report["devices"]);
    assert!(!folder.run(&["export", "t.xplane.pb"]).stdout.contains("quokka"));
}

#[test]
fn beside_its_chrome_form_it_counts_once() {
    let folder = Folder::new().with("run/h.xplane.pb", profile());
    assert_eq!(folder.words("export run/h.xplane.pb -o run/h.trace.json.gz").status, 0);
    assert_eq!(folder.words("export run/h.xplane.pb -o run/perfetto_trace.json.gz").status, 0);
    assert_eq!(folder.words("seal run -o e.json").status, 0);
    for given in [&["run"][..], &["run/h.trace.json.gz", "run/h.xplane.pb"], &["e.json"]] {
        let report = folder.report(given);
        assert_eq!(column(&report["traces"], "file"), ["h.xplane.pb"], "{given:?}");
        assert!(!column(&report["skipped"], "unread").contains(&json!(true)));
    }
    assert_eq!(folder.words("verify e.json").status, 0);
}

#[test]
fn a_cut_or_damaged_one_never_passes_for_whole() {
    let (whole, gpu_bytes) = (profile(), gpu().len());
    let cut = |bytes: usize| Folder::new().with("t.pb", &whole[..bytes]);
    cut(gpu_bytes - 1).run(&["t.pb"]).assert_refused(&["t.pb", "XPlane", "cut or damaged"]);
    for bytes in [gpu_bytes, gpu_bytes + 40] {
        let warnings = cut(bytes).report(&["t.pb"])["traces"][0]["warnings"].take();
        assert!(column(&warnings, "code").contains(&json!("cut_file")), "{warnings}");
    }

    let mut damaged = whole.clone();
    damaged[30..60].fill(0xff);
    for content in [damaged, [&whole[..], b"<html>"].concat()] {
        Folder::new().with("t.pb", content).run(&["t.pb"]).assert_refused(&["cut or damaged"]);
    }
    let folder = Folder::new().with("t.pb", whole);
    folder.words("t.pb --max-events 5").assert_refused(&["more than 5 events"]);
}

#[test]
fn that_of_a_tpu_is_named() {
    let tpu = plane("/device:TPU:0", "XLA Ops", &[("fusion", 1, 5, &[])]);
    Folder::new().with("t.pb", tpu).run(&["t.pb"]).assert_refused(&["TPU", "XProf"]);
}

#[test]
#[ignore = "needs ../shared"]
fn corpus_profiles_give_the_devices_of_their_chrome_forms() {
    for name in ["jax-mi300-conv", "jax-te-fused-attn"] {
        let forms =
            [format!("../workloads/{name}.xplane.pb"), format!("tracelens/{name}.trace.json.gz")];
        let [own, converted] = forms.map(|form| {
            Folder::new().report(&[corpus::path(&form).to_str().unwrap()])["traces"][0].take()
        });
        assert!(own["devices"] == converted["devices"], "{name}");
        assert_eq!(own["findings"], converted["findings"]);
    }
}
