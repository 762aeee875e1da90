//! `SELECTOR=FACTOR`: what a user wants to take more or less time.

use std::collections::BTreeSet;
use std::str::FromStr;

use kerntime_joined::{Class, Gpu, Joined, demangle, short_name};
use kerntime_trace::{NameId, Span};
use regex::Regex;

use crate::change::Change;

const MAX_FACTOR: f64 = 1000.0;
const SUGGESTED: usize = 3;
const SELECTORS: &str = "compute, comm, copy, host, kernel:REGEX, op:REGEX and host:REGEX; \
                         finding:CODE; and a table's row, such as family:gemm";

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SelectorError(pub String);

#[derive(Clone, Debug)]
pub struct Scale {
    /// As it was typed.
    pub text: String,
    selector: Selector,
    factor: f64,
}

#[derive(Clone, Debug)]
enum Selector {
    Class(Class),
    Host,
    Kernel(Regex),
    /// The work that was launched inside a range.
    Operator(Regex),
    /// The CPU's time inside a range.
    HostRange(Regex),
}

fn refused(why: &str) -> SelectorError {
    SelectorError(why.to_owned())
}

impl Scale {
    /// The selector as it was typed, and the factor.
    pub fn split(text: &str) -> Result<(&str, f64), SelectorError> {
        let (selector, factor) = text
            .rsplit_once('=')
            .ok_or(refused("expected SELECTOR=FACTOR, such as compute=0.5"))?;
        let factor = factor.trim().parse().ok().filter(|it| (0.0..=MAX_FACTOR).contains(it));
        let factor = factor.ok_or(refused(
            "the factor multiplies time, and is a number from 0 to 1000: 0.5 is twice as fast, and 0 is gone",
        ))?;
        Ok((selector, factor))
    }
}

impl FromStr for Scale {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        let (selector, factor) = Self::split(text)?;
        let pattern = |pattern: &str| match Regex::new(pattern) {
            _ if pattern.is_empty() => Err(refused("a regular expression must follow the colon")),
            Ok(pattern) => Ok(pattern),
            Err(error) => {
                // The lines before the last only draw the pattern.
                let error = error.to_string();
                let why = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                Err(SelectorError(format!("it is not a valid regular expression: {why}")))
            }
        };
        let selector = match (selector.trim(), selector.split_once(':')) {
            ("compute", _) => Selector::Class(Class::Compute),
            ("comm", _) => Selector::Class(Class::Comm),
            ("copy", _) => Selector::Class(Class::Copy),
            ("host", _) => Selector::Host,
            (_, Some(("kernel", rest))) => Selector::Kernel(pattern(rest)?),
            (_, Some(("op", rest))) => Selector::Operator(pattern(rest)?),
            (_, Some(("host", rest))) => Selector::HostRange(pattern(rest)?),
            _ => return Err(SelectorError(format!("the selectors are {SELECTORS}"))),
        };
        Ok(Self { text: text.to_owned(), selector, factor })
    }
}

/// Whether each name of a trace matches, worked out when it is first asked.
struct Matches<'a> {
    joined: &'a Joined,
    pattern: &'a Regex,
    known: Vec<Option<bool>>,
}

impl<'a> Matches<'a> {
    fn new(joined: &'a Joined, pattern: &'a Regex) -> Self {
        Self { joined, pattern, known: vec![None; joined.trace.names.iter().len()] }
    }

    fn range(&mut self, name: NameId) -> bool {
        *self.known[name.index()]
            .get_or_insert_with(|| self.pattern.is_match(self.joined.trace.names.get(name)))
    }

    /// By any spelling that a report shows.
    fn kernel(&mut self, name: NameId) -> bool {
        let (text, pattern) = (self.joined.trace.names.get(name), self.pattern);
        *self.known[name.index()].get_or_insert_with(|| {
            pattern.is_match(text)
                || demangle(text).is_some_and(|it| pattern.is_match(&it))
                || pattern.is_match(&short_name(text))
        })
    }
}

