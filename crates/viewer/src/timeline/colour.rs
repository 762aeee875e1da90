//! The colours of events.

/// `web/timeline/palette.js` has a colour for each, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colour {
    /// Whatever a search did not find.
    Dimmed,
    Compute,
    ComputeLighter,
    ComputeDarker,
    Comm,
    Copy,
    Step,
    Annotation,
    Operator,
    OperatorLighter,
    OperatorDarker,
    Call,
    Python,
    Overhead,
    Gap,
}

impl Colour {
    pub const COMPUTE: [Self; 3] = [Self::Compute, Self::ComputeLighter, Self::ComputeDarker];
    pub const OPERATOR: [Self; 3] = [Self::Operator, Self::OperatorLighter, Self::OperatorDarker];
}
