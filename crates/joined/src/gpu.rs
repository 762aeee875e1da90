//! The work of each GPU, in time order.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use kerntime_trace::{NameId, Span, StoredTrace, Trace, Work, WorkKind, side_by_side};

use crate::comm::Classifier;
use crate::cursor::Cursor;
use crate::host::{Host, operator_in};
use crate::launches::{LaunchIndex, Launches};
use crate::records_end::records_ends;
use crate::settings::Settings;
use crate::timeline::Timeline;
use crate::work::{Class, JoinedWork, LaunchId, Links, Tables};

pub struct Gpu {
    /// Its number in the trace.
    pub device: i64,
    /// From the first start to the last end of its work.
    pub span: Span,
    /// The process that launched most of its work.
    pub process: Option<NameId>,
    /// Whether that process launched more work on it than on any other GPU.
    pub is_busiest_of_process: bool,
    /// From then on that process ran as before, and none of its calls was recorded.
    pub records_end_ns: Option<i64>,
    /// The ranks that its work names, in ascending order. Only a merged file has any.
    pub named_ranks: Vec<u64>,
    pub timeline: Timeline,
    /// Never empty.
    work: Vec<Links>,
    tables: Arc<Tables>,
}

impl Gpu {
    /// Sorted by start, then by [`JoinedWork::launch_order`].
    #[inline]
    pub fn work(&self) -> impl Iterator<Item = JoinedWork<'_>> + Clone {
        joined(&self.work, &self.tables)
    }

    /// By position in [`Self::work`].
    pub fn work_at(&self, position: usize) -> JoinedWork<'_> {
        JoinedWork { links: &self.work[position], tables: &self.tables }
    }

    /// The one rank that drove it.
    pub fn rank(&self) -> Option<u64> {
        match self.named_ranks[..] {
            [] => self.tables.trace.metadata.rank,
            [only] => Some(only),
            _ => None,
        }
    }

    /// The work that was launched before the capture began, by its correlation or because it started
    /// before all work that has a launch.
    pub fn work_from_before_capture(&self) -> impl Iterator<Item = JoinedWork<'_>> {
        let first_launched = self.work().position(|work| work.launch_id().is_some()).unwrap_or(0);
        let all = self.work().enumerate();
        all.filter(move |(at, work)| *at < first_launched || work.is_from_before_capture)
            .map(|(_, work)| work)
    }
}

#[inline]
fn joined<'a>(
    work: &'a [Links],
    tables: &'a Tables,
) -> impl Iterator<Item = JoinedWork<'a>> + Clone {
    work.iter().map(move |links| JoinedWork { links, tables })
}

/// In ascending order of device.
pub(crate) fn gpus(
    trace: &Arc<StoredTrace>,
    host: &Host,
    (launches, index): (&Launches, LaunchIndex),
    settings: &Settings,
) -> Vec<Gpu> {
    let records_ends = records_ends(trace);
    // By process: the most launches on one GPU, and that GPU; of equals, the lowest.
    let mut busiest = HashMap::<NameId, (usize, Reverse<i64>)>::default();
    let (by_device, launches) = link(trace, host, launches, index, settings);
    let tables = Arc::new(Tables { trace: trace.clone(), launches });
    let order = |(device, mut work): (i64, Vec<Links>)| {
        sort(&mut work, &tables);
        let all = || joined(&work, &tables);
        let span = work.iter().fold(work[0].span, |span, work| span.hull(work.span));
        let (launchers, named_ranks) = (launchers(all(), trace), named_ranks(all(), trace));
        (device, span, launchers, named_ranks, Timeline::new(all()), work)
    };
    let tasks = by_device.into_iter().map(|own| || order(own));
    let (ordered, ()) = side_by_side(settings.reading.threads_for(trace.work.len()), tasks, || {});
    let mut gpus = Vec::from_iter(ordered.into_iter().map(|own| {
        let (device, span, launchers, named_ranks, timeline, work) = own;
        for (&process, &(count, _)) in &launchers {
            let most = busiest.entry(process).or_insert((count, Reverse(device)));
            *most = (count, Reverse(device)).max(*most);
        }
        // Of equals the one whose work ran first, since an export may number processes anew.
        let main = launchers.into_iter().min_by_key(|&(_, (count, first))| (Reverse(count), first));
        let process = main.map(|(process, _)| process);
        Gpu {
            device,
            span,
            process,
            is_busiest_of_process: false,
            records_end_ns: process.and_then(|process| records_ends.get(&process).copied()),
            named_ranks,
            timeline,
            work,
            tables: tables.clone(),
        }
    }));
    for gpu in &mut gpus {
        gpu.is_busiest_of_process = gpu.process.is_some_and(|it| busiest[&it].1.0 == gpu.device);
    }
    gpus
}

