//! One run of one setting, in the same shape whether a sweep, a log or a table told of it.

use kerntime_notice::{Code, Message, Notice};
use kerntime_roofline::peaks;
use serde::{Deserialize, Serialize};

use super::logs::median_over;
use super::recorded::{slowest_of, split_of};
use super::{
    AttemptRecord, Ending, LoggedStep, Mfu, OutOfMemory, Recorded, Settings, Split, StepStatistics,
    Throughput, TrainingLog, Utilization, Workload, steps,
};

/// One run of one setting. Only a complete one has steps, throughput and MFU.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Attempt {
    /// The name of its folder, its log, or its row or run in a published table.
    pub id: String,
    pub settings: Settings,
    /// Counted from 1.
    pub repeat: Option<u32>,
    pub outcome: Ending,
    pub exit_status: Option<i32>,
    /// In the form of RFC 3339.
    pub started: Option<String>,
    pub duration_ns: Option<u64>,
    pub out_of_memory: Option<OutOfMemory>,
    /// Why it is not complete, in the words of its log.
    pub error: Option<String>,
    /// The files that it was read from.
    pub files: Vec<String>,
    /// Which of the report's `training_logs` holds its steps.
    pub log_sha256: Option<String>,
    /// All that is known of the job, from flags, the log, the settings and NVML, in that order.
    pub workload: Workload,
    pub steps: Option<StepStatistics>,
    pub throughput: Throughput,
    pub mfu: Option<Mfu>,
    /// What MFU lacks, for people.
    pub mfu_unavailable: Option<String>,
    /// The median of what the framework printed, by its own formula.
    pub reported_tflops_per_gpu: Option<f64>,
    /// The last loss.
    pub loss: Option<f64>,
    /// Of the fullest GPU, as is the next.
    pub peak_allocated_bytes: Option<u64>,
    pub peak_reserved_bytes: Option<u64>,
    /// Of one GPU.
    pub memory_total_bytes: Option<u64>,
    pub utilization_percent: Option<Utilization>,
    pub split: Option<Split>,
    pub warnings: Vec<Notice>,
}

impl Attempt {
    pub(super) fn of_log(log: &TrainingLog) -> Self {
        let mut attempt = Self {
            id: log.file.clone(),
            outcome: log.out_of_memory.as_ref().map_or(Ending::Complete, |_| Ending::OutOfMemory),
            out_of_memory: log.out_of_memory.clone(),
            workload: log.given.clone().or(&log.workload),
            ..Self::default()
        };
        attempt.measure(Some(log), &[]);
        attempt.warn_of_conflicts(&log.given);
        attempt
    }

    /// `given` overrides what the sweep was told.
    pub fn of_record(
        record: &AttemptRecord,
        given: &Workload,
        log: Option<&TrainingLog>,
        gpus: &[&Recorded],
    ) -> Self {
        let flags = given.clone().or(&record.stated);
        let told = log.into_iter().fold(flags.clone(), |told, log| told.or(&log.workload));
        let traced = Workload {
            gpus: gpus.iter().find_map(|gpu| gpu.world_size),
            gpu_name: gpus.iter().find_map(|gpu| gpu.gpu_name).map(str::to_owned),
            ..Workload::default()
        };
        let named = Workload::named_by(&record.settings);
        let is_batch_assumed = told.global_batch.or(told.batch_per_gpu).is_none()
            && named.batch_per_gpu.is_some()
            && !record.settings.contains_key("batch_per_gpu")
            && !log.is_some_and(|log| log.steps.iter().any(LoggedStep::counts_its_work));
        let mut workload = told.or(&named).or(&traced);
        // The clock of this host's GPU says nothing of another kind.
        let names = workload.gpu_name.as_deref().zip(record.observed.gpu_name.as_deref());
        if names.is_none_or(|(told, seen)| peaks::is_same_gpu(told, seen)) {
            workload = workload.or(&record.observed);
        }
        workload.gpus = workload.gpus.or(Some(gpus.len() as u64).filter(|&count| count > 0));
        let mut attempt = Self {
            id: record.id.clone(),
            settings: record.settings.clone(),
            repeat: Some(record.repeat),
            outcome: record.outcome,
            exit_status: Some(record.exit_status),
            started: Some(record.started.clone()),
            duration_ns: Some(record.duration_ns),
            out_of_memory: record.out_of_memory.clone(),
            error: record.error.clone(),
            workload,
            memory_total_bytes: record.memory_total_bytes,
            utilization_percent: record.utilization_percent,
            ..Self::default()
        };
        attempt.measure(log, gpus);
        attempt.warn_of_conflicts(&flags);
        attempt.warn(
            Code::BatchTakenPerGpu,
            is_batch_assumed && attempt.workload.gpus > Some(1),
            "The parameter for the batch was taken to count samples for each GPU. If it counts them over all GPUs, name it global_batch; if not, batch_per_gpu.",
        );
        attempt.warn(
            Code::TraceWarnings,
            attempt.outcome == Ending::Complete && gpus.iter().any(|gpu| gpu.has_warnings),
            "The trace has warnings, which `kerntime report --full` shows.",
        );
        attempt.warn(
            Code::NoTrace,
            record.recorded && attempt.outcome == Ending::Complete && gpus.is_empty(),
            "--record gave no trace with GPU work; the end of the log says why.",
        );
        let is_simulated = gpus.iter().any(|gpu| gpu.is_simulated);
        attempt.warn(Code::Simulated, is_simulated, "The trace is simulated, not measured.");
        attempt
    }

