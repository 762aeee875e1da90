//! A GPU's part in a distributed job: the summary of its collectives.

use std::hash::Hash;

use foldhash::HashMap;
use kerntime_joined::{Class, Gpu, Joined, JoinedWork};
use kerntime_trace::{Collective, NameId, Span};

use crate::{CollectiveKind, Collectives, Operation, ProcessGroup};

/// In lower case and without underscores. The first that a name contains decides.
const OPERATIONS: [(&str, Operation); 13] = [
    ("allreduce", Operation::AllReduce),
    ("barrier", Operation::AllReduce),
    ("crossdevicereduce", Operation::AllReduce),
    ("allgather", Operation::AllGather),
    ("reducescatter", Operation::ReduceScatter),
    ("alltoall", Operation::AllToAll),
    ("broadcast", Operation::Broadcast),
    ("sendrecv", Operation::SendRecv),
    ("reduce", Operation::Reduce),
    ("gather", Operation::Gather),
    ("scatter", Operation::Scatter),
    ("send", Operation::Send),
    ("recv", Operation::Recv),
];

/// A process that names no rank may still be one, and its busiest GPU stands for it.
fn stands_for_its_process(gpu: &Gpu) -> bool {
    gpu.work().any(|work| work.class == Class::Comm)
        && gpu.named_ranks.is_empty()
        && (gpu.process.is_none() || gpu.is_busiest_of_process)
}

pub(crate) fn summarise(gpu: &Gpu, rank: Option<u64>, joined: &Joined) -> Option<Collectives> {
    if rank.is_none() && !stands_for_its_process(gpu) {
        return None;
    }
    Some(all(gpu, joined)).filter(|all| !all.kind.is_empty())
}

pub(crate) fn all(gpu: &Gpu, joined: &Joined) -> Collectives {
    let names = &joined.trace.names;
    let mut all = Collectives::default();
    let (mut known, mut kinds, mut groups) = <(HashMap<_, u32>, _, _)>::default();
    let unknown = Collective::default();
    let mut covered_ns = i64::MIN;
    for work in gpu.work().filter(|work| work.class == Class::Comm) {
        let (stream, range) = (work.row().stream.get(), range_around(work, joined));
        let key = (work.row().collective, range, work.name, stream);
        let kind = *known.entry(key).or_insert_with(|| {
            let said = work.row().collective.map_or(&unknown, |id| &joined.trace.collectives[id]);
            let sources = [&said.name, names.get(range), names.get(work.name)];
            let kind = CollectiveKind {
                operation: sources.into_iter().find_map(operation).unwrap_or(Operation::Unknown),
                group: group(said).map(|group| position(group, &mut all.groups, &mut groups)),
                stream,
                size_bytes: size_bytes(said),
                peer: said.peer,
            };
            position(kind, &mut all.kinds, &mut kinds)
        });
        all.kind.push(kind);
        all.start_ns.push(joined.offset_ns(work.span.start_ns));
        all.duration_ns.push(work.span.len_ns());
        let start_ns = work.span.start_ns.max(covered_ns);
        covered_ns = work.span.end_ns.max(start_ns);
        let alone = Span { start_ns, end_ns: covered_ns };
        all.exposed_ns.push(gpu.timeline.activity(&[alone]).exposed_comm_ns);
    }
    all
}

/// Adds `item` to `list` if it is new.
fn position<T: Clone + Eq + Hash>(item: T, list: &mut Vec<T>, seen: &mut HashMap<T, u32>) -> u32 {
    *seen.entry(item).or_insert_with_key(|item| {
        list.push(item.clone());
        list.len() as u32 - 1
    })
}

/// PyTorch's `nccl:all_to_all` and the like, which say more than a `SendRecv` or `Generic` kernel.
fn range_around(work: JoinedWork, joined: &Joined) -> NameId {
    let stack = joined.host.stack_of(work);
    let mut names = stack.map(|event| event.name);
    names.find(|&name| joined.trace.names.get(name).starts_with("nccl:")).unwrap_or(NameId::EMPTY)
}

fn operation(name: &str) -> Option<Operation> {
    let bare = name.to_ascii_lowercase().replace('_', "");
    OPERATIONS.iter().find(|(word, _)| bare.contains(word)).map(|&(_, operation)| operation)
}

fn group(said: &Collective) -> Option<ProcessGroup> {
    let text = |text: &str| (!matches!(text, "" | "[]" | "null")).then(|| text.to_owned());
    let (name, ranks) = (text(&said.group_name), text(&said.group_ranks));
    let size = said.group_size.filter(|&size| size > 0);
    (name.is_some() || ranks.is_some() || size.is_some()).then_some(ProcessGroup {
        name,
        ranks,
        size,
    })
}

fn size_bytes(said: &Collective) -> Option<u64> {
    let element_bytes = match &*said.element_type {
        "Byte" | "Char" | "Bool" => 1,
        "Half" | "BFloat16" | "Short" | "UInt16" => 2,
        "Float" | "Int" | "UInt32" | "ComplexHalf" => 4,
        "Double" | "Long" | "UInt64" | "ComplexFloat" => 8,
        "ComplexDouble" => 16,
        other if other.starts_with("Float8") => 1,
        _ => return None,
    };
    // A barrier has a type and no elements.
    said.elements_in.max(said.elements_out).filter(|&count| count > 0)?.checked_mul(element_bytes)
}
