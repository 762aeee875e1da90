//! Time in which the GPU only communicated, or only copied to or from the host.

use kerntime_joined::{Class, Gpu};
use kerntime_trace::{CopyKind, Span};

use super::cause::{Code, Slice, Subject};
use super::ledger::Ledger;

pub(super) fn explain(gpu: &Gpu, ledger: &mut Ledger) {
    // Until when each class is booked, since its work may overlap.
    let mut booked_until = [i64::MIN; 3];
    for work in gpu.work().filter(|work| work.class != Class::Compute) {
        let name = work.name;
        let code = work.row().copy.map_or(Some(Code::ExposedComm), copy_code);
        let until = &mut booked_until[work.class as usize];
        let (Some(code), Some(fresh)) = (code, work.span.overlap(Span::new(*until, i64::MAX)))
        else {
            continue;
        };
        *until = fresh.end_ns;
        let origin = work.launch().map(|launch| (launch.thread, launch.span.middle_ns()));
        for span in gpu.timeline.exposed(work.class, fresh) {
            ledger.book(Slice { span, code, subject: Subject::Work(name), origin });
        }
    }
}

/// Copies within a device are work that the model asked for, not waiting.
pub(super) fn copy_code(copy: CopyKind) -> Option<Code> {
    let code = if copy.is_pageable { Code::PageableCopy } else { Code::ExposedCopy };
    copy.direction.crosses_to_host().then_some(code)
}
