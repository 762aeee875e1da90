//! The one error type.

use kerntime_joined::StepsError;
use kerntime_trace::Error as ReadError;

/// Why there is no result. The message gives the cause; the caller knows the file's name.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Cause);

/// What a program can tell apart about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The reader failed.
    Io,
    /// The input is well-formed JSON of another kind.
    OtherJson,
    /// The input is empty, is not JSON, or breaks off before its first event.
    NotATrace,
    /// The compressed data or the database is corrupt, or cannot be decoded.
    Corrupt,
    /// The input is past [`Options::max_depth`](crate::Options::max_depth).
    DepthLimit,
    /// The input is past [`Options::max_value_bytes`](crate::Options::max_value_bytes).
    ValueLimit,
    /// The input is past [`Options::max_events`](crate::Options::max_events).
    EventLimit,
    /// The input is past [`Options::max_expansion`](crate::Options::max_expansion).
    ExpansionLimit,
    /// The trace does not have the steps that the options ask for, or has too many steps or GPUs.
    Steps,
    /// A pattern is not a valid regular expression, or two options exclude each other.
    Options,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error(transparent)]
    Read(ReadError),
    #[error(transparent)]
    Steps(StepsError),
    #[error("{0}")]
    Options(String),
}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        Self(cause)
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        Self(Cause::Read(error))
    }
}

impl From<StepsError> for Error {
    fn from(error: StepsError) -> Self {
        Self(Cause::Steps(error))
    }
}

impl Error {
    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        let read = match &self.0 {
            Cause::Read(read) => read,
            Cause::Steps(_) => return ErrorKind::Steps,
            Cause::Options(_) => return ErrorKind::Options,
        };
        match read {
            ReadError::Io(_) => ErrorKind::Io,
            ReadError::NotATrace(foreign) if foreign.may_be_a_lost_trace() => ErrorKind::NotATrace,
            ReadError::NotATrace(_) => ErrorKind::OtherJson,
            ReadError::Corrupt { .. }
            | ReadError::Damaged { .. }
            | ReadError::NsightExport(_)
            | ReadError::ZeroFilled
            | ReadError::ZstdWindow
            | ReadError::Database(_) => ErrorKind::Corrupt,
            ReadError::TooDeep { .. } => ErrorKind::DepthLimit,
            ReadError::ValueTooLong { .. } => ErrorKind::ValueLimit,
            ReadError::TooManyEvents { .. } => ErrorKind::EventLimit,
            ReadError::TooMuchExpansion { .. } => ErrorKind::ExpansionLimit,
        }
    }
}
