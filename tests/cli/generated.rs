//! The files that are committed but made by code. `cargo xtask generate` rewrites them.

use std::fs;
use std::io::Read;
use std::path::Path;

use kerntime_simulator::{KernelFault, Transformer};

use crate::compatibility::surface::{help_pages, schemas};
use crate::{gzip, trace};

pub fn assert_current(name: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
    let is_packed = name.ends_with(".gz");
    let bytes = fs::read(&path).unwrap_or_default();
    let mut stored = String::from_utf8_lossy(&bytes).into_owned();
    if is_packed {
        stored.clear();
        flate2::read::GzDecoder::new(&bytes[..]).read_to_string(&mut stored).ok();
    }
    if stored != text {
        assert!(
            std::env::var_os("KERNTIME_REWRITE").is_some(),
            "{name} is out of date; run `cargo xtask generate`, and read the diff"
        );
        fs::write(path, if is_packed { gzip(text) } else { text.into() }).unwrap();
    }
}

#[test]
fn the_schemas_are_current() {
    for (name, schema) in schemas() {
        let text = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        assert_current(&format!("docs/{name}.schema.json"), &text);
    }
}

#[test]
fn the_snapshot_of_the_help_is_current() {
    assert_current("tests/released/help.txt", &String::from_iter(help_pages().into_values()));
}

#[test]
fn the_sample_is_current() {
    assert_current("traces/simulated-training.json.gz", &trace());
}

#[test]
fn the_traces_of_the_guide_are_current() {
    for (name, seed, fault) in
        [("before", 1, Some(KernelFault::UnfusedAttention)), ("after", 2, None)]
    {
        let trace = Transformer { seed, fault, data_wait_ns: Some(3_000_000) }.simulate().0;
        assert_current(
            &format!("traces/simulated-{name}.json.gz"),
            str::from_utf8(&trace).unwrap(),
        );
    }
}
