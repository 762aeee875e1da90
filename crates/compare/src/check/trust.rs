//! What each warning means for a verdict. The match has no wildcard, so a new code does not
//! compile until it is decided here.

use std::collections::BTreeSet;

use kerntime_analysis::{Analysis, WindowSource};
use kerntime_logs::training::Ending;
use kerntime_notice::{Code, Notice};
use kerntime_report::Report;

use super::Defect;

const LOST_PERCENT: u64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Trust {
    /// Every number that a rule can name still means what it says.
    Harmless,
    /// The input is unusable, unless `--allow` names the defect.
    Defect(Defect),
    /// The same, for a GPU that is not measured over steps.
    DefectWithoutSteps(Defect),
    /// Its count may be kernels that are missing from the numbers.
    LostKernels,
    /// It repeats a fact that has a check of its own, such as an attempt's outcome.
    CheckedElsewhere,
}

fn trust(notice: &Notice) -> Trust {
    use Code::*;
    let Some(code) = notice.known_code() else { return Trust::Defect(Defect::UnknownWarnings) };
    match code {
        NoGpuWork | NoKernels | KernelsOutsideSteps | NoTrace => Trust::Defect(Defect::NoGpuWork),
        StepsNotRecorded | RecordsStop => Trust::Defect(Defect::LostKernels),
        WorkOutsideWindow | EmptySteps => Trust::Defect(Defect::PartialWindow),
        // The GPU had not reached them, so nothing is missing from the time that was recorded.
        StepsStillQueued => Trust::Harmless,
        RatioIsLowerBound | OnlyCommunication => Trust::Defect(Defect::LowerBound),
        // One wrong timestamp stretches a window that reaches from the first event to the last.
        StrayTimestamps => Trust::DefectWithoutSteps(Defect::LowerBound),
        CutFile | CutMetadata | CutCompression | CaptureCutShort | UnreadableText => {
            Trust::Defect(Defect::CutTrace)
        }
        // What was ignored may be a second trace, and one spoilt event may be a step's marker.
        TrailingData | SpoiltFields => Trust::Defect(Defect::CutTrace),
        LaunchesWithoutKernels | DroppedRecords | UntimedEvents | WorkWithoutDevice => {
            Trust::LostKernels
        }
        ImpossibleTimes | UnknownCategories => Trust::LostKernels,
        // The markers of the steps were among what was dropped.
        OtherClock => Trust::Defect(Defect::CutTrace),
        // All the work is counted, and counted once.
        RepeatedRecords | WorkWithoutLaunch => Trust::Harmless,
        // One rank's work fills the gaps of another's, so a slow GPU looks busy.
        RanksShareDevice | AmbiguousLaunches => Trust::Defect(Defect::MergedRanks),
        ProcessesShareDevice => Trust::Defect(Defect::MergedRanks),
        // Gaps and communication within a graph count as compute.
        OpaqueGraphs => Trust::Defect(Defect::LostKernels),
        MissingRanks | LoneCaptures | UnmatchedGpus => Trust::Defect(Defect::MissingRanks),
        Unfinished | UnmatchedRuns => Trust::Defect(Defect::MissingRuns),
        LogChanged | LogMissing => Trust::Defect(Defect::UnreadLogs),
        UnreadFiles => Trust::Defect(Defect::UnreadFiles),
        DoesNotRecompute | MfuAbovePeak => Trust::Defect(Defect::WrongNumbers),
        DifferentGpus | DifferentWindows | DifferentSteps | DifferentBatches | DifferentJobs
        | DifferentMethods | DifferentRuns | SimulatedAndReal => {
            Trust::Defect(Defect::Incomparable)
        }

        // These decide the verdict of their attempt. In telemetry, a broken row is one lost sample.
        EndsInError | LossNotFinite | AppendedRun | UnevenHosts | WrongBandwidth | BrokenRows
        | DoubtfulClaim | AttemptNotPassed => Trust::CheckedElsewhere,
        // No prediction is judged at all.
        Predicted | CommIncludesWaiting | NoStreamWaits | CannotOverlap => Trust::CheckedElsewhere,
        // By `has_faults`, and by the warnings of the trace itself.
        GpuFault | TraceWarnings => Trust::CheckedElsewhere,

        // Repairs that lose nothing. One that touches a number is also `SpoiltFields`.
        BareWords | UnescapedQuotes | UnescapedBackslashes | ControlCharacters | InvalidUnicode
        | MissingValues | MisplacedCommas | DecimalCommas | StringTimestamps | ByteOrderMark
        | Utf16 => Trust::Harmless,
        // These say how the window or the steps were chosen; all that is in them is counted.
        WaitBeforeWindow | StepsInOtherProcess | WarmUpStep | StubStep | ShortRun | NeverStable
        | AllWarmup | DamagedLines | RepeatedSteps => Trust::Harmless,
        // Only blame is affected: the causes of idle time, stragglers and the best setting.
        WorkBeforeLaunch | RanksNotMatched | UnmatchedCollectives | InferredGroups
        | InferredRanks | UnknownGroup => Trust::Harmless,
        // These name what was assumed where the input does not say, or says two things.
        UnnamedCollective
        | GpusNotToldApart
        | MigInstances
        | BatchTakenPerGpu
        | BatchOverridden
        | BatchVaries
        | TokensDifferFromBatch
        | GpusDisagree
        | SettingOverridden
        | SweepsPooled
        | Simulated => Trust::Harmless,
        // They are left out, and a rule on a quantity without a sample cannot pass.
        ImpossibleSamples => Trust::Harmless,
        // The verdict is marked so too.
        AsStated => Trust::Harmless,
        // The job itself said that it succeeded, as one does that tries a smaller batch.
        CompleteWithOom => Trust::Harmless,
        // The conventions of a published table, whose cells do follow from its own formulas.
        StepsSummedOverRanks
        | IdleMeanAboveP95
        | RatesIncludeSetup
        | LatestIsNotNewest
        | ParametersCountedTwice
        | MixedBatchUnits => Trust::Harmless,
    }
}

