//! The code of every warning. A name that was released never changes.

macro_rules! codes {
    ($($code:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Code {
            $($code,)*
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$code,)*];

            /// Its name in JSON.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$code => $name,)*
                }
            }
        }
    };
}

codes! {
    // What the reader of a trace repaired or dropped.
    CutFile "cut_file",
    CutMetadata "cut_metadata",
    CutCompression "cut_compression",
    UnreadableText "unreadable_text",
    TrailingData "trailing_data",
    UntimedEvents "untimed_events",
    WorkWithoutDevice "work_without_device",
    SpoiltFields "spoilt_fields",
    ImpossibleTimes "impossible_times",
    RepeatedRecords "repeated_records",
    OtherClock "other_clock",
    UnknownCategories "unknown_categories",
    BareWords "bare_words",
    UnescapedQuotes "unescaped_quotes",
    UnescapedBackslashes "unescaped_backslashes",
    ControlCharacters "control_characters",
    InvalidUnicode "invalid_unicode",
    MissingValues "missing_values",
    MisplacedCommas "misplaced_commas",
    DecimalCommas "decimal_commas",
    StringTimestamps "string_timestamps",
    ByteOrderMark "byte_order_mark",
    Utf16 "utf16",

    // What the profiler failed to record, or recorded oddly.
    NoGpuWork "no_gpu_work",
    CaptureCutShort "capture_cut_short",
    DroppedRecords "dropped_records",
    LaunchesWithoutKernels "launches_without_kernels",
    StrayTimestamps "stray_timestamps",
    RanksShareDevice "ranks_share_device",
    ProcessesShareDevice "processes_share_device",
    OpaqueGraphs "opaque_graphs",
    AmbiguousLaunches "ambiguous_launches",
    WorkBeforeLaunch "work_before_launch",

    // Predictions.
    Predicted "predicted",
    CommIncludesWaiting "comm_includes_waiting",
    NoStreamWaits "no_stream_waits",
    CannotOverlap "cannot_overlap",

    // Results of a trace that could mislead.
    RatioIsLowerBound "ratio_is_lower_bound",
    WaitBeforeWindow "wait_before_window",
    WorkWithoutLaunch "work_without_launch",
    RecordsStop "records_stop",
    EmptySteps "empty_steps",
    NoKernels "no_kernels",
    OnlyCommunication "only_communication",
    KernelsOutsideSteps "kernels_outside_steps",
    StepsInOtherProcess "steps_in_other_process",
    WarmUpStep "warm_up_step",
    StubStep "stub_step",
    StepsNotRecorded "steps_not_recorded",
    StepsStillQueued "steps_still_queued",
    WorkOutsideWindow "work_outside_window",

    // The view of a job.
    MissingRanks "missing_ranks",
    LoneCaptures "lone_captures",
    RanksNotMatched "ranks_not_matched",
    UnmatchedCollectives "unmatched_collectives",
    InferredRanks "inferred_ranks",
    InferredGroups "inferred_groups",

    // Benchmarks of collectives, telemetry and summaries of acceptance.
    UnnamedCollective "unnamed_collective",
    WrongBandwidth "wrong_bandwidth",
    UnevenHosts "uneven_hosts",
    BrokenRows "broken_rows",
    GpuFault "gpu_fault",
    GpusNotToldApart "gpus_not_told_apart",
    MigInstances "mig_instances",
    ImpossibleSamples "impossible_samples",
    DoubtfulClaim "doubtful_claim",

    // Training logs.
    DamagedLines "damaged_lines",
    RepeatedSteps "repeated_steps",
    LossNotFinite "loss_not_finite",
    EndsInError "ends_in_error",
    AppendedRun "appended_run",

    // Attempts and sweeps.
    BatchTakenPerGpu "batch_taken_per_gpu",
    BatchOverridden "batch_overridden",
    BatchVaries "batch_varies",
    TokensDifferFromBatch "tokens_differ_from_batch",
    GpusDisagree "gpus_disagree",
    SettingOverridden "setting_overridden",
    TraceWarnings "trace_warnings",
    NoTrace "no_trace",
    Simulated "simulated",
    CompleteWithOom "complete_with_oom",
    MfuAbovePeak "mfu_above_peak",
    ShortRun "short_run",
    NeverStable "never_stable",
    AllWarmup "all_warmup",
    LogChanged "log_changed",
    LogMissing "log_missing",
    Unfinished "unfinished",
    SweepsPooled "sweeps_pooled",
    UnknownGroup "unknown_group",

    // Published tables.
    DoesNotRecompute "does_not_recompute",
    StepsSummedOverRanks "steps_summed_over_ranks",
    IdleMeanAboveP95 "idle_mean_above_p95",
    RatesIncludeSetup "rates_include_setup",
    LatestIsNotNewest "latest_is_not_newest",
    ParametersCountedTwice "parameters_counted_twice",
    MixedBatchUnits "mixed_batch_units",
    AsStated "as_stated",

    // Comparisons.
    DifferentGpus "different_gpus",
    DifferentWindows "different_windows",
    DifferentSteps "different_steps",
    DifferentBatches "different_batches",
    DifferentJobs "different_jobs",
    DifferentMethods "different_methods",
    DifferentRuns "different_runs",
    SimulatedAndReal "simulated_and_real",
    UnmatchedGpus "unmatched_gpus",
    UnmatchedRuns "unmatched_runs",
    UnreadFiles "unread_files",
    AttemptNotPassed "attempt_not_passed",
}

impl Code {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.as_str() == name)
    }
}
