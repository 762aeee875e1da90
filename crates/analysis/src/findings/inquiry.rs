//! The stages that lead to findings. Each is worked out once, by the first thread that needs it.

use std::sync::OnceLock;

use kerntime_joined::Joined;
use kerntime_replay::{Graph, gpus_by_process};

use super::busy::{Busy, Saving};
use super::gains::{self, Predictor};
use super::{Causes, Diagnosis};
use crate::gpu_facts::GpuFacts;

pub(crate) struct Inquiry<'a> {
    joined: &'a Joined,
    gpus: &'a [GpuFacts<'a>],
    /// The positions of the GPUs of each process, which share a graph.
    processes: Vec<(Vec<usize>, OnceLock<Graph<'a>>)>,
    savings: Vec<OnceLock<Savings<'a>>>,
    diagnosis: OnceLock<Diagnosis<'a>>,
}

/// What one GPU's kernels could do faster.
pub(crate) struct Savings<'a> {
    busy: Busy<'a>,
    each: Vec<Saving<'a>>,
}

impl<'a> Inquiry<'a> {
    pub fn new(joined: &'a Joined, gpus: &'a [GpuFacts<'a>]) -> Self {
        let processes = gpus_by_process(joined).into_iter().map(|it| (it, OnceLock::new()));
        let savings = gpus.iter().map(|_| OnceLock::new()).collect();
        Self { joined, gpus, processes: processes.collect(), savings, diagnosis: OnceLock::new() }
    }

    pub fn process_count(&self) -> usize {
        self.processes.len()
    }

    pub fn graph(&self, process: usize) -> &Graph<'a> {
        let (gpus, graph) = &self.processes[process];
        graph.get_or_init(|| {
            let first = &self.gpus[gpus[0]];
            let has_steps = gpus.iter().all(|&at| !self.gpus[at].steps().is_empty());
            let sample = has_steps.then(|| gains::sample(first.window, first.steps()));
            Graph::of_process(self.joined, gpus.clone(), sample.flatten())
        })
    }

    pub fn savings(&self, gpu: usize) -> &Savings<'a> {
        self.savings[gpu].get_or_init(|| {
            let own = &self.gpus[gpu];
            let busy = Busy::new(self.joined, own.gpu, own.calls());
            Savings { each: busy.savings(&own.window.union), busy }
        })
    }

    pub fn causes(&self, gpu: usize) -> Causes {
        let diagnosis = self.diagnosis.get_or_init(|| Diagnosis::new(self.joined));
        let process = self.processes.iter().position(|(gpus, _)| gpus.contains(&gpu));
        let (process, own) = (process.expect("every GPU is in one process"), &self.gpus[gpu]);
        let predictor = Predictor::new(self.graph(process), gpu, own.window, own.steps());
        let all = self.processes[process].0.iter().map(|&at| &self.savings(at).each[..]);
        let Savings { busy, each } = self.savings(gpu);
        let faster = diagnosis.faster_kernels(busy, (each, &Vec::from_iter(all)), &predictor);
        diagnosis.causes(own.gpu, predictor, faster)
    }
}
