//! Kineto, PyTorch's profiler: from 2021 on, for any device. `kerntime record` writes it too.
//!
//! The categories are those of `libkineto/include/ActivityType.h` in pytorch/kineto.

use super::event::Event;
use super::{arguments, merged};
use crate::ignored::Relevance;
use crate::scan::fields::Field;
use crate::{
    ApiCall, AutogradLink, Fault, GpuAnnotation, HostEvent, HostKind, NameId, NamedLaunch,
    NvmlSample, Overhead, Span, SyncKind, Synchronisation, Trace, Work, WorkKind, impossible,
};

pub(super) const NVML_CATEGORY: &[u8] = b"nvml";
pub(super) const AUTOGRAD_CATEGORY: &[u8] = b"fwdbwd";
/// A category with one of these in its name may hold work.
const WORK_WORDS: [&str; 3] = ["kernel", "memcpy", "memset"];

#[derive(Clone, Copy)]
enum Class {
    Work(WorkKind),
    ApiCall,
    Host(HostKind),
    Overhead,
    Sync,
    EventRecord,
    GpuAnnotation,
    CounterRange,
    /// Known to be neither work nor a launch.
    Unused,
}

impl Class {
    #[inline]
    fn from_category(category: &[u8], event: Event) -> Option<Self> {
        Some(match category {
            b"kernel" => Self::Work(WorkKind::Kernel),
            b"gpu_memcpy" | b"gpu_memset" | b"memcpy" | b"memset" => Self::Work(WorkKind::Copy),
            b"cuda_runtime" | b"cuda_driver" | b"runtime" => Self::ApiCall,
            b"cpu_op" | b"operator" => Self::Host(HostKind::Operator),
            b"user_annotation" => Self::Host(HostKind::Annotation),
            b"python_function" => Self::Host(HostKind::Frame),
            b"overhead" => Self::Overhead,
            b"cuda_sync" => Self::Sync,
            b"cuda_event" => Self::EventRecord,
            b"gpu_user_annotation" => Self::GpuAnnotation,
            b"cuda_profiler_range" => Self::CounterRange,
            b"mtia_ccp_events" => Self::of_mtia(&event.utf8(Field::Name)),
            // XPU writes the host's side of a collective here.
            b"collective_comm" if event.has(Field::Device) || event.has(Field::Stream) => {
                Self::Work(WorkKind::CollectiveKernel)
            }
            b"hpu_op" if event.has(Field::Correlation) => Self::ApiCall,
            b"collective_comm" | b"hpu_op" => Self::Host(HostKind::Operator),
            b"trace"
            | b"external_correlation"
            | b"cpu_instant_event"
            | b"xpu_sync"
            | b"xpu_scope_profiler"
            | b"mtia_insight"
            | b"mtia_counters" => Self::Unused,
            // XPU, MTIA, Glow and private use; vendors' forks of Kineto follow the same form.
            _ if category.ends_with(b"_runtime") || category.ends_with(b"_driver") => Self::ApiCall,
            _ => return Self::of_mixed_case(category, event),
        })
    }

    /// MTIA has one category for all that its device does.
    fn of_mtia(name: &[u8]) -> Self {
        if name.starts_with(b"dma") {
            Self::Work(WorkKind::Copy)
        } else if name.starts_with(b"event_") {
            Self::Unused
        } else {
            Self::Work(WorkKind::Kernel)
        }
    }

    fn of_mixed_case(category: &[u8], event: Event) -> Option<Self> {
        let mut lower = [0; 32];
        let lower = lower.get_mut(..category.len())?;
        lower.copy_from_slice(category);
        lower.make_ascii_lowercase();
        if lower == category { None } else { Self::from_category(lower, event) }
    }

    /// Whether a metric depends on such events, so that losing one deserves a warning.
    fn is_measured(self) -> bool {
        matches!(
            self,
            Self::Work(_) | Self::ApiCall | Self::Host(HostKind::Operator | HostKind::Annotation)
        )
    }
}

#[inline]
pub(super) fn add_range(trace: &mut Trace, event: Event, category: &[u8]) {
    let Some(class) = Class::from_category(category, event) else {
        return ignore_range(trace, event, category);
    };
    let span = event.span();
    if class.is_measured() {
        if span.is_none() {
            trace.damage.note(Fault::Untimed);
        } else if event.fields.get(Field::Start).is_string()
            || event.fields.get(Field::Duration).is_string()
        {
            trace.damage.note(Fault::StringTime);
        }
    }
    match (class, span) {
        (Class::CounterRange, _) => {
            trace.has_counter_ranges = true;
            trace.ignore(category);
        }
        (_, None) if class.is_measured() => {}
        (_, None) | (Class::Unused, _) => trace.ignore(category),
        (Class::Work(kind), Some(span)) => add_work(trace, event, kind, span),
        (Class::Host(kind), Some(span)) => add_host_event(trace, event, kind, span),
        (Class::ApiCall, Some(span)) => {
            let (name, thread) = (event.intern(Field::Name, trace), event.thread(trace));
            let correlation = event.integer(Field::Correlation);
            if let Some(correlation) = correlation.filter(|_| event.has(Field::Kernel)) {
                let kernel = event.intern(Field::Kernel, trace);
                trace.named_launches.push(NamedLaunch { correlation, kernel });
            }
            merged::note_caller(trace, event, thread);
            trace.add_call(ApiCall { span, correlation: correlation.into(), name, thread });
        }
        (Class::Overhead, Some(span)) => {
            let name = event.intern(Field::Name, trace);
            trace.overheads.push(Overhead { span, name });
        }
        (Class::Sync | Class::EventRecord, Some(span)) => {
            let row = synchronisation(trace, event, class, span);
            trace.synchronisations.extend(row);
            if !row.is_some_and(|row| row.is_between_streams()) {
                trace.ignore(category);
            }
        }
        (Class::GpuAnnotation, Some(span)) => {
            let (name, stream) = (event.intern(Field::Name, trace), stream(event).into());
            let row = device(event).map(|device| GpuAnnotation {
                span,
                device,
                stream,
                name,
                row: NameId::EMPTY,
            });
            trace.gpu_annotations.extend(row);
            trace.ignore(category);
        }
    }
}

