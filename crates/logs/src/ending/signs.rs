//! What one line says of a job's end. Known wordings come first, and then the forms that any
//! program uses: an exit status, a signal and an exception.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use kerntime_notice::Message;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// A process died of a fault.
    Crash,
    /// Slurm, PBS, LSF or Kubernetes ended the job.
    Scheduler,
    /// srun, mpirun, torchrun or the like gave up on its processes.
    Launcher,
    /// Some process was stopped or failed, which may have been a helper.
    Signal,
    /// The program may have caught it.
    Error,
}

impl Cause {
    /// Whether the job is over, so that any later result is another job's or was on its way.
    pub fn is_fatal(self) -> bool {
        matches!(self, Self::Crash | Self::Scheduler | Self::Launcher)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Sign {
    pub cause: Cause,
    /// In our words, to follow "the log shows".
    what: &'static str,
}

pub(super) const TRACEBACK: Sign = Sign { cause: Cause::Error, what: "a Python traceback" };

/// Each sign with its wordings, the more telling signs first.
const WORDINGS: &[(Cause, &str, &[&str])] = &[
    (
        Cause::Crash,
        "a segmentation fault",
        &["Segmentation fault", "segmentation fault", "Segmentation Fault"],
    ),
    (Cause::Crash, "a bus error", &["Bus error", "bus error"]),
    (
        Cause::Crash,
        "an abort",
        &[
            "terminate called",
            "terminating due to uncaught exception",
            "Fatal Python error",
            "Signal: Aborted",
            "double free or corruption",
            "Memory access fault by GPU",
            "free(): invalid",
            "malloc(): corrupted",
            "stack smashing detected",
            "] Check failed:",
            "Abort trap",
            "zsh: abort",
        ],
    ),
    (Cause::Crash, "a crash", &["core dumped", "Illegal instruction", "Floating point exception"]),
    (
        Cause::Crash,
        "that NCCL's watchdog gave up",
        &[
            "Watchdog caught collective",
            "watchdog thread terminated",
            "watchdog got stuck",
            "taking the entire process down",
        ],
    ),
    (
        Cause::Scheduler,
        "that the job reached its time limit",
        &[
            "DUE TO TIME LIMIT",
            "job killed: walltime",
            "TERM_RUNLIMIT",
            "longer than specified deadline",
            "longer than the specified deadline",
        ],
    ),
    (
        Cause::Scheduler,
        "that the job was preempted",
        &["DUE TO PREEMPTION", "TERM_PREEMPT", "Preempted by", "The node was low on resource"],
    ),
    (
        Cause::Scheduler,
        "that the job was killed for its memory",
        &[
            "oom-kill",
            "oom_kill",
            "OOMKilled",
            "Out of memory: Killed process",
            "TERM_MEMLIMIT",
            "Exceeded job memory limit",
        ],
    ),
    (
        Cause::Scheduler,
        "that the scheduler ended the job",
        &[
            "CANCELLED AT",
            "CANCELLED DUE",
            "CANCELLED ***",
            "DUE TO NODE FAILURE",
            "Force Terminated",
            "has been revoked",
            "PBS: job killed",
            "TERM_OWNER",
            "TERM_ADMIN",
            "TERM_CPULIMIT",
            "User defined signal",
            "BackoffLimitExceeded",
        ],
    ),
    (Cause::Launcher, "that srun lost a task", &["srun: Job step aborted", "srun: Terminating"]),
    (
        Cause::Launcher,
        "that mpirun lost a process",
        &[
            "exited on signal",
            "exited with non-zero status",
            "the job has been aborted",
            "has exited due to process rank",
            "has lost communication with a remote daemon",
            "MPI_ABORT was invoked",
            "application called MPI_Abort",
            "BAD TERMINATION",
        ],
    ),
    (
        Cause::Launcher,
        "that the launcher lost a worker",
        &[
            "ChildFailedError",
            "failed (exitcode:",
            "Root Cause (first observed failure)",
            "ProcessExitedException",
            "sigkill_handler",
        ],
    ),
    (TRACEBACK.cause, TRACEBACK.what, &["Traceback (most recent call last)"]),
    (
        Cause::Error,
        "an error of CUDA or HIP",
        &["CUDA error", "HIP error", "CUDA_ERROR_", "illegal memory access", "device-side assert"],
    ),
    (
        Cause::Error,
        "an error of NCCL",
        &["NCCL error", "NCCL Error", "NCCL timeout", "NCCL communicator was aborted"],
    ),
    (Cause::Signal, "that a process was killed", &["zsh: killed", "zsh: terminated"]),
    (Cause::Signal, "an error of srun", &["srun: error"]),
    (Cause::Signal, "an exit status that is not 0", &["non-zero exit"]),
    (Cause::Signal, "that the pod was evicted", &["Evicted pod", "Reason: Evicted", "   Evicted"]),
    (Cause::Signal, "an interrupt", &["KeyboardInterrupt"]),
];

/// These are printed as warnings, and mean no less for that.
const WARNED_OF: &[(Cause, &str, &[&str])] = &[
    (
        Cause::Launcher,
        "that torchrun stopped its workers",
        &["death signal, shutting down", "closing signal SIG"],
    ),
    (
        Cause::Error,
        "an error of NCCL",
        &[
            "NCCL WARN Cuda failure",
            "NCCL WARN NET/IB : Got completion",
            "NCCL WARN NET/IB: Got completion",
        ],
    ),
];

/// What stands before an exit status, in lower case.
const EXITS: [&str; 9] = [
    "exit code",
    "exitcode",
    "exit_code",
    "exit status",
    "exit_status",
    "return code",
    "exited with code",
    "exited with status",
    "non-zero status",
];
const SIGNALS: [&str; 10] = [
    "sigterm", "sigkill", "sigint", "sighup", "sigsegv", "sigabrt", "sigbus", "sigusr1", "sigusr2",
    "signal",
];
const SIGNAL_VERBS: [&str; 8] =
    ["received", "caught", "got", "killed", "terminated", "died", "exited", "exiting"];
/// In the command that a shell names as it reports a signal.
const JOBS: [&str; 9] = [
    "_perf",
    "train",
    "python",
    "torchrun",
    "deepspeed",
    "accelerate",
    "srun",
    "mpi",
    "dcgmi diag",
];
const MONITORS: [&str; 6] = ["-smi", "dmon", "monitor", "tensorboard", "tail ", "sleep "];

const SHELL_WORDS: [(&str, Cause, &str); 4] = [
    ("Aborted", Cause::Crash, "an abort"),
    ("Killed", Cause::Signal, "that a process was killed"),
    ("Terminated", Cause::Signal, "that a process was terminated"),
    ("Hangup", Cause::Signal, "that a process lost its terminal"),
];

/// Every line that shows a sign has one of these. One pass rules out nearly all of a long log.
static HINTS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let wordings = WORDINGS.iter().chain(WARNED_OF).flat_map(|it| it.2).copied();
    let of_forms = EXITS.into_iter().chain(SIGNALS).chain(["loss", "Error:", "Exception:"]);
    let all = wordings.chain(SHELL_WORDS.map(|it| it.0)).chain(of_forms);
    AhoCorasick::builder().ascii_case_insensitive(true).build(all).expect("the words are few")
});

