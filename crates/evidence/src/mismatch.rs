//! Says what happened to a file whose hash is not the sealed one. Where it can, it undoes the
//! suspected change and hashes again, so that the answer is a fact.

use std::io::Read;

use kerntime_logs::words::unpacked;
use kerntime_trace::Compression;

use crate::files::{Hasher, for_each_block};
use crate::subject::Subject;
use crate::{Content, Fingerprint};

pub(crate) const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/";
pub(crate) const KEEP_LINE_ENDINGS: &str = "mark it `-text` in .gitattributes, and get it again";
const HEAD_BYTES: u64 = 512;
/// Bounds the unpacking of a file whose sealed size is not known.
const MAX_EXPANSION: u64 = 1_000;

pub(crate) fn explain(
    subject: &Subject,
    found: &Fingerprint,
    content: &dyn Content,
    numbers_hold: bool,
) -> String {
    let mut head = Vec::new();
    // Without a head the explanation is only less exact.
    let _ = content.bytes().map(|bytes| bytes.take(HEAD_BYTES).read_to_end(&mut head));
    let suspect = Suspect { subject, found, content, head };
    let was_packed =
        unpacked(&subject.name) != subject.name || Compression::detect(&suspect.head).is_some();
    suspect.known_change().unwrap_or_else(|| match subject.size_bytes {
        _ if numbers_hold && was_packed => "it gives the sealed numbers, so it was probably \
            recompressed or unpacked; get the file as it was stored"
            .to_owned(),
        Some(size) if found.size_bytes < size => format!(
            "it is {} bytes shorter than the sealed file, so it may be truncated; copy it again",
            size - found.size_bytes
        ),
        _ => "its content was changed, or it is another file".to_owned(),
    })
}

struct Suspect<'a> {
    subject: &'a Subject,
    found: &'a Fingerprint,
    content: &'a dyn Content,
    head: Vec<u8>,
}

impl Suspect<'_> {
    fn known_change(&self) -> Option<String> {
        if self.found.size_bytes == 0 {
            return Some("it is empty, so it was truncated; copy it again".to_owned());
        }
        if self.head.starts_with(LFS_POINTER.as_bytes()) {
            let is_ours = String::from_utf8_lossy(&self.head).contains(&self.subject.sha256);
            let target = if is_ours { "the sealed file" } else { "another file" };
            return Some(format!("it is a Git LFS pointer to {target}; run `git lfs pull`"));
        }
        if let Some(format) = Compression::detect(&self.head) {
            let found = self.is_sealed_once_unpacked(format).then(|| {
                format!("it is the sealed file, compressed with {} since; unpack it", format.name())
            });
            return found.or_else(|| self.appended());
        }
        self.line_endings().or_else(|| self.encoding()).or_else(|| self.appended())
    }

    fn is_sealed_once_unpacked(&self, format: Compression) -> bool {
        let most = self.found.size_bytes.saturating_mul(MAX_EXPANSION);
        let most = self.subject.size_bytes.map_or(most, |size| size.saturating_add(1));
        self.is_sealed(|packed| {
            Fingerprint::from_reader(format.unpack(packed, drop).take(most)).ok()
        })
    }

    fn line_endings(&self) -> Option<String> {
        let (mut as_lf, mut as_crlf) = (Hasher::default(), Hasher::default());
        // A carriage return is held back until it is known whether a line feed follows.
        let mut holds_return = false;
        let scanned = for_each_block(self.content.bytes().ok()?, |block| {
            for piece in block.split_inclusive(|&byte| byte == b'\n') {
                let line = piece.strip_suffix(b"\n");
                let text = line.unwrap_or(piece);
                let bare = text.strip_suffix(b"\r");
                for (hasher, ending) in [(&mut as_lf, "\n"), (&mut as_crlf, "\r\n")] {
                    hasher.update(if holds_return && !text.is_empty() { b"\r" } else { b"" });
                    hasher.update(bare.unwrap_or(text));
                    hasher.update(line.map_or("", |_| ending).as_bytes());
                }
                holds_return = line.is_none() && bare.is_some();
            }
        });
        scanned.ok()?;
        let changes = [(as_lf, "LF to CRLF"), (as_crlf, "CRLF to LF")];
        changes.into_iter().find_map(|(mut hasher, change)| {
            hasher.update(if holds_return { b"\r" } else { b"" });
            let is_sealed = self.subject.is(&hasher.finish());
            is_sealed.then(|| {
                format!("its line endings were converted from {change}; {KEEP_LINE_ENDINGS}")
            })
        })
    }

    fn encoding(&self) -> Option<String> {
        let without_mark = |mut bytes: Box<dyn Read + '_>| {
            bytes.read_exact(&mut [0; 3]).ok()?;
            Fingerprint::from_reader(bytes).ok()
        };
        let change = match self.head[..] {
            [0xef, 0xbb, 0xbf, ..] if self.is_sealed(without_mark) => {
                "a byte order mark was added to it; remove that"
            }
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
                "it is in UTF-16, so an editor or a shell may have re-encoded it; copy it again"
            }
            _ => return None,
        };
        Some(change.to_owned())
    }

    fn appended(&self) -> Option<String> {
        let size = self.subject.size_bytes.filter(|&size| size < self.found.size_bytes)?;
        let added = self.found.size_bytes - size;
        self.is_sealed(|bytes| Fingerprint::from_reader(bytes.take(size)).ok())
            .then(|| format!("{added} bytes were appended to it; it may have been still in use"))
    }

    fn is_sealed(&self, undo: impl Fn(Box<dyn Read + '_>) -> Option<Fingerprint>) -> bool {
        self.content.bytes().ok().and_then(undo).is_some_and(|undone| self.subject.is(&undone))
    }
}
