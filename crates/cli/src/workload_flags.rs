//! The flags that describe a training job, for throughput and MFU.

use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result};
use clap::Args;
use kerntime_logs::training::{Workload, from_model_config};
use kerntime_logs::typed::parse_count;
use kerntime_roofline::peaks::PRECISIONS;

use crate::inputs::read_settings;

#[derive(Args)]
#[command(next_help_heading = crate::help::FOR_TRAINING_LOGS)]
pub struct WorkloadFlags {
    /// The GPUs of the whole job
    #[arg(long, value_name = "N")]
    gpus: Option<u64>,
    /// Samples in one step, over all GPUs
    #[arg(long, value_name = "N", conflicts_with = "batch_per_gpu")]
    global_batch: Option<u64>,
    /// Samples in one step, for each GPU
    #[arg(long, value_name = "N")]
    batch_per_gpu: Option<u64>,
    /// Tokens in one sample
    #[arg(long, value_name = "N")]
    seq_len: Option<u64>,
    /// A Hugging Face config.json, for the next three
    #[arg(long, value_name = "FILE")]
    model_config: Option<PathBuf>,
    /// The parameters that a token passes through, such as 8.03B
    #[arg(long, value_name = "N", value_parser = parse_count)]
    parameters: Option<u64>,
    /// The model's transformer layers
    #[arg(long, value_name = "N")]
    layers: Option<u64>,
    /// The width of its attention
    #[arg(long, value_name = "N")]
    hidden_size: Option<u64>,
    /// Training FLOPs for one token, in place of the model's shape
    #[arg(long, value_name = "N")]
    flops_per_token: Option<f64>,
    /// The GPU as nvidia-smi names it, for its peak
    #[arg(long, value_name = "NAME")]
    gpu_name: Option<String>,
    /// The precision whose peak counts [default: bf16]
    #[arg(long, value_name = "NAME", value_parser = PRECISIONS, ignore_case = true)]
    precision: Option<String>,
    /// One GPU's dense peak, in place of the built-in one
    #[arg(long, value_name = "TFLOPS")]
    peak_tflops: Option<f64>,
    /// The GPU's clocks.max.sm, for MFU at the configured clock
    #[arg(long, value_name = "MHZ")]
    max_sm_clock_mhz: Option<u64>,
    /// Leave out this many steps of a log or an attempt [default: until they are stable]
    #[arg(long, value_name = "N")]
    warmup: Option<u64>,
    /// Find the best setting for each value of these [default: GPU, model, sequence and GPU count]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    group_by: Option<Vec<String>>,
}

impl WorkloadFlags {
    pub fn workload(&self) -> Result<Workload> {
        let flags = Workload {
            gpus: self.gpus,
            global_batch: self.global_batch,
            batch_per_gpu: self.batch_per_gpu,
            seq_len: self.seq_len,
            parameters: self.parameters,
            layers: self.layers,
            hidden_size: self.hidden_size,
            flops_per_token: self.flops_per_token,
            gpu_name: self.gpu_name.clone(),
            precision: self.precision.as_deref().map(str::to_ascii_lowercase),
            peak_tflops: self.peak_tflops,
            max_sm_clock_mhz: self.max_sm_clock_mhz,
            warmup: self.warmup,
            group_by: self.group_by.clone(),
        };
        flags.check().map_err(Error::msg)?;
        let shape = self.model_config.as_deref().map(model_shape).transpose()?;
        Ok(flags.or(&shape.unwrap_or_default()))
    }
}

pub fn model_shape(path: &Path) -> Result<Workload> {
    let shape = read_settings(path).and_then(|json| from_model_config(&json).map_err(Error::msg));
    shape.with_context(|| path.display().to_string())
}
