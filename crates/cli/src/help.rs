//! What `--version`, `--help` and a misspelt command show, beyond the comments on the flags.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::anyhow;
use clap::error::{ContextKind, ContextValue};
use clap::{Arg, Command, Subcommand};

/// The headings of the flags that most commands share and few runs need.
const RARE: [&str; 3] = [FOR_CLUSTER_LOGS, FOR_TRAINING_LOGS, "Limits"];
pub const FOR_CLUSTER_LOGS: &str = "Only for nccl-tests, telemetry and acceptance summaries";
pub const FOR_TRAINING_LOGS: &str = "Only for training logs and sweeps";

pub const START: &str = "\
Examples:
  kerntime --sample                                Try it on a simulated training job
  kerntime record -o out -- python train.py        Record any CUDA program
  kerntime trace.json.gz                           Where the time went, on one screen
  kerntime whatif trace.json.gz --cuda-graphs      What a change would gain
  kerntime view trace.json.gz                      The same in a browser, with a timeline
  kerntime check logs/ --baseline baseline.json    Fail a build on a regression

`kerntime report --help` lists the other flags of a report.
Exit status: 0 done or passed; 1 a check failed; 2 could not run; 3 a check could not tell.";

/// The release, and the parts that only some builds have.
pub fn version() -> &'static str {
    static VERSION: LazyLock<String> = LazyLock::new(|| {
        let features = [
            ("page", crate::view::has_wasm()),
            #[cfg(target_os = "linux")]
            ("record", !kerntime_recorder::INJECTED_LIBRARY.is_empty()),
            ("tables", cfg!(feature = "tables")),
        ];
        let built = Vec::from_iter(features.iter().filter(|(_, is_in)| *is_in).map(|it| it.0));
        let listed = if built.is_empty() { "no features".to_owned() } else { built.join(", ") };
        format!("{} ({listed})", env!("CARGO_PKG_VERSION"))
    });
    &VERSION
}

/// Keeps the rare flags out of the first help that a user sees, and out of each command's `-h`.
pub fn shortened(root: Command) -> Command {
    root.mut_args(|flag| if is_shared(&flag) { flag.hide(true) } else { flag }).mut_subcommands(
        |command| {
            command.mut_args(|flag| if is_rare(&flag) { flag.hide_short_help(true) } else { flag })
        },
    )
}

/// The first word may be an input, so clap takes a misspelt command for one.
pub fn misspelt_command<C: Subcommand>() -> Option<anyhow::Error> {
    let word = std::env::args_os().nth(1)?.into_string().ok()?;
    let is_plain = word.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-')
        && !word.starts_with('-');
    if !is_plain || C::has_subcommand(&word) || word == "help" || Path::new(&word).exists() {
        return None;
    }
    let commands = C::augment_subcommands(Command::new("kerntime"));
    let refusal = commands.try_get_matches_from(["kerntime", &word]).err()?;
    let Some(ContextValue::Strings(alike)) = refusal.get(ContextKind::SuggestedSubcommand) else {
        return None;
    };
    Some(anyhow!("{word}: no such file or command; did you mean `kerntime {}`?", alike.last()?))
}

pub fn is_rare(flag: &Arg) -> bool {
    flag.get_help_heading().is_some_and(|heading| RARE.contains(&heading))
}

fn is_shared(flag: &Arg) -> bool {
    is_rare(flag) || flag.get_help_heading() == Some("Analysis")
}
