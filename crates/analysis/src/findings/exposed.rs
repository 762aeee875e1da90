//! Time in which the GPU only communicated, or only copied to or from the host.

use foldhash::HashMap;
use kerntime_trace::Span;

use super::ledger::Ledger;
use super::{Code, Slice, Subject};
use crate::context::Context;
use crate::copies::{Direction, is_pageable};
use crate::timeline::Timeline;
use crate::work::{Class, DeviceWork};

pub(super) fn explain(
    work: &DeviceWork,
    timeline: &Timeline,
    context: &Context,
    ledger: &mut Ledger,
) {
    let mut copy_codes = HashMap::default();
    // Until when each class is booked, since its pieces may overlap one another.
    let mut booked_until = [i64::MIN; 3];
    for piece in work.pieces.iter().filter(|piece| piece.class != Class::Compute) {
        let name = piece.work.name;
        let code = match piece.class {
            Class::Copy => {
                *copy_codes.entry(name).or_insert_with(|| copy_code(context.trace.names.get(name)))
            }
            _ => Some(Code::ExposedComm),
        };
        let until = &mut booked_until[piece.class as usize];
        let (Some(code), Some(fresh)) = (code, piece.span.overlap(Span::new(*until, i64::MAX)))
        else {
            continue;
        };
        *until = fresh.end_ns;
        let origin = piece.launch.map(|launch| (launch.thread, launch.span.middle_ns()));
        for span in timeline.exposed(piece.class, fresh) {
            ledger.book(Slice { span, code, subject: Subject::Work(name), origin });
        }
    }
}

/// Copies within a device are work that the model asked for, not waiting.
fn copy_code(name: &str) -> Option<Code> {
    let code = if is_pageable(name) { Code::PageableCopy } else { Code::ExposedCopy };
    Direction::of(name).crosses_to_host().then_some(code)
}
