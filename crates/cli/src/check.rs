//! `kerntime check`: passes or fails a build.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use kerntime_compare::Metric;
use kerntime_compare::check::{Defect, Requirement, Rules, Status, Tolerance, check, parse_hosts};
use kerntime_render::gate as render;
use kerntime_report::Given;

use crate::graph_captures::CaptureFlags;
use crate::inputs::{self, Input, read_settings};
use crate::options::{AnalysisFlags, ReadingFlags};
use crate::output::{self, Destination};
use crate::output_flags::{OutputFlags, TextCopy, VerdictFormat as Format};
use crate::run_flags::RunFlags;
use crate::{results, unused_flags};

const BUDGET_FILE: &str = "kerntime.toml";
const BREACHED: u8 = 1;
const COULD_NOT_TELL: u8 = 3;

pub fn examples() -> String {
    let metrics = Vec::from_iter(Metric::nameable().map(|metric| metric.name)).join(", ");
    format!(
        "\
Examples:
  kerntime check trace.json --require 'step_time.median <= 120ms' --require 'activity_ratio >= 0.6'
  kerntime check logs/ --baseline baseline.json --tolerance 3%
  kerntime check trace.json --require 'family_time[gemm] <= 40ms' --require 'kernel_time[Adam] <= 2ms'
  kerntime check run1/ run2/ run3/ --format junit -o gpu.xml    With the rules in kerntime.toml
  kerntime check nccl/ dcgm/ --expect-hosts hostfile --require 'busbw[all_reduce] >= 400GB/s'

Metrics: {metrics}

Exit status: 0 passed; 1 a breach; 2 a wrong rule or an unusable input; 3 too noisy or too short
to tell, or a test came to no result."
    )
}

#[derive(Args)]
pub struct Flags {
    /// Traces, logs, folders, stored reports or evidence; several of one rank are several runs
    #[arg(value_name = "INPUT", required_unless_present = "baseline")]
    inputs: Vec<PathBuf>,
    /// A budget that every GPU or run must meet, such as 'activity_ratio >= 0.6'; may be repeated
    #[arg(long, value_name = "RULE", help_heading = "Rules")]
    require: Vec<Requirement>,
    /// Earlier results that these may not be worse than; several are several runs
    #[arg(long, value_name = "INPUT", num_args = 1.., help_heading = "Rules")]
    baseline: Vec<PathBuf>,
    /// How much worse than the baseline the step time, or another metric, may be; may be repeated
    /// [default: 5%]
    #[arg(long, value_name = "[METRIC=]N%", help_heading = "Rules")]
    tolerance: Vec<Tolerance>,
    /// Accept inputs with these faults: no-gpu-work, lost-kernels, partial-window, lower-bound,
    /// cut-trace, missing-ranks, incomparable, missing-runs, unread-logs, outliers, gpu-faults, merged-ranks,
    /// wrong-numbers, unknown-warnings, unread-files, same-run
    #[arg(long, value_name = "FAULT,...", value_delimiter = ',', help_heading = "Rules")]
    allow: Vec<Defect>,
    /// A host file; each of its hosts must have the result of a benchmark or diagnostic
    #[arg(long, value_name = "FILE", help_heading = "Rules")]
    expect_hosts: Option<PathBuf>,
    /// A file of rules, to which the flags add [default: kerntime.toml, if it is there]
    #[arg(long, value_name = "FILE", help_heading = "Rules")]
    budgets: Option<PathBuf>,
    #[command(flatten)]
    output: OutputFlags<Format>,
    #[command(flatten)]
    text_copy: TextCopy,
    #[command(flatten)]
    analysis: AnalysisFlags,
    #[command(flatten)]
    captures: CaptureFlags,
    #[command(flatten)]
    runs: RunFlags,
    #[command(flatten)]
    reading: ReadingFlags,
}

