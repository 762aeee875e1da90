//! Why an input gave no trace.

use std::io;

use crate::Foreign;

/// A reason to give up on an input. Damage that can be worked around is a [`crate::Fault`].
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot be read: {0}")]
    Io(io::Error),
    #[error("{0}")]
    NotATrace(Foreign),
    #[error(
        "its {format} data is corrupt ({detail}), so no number from it can be trusted; \
         copy the file again, or take the risk and pipe it in through `{format} -dc`"
    )]
    Corrupt { format: &'static str, detail: String },
    #[error("it is an SQLite database that cannot be read: {0}")]
    Database(String),
    #[error("it is {what}, but is cut or damaged ({detail}); copy the original again")]
    Damaged { what: &'static str, detail: String },
    #[error(
        "`nsys export` failed on it ({0}); use an nsys at least as new as the one that recorded it"
    )]
    NsightExport(String),
    #[error(
        "its compressed data breaks off into zeros, as after a crash, and those would decode as \
         events that never were; cut the zeros off the end of the file"
    )]
    ZeroFilled,
    #[error("its zstd window is above 128 MiB; pipe it in through `zstd -dc --long=31`")]
    ZstdWindow,
    #[error("the value at byte {offset} is nested deeper than the limit of {limit}")]
    TooDeep { offset: u64, limit: usize },
    #[error("the value at byte {offset} is longer than {limit} bytes")]
    ValueTooLong { offset: u64, limit: usize },
    #[error("it holds more than {limit} events")]
    TooManyEvents { limit: u64 },
    #[error(
        "it expands to more than {limit} times its size, like a decompression bomb; \
         real traces stay near 35 or below"
    )]
    TooMuchExpansion { limit: u64 },
}

/// The decoders are `Read` adapters, so their errors travel inside an `io::Error`.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        io::Error::other(error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Error::Io)
    }
}
