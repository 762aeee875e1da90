//! The formats that are read besides Chrome traces, told by their first bytes.

use crate::{Foreign, rocprof, xplane};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    XPlane,
    RocprofJson,
    RocprofCsv { delimiter: u8 },
    OnDisk(OnDisk),
}

/// What takes a file system to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnDisk {
    Database,
    NsightReport,
}

impl From<OnDisk> for Foreign {
    fn from(format: OnDisk) -> Self {
        match format {
            OnDisk::Database => Self::Database,
            OnDisk::NsightReport => Self::NsightReport,
        }
    }
}

impl Format {
    /// `head` is decompressed, and UTF-8 if it is text.
    pub fn detect(head: &[u8]) -> Option<Self> {
        if head.starts_with(b"SQLite format 3\0") {
            Some(Self::OnDisk(OnDisk::Database))
        } else if head.starts_with(b"NVIDIA Tegra Profiler") {
            Some(Self::OnDisk(OnDisk::NsightReport))
        } else if xplane::starts(head) {
            Some(Self::XPlane)
        } else if rocprof::json::starts(head) {
            Some(Self::RocprofJson)
        } else {
            rocprof::csv::delimiter(head).map(|delimiter| Self::RocprofCsv { delimiter })
        }
    }
}