pub fn run(flags: &Flags) -> Result<ExitCode> {
    let options = flags.captures.apply(flags.analysis.apply(flags.reading.options())?)?;
    let run_options = flags.runs.options()?;
    // --baseline takes every path after it, so that a shell's `*` cannot turn baselines into inputs.
    ensure!(
        !flags.inputs.is_empty(),
        "there is no input to check; put the inputs before --baseline"
    );
    let (rules, baselines) = rules(flags)?;
    let destination = flags.output.destination()?;
    let settings =
        flags.expect_hosts.as_deref().into_iter().chain(rules.file.as_deref().map(Path::new));
    settings.map(Input::named).try_for_each(|file| destination.spare(&file))?;
    let read = |files: &[Input]| results::side(files, &options, &run_options, &destination);
    let baseline_files = inputs::expand(&baselines, &options)?;
    let inputs = read(&without_baseline(inputs::list(&flags.inputs, &options)?, &baseline_files))?;
    let is_judged =
        |given: &Given| !given.report.errors.is_empty() || !given.report.runs.attempts().is_empty();
    let has_rules = !rules.requirements.is_empty() || !rules.expected_hosts.is_empty();
    ensure!(
        has_rules || !baselines.is_empty() || inputs.iter().any(is_judged),
        "there is nothing to check; give --require or --baseline, or write a {BUDGET_FILE}"
    );
    let baseline = read(&baseline_files)?;
    unused_flags::refuse(&flags.analysis, &flags.runs, &options, [&inputs, &baseline])?;
    let gate = check(&inputs, &baseline, &rules);

    flags.text_copy.write(|| render::text(&gate))?;
    let format = flags.output.format();
    destination.write(&match format {
        Format::Text => render::text(&gate),
        Format::Json => render::json(&gate),
        Format::Markdown => render::markdown(&gate),
        Format::Html => kerntime_render::html::gate(&gate, &inputs),
        Format::Junit => render::junit(&gate),
        Format::Github => render::github(&gate),
        Format::Badge => render::badge(&gate),
    })?;
    // A build's log should say why it stopped, wherever the report went.
    let is_on_screen = matches!((format, &destination), (Format::Text, Destination::Stdout));
    for check in gate
        .checks
        .iter()
        .filter(|check| check.status > Status::Pass && (!is_on_screen || check.claim == "readable"))
    {
        output::error(&format!(
            "{}: did not pass `{}`: {}",
            check.subject,
            check.claim,
            render::detail(check)
        ));
    }
    Ok(match gate.verdict {
        Status::Pass | Status::Allowed => ExitCode::SUCCESS,
        Status::Fail => BREACHED.into(),
        Status::Unusable => crate::COULD_NOT_RUN.into(),
        Status::Inconclusive => COULD_NOT_TELL.into(),
    })
}

/// A baseline that lies in a folder of inputs is no input. A folder with nothing else in it keeps
/// its files, so that the check can say what is wrong.
fn without_baseline(mut files: Vec<Input>, baseline: &[Input]) -> Vec<Input> {
    let baseline: HashSet<_> = baseline.iter().filter_map(Input::real_path).collect();
    // A link to the baseline, such as `latest.json`, claims to be the new run.
    let is_baseline = |input: &Input| {
        let is_link = input.path().is_some_and(Path::is_symlink);
        !is_link && input.real_path().is_some_and(|real| baseline.contains(&real))
    };
    let others = files.iter().filter(|input| !is_baseline(input));
    let with_others: HashSet<_> = others.filter_map(|input| input.file.folder.clone()).collect();
    files.retain(|input| {
        !(input.file.folder.as_ref().is_some_and(|it| with_others.contains(it))
            && is_baseline(input))
    });
    inputs::named_apart(inputs::each_once(files))
}

/// The file's rules and the flags' together, and the baselines; those of the flags replace the file's.
fn rules(flags: &Flags) -> Result<(Rules, Vec<PathBuf>)> {
    let file = flags
        .budgets
        .as_deref()
        .or_else(|| Some(Path::new(BUDGET_FILE)).filter(|path| path.exists()));
    let (mut rules, mut baselines) = match file {
        Some(path) => read_budgets(path).with_context(|| path.display().to_string())?,
        None => Default::default(),
    };
    rules.requirements.extend_from_slice(&flags.require);
    rules.tolerances.extend(&flags.tolerance);
    rules.allowed.extend(&flags.allow);
    rules.file = file.map(|path| path.display().to_string());
    if !flags.baseline.is_empty() {
        baselines = flags.baseline.clone();
    }
    ensure!(
        !baselines.is_empty() || rules.tolerances.is_empty(),
        "a tolerance needs a baseline; give --baseline"
    );
    if let Some(path) = &flags.expect_hosts {
        let hosts =
            read_settings(path).and_then(|text| parse_hosts(&text).map_err(|why| anyhow!(why)));
        rules.expected_hosts = hosts.with_context(|| path.display().to_string())?;
    }
    Ok((rules, baselines))
}

fn read_budgets(path: &Path) -> Result<(Rules, Vec<PathBuf>)> {
    let (rules, baselines) =
        Rules::from_toml(&read_settings(path)?).map_err(|message| anyhow!(message))?;
    Ok((rules, baselines.iter().map(|baseline| path.with_file_name(baseline)).collect()))
}
