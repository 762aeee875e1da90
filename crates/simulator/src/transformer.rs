//! Inference on a busy A100, with shapes, modules and source. Each fault swaps a good kernel for bad ones.

use std::io::{self, Write};

use crate::Truth;
use crate::machine::Machine;
use crate::names::{ATTENTION, DATA_LOADER, GEMM};
use crate::writer::Writer;

const GPU: &str = "NVIDIA A100-SXM4-80GB";
const STEPS: u32 = 5;
const LAYERS: u32 = 4;
const BLOCKS: u32 = 1024;
const BF16: &str = "c10::BFloat16";
const EAGER: &str = "void at::native::vectorized_elementwise_kernel<4, sim::MulFunctor>(int)";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelFault {
    UnfusedAttention,
    UnfusedElementwise,
    UnalignedGemm,
    NoTensorCores,
    SmallGrid,
    SlowOperator,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Transformer {
    pub seed: u64,
    pub fault: Option<KernelFault>,
    /// The CPU's wait for a batch, if it has a loader.
    pub data_wait_ns: Option<u64>,
}

/// Contiguous tensors of one type, and then values.
fn inputs(element: &str, tensors: &[&[u64]], values: &[&str]) -> String {
    let strides = |dims: &&[u64]| {
        Vec::from_iter((1..=dims.len()).map(|at| dims[at..].iter().product::<u64>()))
    };
    let dims = Vec::from_iter(
        tensors.iter().map(|it| it.to_vec()).chain(values.iter().map(|_| Vec::new())),
    );
    let types =
        Vec::from_iter(tensors.iter().map(|_| element).chain(values.iter().map(|_| "Scalar")));
    let values = Vec::from_iter(tensors.iter().map(|_| "").chain(values.iter().copied()));
    let strides = Vec::from_iter(tensors.iter().map(strides));
    format!(
        r#""Input Dims": {dims:?}, "Input Strides": {strides:?}, "Input type": {types:?}, "Concrete Inputs": {values:?}"#
    )
}

impl Transformer {
    pub fn simulate(&self) -> (Vec<u8>, Truth) {
        let mut trace = Vec::new();
        let truth = self.write(&mut trace).expect("writing to memory cannot fail");
        (trace, truth)
    }

    fn write(&self, out: impl Write) -> io::Result<Truth> {
        let writer = Writer::begin_on(out, (0, GPU), r#""with_stack": 1"#)?;
        let mut machine = Machine::new(writer, 0, self.seed, 3);
        let step = |machine: &mut Machine<_>| {
            if let Some(wait_ns) = self.data_wait_ns {
                machine.range("user_annotation", DATA_LOADER, |machine| {
                    machine.spend(wait_ns);
                    Ok(())
                })?;
            }
            for layer in 0..LAYERS {
                module(machine, ("Block", layer, 70), |machine| {
                    module(machine, ("Attention", layer, 20), |machine| self.attention(machine))?;
                    module(machine, ("Mlp", layer, 50), |machine| self.mlp(machine))
                })?;
            }
            machine.synchronise()
        };
        let truth = Truth {
            steps: (1..=STEPS)
                .map(|number| machine.step(number, step))
                .collect::<io::Result<_>>()?,
        };
        machine.finish()?;
        Ok(truth)
    }

    fn attention(&self, machine: &mut Machine<impl Write>) -> io::Result<()> {
        let (operator, norm) = ("aten::native_layer_norm", inputs(BF16, &[&[8192, 2048]], &[]));
        let (blocks, ns) = if self.fault == Some(KernelFault::SmallGrid) {
            (8, 300_000)
        } else {
            (BLOCKS, 45_000)
        };
        machine.operator((operator, &norm), "sim_layer_norm", blocks, ns)?;
        if self.fault != Some(KernelFault::UnfusedAttention) {
            let heads: &[u64] = &[4, 16, 2048, 128];
            let fused = inputs(BF16, &[heads; 3], &["0.", "False"]);
            let ns =
                if self.fault == Some(KernelFault::SlowOperator) { 4_000_000 } else { 1_200_000 };
            return machine.operator(
                ("aten::_scaled_dot_product_flash_attention", &fused),
                ATTENTION,
                BLOCKS,
                ns,
            );
        }
        let [heads, keys, scores]: [&[u64]; 3] =
            [&[64, 2048, 128], &[64, 128, 2048], &[64, 2048, 2048]];
        machine.operator(
            ("aten::bmm", &inputs(BF16, &[heads, keys], &[])),
            GEMM,
            BLOCKS,
            650_000,
        )?;
        machine.operator(
            ("aten::mul", &inputs(BF16, &[scores], &["2"])),
            EAGER,
            BLOCKS,
            650_000,
        )?;
        machine.operator(
            ("aten::_softmax", &inputs(BF16, &[scores], &["-1"])),
            "sim_softmax",
            BLOCKS,
            900_000,
        )?;
        machine.operator(("aten::bmm", &inputs(BF16, &[scores, heads], &[])), GEMM, BLOCKS, 650_000)
    }

    fn mlp(&self, machine: &mut Machine<impl Write>) -> io::Result<()> {
        let (element, width, kernel, ns) = match self.fault {
            Some(KernelFault::UnalignedGemm) => (BF16, 8191, "sim_gemm_bf16_align1", 5_000_000),
            Some(KernelFault::NoTensorCores) => ("float", 8192, "sim_sgemm_128x64_tn", 16_000_000),
            _ => (BF16, 8192, GEMM, 1_400_000),
        };
        machine.operator(
            ("aten::mm", &inputs(element, &[&[8192, 2048], &[2048, width]], &[])),
            kernel,
            BLOCKS,
            ns,
        )?;
        let hidden = inputs(BF16, &[&[8192, width]], &["2"]);
        let count = if self.fault == Some(KernelFault::UnfusedElementwise) { 4 } else { 1 };
        (0..count)
            .try_for_each(|_| machine.operator(("aten::mul", &hidden), EAGER, BLOCKS, 170_000))
    }
}

/// A module of a class, with its number and the line of its `forward`.
fn module<W: Write>(
    machine: &mut Machine<W>,
    (class, number, line): (&str, u32, u32),
    body: impl FnOnce(&mut Machine<W>) -> io::Result<()>,
) -> io::Result<()> {
    machine.range("python_function", &format!("nn.Module: {class}_{number}"), |machine| {
        machine.spend(1_000);
        machine.range("python_function", &format!("model.py({line}): forward"), |machine| {
            machine.spend(1_000);
            body(machine)
        })
    })
}
