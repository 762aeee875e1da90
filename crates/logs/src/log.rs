//! A log's text, without what terminals, editors and launchers add to it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, BufRead, Read};
use std::ops::Deref;

use crate::hosts;
use crate::training::logs::scan::before;

/// `NCCL_DEBUG=INFO` can print gigabytes. Of each stretch this many lines are kept, which is more
/// than any reader looks across.
const DEBUG_LINES_KEPT: usize = 64;

/// One file, and what identifies it in a report.
pub struct Log {
    pub file: String,
    pub size_bytes: u64,
    pub sha256: String,
    pub text: Text,
}

/// Lines that end in `\n`, but for a last one that was cut. It has no byte order marks, colour
/// codes, times of `kubectl logs --timestamps`, or task labels of `srun -l` and `mpirun --tag-output`.
#[derive(Default)]
pub struct Text {
    text: String,
    /// The task that wrote each line.
    tasks: Vec<Option<u32>>,
    /// How many of the last lines were nothing but NCCL's debug output.
    debug_lines: usize,
}

impl Text {
    pub fn clean(bytes: &[u8]) -> Self {
        let mut text = Self::default();
        bytes.split_inclusive(|&byte| byte == b'\n').for_each(|line| text.push(line));
        text
    }

    /// Cleans it as it comes. `None` once more than `max_bytes` would have to be held.
    pub fn read(mut source: impl BufRead, max_bytes: u64) -> io::Result<Option<Self>> {
        let (mut text, mut line) = (Self::default(), Vec::new());
        while (&mut source).take(max_bytes + 1).read_until(b'\n', &mut line)? > 0 {
            let held_bytes = text.text.len() + size_of_val(&text.tasks[..]) + line.len();
            if held_bytes as u64 > max_bytes {
                return Ok(None);
            }
            text.push(&line);
            line.clear();
        }
        Ok(Some(text))
    }

    /// Takes one line with its end, or the last without.
    fn push(&mut self, bytes: &[u8]) {
        let raw = String::from_utf8_lossy(bytes);
        // Tasks that write one file over NFS leave runs of zeros in it.
        let raw = if raw.contains('\0') { raw.replace('\0', "").into() } else { raw };
        if raw.is_empty() {
            return;
        }
        let is_cut = !raw.ends_with(['\n', '\r']);
        // A lone carriage return starts a line anew, as progress bars do.
        for line in raw.trim_end_matches(['\n', '\r']).split('\r') {
            let line = without_escapes(line);
            let (task, line) = without_label(without_time(line.trim_start_matches('\u{feff}')));
            self.debug_lines = if is_debug_line(line) { self.debug_lines + 1 } else { 0 };
            if self.debug_lines > DEBUG_LINES_KEPT && !is_cut {
                continue;
            }
            self.tasks.push(task);
            self.text.push_str(&without_tags(line));
            self.text.push('\n');
        }
        if is_cut {
            self.text.pop();
        }
    }

    /// The text of each task, if several printed a line that `starts` a run of their own, as when
    /// `srun -l` runs a test on each node. Otherwise the whole text.
    pub fn by_task(&self, starts: fn(&str) -> bool) -> Vec<(Option<u32>, Cow<'_, str>)> {
        let labelled = || self.tasks.iter().zip(self.text.split_inclusive('\n'));
        let mut starters = labelled().filter_map(|(task, line)| task.filter(|_| starts(line)));
        let first = starters.next();
        if starters.all(|task| Some(task) == first) {
            return vec![(None, Cow::Borrowed(&self.text))];
        }
        let mut texts = BTreeMap::<_, Cow<str>>::new();
        labelled().for_each(|(task, line)| texts.entry(*task).or_default().to_mut().push_str(line));
        texts.into_iter().collect()
    }

