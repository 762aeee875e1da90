//! From a row of a table back to its work, to find it or to scale it.

use foldhash::HashMap;
use kerntime_joined::{Class, Gpu, Joined, JoinedWork};

use super::flame;
use super::operators::{annotations_around, tidy_shapes};
use crate::{OperatorCalls, collectives};

/// A row, written as `KIND:TEXT`, for kerntime's other crates. It is not stable.
#[derive(Clone, Debug)]
pub struct TableRow {
    kind: Kind,
    text: String,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Family,
    Module,
    Annotation,
    Call,
    Stack,
    Stream,
    Copy,
    Comm,
}

impl TableRow {
    /// `None` if it names no kind of row.
    pub fn parse(selector: &str) -> Option<Self> {
        let (kind, text) = selector.split_once(':')?;
        let kind = match kind {
            "family" => Kind::Family,
            "module" => Kind::Module,
            "annotation" => Kind::Annotation,
            "call" => Kind::Call,
            "stack" => Kind::Stack,
            "stream" => Kind::Stream,
            "copy" => Kind::Copy,
            "comm" => Kind::Comm,
            _ => return None,
        };
        Some(Self { kind, text: text.trim().to_owned() }).filter(|it| !it.text.is_empty())
    }

    /// Where to see the rows that there are.
    pub fn table(&self) -> &'static str {
        match self.kind {
            Kind::Family => "`kerntime report --table families`",
            Kind::Module => "`kerntime report --table modules`",
            Kind::Annotation => "`kerntime report --table annotations`",
            Kind::Call => "`kerntime report --table operators`",
            Kind::Stack => "the page's flame graph",
            Kind::Stream => "`kerntime report --table streams`",
            Kind::Copy => "`kerntime report --table copies`",
            Kind::Comm => "`kerntime report --table collectives`",
        }
    }

    /// Whether it has each piece of the work of `gpu`, which is one of `joined`.
    pub fn members(&self, gpu: &Gpu, joined: &Joined) -> Vec<bool> {
        let text = &*self.text;
        let each = |is_member: &mut dyn FnMut(usize, JoinedWork) -> bool| {
            Vec::from_iter(gpu.work().enumerate().map(|(at, work)| is_member(at, work)))
        };
        let is_within = |path: &str, separator: char| {
            path.strip_prefix(text).is_some_and(|it| it.is_empty() || it.starts_with(separator))
        };
        match self.kind {
            Kind::Family => {
                let calls = OperatorCalls::new(gpu, joined);
                each(&mut |at, work| work.is_kernel() && calls.family(at) == text)
            }
            Kind::Module => each(&mut |_, work| {
                let path = joined.origin(work).and_then(|origin| origin.module_path());
                work.is_kernel() && path.is_some_and(|path| is_within(&path, '.'))
            }),
            Kind::Annotation => each(&mut |_, work| {
                work.is_kernel()
                    && annotations_around(work, joined).iter().any(|it| it.trim() == text)
            }),
            Kind::Call => {
                // The roofline books a kernel under the operator that has the formula.
                let calls = OperatorCalls::new(gpu, joined);
                let shapes_after = |name: &str| text.strip_prefix(name)?.strip_prefix(' ');
                each(&mut |at, work| {
                    let is_its_row = match joined.operator_of(work) {
                        Some((own, event)) => {
                            let name = own.trace.names.get(event.name);
                            format!("{name:.256}").trim() == text
                                || shapes_after(name)
                                    .is_some_and(|it| it == tidy_shapes(own.trace.shapes(event)))
                        }
                        None if work.launch_id().is_some() => text == "(no operator)",
                        None => text == "(no launch)",
                    };
                    let kind = calls.kind_of(at);
                    is_its_row
                        || kind.is_some_and(|it| shapes_after(&it.operator) == Some(&it.shapes))
                })
            }
            Kind::Stack => {
                let mut known = HashMap::default();
                each(&mut |_, work| {
                    work.is_kernel()
                        && *known.entry(flame::stack(joined, work)).or_insert_with_key(|stack| {
                            let frames = flame::frames(joined, stack).into_iter();
                            is_within(&Vec::from_iter(frames.map(|it| it.1)).join(";"), ';')
                        })
                })
            }
            Kind::Stream => each(&mut |_, work| {
                work.row().stream.get().is_some_and(|stream| text.parse() == Ok(stream))
            }),
            Kind::Copy => each(&mut |_, work| {
                work.row().copy.is_some_and(|copy| copy.direction.as_str() == text)
            }),
            Kind::Comm => {
                let all = collectives::all(gpu, joined);
                let mut kinds = all.kind.iter().map(|&kind| &all.kinds[kind as usize]);
                each(&mut |_, work| {
                    work.class == Class::Comm
                        && kinds.next().is_some_and(|kind| {
                            let size = kind.size_bytes.map_or(String::new(), |it| it.to_string());
                            is_within(&format!("{} {size}", kind.operation.as_str()), ' ')
                        })
                })
            }
        }
    }
}
