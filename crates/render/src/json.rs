//! The report as JSON.

use std::io::{self, Write};
use std::mem;

use kerntime_report::FullReport;

use crate::escape;

pub fn json(report: &FullReport) -> String {
    pretty(report)
}

/// The same, as it is made.
pub fn write_json(report: &FullReport, sink: &mut dyn Write) -> io::Result<()> {
    write_pretty(report, sink)
}

const WRITTEN_AT_ONCE_BYTES: usize = 64 << 10;

/// Keeps a list of whole numbers on one line. A job's traces have millions between them.
struct Lines<'a> {
    sink: &'a mut dyn Write,
    /// What has not been written yet.
    text: Vec<u8>,
    /// Where the unfinished line starts.
    start: usize,
    is_in_list: bool,
}

impl Lines<'_> {
    fn end_line(&mut self) -> io::Result<()> {
        let line = self.text[self.start..].trim_ascii_start();
        let (is_number, content) = (line.first().is_some_and(u8::is_ascii_digit), line.len());
        if self.start > 0 && (is_number || (self.is_in_list && line.starts_with(b"]"))) {
            let space = (is_number && self.is_in_list).then_some(b' ');
            self.text.splice(self.start - 1..self.text.len() - content, space);
        }
        // The line break stays behind, since the next line may take it away.
        if self.text.len() > WRITTEN_AT_ONCE_BYTES {
            self.flush()?;
        }
        self.text.push(b'\n');
        (self.start, self.is_in_list) = (self.text.len(), is_number);
        Ok(())
    }
}

impl Write for Lines<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A line break within a string is escaped, so one can only end a piece of punctuation.
        let line = bytes.strip_suffix(b"\n");
        self.text.extend_from_slice(line.unwrap_or(bytes));
        if line.is_some() {
            self.end_line()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let text = String::from_utf8(mem::take(&mut self.text)).map_err(io::Error::other)?;
        self.sink.write_all(inert(text).as_bytes())
    }
}

fn write_pretty(document: &impl serde::Serialize, sink: &mut dyn Write) -> io::Result<()> {
    let mut lines = Lines { sink, text: Vec::new(), start: 0, is_in_list: false };
    serde_json::to_writer_pretty(&mut lines, document)?;
    lines.end_line()?;
    lines.flush()
}

pub(crate) fn pretty(document: &impl serde::Serialize) -> String {
    let mut json = Vec::new();
    write_pretty(document, &mut json).expect("our documents have only string keys");
    String::from_utf8(json).expect("JSON is UTF-8")
}

pub(crate) fn inert(json: String) -> String {
    if json.bytes().all(|byte| byte < 0x7f) {
        return json;
    }
    // JSON lets some terminal controls through as they are. They can only be inside strings.
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        if character != '\n' && escape::is_unsafe(character) {
            safe.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            safe.push(character);
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_list_stays_on_one_line_across_writes() {
        let numbers = Vec::from_iter(0..50_000);
        let json = super::pretty(&(&numbers, "\u{9b}"));
        assert_eq!(json, format!("[\n  {numbers:?},\n  \"\\u009b\"\n]\n"));
    }
}
