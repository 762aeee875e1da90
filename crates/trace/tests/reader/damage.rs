//! Each kind of damage, in the middle one of three kernels.

use kerntime_trace::Fault::{self, *};

use crate::{Rows, document, kernel, read};

fn read_damaged(from: &str, to: impl AsRef<[u8]>) -> Rows {
    let middle = kernel("k", 20).replacen(from, "<>", 1);
    assert!(middle.contains("<>"), "{from} is not in the event");
    let json = document(&[kernel("a", 10), middle, kernel("z", 30)]);
    let (before, after) = json.split_once("<>").unwrap();
    let rows = read([before.as_bytes(), to.as_ref(), after.as_bytes()].concat()).unwrap();
    assert_eq!(rows.metadata.rank, Some(5));
    rows
}

fn once(faults: &[Fault]) -> Vec<(Fault, u64)> {
    faults.iter().map(|&fault| (fault, 1)).collect()
}

#[test]
fn repairs_leave_every_number_as_it_was() {
    let clean = read_damaged("X", "X");
    assert_eq!((clean.work.len(), clean.damage.len()), (3, 0));
    for (from, to, faults) in [
        ("[1, 2]", "inf", &[BareWord][..]),
        ("[1, 2]", "[-nan, 2]", &[BareWord]),
        ("[1, 2]", "-Infinity", &[BareWord]),
        ("[1, 2]", "0x7f", &[BareWord]),
        ("[1, 2]", "0,500000", &[DecimalComma]),
        ("1.500", "1,500", &[SpoiltField, DecimalComma]),
        ("[1, 2]", "", &[MissingValue]),
        ("20}", "20, \"last\": }", &[MissingValue]),
        ("[1, 2]", "[1, , 2]", &[MisplacedComma]),
        ("20}", "20,}", &[MisplacedComma]),
        ("\"k\",", "\"k\"", &[MisplacedComma]),
        ("{\"grid", "{,\"grid", &[MisplacedComma]),
        ("20}}", "20}},", &[MisplacedComma]),
        ("[1, 2]", r#"["say "hi"", "b"]"#, &[UnescapedQuote]),
        ("[1, 2]", r#"""a"""#, &[UnescapedQuote]),
        ("20}", r#"20, "dir": "C:\x\"}"#, &[UnescapedBackslash]),
        ("20.000", "\"20.000\"", &[StringTime]),
    ] {
        let rows = read_damaged(from, to);
        assert_eq!((&rows.work, rows.damage), (&clean.work, once(faults)), "{to}");
    }
}

#[test]
fn damaged_names_are_recovered_whole() {
    for (name, faults) in [
        (r#"pick("fast", "small")(3)"#, &[UnescapedQuote][..]),
        (r#"d = {"a": "b", "c": "d"} + e"#, &[UnescapedQuote]),
        (r#"ends in a "quote""#, &[UnescapedQuote]),
        (r#"[{"k":"v"}]aten::mm"#, &[UnescapedQuote]),
        (r#"one " only"#, &[UnescapedQuote]),
        (r"C:\temp\model.py", &[UnescapedBackslash]),
        (r"C:\users\", &[UnescapedBackslash]),
        ("a\x01b\tc\nd", &[ControlCharacter]),
        ("f(\"a\")\n\\d", &[UnescapedQuote, UnescapedBackslash, ControlCharacter]),
    ] {
        let rows = read_damaged("\"k\"", format!("\"{name}\""));
        assert_eq!((&*rows.work[1].1, rows.work[1].3, rows.damage), (name, 21_500, once(faults)));
    }
    let rows = read_damaged("\"k\"", b"\"caf\xe9\"");
    assert_eq!((&*rows.work[1].1, rows.damage), ("caf\u{fffd}", once(&[InvalidUnicode])));
}

#[test]
fn what_is_ambiguous_costs_one_event_and_no_more() {
    for (from, to, faults) in [
        ("20.000", "inf", &[Untimed, BareWord][..]),
        ("20.000", "", &[Untimed, MissingValue]),
        ("20.000", "1,234,567", &[Untimed, DecimalComma]),
        ("20.000", "null", &[Untimed]),
        ("20.000", "1e300", &[Untimed]),
        ("1.500", "-1", &[Untimed]),
        ("20.000, \"dur\": 1.500", "0, \"dur\": 0", &[Untimed]),
        ("1.500", "1 500", &[Unreadable]),
        ("\"kernel\"", "", &[SpoiltField, MissingValue]),
        ("\"k\"", "\"k\0\0\0\0\0 of a later event\"", &[Unreadable]),
        ("20}}", "20}", &[Unreadable]),
        ("[1, 2]", "[1, 2", &[Unreadable]),
        ("\"ts\":", "\"ts\"", &[Unreadable]),
        ("{\"ph\"", "\0\0\0\0\"ph\"", &[Unreadable]),
    ] {
        let rows = read_damaged(from, to);
        let names = Vec::from_iter(rows.work.iter().map(|work| &*work.1));
        assert_eq!((names, rows.damage), (vec!["a", "z"], once(faults)), "{to}");
    }
}

#[test]
fn work_needs_a_device() {
    let rows = read(r#"[{"ph": "X", "cat": "kernel", "pid": "GPU", "ts": 1, "dur": 1}]"#).unwrap();
    assert_eq!((rows.work.len(), rows.damage), (0, once(&[NoDevice])));
}

#[test]
fn an_unclosed_list_does_not_swallow_the_rest_of_the_file() {
    let open = r#"{"ph": "X", "args": {"grid": [1"#.to_owned();
    let rows = read(document(&[kernel("a", 10), open, kernel("z", 30)])).unwrap();
    assert_eq!((rows.work.len(), rows.damage), (2, once(&[Unreadable])));
}

#[test]
fn damaged_metadata_still_gives_its_facts() {
    let head = r#"{"cmd": "run "x"", "junk": ], "deviceProperties": [{"id": 3, "name": "G\PU", "clock": 1,5}],
        "distributedInfo": {"backend": , "rank": 2}, "traceEvents": ["#;
    let rows = read(format!("{head}{}]}}", kernel("a", 10))).unwrap();
    assert_eq!((rows.work.len(), rows.metadata.rank), (1, Some(2)));
    assert_eq!(rows.metadata.device_names[&3], r"G\PU");
    assert_eq!(
        rows.damage,
        once(&[Unreadable, UnescapedQuote, UnescapedBackslash, MissingValue, DecimalComma])
    );
}

#[test]
fn a_second_document_is_reported_and_left_out() {
    let whole = crate::kernels(2);
    let rows = read(whole.repeat(2)).unwrap();
    assert_eq!((rows.work.len(), rows.damage), (2, once(&[TrailingData])));
    let rows = read(format!("{}{whole}", &whole[..whole.rfind("\"ts").unwrap()])).unwrap();
    assert_eq!((rows.work.len(), rows.damage), (1, once(&[Unreadable, TrailingData])));
}

#[test]
fn a_stray_bracket_does_not_end_the_trace() {
    let whole = crate::kernels(3);
    for (from, to) in [
        ("}},", "}}],"),
        ("}},", "}}]},"),
        ("{\"traceEvents", "{\"config\": {\"a\": 1}}, \"traceEvents"),
    ] {
        let rows = read(whole.replacen(from, to, 1)).unwrap();
        assert_eq!(
            (rows.work.len(), rows.metadata.rank, rows.damage),
            (3, Some(5), once(&[Unreadable])),
            "{to}"
        );
    }
}

#[test]
fn damage_at_the_end_of_a_whole_file_is_not_a_cut() {
    let rows = read(format!("{{\"traceEvents\": [{}, {{\"ph\" 1}}]}}", kernel("a", 10))).unwrap();
    assert_eq!((rows.work.len(), rows.damage), (1, once(&[Unreadable])));
}
