//! A data-parallel training loop: load, copy, forward, backward with all-reduce, optimiser.

use std::io::{self, Write};

use crate::Fault;
use crate::machine::{Machine, Work};
use crate::writer::Writer;

pub(crate) const DATA_LOADER: &str =
    "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__";
pub(crate) const GEMM: &str = "sim_gemm_bf16_128x128_tn";
pub(crate) const GEMM_BACKWARD: &str = "sim_gemm_bf16_128x256_nt";
const ATTENTION: &str = "void sim::attention_forward<128, true>(sim::AttentionParams)";
const ATTENTION_BACKWARD: &str = "void sim::attention_backward<128, true>(sim::AttentionParams)";
const GELU: &str =
    "void sim::elementwise_kernel<4, sim::GeluFunctor<float> >(int, sim::GeluFunctor<float>)";
pub(crate) const ADAM: &str =
    "void sim::multi_tensor_apply_kernel<sim::AdamFunctor<float> >(sim::AdamFunctor<float>)";
const ALL_REDUCE: &str = "ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevComm*)";

/// The settings of a simulated job. The default is the embedded sample.
#[derive(Clone, Debug)]
pub struct Job {
    pub seed: u64,
    pub steps: u32,
    pub layers: u32,
    pub device: u32,
    pub rank: u32,
    /// How far each duration may stray from its setting, either way.
    pub noise_percent: u64,
    /// The CPU's wait for a batch.
    pub data_wait_ns: u64,
    /// The CPU's time in an operator, besides the launch.
    pub operator_ns: u64,
    /// A forward matrix multiplication; the other kernels are in proportion.
    pub gemm_ns: u64,
    /// One layer's all-reduce; 0 for a job on one GPU.
    pub all_reduce_ns: u64,
    /// Whether the CPU waits for the GPU at the end of each step.
    pub synchronous: bool,
    /// Python's own time in each layer of the forward pass.
    pub python_ns: u64,
    pub fault: Option<Fault>,
}

impl Default for Job {
    fn default() -> Self {
        Self {
            seed: 1,
            steps: 4,
            layers: 12,
            device: 0,
            rank: 0,
            noise_percent: 10,
            data_wait_ns: 9_000_000,
            operator_ns: 20_000,
            gemm_ns: 400_000,
            all_reduce_ns: 1_500_000,
            synchronous: true,
            python_ns: 0,
            fault: None,
        }
    }
}

/// What a correct analysis finds.
#[derive(Clone, Debug)]
pub struct Truth {
    pub steps: Vec<StepTruth>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StepTruth {
    pub time_ns: u64,
    pub host_time_ns: u64,
    pub kernel_count: u64,
    pub compute_ns: u64,
    pub comm_ns: u64,
    pub exposed_comm_ns: u64,
    pub exposed_copy_ns: u64,
}

impl Job {
    /// One GPU that hardly ever waits.
    pub fn healthy() -> Self {
        Self {
            steps: 8,
            data_wait_ns: 20_000,
            all_reduce_ns: 0,
            python_ns: 300_000,
            ..Self::default()
        }
    }

    /// Streams the trace to `out`, so that it can be larger than memory.
    pub fn write(&self, out: impl Write) -> io::Result<Truth> {
        let job = format!(r#""distributedInfo": {{"backend": "nccl", "rank": {}}}"#, self.rank);
        let writer = Writer::begin(out, self.device, job)?;
        let mut machine = Machine::new(writer, self.device, self.seed, self.noise_percent);
        let steps = (1..=self.steps)
            .map(|number| machine.step(number, |machine| self.step(number, machine)));
        let truth = Truth { steps: steps.collect::<io::Result<_>>()? };
        machine.finish()?;
        Ok(truth)
    }

    pub fn simulate(&self) -> (Vec<u8>, Truth) {
        let mut trace = Vec::new();
        let truth = self.write(&mut trace).expect("writing to memory cannot fail");
        (trace, truth)
    }

    fn step(&self, number: u32, machine: &mut Machine<impl Write>) -> io::Result<()> {
        let gemm = self.gemm_ns;
        if let Some(fault) = self.fault {
            fault.play(number, machine)?;
        }
        machine.range("user_annotation", DATA_LOADER, |machine| {
            machine.spend(self.data_wait_ns);
            Ok(())
        })?;
        self.operator(
            machine,
            "aten::copy_",
            Work::Copy,
            "Memcpy HtoD (Pinned -> Device)",
            gemm / 8,
        )?;
        for _ in 0..self.layers {
            self.operator(machine, "aten::mm", Work::Compute, GEMM, gemm)?;
            self.operator(
                machine,
                "aten::scaled_dot_product_attention",
                Work::Compute,
                ATTENTION,
                gemm / 2,
            )?;
            self.operator(machine, "aten::gelu", Work::Compute, GELU, gemm / 8)?;
            if self.fault == Some(Fault::HostSync) {
                machine.range("cpu_op", "aten::item", Machine::synchronise)?;
            }
            machine.spend(self.python_ns);
        }
        for _ in 0..self.layers {
            self.operator(
                machine,
                "ScaledDotProductAttentionBackward0",
                Work::Compute,
                ATTENTION_BACKWARD,
                gemm,
            )?;
            self.operator(machine, "MmBackward0", Work::Compute, GEMM_BACKWARD, gemm * 2)?;
            if self.all_reduce_ns > 0 {
                self.operator(
                    machine,
                    "c10d::allreduce_",
                    Work::Comm,
                    ALL_REDUCE,
                    self.all_reduce_ns,
                )?;
            }
        }
        machine.wait_for_comm();
        machine.range("user_annotation", "Optimizer.step#AdamW.step", |machine| {
            self.operator(machine, "aten::_fused_adamw_", Work::Compute, ADAM, gemm * 3)
        })?;
        if self.synchronous {
            machine.range("cpu_op", "aten::item", Machine::synchronise)?;
        }
        Ok(())
    }

    fn operator(
        &self,
        machine: &mut Machine<impl Write>,
        operator: &str,
        work: Work,
        name: &str,
        ns: u64,
    ) -> io::Result<()> {
        machine.range("cpu_op", operator, |machine| {
            machine.spend(self.operator_ns);
            machine.launch(work, name, ns)
        })
    }
}
