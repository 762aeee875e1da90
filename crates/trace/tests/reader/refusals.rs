//! Inputs that are not traces, and inputs past a limit.

use std::io::{self, Read};

use kerntime_trace::{Error, Foreign, Limits, Reading};

use crate::containers::gzip;
use crate::{kernels, read, read_with};

#[test]
fn other_files_are_named_for_what_they_are() {
    for (bytes, expected) in [
        (&b""[..], Foreign::Empty),
        (b" \n", Foreign::Empty),
        (&gzip(b""), Foreign::Empty),
        (b"\n<!DOCTYPE html>", Foreign::Html),
        (b"version https://git-lfs.github.com/spec/v1\noid", Foreign::LfsPointer),
        (br#"{"schema": "1.0.1", "pid": 5, "nodes": [{"#, Foreign::ExecutionTrace),
        (br#"{"schema": "kerntime.report/1", "traces": []}"#, Foreign::Report),
        (br#"{"ph": "X"} {"ph": "X"}"#, Foreign::LooseEvents),
        (br#"{"lr": 0.1, "traceEvents": null}"#, Foreign::OtherJson),
        (br#"[{"text": "a"}]"#, Foreign::OtherJson),
        (b"[1, 2]", Foreign::OtherJson),
        (b"[]", Foreign::OtherJson),
        (br#"{"schemaVersion": 1, "devi"#, Foreign::BrokenJson),
        (b"[INFO] starting", Foreign::Text),
        (b"loss 0.5", Foreign::Text),
        (b"Welcome\n{\"traceEvents\": []}", Foreign::TextBeforeTrace),
        (b"\x80\x04\x95", Foreign::Binary),
        (b"PK\x03\x04", Foreign::Archive("a zip archive")),
    ] {
        let outcome = read(bytes);
        assert!(
            matches!(outcome, Err(Error::NotATrace(found)) if found == expected),
            "{expected:?}: {outcome:?}"
        );
    }
}

/// Reads `head`, then `tail` without end, so that only a refusal lets the test finish.
fn refuse_endless(head: &[u8], tail: &[u8], limits: Limits) -> Error {
    struct Endless<'a>(&'a [u8], &'a [u8]);
    impl Read for Endless<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0 = if self.0.is_empty() { self.1 } else { self.0 };
            self.0.read(buffer)
        }
    }
    let refuse = |threads| {
        kerntime_trace::read(
            Endless(head, tail),
            &Reading { limits, threads, ..Reading::default() },
        )
        .unwrap_err()
    };
    assert_eq!(refuse(4).to_string(), refuse(1).to_string());
    refuse(2)
}

#[test]
fn endless_input_is_refused() {
    let limits = Limits { max_value_bytes: 1_000_000, max_events: 100_000, ..Limits::default() };
    let event = br#"{"traceEvents": [{"ph": "X", "args": "#;
    assert!(matches!(
        refuse_endless(event, b"[", limits),
        Error::TooDeep { offset: 17, limit: 128 }
    ));
    assert!(matches!(
        refuse_endless(b"", br#"{"a":"#, Limits { max_depth: usize::MAX, ..limits }),
        Error::TooDeep { limit: 1000, .. }
    ));
    assert!(matches!(refuse_endless(event, b"1", limits), Error::ValueTooLong { offset: 17, .. }));
    assert!(matches!(
        refuse_endless(br#"{"a": ""#, b"x", limits),
        Error::ValueTooLong { offset: 1, .. }
    ));
    assert!(matches!(
        refuse_endless(b"[", br#"{"ph": "X"},"#, limits),
        Error::TooManyEvents { .. }
    ));
    assert!(matches!(refuse_endless(b"", b"\0", limits), Error::NotATrace(_)));
}

#[test]
fn a_decompression_bomb_is_refused() {
    let error = refuse_endless(&gzip(b"["), &gzip(&[b' '; 8 << 20]), Limits::default());
    assert!(matches!(error, Error::TooMuchExpansion { limit: 500 }));
}

#[test]
fn limits_are_exact() {
    let passes =
        |limits| read_with(kernels(9).as_bytes(), Reading { limits, ..Reading::default() }).is_ok();
    let longest = crate::kernel("k", 9 * 7919).len();
    let exact =
        Limits { max_depth: 3, max_value_bytes: longest, max_events: 9, ..Limits::default() };
    assert!(passes(exact));
    assert!(!passes(Limits { max_depth: 2, ..exact }));
    assert!(!passes(Limits { max_value_bytes: longest - 1, ..exact }));
    assert!(!passes(Limits { max_events: 8, ..exact }));
}