fn link(
    trace: &Trace,
    host: &Host,
    launches: &Launches,
    mut index: LaunchIndex,
    settings: &Settings,
) -> (BTreeMap<i64, Vec<Links>>, Vec<LaunchId>) {
    let mut classifier = Classifier::new(&trace.names, &settings.comm_patterns);
    let mut cursors = Vec::from_iter(trace.threads.iter().map(|_| Cursor::default()));
    let earlier_ids = 1..launches.lowest_correlation.unwrap_or(0);
    // The ids of one GPU rise, while those of the next may lie anywhere.
    let mut devices = BTreeMap::<i64, (Vec<Links>, Cursor)>::new();
    let (mut ids, mut latest) = (Vec::new(), None);
    for (work, position) in trace.work.iter().zip(0..) {
        let (linked, cursor) = devices.entry(work.device).or_default();
        if latest.is_none_or(|(correlation, _)| correlation != work.correlation) {
            let found = index.find(work, cursor).map(|(thread, call)| {
                let own = &trace.threads[thread.index()];
                let time_ns = own.calls[call as usize].span.middle_ns();
                let begun = cursors[thread.index()]
                    .partition_point(&own.events, |event| event.span.start_ns <= time_ns);
                let around =
                    operator_in(host.open_among(begun, thread, time_ns), |(_, it)| it.kind);
                let operator = around.map_or(0, |(at, _)| at as u32 + 1);
                ids.push(LaunchId { thread, call, events_begun: begun as u32, operator });
                (ids.len() as u32 - 1, around)
            });
            latest = Some((work.correlation, found));
        }
        let (launch, around) = latest.and_then(|(_, found)| found).unwrap_or((u32::MAX, None));
        let class = match work.kind {
            WorkKind::Copy => Class::Copy,
            WorkKind::CollectiveKernel => Class::Comm,
            WorkKind::Kernel if classifier.is_comm(work.name, around.map(|it| it.1)) => Class::Comm,
            WorkKind::Kernel => Class::Compute,
        };
        let is_from_before_capture =
            work.correlation.get().is_some_and(|id| earlier_ids.contains(&id));
        let Work { span, name, .. } = *work;
        linked.push(Links { span, position, name, launch, class, is_from_before_capture });
    }
    (devices.into_iter().map(|(device, (linked, _))| (device, linked)).collect(), ids)
}

fn sort(work: &mut [Links], tables: &Tables) {
    // The last keys only keep the file's order from mattering.
    let rest = |links: &Links| {
        let work = JoinedWork { links, tables };
        let (name, correlation) = (tables.trace.names.get(work.name), work.row().correlation.get());
        (work.launch_order(), work.span.end_ns, work.class, name, correlation)
    };
    work.sort_unstable_by(|a, b| {
        a.span.start_ns.cmp(&b.span.start_ns).then_with(|| rest(a).cmp(&rest(b)))
    });
}

/// For each process: how much of `work` it launched, and the position of the first.
fn launchers<'a>(
    work: impl Iterator<Item = JoinedWork<'a>>,
    trace: &Trace,
) -> HashMap<NameId, (usize, usize)> {
    let mut counts = HashMap::<NameId, (usize, usize)>::default();
    let mut by_thread = vec![(0, usize::MAX); trace.threads.len()];
    for (at, launch) in work.filter_map(|work| work.launch_id()).enumerate() {
        let (count, first) = &mut by_thread[launch.thread.index()];
        (*count, *first) = (*count + 1, at.min(*first));
    }
    for (thread, (count, first)) in trace.threads.iter().zip(by_thread).filter(|it| it.1.0 > 0) {
        let all = counts.entry(thread.process).or_insert((0, first));
        *all = (all.0 + count, all.1.min(first));
    }
    counts
}

fn named_ranks<'a>(work: impl Iterator<Item = JoinedWork<'a>>, trace: &Trace) -> Vec<u64> {
    if trace.collectives.values().iter().all(|it| it.rank.is_none()) {
        return Vec::new();
    }
    let mut ranks =
        Vec::from_iter(HashSet::from_iter(work.filter_map(|it| trace.rank_of(it.row()))));
    ranks.sort_unstable();
    ranks
}
