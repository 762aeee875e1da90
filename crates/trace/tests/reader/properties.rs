//! Seeded properties, with serde_json as the judge.

use std::collections::HashMap;

use kerntime_trace::{Fault, WorkKind};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Rows, in_blocks, read_with, spelling};

type Object<'a> = HashMap<String, &'a RawValue>;

fn parse<'a, T: serde::Deserialize<'a>>(raw: &'a RawValue) -> Option<T> {
    serde_json::from_str(raw.get()).ok()
}

/// By exact division, which shares nothing with the reader's way.
fn nanoseconds(raw: &RawValue) -> i64 {
    let (mantissa, exponent) = raw.get().split_once('e').unwrap_or((raw.get(), "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let numerator = format!("{whole}{fraction}000").parse::<i128>().unwrap();
    let denominator =
        10_i128.pow(fraction.len() as u32 + exponent.parse::<i32>().unwrap().unsigned_abs());
    let (quotient, twice_rest) = (numerator / denominator, numerator % denominator * 2);
    (quotient
        + i128::from(twice_rest > denominator || (twice_rest == denominator && quotient % 2 == 1)))
        as i64
}

fn judge(json: &str) -> Rows {
    let mut rows = Rows::default();
    let mut list: &RawValue = serde_json::from_str(json).unwrap();
    if let Some(top) = parse::<Object>(list) {
        rows.metadata.rank = parse::<Value>(top["distributedInfo"]).unwrap()["rank"].as_u64();
        list = top["traceEvents"];
    }
    for event in parse::<Vec<Object>>(list).unwrap() {
        let text =
            |key: &str| parse::<String>(event[key]).unwrap_or_else(|| event[key].get().to_owned());
        let args: Object = event.get("args").and_then(|args| parse(args)).unwrap_or_default();
        let argument = |key: &str| args.get(key).and_then(|value| parse::<i64>(value));
        let start = nanoseconds(event["ts"]);
        let (name, end, pid) = (text("name"), start + nanoseconds(event["dur"]), text("pid"));
        let device = argument("device").unwrap_or(pid.parse().unwrap());
        let correlation = argument("correlation");
        let kernel = if args.contains_key("Collective name") {
            WorkKind::CollectiveKernel
        } else {
            WorkKind::Kernel
        };
        match &*text("cat").to_lowercase() {
            _ if text("ph") != "X" => {}
            "kernel" => rows.work.push((kernel, name, start, end, device, correlation)),
            "gpu_memcpy" | "memset" => {
                rows.work.push((WorkKind::Copy, name, start, end, device, correlation))
            }
            "cuda_runtime" | "cuda_driver" | "runtime" => {
                rows.calls.push((name, start, end, pid, correlation))
            }
            "cpu_op" | "user_annotation" | "python_function" => {
                rows.host_events.push((name, start, end, pid))
            }
            _ => {}
        }
    }
    rows.calls.sort();
    rows.host_events.sort();
    rows
}

fn debris() -> impl Strategy<Value = &'static [u8]> {
    select(vec![
        &b"\""[..],
        b"\\",
        b",",
        b":",
        b"{",
        b"}",
        b"[",
        b"]",
        b"\n",
        b"\0",
        b"\xff",
        b"inf",
        b"",
        b",5",
        b"},{\"ph\":",
    ])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn valid_json_is_read_as_serde_json_reads_it(seed: u64, block_bytes in prop_oneof![1..64_usize, 64..8192_usize], threads in 1..6_usize) {
        let json = spelling::trace(seed);
        let expected = judge(&json);
        prop_assert_eq!(&read_with(json.as_bytes(), in_blocks(1 << 20, 1))?, &expected);
        let threads = if block_bytes < 64 { 1 } else { threads };
        prop_assert_eq!(&read_with(json.as_bytes(), in_blocks(block_bytes, threads))?, &expected);
    }

    #[test]
    fn damage_is_never_silent_and_never_depends_on_blocks_or_threads(
        seed: u64,
        edits in prop::collection::vec((any::<Index>(), 0..4_usize, debris()), 1..5),
        block_bytes in 1..3000_usize,
        threads in 1..5_usize,
    ) {
        let mut bytes = spelling::trace(seed).into_bytes();
        for (at, removed, debris) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + removed), debris.iter().copied());
        }
        let whole = read_with(&bytes, in_blocks(1 << 20, 1)).ok();
        prop_assert_eq!(&read_with(&bytes, in_blocks(block_bytes, threads)).ok(), &whole);
        let is_valid = str::from_utf8(&bytes).is_ok_and(|text| serde_json::from_str::<&RawValue>(text).is_ok());
        prop_assert!(is_valid || whole.is_none_or(|rows| !rows.damage.is_empty()));
    }
}

#[test]
fn every_prefix_gives_an_error_or_the_whole_events_before_the_cut() {
    let json = crate::kernels(6);
    let full = crate::read(&json).unwrap();
    for len in 0..json.trim_end().len() {
        let whole_events = json[..len].matches("}}").count().min(6);
        match crate::read(&json[..len]) {
            Ok(rows) => {
                assert_eq!(rows.work, full.work[..whole_events], "cut at {len}");
                let cut =
                    if json[..len].contains("\n]") { Fault::CutMetadata } else { Fault::CutText };
                assert_eq!(rows.damage, [(cut, 1)], "cut at {len}");
            }
            Err(error) => assert!(!json[..len].contains('['), "cut at {len}: {error}"),
        }
    }
}

#[test]
fn no_prefix_of_any_spelling_panics_or_passes_for_whole() {
    for seed in 0..6 {
        let json = spelling::trace(seed);
        for len in (0..json.len()).step_by(3) {
            if let Ok(rows) = read_with(&json.as_bytes()[..len], in_blocks(4096, 1)) {
                assert!(!rows.damage.is_empty(), "seed {seed}, cut at {len}");
            }
        }
    }
}