    /// For people; `None` if it is complete.
    pub fn why_not_complete(&self) -> Option<String> {
        let status = self.exit_status.filter(|_| self.outcome == Ending::Failed);
        let status = status.map(|status| format!(" with status {status}")).unwrap_or_default();
        let detail = match self.outcome {
            Ending::Complete => return None,
            Ending::OutOfMemory => self.out_of_memory.as_ref().and_then(OutOfMemory::in_words),
            Ending::TimedOut => self.error.as_ref().map(|line| format!("it last said: {line}")),
            Ending::Failed => self.error.clone(),
        };
        let detail = detail.map(|detail| format!(": {detail}")).unwrap_or_default();
        Some(format!("{}{status}{detail}", self.outcome.in_words()))
    }

    fn warn_of_conflicts(&mut self, flags: &Workload) {
        if let Some(flag) = flags.contradicted_by(&self.settings) {
            let message = format!(
                "The value for {flag} is used, though the sweep's parameter says otherwise; give only one of the two."
            );
            self.warn(Code::SettingOverridden, true, Message::own(message));
        }
        let batches = [
            (flags.global_batch, self.throughput.samples_per_step),
            (flags.batch_per_gpu, self.throughput.samples_per_step_per_gpu),
        ];
        let differs = |(told, used): &(Option<u64>, Option<f64>)| {
            told.zip(*used).is_some_and(|(told, used)| told as f64 != used)
        };
        self.warn(
            Code::BatchOverridden,
            batches.iter().any(differs),
            "The log's steps count another batch than the one given, and their count is used.",
        );
    }

    fn measure(&mut self, log: Option<&TrainingLog>, gpus: &[&Recorded]) {
        if let Some(log) = log {
            self.files.push(log.file.clone());
            self.log_sha256 = Some(log.sha256.clone());
            self.loss = log.last_loss;
            self.peak_allocated_bytes = log.peak_allocated_bytes;
            self.peak_reserved_bytes = log.peak_reserved_bytes;
            self.warnings.clone_from(&log.warnings);
        }
        for gpu in gpus {
            self.files.push(gpu.file.to_owned());
            self.peak_allocated_bytes = self.peak_allocated_bytes.max(gpu.peak_allocated_bytes);
            self.peak_reserved_bytes = self.peak_reserved_bytes.max(gpu.peak_reserved_bytes);
        }
        self.files.dedup();
        if self.outcome != Ending::Complete {
            // Its outcome already says that it ended badly.
            self.warnings.retain(|it| !it.is(Code::EndsInError) && !it.is(Code::CutFile));
            return;
        }
        let recovered =
            "A complete attempt's log says that memory ran out; it may have done less work.";
        self.warn(Code::CompleteWithOom, self.out_of_memory.is_some(), recovered);

        let traced = slowest_of(gpus);
        let steps = log.map(|log| &log.steps).filter(|steps| !steps.is_empty()).unwrap_or(&traced);
        let measured = self.leave_out_warmup(steps);
        if measured.is_empty() {
            return;
        }
        self.reported_tflops_per_gpu = median_over(measured, |step| step.tflops_per_gpu);
        self.throughput = self.throughput_in(measured);
        self.split = split_of(gpus, self.warmup_of(&traced).0);
        let has_samples = self.throughput.samples_per_second_per_gpu.is_some();
        let mfu = Mfu::new(&self.workload, self.throughput.tokens_per_second_per_gpu, has_samples);
        self.warn(
            Code::MfuAbovePeak,
            mfu.as_ref().is_ok_and(|mfu| mfu.ratio > 1.0),
            "MFU is above 100%; check the number of GPUs, the batch, the model's shape and the peak.",
        );
        (self.mfu, self.mfu_unavailable) = (mfu.clone().ok(), mfu.err());
    }

    fn warmup_of(&self, steps: &[LoggedStep]) -> (usize, Option<bool>) {
        // A rate stands in for a time that is not known, and torchtitan's first line has none.
        let has_rates = steps.iter().all(|step| step.tokens_per_second_per_gpu.is_some());
        let length = |step: &LoggedStep| match step.tokens_per_second_per_gpu {
            Some(rate) if has_rates => Some(1.0 / rate),
            _ => Some(step.time_ns? as f64),
        };
        match self.workload.warmup {
            Some(count) => (usize::try_from(count).unwrap_or(usize::MAX).min(steps.len()), None),
            None => steps::warmup(&Vec::from_iter(steps.iter().filter_map(length))),
        }
    }

    fn leave_out_warmup<'a>(&mut self, steps: &'a [LoggedStep]) -> &'a [LoggedStep] {
        let (warmup, stable) = self.warmup_of(steps);
        let measured = &steps[warmup..];
        let times = Vec::from_iter(measured.iter().filter_map(|step| Some(step.time_ns? as f64)));
        self.steps = StepStatistics::new(&times, warmup, stable);
        self.warn(
            Code::ShortRun,
            stable.is_none() && self.workload.warmup.is_none() && !steps.is_empty(),
            "With under 16 steps, warm-up cannot be told apart, so every step counts. Run more, or give --warmup.",
        );
        self.warn(
            Code::NeverStable,
            stable == Some(false),
            "The step time never settled, so the first half of the steps, 50 at most, was taken as warm-up.",
        );
        self.warn(
            Code::AllWarmup,
            measured.is_empty() && !steps.is_empty(),
            "--warmup leaves no step to measure.",
        );
        measured
    }

    pub(super) fn warn(&mut self, code: Code, applies: bool, message: impl Into<Message>) {
        self.warnings.extend(Notice::if_any(code, applies.into(), message));
    }
}
