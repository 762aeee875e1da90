//! JSON byte for byte as Python's `json.dumps(value, indent=2, sort_keys=True)` writes it.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{Formatter, PrettyFormatter, Serializer};

pub(super) fn dumps(value: &Value) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    let mut json = Vec::new();
    let mut serializer = Serializer::with_formatter(&mut json, Python(PrettyFormatter::new()));
    value.serialize(&mut serializer).expect("memory can be written");
    String::from_utf8(json).expect("it is ASCII")
}

struct Python(PrettyFormatter<'static>);

macro_rules! as_pretty {
    ($($method:ident($($first:ident)?)),*) => {
        $(fn $method<W: ?Sized + Write>(&mut self, sink: &mut W $(, $first: bool)?) -> io::Result<()> {
            self.0.$method(sink $(, $first)?)
        })*
    };
}

impl Formatter for Python {
    as_pretty! {
        begin_array(), end_array(), begin_array_value(first), end_array_value(), begin_object(),
        end_object(), begin_object_key(first), begin_object_value(), end_object_value()
    }

    /// Rust's debug form switches to an exponent where Python does, but spells it shorter.
    fn write_f64<W: ?Sized + Write>(&mut self, sink: &mut W, number: f64) -> io::Result<()> {
        let text = format!("{number:?}");
        let parts = text.split_once('e');
        match parts.and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
            Some((digits, power)) => write!(sink, "{digits}e{power:+03}"),
            None => sink.write_all(text.as_bytes()),
        }
    }

    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        sink: &mut W,
        text: &str,
    ) -> io::Result<()> {
        text.encode_utf16().try_for_each(|unit| match u8::try_from(unit) {
            Ok(byte @ ..0x7f) => sink.write_all(&[byte]),
            _ => write!(sink, "\\u{unit:04x}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn numbers_and_text_are_spelled_as_python_does() {
        let value = json!({"b": [1, 2.0, 0.0001, 1.5e-5, 1e15, 1e16], "a": "é😀\n", "c": [{}, []]});
        let python = "{\n  \"a\": \"\\u00e9\\ud83d\\ude00\\n\",\n  \"b\": [\n    1,\n    2.0,\n    \
                      0.0001,\n    1.5e-05,\n    1000000000000000.0,\n    1e+16\n  ],\n  \
                      \"c\": [\n    {},\n    []\n  ]\n}";
        assert_eq!(super::dumps(&value), python);
    }
}