impl Sign {
    pub fn in_line(line: &str) -> Option<Self> {
        HINTS.find(line)?;
        // NCCL says these in a healthy shutdown too, and the first is most of a long log.
        if line.contains("NCCL INFO") || line.contains("'driver shutting down'") {
            return None;
        }
        let stated = before_warning(line);
        listed(WARNED_OF, line)
            .or_else(|| listed(WORDINGS, stated))
            .or_else(|| of_shell(stated))
            .or_else(|| by_form(stated))
    }

    pub fn in_words(self) -> Message {
        Message::own("the log shows ").words(self.what)
    }

    /// A logger's word for a failure, with a message after it.
    pub(super) fn in_level(line: &str) -> Option<Self> {
        if !["FATAL", "CRITICAL", "ERROR"].iter().any(|level| line.contains(level)) {
            return None;
        }
        let all = Vec::from_iter(words(before_warning(line)).map(|(_, word)| word));
        let is_failure =
            |word: &&str| matches!(*word, "failed" | "aborting" | "crashed" | "diverged");
        let is_grave = |(at, word): (usize, &&str)| match *word {
            "FATAL" | "CRITICAL" => at + 2 < all.len(),
            // Libraries log errors that cost the job nothing, so it takes more than the level.
            "ERROR" => {
                all[at..].last().is_some_and(is_failure) || all[at..].iter().take(4).any(is_failure)
            }
            _ => false,
        };
        let sign = Self { cause: Cause::Error, what: "an error" };
        all.iter().enumerate().any(is_grave).then_some(sign)
    }
}