impl Change<'_> {
    /// Applies `scale` to the GPUs that `is_chosen` by their trace, and to their processes.
    pub fn scale(
        &mut self,
        scale: &Scale,
        is_chosen: &dyn Fn(usize, &Gpu) -> bool,
    ) -> Result<(), SelectorError> {
        let (graph, factor, mut count) = (self.graph, scale.factor, 0);
        let processes = graph.processes.iter().enumerate();
        let chosen = Vec::from_iter(processes.filter(|(_, it)| it.has_gpu(is_chosen)));
        for &(at, process) in &chosen {
            let (joined, is_chosen) = (process.joined, |gpu: &Gpu| is_chosen(process.trace, gpu));
            count += match &scale.selector {
                Selector::Class(class) => {
                    self.scale_work(at, factor, |gpu, work| work.class == *class && is_chosen(gpu))
                }
                Selector::Host => self.scale_host(at, factor, |_| [process.span]),
                Selector::Kernel(pattern) => {
                    let mut matches = Matches::new(joined, pattern);
                    self.scale_work(at, factor, |gpu, work| {
                        matches.kernel(work.name) && is_chosen(gpu)
                    })
                }
                Selector::Operator(pattern) => {
                    let mut matches = Matches::new(joined, pattern);
                    self.scale_work(at, factor, |gpu, work| {
                        joined.host.stack_of(work).any(|it| matches.range(it.name))
                            && is_chosen(gpu)
                    })
                }
                Selector::HostRange(pattern) => {
                    let mut matches = Matches::new(joined, pattern);
                    self.scale_host(at, factor, |thread| {
                        Vec::from_iter(
                            ranges(joined, thread.index())
                                .filter(|it| matches.range(it.0))
                                .map(|it| it.1),
                        )
                    })
                }
            };
        }
        let processes = Vec::from_iter(chosen.iter().map(|&(at, _)| at));
        if count > 0 { Ok(()) } else { Err(self.nothing_matches(scale, &processes)) }
    }

    fn nothing_matches(&self, scale: &Scale, processes: &[usize]) -> SelectorError {
        let (graph, mut names) = (self.graph, BTreeSet::<String>::new());
        for process in processes.iter().map(|&at| &graph.processes[at]) {
            let (joined, work) = (
                process.joined,
                graph.work[process.work.clone()].iter().map(|it| graph.joined_work(it)),
            );
            let threads =
                graph.chains[process.chains.clone()].iter().flat_map(|chain| &chain.threads);
            let ids: foldhash::HashSet<NameId> = match scale.selector {
                Selector::Kernel(_) => work.map(|it| it.name).collect(),
                Selector::Operator(_) => {
                    work.flat_map(|it| joined.host.stack_of(it)).map(|it| it.name).collect()
                }
                Selector::HostRange(_) => {
                    threads.flat_map(|it| ranges(joined, it.index())).map(|it| it.0).collect()
                }
                Selector::Class(_) | Selector::Host => continue,
            };
            names.extend(ids.into_iter().map(|id| match scale.selector {
                Selector::Kernel(_) => short_name(joined.trace.names.get(id)),
                _ => joined.host.label(id),
            }));
        }
        let (what, pattern) = match &scale.selector {
            Selector::Class(Class::Compute) => ("no compute kernel ran", None),
            Selector::Class(Class::Comm) => {
                ("no communication kernel ran; --comm-regex can name some", None)
            }
            Selector::Class(Class::Copy) => ("no copy ran", None),
            Selector::Host => ("the CPU's launches were not recorded", None),
            Selector::Kernel(pattern) => ("no kernel has such a name", Some(pattern)),
            Selector::Operator(pattern) => {
                ("no work was launched inside a range of such a name", Some(pattern))
            }
            Selector::HostRange(pattern) => {
                ("no thread that launches work has a range of such a name", Some(pattern))
            }
        };
        let nearest = pattern.map(|pattern| nearest(pattern.as_str(), names)).unwrap_or_default();
        let advice = if nearest.is_empty() {
            String::new()
        } else {
            format!("; the nearest are `{}`", nearest.join("`, `"))
        };
        SelectorError(format!("--scale {} matches nothing: {what}{advice}", scale.text))
    }
}

/// A thread's events and calls.
fn ranges(joined: &Joined, thread: usize) -> impl Iterator<Item = (NameId, Span)> {
    let own = &joined.trace.threads[thread];
    own.events
        .iter()
        .map(|it| (it.name, it.span))
        .chain(own.calls.iter().map(|it| (it.name, it.span)))
}

/// A pattern is mostly a part of a name, so each name counts by its nearest word too.
fn nearest(pattern: &str, names: BTreeSet<String>) -> Vec<String> {
    let wanted = format!("{:.60}", pattern.to_lowercase().replace(['^', '$', '\\'], ""));
    let likeness = |name: &str| {
        let name = format!("{:.200}", name.to_lowercase());
        let parts = name.split(|it: char| !it.is_alphanumeric()).chain([&*name]);
        let best = parts
            .map(|part| strsim::normalized_damerau_levenshtein(&wanted, part))
            .fold(0.0, f64::max);
        best + f64::from(name.contains(&wanted))
    };
    let mut names = Vec::from_iter(names.into_iter().map(|name| (likeness(&name), name)));
    names.sort_by(|a, b| b.0.total_cmp(&a.0));
    names.into_iter().take(SUGGESTED).map(|(_, name)| format!("{name:.100}")).collect()
}
