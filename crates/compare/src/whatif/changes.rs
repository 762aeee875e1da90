//! What the user wants changed, and the change to a graph that it comes to.

use std::collections::BTreeSet;
use std::str::FromStr;

use kerntime_analysis::{AdviceError, TableRow, follow_advice};
use kerntime_joined::Gpu;
use kerntime_ranks::rank_list;
use kerntime_replay::{Change, Graph, Process, SelectorError};

use super::{Error, Ranks};

#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub scales: Vec<Scale>,
    pub cuda_graphs: bool,
    /// The one rank that they apply to.
    pub rank: Option<u64>,
}

/// `SELECTOR=FACTOR`.
#[derive(Clone, Debug)]
pub struct Scale {
    text: String,
    factor: f64,
    selector: Selector,
}

#[derive(Clone, Debug)]
enum Selector {
    Events(kerntime_replay::Scale),
    Row(TableRow),
    Finding(String),
}

impl FromStr for Scale {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        let (selector, factor) = kerntime_replay::Scale::split(text)?;
        let selector = match (selector.strip_prefix("finding:"), TableRow::parse(selector)) {
            (Some(code), _) => Selector::Finding(code.trim().to_owned()),
            (_, Some(row)) => Selector::Row(row),
            _ => Selector::Events(text.parse()?),
        };
        Ok(Self { text: text.to_owned(), factor, selector })
    }
}

type IsChosen<'a> = &'a dyn Fn(usize, &Gpu) -> bool;

impl Changes {
    /// With the time in a step of the work that a finding's advice would overlap.
    pub(super) fn to<'g>(
        &self,
        graph: &'g Graph,
        ranks: &Ranks,
    ) -> Result<(Change<'g>, u64), Error> {
        if let Some(rank) = self.rank.filter(|rank| !ranks.values().any(|it| it == rank)) {
            let known = Vec::from_iter(BTreeSet::from_iter(ranks.values().copied()));
            return Err(Error::NoSuchRank(
                rank,
                match known.len() {
                    0 => "these traces name no rank".to_owned(),
                    count => format!("the traces have {}", rank_list(&known, count as u64)),
                },
            ));
        }
        let is_chosen = |trace: usize, gpu: &Gpu| {
            self.rank.is_none_or(|rank| ranks.get(&(trace, gpu.device)) == Some(&rank))
        };
        let (mut change, mut overlapped_ns) = (Change::new(graph), 0);
        for scale in &self.scales {
            match &scale.selector {
                Selector::Events(scale) => change.scale(scale, &is_chosen)?,
                Selector::Row(row) => scale.row(row, &mut change, &is_chosen)?,
                Selector::Finding(code) => {
                    overlapped_ns =
                        scale.finding(code, &mut change, &is_chosen)?.max(overlapped_ns);
                }
            }
        }
        if self.cuda_graphs {
            let saved = chosen(graph, &is_chosen).map(|(at, _)| change.use_cuda_graphs(at));
            if saved.sum::<usize>() == 0 {
                return Err(Error::NothingToGraph);
            }
        }
        Ok((change, overlapped_ns))
    }

    /// Each flag, and its value.
    pub fn flags(&self) -> Vec<(&'static str, Option<String>)> {
        let scales = self.scales.iter().map(|scale| ("--scale", Some(scale.text.clone())));
        let graphs = self.cuda_graphs.then_some(("--cuda-graphs", None));
        scales.chain(graphs).chain(self.rank.map(|it| ("--rank", Some(it.to_string())))).collect()
    }

    pub(super) fn as_typed(&self) -> Vec<String> {
        let typed = |(flag, value): (&str, Option<String>)| {
            value.map_or(flag.to_owned(), |value| format!("{flag} {value}"))
        };
        self.flags().into_iter().map(typed).collect()
    }
}

impl Scale {
    fn row(&self, row: &TableRow, change: &mut Change, is_chosen: IsChosen) -> Result<(), Error> {
        let mut count = 0;
        for (at, &Process { joined, trace, ref gpus, .. }) in chosen(change.graph(), is_chosen) {
            let mut members = vec![false; joined.trace.work.len()];
            for gpu in gpus.iter().map(|&at| &joined.gpus[at]).filter(|it| is_chosen(trace, it)) {
                let own = gpu.work().zip(row.members(gpu, joined));
                own.for_each(|(work, is_member)| members[work.position as usize] = is_member);
            }
            count += change.scale_work(at, self.factor, |_, work| members[work.position as usize]);
        }
        let why = || format!("matches nothing: {} shows what there is", row.table());
        if count > 0 { Ok(()) } else { Err(self.refused(&why())) }
    }

    fn finding(&self, code: &str, change: &mut Change, is_chosen: IsChosen) -> Result<u64, Error> {
        let mut overlapped_ns = None;
        for (at, _) in chosen(change.graph(), is_chosen) {
            match follow_advice(change, at, code, self.factor) {
                Ok(ns) => overlapped_ns = overlapped_ns.max(Some(ns)),
                Err(AdviceError::NoSuchCause) => {}
                Err(AdviceError::TakesNoFactor) => {
                    return Err(self.refused("cannot be followed in part; its factor must be 0"));
                }
            }
        }
        let why = "matches nothing: no time was lost to it; `kerntime report` gives the findings";
        overlapped_ns.ok_or_else(|| self.refused(why))
    }

    fn refused(&self, why: &str) -> Error {
        SelectorError(format!("--scale {} {why}", self.text)).into()
    }
}

fn chosen<'g>(
    graph: &'g Graph,
    is_chosen: IsChosen,
) -> impl Iterator<Item = (usize, &'g Process<'g>)> {
    graph.processes().iter().enumerate().filter(move |(_, it)| it.has_gpu(is_chosen))
}
