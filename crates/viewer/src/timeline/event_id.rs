//! The names that events have in an address. They hold for as long as the trace and its options do.

use std::fmt;

/// The first number is the position of a GPU or a thread, and the second a position within that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventId {
    Work(usize, u32),
    /// Among the GPU's communication kernels.
    Collective(usize, u32),
    Step(usize, u32),
    Event(usize, u32),
    Call(usize, u32),
    Annotation(u32),
    Overhead(u32),
    /// These two go by a time within them, from the start of the trace.
    Gap(usize, i64),
    Piece(usize, i64),
}

impl EventId {
    pub fn parse(text: &str) -> Option<Self> {
        let (kind, numbers) = text.split_once('.')?;
        let (of, at) = numbers.split_once('.').unwrap_or(("0", numbers));
        let (of, time_ns) =
            (of.parse().ok()?, at.parse::<i64>().ok().filter(|it| it.unsigned_abs() < 1 << 61)?);
        let at = u32::try_from(time_ns).ok();
        Some(match kind {
            "work" => Self::Work(of, at?),
            "collective" => Self::Collective(of, at?),
            "step" => Self::Step(of, at?),
            "range" => Self::Event(of, at?),
            "call" => Self::Call(of, at?),
            "annotation" => Self::Annotation(at?),
            "overhead" => Self::Overhead(at?),
            "gap" => Self::Gap(of, time_ns),
            "path" => Self::Piece(of, time_ns),
            _ => return None,
        })
    }

    pub fn is_on_path(text: &str) -> bool {
        matches!(Self::parse(text), Some(Self::Piece(..)))
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Work(of, at) => write!(formatter, "work.{of}.{at}"),
            Self::Collective(of, at) => write!(formatter, "collective.{of}.{at}"),
            Self::Step(of, at) => write!(formatter, "step.{of}.{at}"),
            Self::Event(of, at) => write!(formatter, "range.{of}.{at}"),
            Self::Call(of, at) => write!(formatter, "call.{of}.{at}"),
            Self::Annotation(at) => write!(formatter, "annotation.{at}"),
            Self::Overhead(at) => write!(formatter, "overhead.{at}"),
            Self::Gap(of, time_ns) => write!(formatter, "gap.{of}.{time_ns}"),
            Self::Piece(of, time_ns) => write!(formatter, "path.{of}.{time_ns}"),
        }
    }
}