pub(super) fn add_autograd_link(trace: &mut Trace, event: Event, is_forward: bool) {
    if let (Some(id), Some(time_ns)) = (event.integer(Field::Id), event.time()) {
        let thread = event.thread(trace);
        trace.autograd_links.push(AutogradLink { id, time_ns, thread, is_forward });
    }
    trace.ignore(AUTOGRAD_CATEGORY);
}

/// Counts a range that we cannot read, with what hints that it is work or a launch.
#[cold]
pub(super) fn ignore_range(trace: &mut Trace, event: Event, category: &[u8]) {
    let lower = String::from_utf8_lossy(category).to_ascii_lowercase();
    let may_matter = WORK_WORDS.iter().any(|word| lower.contains(word))
        || [Field::Device, Field::Stream, Field::Correlation].into_iter().any(|it| event.has(it));
    let relevance = if may_matter {
        Relevance::MayMatter
    } else {
        event.integer(Field::Process).map_or(Relevance::None, Relevance::IfDevice)
    };
    trace.ignore_as(category, relevance);
}

#[inline]
fn add_work(trace: &mut Trace, event: Event, kind: WorkKind, span: Span) {
    let Some(device) = device(event) else {
        return trace.damage.note(Fault::NoDevice);
    };
    let is_collective = kind != WorkKind::Copy && event.has(Field::Collective);
    let work = Work {
        span,
        correlation: event.integer(Field::Correlation).into(),
        device,
        stream: stream(event).into(),
        bytes: event.integer(Field::Bytes).into(),
        name: event.intern(Field::Name, trace),
        arguments: trace.names.intern(event.arguments),
        collective: (is_collective || arguments::names_rank(event))
            .then(|| arguments::collective(event, trace)),
        launch_config: arguments::launch_config(event, trace),
        graph_node: arguments::graph_node(event, trace),
        copy: None,
        kind: if is_collective { WorkKind::CollectiveKernel } else { kind },
    };
    trace.work.push(work);
}

#[inline]
fn add_host_event(trace: &mut Trace, event: Event, kind: HostKind, span: Span) {
    // Only an export of a TensorFlow or JAX trace has this argument.
    let is_step = kind == HostKind::Annotation && event.has(Field::StepName);
    let row = HostEvent {
        span,
        name: event.intern(Field::Name, trace),
        inputs: arguments::operator_inputs(event, trace),
        arguments: trace.names.intern(event.arguments),
        kind: if is_step { HostKind::Step } else { kind },
    };
    let thread = event.thread(trace);
    trace.add_host_event(thread, row);
}

fn device(event: Event) -> Option<i64> {
    let after_label =
        || crate::time::integer(arguments::split_label(&event.utf8(Field::Process))?.1);
    event.integer(Field::Device).or_else(|| event.integer(Field::Process)).or_else(after_label)
}

#[inline]
fn stream(event: Event) -> Option<i64> {
    event.integer(Field::Stream).or_else(|| event.integer(Field::Thread).filter(|&row| row >= 0))
}

fn synchronisation(
    trace: &mut Trace,
    event: Event,
    class: Class,
    span: Span,
) -> Option<Synchronisation> {
    // Kineto writes -1 for what it does not know.
    let known = |field| event.integer(field).filter(|&number| number >= 0).into();
    let name = event.utf8(Field::Name);
    let named = SyncKind::ALL.into_iter().find(|(_, own)| own.as_bytes() == &*name);
    Some(Synchronisation {
        span,
        device: device(event)?,
        stream: known(Field::Stream),
        correlation: known(Field::Correlation),
        event: known(Field::Event),
        wait_on_stream: known(Field::WaitOnStream),
        wait_on_record: known(Field::WaitOnRecord),
        process: event.intern(Field::Process, trace),
        kind: match class {
            Class::EventRecord => SyncKind::EventRecord,
            _ => named.map_or(SyncKind::Unknown, |(kind, _)| kind),
        },
    })
}

pub(super) fn add_nvml_sample(trace: &mut Trace, event: Event) {
    let (Some(time_ns), Some(device), Some(value)) =
        (event.time(), device(event), event.integer(Field::Value))
    else {
        return trace.ignore(NVML_CATEGORY);
    };
    let gauge = event.intern(Field::Name, trace);
    match value.try_into() {
        Ok(value) if value <= impossible::highest_sample(trace.names.get(gauge)) => {
            trace.nvml.push(NvmlSample { time_ns, device, value, gauge });
        }
        _ => trace.damage.note(Fault::ImpossibleSample),
    }
}