/// The first reason for each defect that `notices` raise.
fn defects<'a>(
    notices: impl IntoIterator<Item = &'a Notice>,
    has_steps: bool,
) -> Vec<(Defect, String)> {
    let mut defects = Vec::new();
    for notice in notices {
        let defect = match trust(notice) {
            Trust::Defect(defect) => defect,
            Trust::DefectWithoutSteps(defect) if !has_steps => defect,
            Trust::DefectWithoutSteps(_)
            | Trust::Harmless
            | Trust::LostKernels
            | Trust::CheckedElsewhere => continue,
        };
        let why = match defect {
            Defect::UnknownWarnings => format!(
                "This release does not know the warning `{:.60}`: {}",
                notice.code, notice.message
            ),
            _ => notice.message.clone(),
        };
        if defects.iter().all(|(earlier, _)| *earlier != defect) {
            defects.push((defect, why));
        }
    }
    defects
}

/// Each defect of one trace, with its reason.
pub(super) fn of_trace(analysis: &Analysis) -> Vec<(Defect, String)> {
    let Analysis { devices, warnings, .. } = analysis;
    let has_steps = devices
        .iter()
        .all(|device| !matches!(device.window_source, WindowSource::Events | WindowSource::Gpu));
    let mut defects = defects(warnings, has_steps);
    if devices.is_empty() && defects.iter().all(|(defect, _)| *defect != Defect::NoGpuWork) {
        defects.push((Defect::NoGpuWork, "No GPU work was recorded.".to_owned()));
    }
    let losses = warnings.iter().filter(|warning| trust(warning) == Trust::LostKernels);
    let lost = losses.map(|warning| warning.count).fold(0, u64::saturating_add);
    let all = devices.iter().map(|it| it.in_file.kernel_count).fold(lost, u64::saturating_add);
    let is_raised = defects.iter().any(|(defect, _)| *defect == Defect::LostKernels);
    if !is_raised && u128::from(lost) * 100 > u128::from(all) * u128::from(LOST_PERCENT) {
        let why =
            format!("Up to {lost} of {all} kernels were lost, which is over {LOST_PERCENT}%.");
        defects.push((Defect::LostKernels, why));
    }
    defects
}

/// Each defect of the logs, sweeps and tables of `report`: its subject, the defect and the reason.
pub(super) fn of_runs(report: &Report) -> Vec<(String, Defect, String)> {
    let mut found = Vec::new();
    let mut add = |subject: &str, defects: Vec<(Defect, String)>| {
        found.extend(defects.into_iter().map(|(defect, why)| (subject.to_owned(), defect, why)));
    };
    for (file, notices) in report.runs.notices() {
        add(file, defects(notices, true));
    }
    let benchmarks = report.benchmarks();
    for benchmark in &benchmarks {
        add(&benchmark.name, defects(&benchmark.warnings, true));
    }
    // An attempt that died leaves a cut trace, of which no number is used.
    let attempts = benchmarks.iter().flat_map(|benchmark| &benchmark.attempts);
    let complete = attempts.filter(|attempt| attempt.outcome == Ending::Complete);
    let measured = BTreeSet::from_iter(complete.flat_map(|it| &it.files));
    for trace in report.swept_traces().filter(|trace| measured.contains(&trace.file)) {
        add(&trace.file, of_trace(&trace.analysis));
    }
    found
}
