//! What an input seems to be when it is not a trace, so that the message can say so.

/// Something that is not a Chrome trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Foreign {
    #[error("it is empty; the job may have died before the profiler wrote anything")]
    Empty,
    #[error("it seems to be JSON that breaks off before its first event; copy or record it again")]
    BrokenJson,
    #[error("it seems to be an HTML or XML page, not a trace; download the raw file instead")]
    Html,
    #[error("it seems to be a Git LFS pointer, not the trace itself; run `git lfs pull`")]
    LfsPointer,
    #[error(
        "it seems to be a PyTorch execution trace, which has no timeline; \
         pass the file that `export_chrome_trace` wrote"
    )]
    ExecutionTrace,
    #[error("it seems to be a kerntime report; pass the trace that it was made from")]
    Report,
    #[error(
        "it seems to be JSON Lines of trace events; \
         put them in one list first, for example with `jq -s .`"
    )]
    LooseEvents,
    #[error(
        "it seems to be JSON, but not a trace: it has no list of trace events; \
         pass the file that `export_chrome_trace` wrote"
    )]
    OtherJson,
    #[error(
        "it seems to be {0}; unpack it first (a zip or tar is read only as a file on disk, or as a tar in a zip)"
    )]
    Archive(&'static str),

    #[error(
        "it seems to be a trace with other text before it; remove the lines before its first `{{`"
    )]
    TextBeforeTrace,
    #[error(
        "it seems to be an Nsight Systems report, which must be exported first, by you or by a kerntime that has nsys on its path"
    )]
    NsightReport,
    #[error("it is the profile of a TPU, and kerntime measures GPUs; open it with XProf")]
    TpuProfile,
    #[error("it seems to be a Perfetto protobuf, which must be converted first")]
    Perfetto,
    #[error("it seems to be ROCm's rpd database, which must be converted first")]
    RpdDatabase,
    #[error("it is an SQLite database, but not an Nsight Systems export, nor that of rocprofv3")]
    OtherDatabase,
    #[error("it is an SQLite database, which only the kerntime binary reads")]
    Database,
    #[error("it seems to be UTF-32 text; save it as UTF-8")]
    Utf32,
    #[error("it seems to be plain text, not a trace; a trace is JSON and starts with `{{` or `[`")]
    Text,
    #[error("it seems to be binary data, not a trace; pass a trace from torch.profiler")]
    Binary,
}

impl Foreign {
    /// Whether a trace could have ended up like this through a failed job, copy or download.
    pub fn may_be_a_lost_trace(self) -> bool {
        !matches!(self, Self::ExecutionTrace | Self::Report | Self::OtherJson)
    }

    /// The shell command that makes a readable trace of such a file. `file` must be quoted.
    pub fn conversion(self, file: &str) -> Option<String> {
        Some(match self {
            Self::NsightReport => format!("nsys export --type sqlite --output trace.sqlite {file}"),
            Self::Database => format!("kerntime view {file}"),
            Self::Perfetto => format!("traceconv json {file} trace.json"),
            Self::RpdDatabase => format!("python rpd2tracing.py {file} trace.json"),
            _ => return None,
        })
    }

    /// Protobufs have no signature, so a name is the last resort for those that `from_head` misses.
    pub fn from_file_name(name: &str) -> Option<Self> {
        [
            (".nsys-rep", Self::NsightReport),
            (".qdrep", Self::NsightReport),
            (".pftrace", Self::Perfetto),
            (".perfetto-trace", Self::Perfetto),
            (".perfetto_trace", Self::Perfetto),
        ]
        .into_iter()
        .find_map(|(suffix, foreign)| name.ends_with(suffix).then_some(foreign))
    }

    /// It repeats field 1, whose key is a line feed, which JSON would take for white space.
    pub(crate) fn is_perfetto(head: &[u8]) -> bool {
        let mut body = head.strip_prefix(b"\n").unwrap_or_default();
        let Ok(length) = prost::decode_length_delimiter(&mut body) else { return false };
        let is_text = body.iter().take(40).all(|&byte| byte >= b' ' || crate::json::is_space(byte));
        !is_text && (body.get(length) == Some(&b'\n') || body.len() == length)
    }

    /// Names content that does not start like JSON.
    pub fn from_head(head: &[u8]) -> Self {
        const SIGNATURES: [(&[u8], Foreign); 15] = [
            (b"<", Foreign::Html),
            (b"version https://git-lfs", Foreign::LfsPointer),
            (b"PK\x03\x04", Foreign::Archive("a zip archive")),
            (b"BZh", Foreign::Archive("bzip2 data")),
            (b"\xfd7zXZ\0", Foreign::Archive("xz data")),
            (b"\x04\x22\x4d\x18", Foreign::Archive("lz4 data")),
            (b"7z\xbc\xaf", Foreign::Archive("a 7z archive")),
            (b"Rar!\x1a", Foreign::Archive("a rar archive")),
            (b"07070100", Foreign::Archive("a cpio archive")),
            (b"!<arch>\n", Foreign::Archive("an ar archive")),
            (b"LZIP\x01", Foreign::Archive("lzip data")),
            (b"\x89LZO", Foreign::Archive("lzop data")),
            (b"\x5d\0\0", Foreign::Archive("lzma data")),
            (b"\x1f\x9d", Foreign::Archive("data from `compress`")),
            (b"\x1f\x8b", Foreign::Archive("gzip data, compressed many times over")),
        ];
        let is_before_trace =
            memchr::memmem::find(&head[..head.len().min(32 << 10)], b"\"traceEvents\"").is_some();
        let head = &head[..head.len().min(512)];
        if let Some((_, foreign)) = SIGNATURES.iter().find(|(start, _)| head.starts_with(start)) {
            *foreign
        } else if head.get(257..262) == Some(b"ustar") {
            Self::Archive("a tar archive")
        } else if head.iter().any(|&byte| byte < b'\t') || is_broken_utf8(head) {
            Self::Binary
        } else if is_before_trace {
            Self::TextBeforeTrace
        } else {
            Self::Text
        }
    }
}

fn is_broken_utf8(head: &[u8]) -> bool {
    str::from_utf8(head).is_err_and(|error| error.error_len().is_some())
}
