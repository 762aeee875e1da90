//! Events that wait for the names of their processes and threads.

use foldhash::HashMap;

use super::{Event, rpd};
use crate::ignored::Relevance;
use crate::scan::fields::Field;
use crate::{NameId, OptionalInt, Span, ThreadId, Trace};

#[derive(Clone, Debug, Default)]
pub(crate) struct Unplaced {
    pub(super) ranges: Vec<Range>,
    pub(super) flows: Vec<FlowEnd>,
    pub(super) untimed: u64,
    /// By `pid`.
    process_names: HashMap<NameId, NameId>,
    thread_names: HashMap<ThreadId, NameId>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Range {
    pub span: Span,
    pub correlation: OptionalInt,
    pub thread: ThreadId,
    pub name: NameId,
    /// The text that goes with `detail`, or else the name of the operator behind the event.
    pub text: NameId,
    /// The XLA module that the event belongs to.
    pub module: NameId,
    pub detail: Detail,
}

/// The argument that says most about a [`Range`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Detail {
    Kernel,
    Copy,
    Step,
    Description,
    Operator,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct FlowEnd {
    pub id: i64,
    pub time_ns: i64,
    pub thread: ThreadId,
    pub is_start: bool,
}

impl Unplaced {
    pub(super) fn has_process(&self, trace: &Trace, is_wanted: fn(&str) -> bool) -> bool {
        self.process_names.values().any(|&name| is_wanted(trace.names.get(name)))
    }

    pub(super) fn name_threads(&self, trace: &mut Trace) {
        for (thread, &name) in &self.thread_names {
            trace.threads[thread.index()].name = name;
        }
    }

    /// For each thread, what `classify` makes of its process's name and its own.
    pub(super) fn rows<T>(&self, trace: &Trace, classify: impl Fn(&str, &str) -> T) -> Vec<T> {
        let text = |name: Option<&NameId>| name.map_or("", |&name| trace.names.get(name));
        let rows = trace.threads.iter().zip(0..).map(|(thread, id)| {
            classify(
                text(self.process_names.get(&thread.process)),
                text(self.thread_names.get(&ThreadId(id))),
            )
        });
        rows.collect()
    }

    /// For a trace in which nothing gives these events a meaning.
    pub(super) fn ignore_all(&self, trace: &mut Trace) {
        for range in &self.ranges {
            let process = trace.names.get(trace.threads[range.thread.index()].process);
            let relevance = match range.detail {
                Detail::Kernel | Detail::Copy => Relevance::MayMatter,
                _ => process.parse().map_or(Relevance::None, Relevance::IfDevice),
            };
            trace.ignore_as(b"", relevance);
        }
        (0..self.untimed).for_each(|_| trace.ignore(b""));
        self.flows.iter().for_each(|_| trace.ignore(rpd::FLOW_CATEGORY));
    }

    pub(crate) fn append(
        &mut self,
        part: Self,
        name: impl Fn(NameId) -> NameId,
        thread: impl Fn(ThreadId) -> ThreadId,
    ) {
        let moved = |range: Range| Range {
            thread: thread(range.thread),
            name: name(range.name),
            text: name(range.text),
            module: name(range.module),
            ..range
        };
        self.ranges.extend(part.ranges.into_iter().map(moved));
        self.flows.extend(
            part.flows.into_iter().map(|end| FlowEnd { thread: thread(end.thread), ..end }),
        );
        self.process_names
            .extend(part.process_names.into_iter().map(|(id, text)| (name(id), name(text))));
        self.thread_names
            .extend(part.thread_names.into_iter().map(|(id, text)| (thread(id), name(text))));
        self.untimed += part.untimed;
    }
}

pub(super) fn add_range(trace: &mut Trace, event: Event) {
    let Some(span) = event.span() else {
        trace.unplaced.untimed += 1;
        return;
    };
    let details = [
        (Field::KernelDetails, Detail::Kernel),
        (Field::CopyDetails, Detail::Copy),
        (Field::StepName, Detail::Step),
        (Field::Description, Detail::Description),
    ];
    let operator = [Field::ArgumentName, Field::HloOperation].into_iter().find(|&it| event.has(it));
    let operator = operator.unwrap_or(Field::HloModule);
    let (field, detail) = details
        .into_iter()
        .find(|&(field, _)| event.has(field))
        .unwrap_or((operator, Detail::Operator));
    let range = Range {
        span,
        correlation: event.integer(Field::CorrelationId).into(),
        thread: event.thread(trace),
        name: event.intern(Field::Name, trace),
        text: event.intern(if detail == Detail::Kernel { operator } else { field }, trace),
        module: event.intern(Field::HloModule, trace),
        detail,
    };
    trace.add_unplaced(range);
}

impl Trace {
    pub(crate) fn add_unplaced(&mut self, range: Range) {
        self.unplaced.ranges.push(range);
    }

    pub(crate) fn name_row(&mut self, thread: ThreadId, of_process: &[u8], own: &[u8]) {
        let process = self.threads[thread.index()].process;
        self.unplaced.process_names.insert(process, self.names.intern(of_process));
        self.unplaced.thread_names.insert(thread, self.names.intern(own));
    }
}

pub(super) fn add_flow(trace: &mut Trace, event: Event) {
    if let (Some(id), Some(time_ns)) = (event.integer(Field::Id), event.time()) {
        let (thread, is_start) = (event.thread(trace), *event.utf8(Field::Phase) == *b"s");
        trace.unplaced.flows.push(FlowEnd { id, time_ns, thread, is_start });
    }
}

pub(super) fn add_row_name(trace: &mut Trace, event: Event) {
    let is_process = match &*event.utf8(Field::Name) {
        b"process_name" => true,
        b"thread_name" => false,
        _ => return,
    };
    let (thread, name) = (event.thread(trace), event.intern(Field::ArgumentName, trace));
    if is_process {
        trace.unplaced.process_names.insert(trace.threads[thread.index()].process, name);
    } else {
        trace.unplaced.thread_names.insert(thread, name);
    }
}