    /// As [`Self::by_task`], and by the hosts of pdsh too. Each text comes with its host or task.
    pub(crate) fn by_place(&self, starts: fn(&str) -> bool) -> Vec<(Option<String>, Cow<'_, str>)> {
        let by_host = hosts::split(&self.text, starts);
        if by_host.iter().any(|(host, _)| host.is_some()) {
            return by_host.into_iter().map(|(it, text)| (it.map(str::to_owned), text)).collect();
        }
        let by_task = self.by_task(starts).into_iter();
        by_task.map(|(task, text)| (task.map(|task| format!("task {task}")), text)).collect()
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

/// `[time] HOST:pid:tid [device] NCCL INFO ...`, with no piece of a row before it.
fn is_debug_line(line: &str) -> bool {
    let Some(before) = before(line, "] NCCL INFO ") else { return false };
    let before = hosts::without_prefix(before);
    let timed = before.strip_prefix('[').and_then(|rest| rest.split_once("] "));
    let origin = timed.map_or(before, |(_, origin)| origin).split_once(" [");
    origin.is_some_and(|(process, device)| !process.contains(' ') && !device.contains(' '))
}

/// Open MPI tags each piece of a line that was flushed in several.
fn without_tags(line: &str) -> Cow<'_, str> {
    if !line.contains("<stdout>:") {
        return Cow::Borrowed(line);
    }
    let pieces = line.split_inclusive("]<stdout>:").map(|piece| {
        let untagged = piece.rsplit_once('[').filter(|_| piece.ends_with("<stdout>:"));
        untagged.map_or(piece, |(before, _)| before)
    });
    Cow::Owned(pieces.collect())
}

fn without_escapes(line: &str) -> Cow<'_, str> {
    if !line.contains('\x1b') {
        return Cow::Borrowed(line);
    }
    let mut pieces = line.split('\x1b');
    let first = pieces.next();
    let rest = pieces.map(|piece| {
        let after = match piece.as_bytes() {
            [b'[', ..] => piece[1..].split_once(|last| ('@'..='~').contains(&last)),
            [b']', ..] => piece.split_once('\x07'),
            [b'(', ..] => piece.split_at_checked(2),
            _ => piece.split_at_checked(1),
        };
        after.map_or("", |(_, after)| after)
    });
    Cow::Owned(first.into_iter().chain(rest).collect())
}

/// `2026-01-31T12:00:00.123456789Z text`
fn without_time(line: &str) -> &str {
    let is_time =
        |time: &str| time.len() < 32 && !time.contains(' ') && time.as_bytes()[10] == b'T';
    let parts = line.starts_with("20").then(|| line.split_once("Z ")).flatten();
    parts.filter(|(time, _)| time.len() >= 19 && is_time(time)).map_or(line, |(_, text)| text)
}

/// `  3: text` from srun, or `[1,3]<stdout>:text` from Open MPI.
fn without_label(line: &str) -> (Option<u32>, &str) {
    let srun = || {
        let digits = line.trim_start_matches(' ');
        let rest = digits.trim_start_matches(|digit: char| digit.is_ascii_digit());
        let text = rest.strip_prefix(": ").or((rest == ":").then_some(""))?;
        Some((digits[..digits.len() - rest.len()].parse().ok()?, text))
    };
    let open_mpi = || {
        let (job_and_rank, rest) = line.strip_prefix('[')?.split_once(']')?;
        let text = rest.strip_prefix("<stdout>:").or(rest.strip_prefix("<stderr>:"))?;
        Some((job_and_rank.split([',', ':']).rev().find_map(|rank| rank.parse().ok())?, text))
    };
    srun().or_else(open_mpi).map_or((None, line), |(task, text)| (Some(task), text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_added_is_taken_away() {
        for (saved, clean) in [
            ("\u{feff}a\r\nb\r\r\nc\rd", "a\nb\nc\nd"),
            ("\x1b[1;32mPass\x1b(B\x1b[m \x1b]0;title\x07ok\n", "Pass ok\n"),
            (" 0: # a\n12:\n[1,3]<stdout>:b\n", "# a\n\nb\n"),
            ("12:30: noon\n[rank0]: x\n", "12:30: noon\n[rank0]: x\n"),
            ("2026-01-31T12:00:00.5Z [1,0]<stdout>: 8[1,0]<stdout>: 2\n", " 8 2\n"),
            ("\0\0a\0\n", "a\n"),
            ("", ""),
        ] {
            assert_eq!(&*Text::clean(saved.as_bytes()), clean);
        }
    }

    #[test]
    fn debug_lines_take_no_room_but_the_rows_among_them_stay() {
        let noise = "h:1:1 [0] NCCL INFO a\n[12:00 am] h:1:1 [0] NCCL INFO b\n".repeat(5_000);
        let row = "   8  2h:1:1 [0] NCCL INFO c\n";
        let saved = [&noise, row, &noise, "end"].concat();
        let text = Text::read(saved.as_bytes(), 10_000).unwrap().unwrap();
        assert!(text.contains(row) && text.ends_with("b\nend"));
        assert_eq!(&*text, &*Text::clean(saved.as_bytes()));
        assert!(Text::read(row.repeat(1_000).as_bytes(), 10_000).unwrap().is_none());
    }

    #[test]
    fn tasks_are_parted_only_if_each_has_a_run() {
        let texts = |saved: &str| {
            let text = Text::clean(saved.as_bytes());
            let parts = text.by_task(|line| line.starts_with("go"));
            Vec::from_iter(parts.into_iter().map(|(_, text)| text.into_owned()))
        };
        assert_eq!(texts("0: go\n1: go\n0: a\n1: b\n"), ["go\na\n", "go\nb\n"]);
        assert_eq!(texts("0: go\n1: b\n0: go\n"), ["go\nb\ngo\n"]);
    }
}
