//! What the events of Kineto, PyTorch's profiler, mean: from 2021 on, for CUDA and ROCm.
//!
//! Kept: GPU work, API calls, operators and annotations. Left out: flows, counters, Python
//! frames, and the annotations and synchronisation that sit on GPU rows without being work.

mod metadata;

pub(crate) use metadata::MetadataKey;

use crate::json::Kind;
use crate::scan::fields::{Field, Fields};
use crate::{ApiCall, Correlation, Fault, HostEvent, NameId, Span, Trace, Work, WorkKind, time};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Kernel,
    Copy,
    ApiCall,
    Host,
    CounterRange,
}

impl Class {
    #[inline]
    fn of(category: &[u8]) -> Option<Self> {
        match category {
            b"kernel" => Some(Self::Kernel),
            b"gpu_memcpy" | b"gpu_memset" | b"memcpy" | b"memset" => Some(Self::Copy),
            b"cuda_runtime" | b"cuda_driver" | b"runtime" => Some(Self::ApiCall),
            b"cpu_op" | b"operator" | b"user_annotation" => Some(Self::Host),
            b"cuda_profiler_range" => Some(Self::CounterRange),
            _ => Self::of_mixed_case(category),
        }
    }

    fn of_mixed_case(category: &[u8]) -> Option<Self> {
        let mut lower = [0; 32];
        let lower = lower.get_mut(..category.len())?;
        lower.copy_from_slice(category);
        lower.make_ascii_lowercase();
        if lower == category { None } else { Self::of(lower) }
    }
}

#[inline]
pub(crate) fn add_event(trace: &mut Trace, text: &[u8], fields: &Fields) {
    let event = Event { text, fields };
    trace.event_count += 1;
    trace.has_chrome_events |= event.has(Field::Phase);
    // `B` opens a range and has no duration: let through, it is counted as untimed below.
    if !matches!(*fields[Field::Phase].utf8(text), [b'X' | b'B'] | []) {
        return;
    }
    let Some(class) = Class::of(&fields[Field::Category].utf8(text)) else {
        return;
    };
    if class == Class::CounterRange {
        trace.has_counter_ranges = true;
        return;
    }
    let Some(span) = event.span() else {
        return trace.damage.note(Fault::Untimed);
    };
    if fields[Field::Start].is_string() || fields[Field::Duration].is_string() {
        trace.damage.note(Fault::StringTime);
    }

    let name = event.intern(Field::Name, trace);
    let kind = match class {
        Class::Host => {
            let process = event.intern(Field::Process, trace);
            return trace.host_events.push(HostEvent { span, name, process });
        }
        Class::ApiCall => {
            let process = event.intern(Field::Process, trace);
            let correlation = event.correlation();
            return trace.calls.push(ApiCall { span, correlation, name, process });
        }
        Class::Kernel if event.has(Field::Collective) => WorkKind::CollectiveKernel,
        Class::Kernel => WorkKind::Kernel,
        Class::Copy | Class::CounterRange => WorkKind::Copy,
    };
    match event.integer(Field::Device).or_else(|| event.integer(Field::Process)) {
        Some(device) => {
            let correlation = event.correlation();
            trace.work.push(Work { span, correlation, device, name, kind });
        }
        None => trace.damage.note(Fault::NoDevice),
    }
}

#[derive(Clone, Copy)]
struct Event<'a> {
    text: &'a [u8],
    fields: &'a Fields,
}

impl Event<'_> {
    #[inline]
    fn has(self, field: Field) -> bool {
        self.fields[field].kind != Kind::Absent
    }

    #[inline]
    fn number(self, field: Field, parse: impl Fn(&[u8]) -> Option<i64>) -> Option<i64> {
        let token = self.fields[field];
        match token.kind {
            Kind::EncodedString => parse(&token.utf8(self.text)),
            _ => parse(token.content(self.text)),
        }
    }

    #[inline]
    fn integer(self, field: Field) -> Option<i64> {
        self.number(field, time::integer)
    }

    #[inline]
    fn correlation(self) -> Correlation {
        Correlation::new(self.integer(Field::Correlation))
    }

    #[inline]
    fn span(self) -> Option<Span> {
        Span::of_event(
            self.number(Field::Start, time::nanoseconds)?,
            self.number(Field::Duration, time::nanoseconds)?,
        )
    }

    #[inline]
    fn intern(self, field: Field, trace: &mut Trace) -> NameId {
        trace.names.intern(&self.fields[field].utf8(self.text))
    }
}