fn listed(signs: &[(Cause, &'static str, &[&str])], line: &str) -> Option<Sign> {
    // Not as the start of a longer word, as in "0 CUDA errors".
    let is_in = |wording: &&str| {
        // `contains` is much the faster, and nearly always ends it.
        line.contains(wording)
            && line
                .split_once(wording)
                .is_some_and(|(_, after)| !after.starts_with(char::is_lowercase))
    };
    let &(cause, what, _) = signs.iter().find(|(.., wordings)| wordings.iter().any(is_in))?;
    Some(Sign { cause, what })
}

/// Each word with its position.
fn words(line: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_gap = |letter: char| !letter.is_alphanumeric() && letter != '_';
    let mut end = 0;
    line.split_inclusive(is_gap).filter_map(move |piece| {
        let (start, word) = (end, piece.trim_end_matches(is_gap));
        end += piece.len();
        (!word.is_empty()).then_some((start, word))
    })
}

/// A warning may speak of any failure without there being one.
fn before_warning(line: &str) -> &str {
    let warns = |word: &str| {
        word.ends_with("Warning")
            || ["warn", "warning"].iter().any(|it| word.eq_ignore_ascii_case(it))
    };
    words(line).find(|(_, word)| warns(word)).map_or(line, |(at, _)| &line[..at])
}

/// `Killed` alone, or `job.sh: line 9: 4242 Killed    python train.py`.
fn of_shell(line: &str) -> Option<Sign> {
    SHELL_WORDS.into_iter().find_map(|(word, cause, what)| {
        let (before, command) = line.split_once(word)?;
        // Not its flags, as in `python train.py --report_to tensorboard`.
        let program = command.split(" -").next().unwrap_or_default().to_owned() + " ";
        let is_a_monitor = MONITORS.iter().any(|monitor| program.contains(monitor));
        let is_a_job = JOBS.iter().any(|job| command.contains(job));
        // A script ends its own helpers with signals too, and the shell then names them.
        let is_the_job = !is_a_monitor && (word != "Terminated" || is_a_job);
        let follows_a_job_number =
            before.trim_end().ends_with(|it: char| it.is_ascii_digit() || it == '+');
        let is_named = follows_a_job_number && command.starts_with(' ') && is_the_job;
        // Kubernetes calls every container that has ended `Terminated`.
        let is_alone = !command.contains(|it: char| it.is_alphabetic() || "\"'".contains(it))
            && !before.contains("State:");
        (is_alone || is_named).then_some(Sign { cause, what })
    })
}

fn by_form(line: &str) -> Option<Sign> {
    let lower = line.to_ascii_lowercase();
    let is_not_zero = |mark: &&str| {
        let Some((_, after)) = lower.split_once(mark) else { return false };
        after
            .trim_start_matches([' ', ':', '=', '"', '-'])
            .starts_with(|it| matches!(it, '1'..='9'))
    };
    let has = |wanted: &[&str]| words(&lower).any(|(_, word)| wanted.contains(&word));
    let is_exception = |(at, word): (usize, &str)| {
        let kind = word.strip_suffix("Error").or(word.strip_suffix("Exception"));
        let message = line[at + word.len()..].strip_prefix(':');
        // `MeanSquaredError: 0.02` is a metric.
        let value = message.and_then(|it| it.trim().split([' ', ',', ';', '%', '|']).next());
        let is_metric = value.is_some_and(|it| it.contains('.') && it.parse::<f64>().is_ok());
        kind.is_some_and(|kind| !kind.is_empty() || word == "Exception")
            && message.is_some()
            && !is_metric
    };
    if EXITS.iter().filter(|&mark| lower.contains(mark)).any(is_not_zero) {
        Some(Sign { cause: Cause::Signal, what: "an exit status that is not 0" })
    } else if lower.contains("sig") && has(&SIGNALS) && has(&SIGNAL_VERBS) && !has(&["tensorboard"])
    {
        Some(Sign { cause: Cause::Signal, what: "that a signal ended a process" })
    } else if lower.contains("loss") && says_loss_diverged(&lower) {
        Some(Sign { cause: Cause::Error, what: "a loss that is not finite" })
    } else {
        words(line).any(is_exception).then_some(Sign { cause: Cause::Error, what: "an exception" })
    }
}

/// `"loss": NaN`, `Loss is nan` or `NaN loss`; but not `best_loss=inf`, where nothing was measured
/// yet, nor `no NaN loss` or the setting `check_for_nan_in_loss`.
fn says_loss_diverged(lower: &str) -> bool {
    let all = Vec::from_iter(words(lower).map(|(_, word)| word));
    let is_loss = |word: &str| ["loss", "train_loss", "lm_loss", "total_loss"].contains(&word);
    let is_not_finite = |word: &str| ["nan", "inf", "infinity", "infinite"].contains(&word);
    let is_hedged =
        all.iter().any(|word| ["no", "not", "best", "val", "eval", "if"].contains(word));
    let says_so = |at: usize| match all[at..] {
        [loss, "is" | "became" | "was", value, ..] | [loss, value, ..] if is_loss(loss) => {
            is_not_finite(value)
        }
        [value, "loss", ..] => is_not_finite(value),
        _ => false,
    };
    !is_hedged && (0..all.len()).any(says_so)
}
