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
    #[error(
        "it seems to be rocprofv3's own JSON, which kerntime does not read; \
         record with torch.profiler"
    )]
    RocprofResults,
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
    #[error("it seems to be {0}; unpack it first (gzip and zstd are read directly)")]
    Archive(&'static str),
    #[error("it seems to be {0}, which kerntime does not read; pass a trace from torch.profiler")]
    OtherFormat(&'static str),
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
        !matches!(
            self,
            Self::ExecutionTrace | Self::RocprofResults | Self::Report | Self::OtherJson
        )
    }

    /// Names content that does not start like JSON.
    pub(crate) fn from_head(head: &[u8]) -> Self {
        const SIGNATURES: [(&[u8], Foreign); 9] = [
            (b"<", Foreign::Html),
            (b"version https://git-lfs", Foreign::LfsPointer),
            (b"SQLite format 3\0", Foreign::OtherFormat("an SQLite database")),
            (b"NVIDIA Tegra Profiler", Foreign::OtherFormat("an Nsight Systems report")),
            (b"PK\x03\x04", Foreign::Archive("a zip archive")),
            (b"BZh", Foreign::Archive("bzip2 data")),
            (b"\xfd7zXZ\0", Foreign::Archive("xz data")),
            (b"\x04\x22\x4d\x18", Foreign::Archive("lz4 data")),
            (b"\x1f\x8b", Foreign::Archive("gzip data, compressed many times over")),
        ];
        let head = &head[..head.len().min(512)];
        if let Some((_, foreign)) = SIGNATURES.iter().find(|(start, _)| head.starts_with(start)) {
            *foreign
        } else if head.get(257..262) == Some(b"ustar") {
            Self::Archive("a tar archive")
        } else if head.iter().any(|&byte| byte < b'\t') || is_broken_utf8(head) {
            Self::Binary
        } else {
            Self::Text
        }
    }
}

fn is_broken_utf8(head: &[u8]) -> bool {
    str::from_utf8(head).is_err_and(|error| error.error_len().is_some())
}
