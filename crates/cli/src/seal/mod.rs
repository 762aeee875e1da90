//! `kerntime seal`: binds a report to the files that it came from.

mod flags;
mod outputs;
mod stream;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use kerntime_evidence::signature::{Message, NAMESPACE, SigningKey};
use kerntime_evidence::statement::{Sealing, Stated};
use kerntime_evidence::{Fingerprint, sums};
use kerntime_inputs::Holding;
use kerntime_render::printable;
use kerntime_report::FileNote;

pub use self::flags::Flags;
use self::outputs::Outputs;
use crate::evidence_files::read_document;
use crate::inputs::{self, Input, Source};
use crate::load;
use crate::output::{self, Destination};
use crate::progress::Progress;

pub const EXAMPLES: &str = "\
Examples:
  kerntime seal run/ -o run/evidence.json
  kerntime seal trace.json --attach config.yaml --label commit=4f2a9c1 --metric loss=2.31 \\
      --sign ~/.ssh/id_ed25519 -o evidence.json";

pub fn run(flags: &Flags) -> Result<ExitCode> {
    let options = flags.analysis.apply(flags.reading.options())?;
    let run_options = flags.runs.options()?;
    let stated = Stated {
        labels: unique("--label", &flags.label)?,
        metrics: unique("--metric", &flags.metric)?,
    };
    let outputs = Outputs::new(flags)?;
    let key = flags.sign.as_deref().map(|path| read_key(path, flags).map(|key| (path, key)));
    let key = key.transpose()?;

    let mut seen = HashSet::new();
    let (names, inputs): (Vec<_>, Vec<_>) =
        outputs.gather(inputs::list(&flags.inputs, &options)?, &mut seen)?.into_iter().unzip();
    let mut attached = outputs.gather(inputs::on_disk(&flags.attach)?, &mut seen)?;
    // A link to a file that is sealed anyway is a subject too, but no second result.
    let (repeats, mut measured) = (inputs::repeats(&inputs), Vec::new());
    for (subject, is_repeat) in names.into_iter().zip(inputs).zip(repeats) {
        if is_repeat { attached.push(subject) } else { measured.push(subject) }
    }
    let (names, inputs): (Vec<_>, Vec<_>) = measured.into_iter().unzip();
    let inputs = inputs::named_apart(inputs);
    let mut entries = load::analyse_apart(&inputs, &options, &run_options);
    kerntime_inputs::count_once(&mut entries);
    let archives = inputs.iter().filter_map(|input| Some(input.place_in_archive()?.0.to_owned()));
    let archives = BTreeSet::from_iter(archives);

    let mut sealing = Sealing::default();
    for ((name, input), entry) in names.into_iter().zip(inputs).zip(entries) {
        let (label, is_measured) = (input.label(), entry.is_measured());
        if let Ok(Holding::Trace(analysis)) = &entry.outcome {
            let warnings = analysis.warnings.iter();
            warnings.for_each(|it| output::warning(&format!("{label}: {}", it.message)));
        }
        let added = sealing.add(name.clone(), entry);
        added.map_err(|why| anyhow!("{label}: {why} (--attach seals a file unread)"))?;
        if !is_measured {
            attached.push((name, input));
        }
    }
    for FileNote { file, message, .. } in sealing.unread() {
        output::warning(&format!("{file} may hold a result, but {message}"));
    }
    attached.retain(|(_, input)| match &input.source {
        Source::Unopened(_, why) => {
            output::skipped(&format!("{}: {why}", input.label()));
            false
        }
        _ => true,
    });
    let (names, attached): (Vec<_>, Vec<_>) = attached.into_iter().unzip();
    let hashes = load::side_by_side(&attached, flags.reading.threads(), hash);
    for (name, hashed) in names.into_iter().zip(hashes) {
        sealing.attach(name, hashed?);
    }

    let (subjects, traces, logs) = (sealing.subjects(), sealing.trace_count(), sealing.log_count());
    ensure!(
        traces + logs > 0 || (flags.inputs.is_empty() && !subjects.is_empty()),
        "no trace was found to seal; `kerntime report` says why, and --attach seals other files"
    );
    if let Some(outside) = subjects.keys().find(|name| name.starts_with("../")) {
        output::warning(&format!(
            "{outside} is outside the evidence's folder, so `verify` must be told where it is"
        ));
    }
    let others = subjects.len() - traces - logs;
    let of_logs = if logs == 0 { String::new() } else { format!(", logs: {logs}") };
    let summary = format!("traces: {traces}{of_logs}, other files: {others}");
    let list = flags.sha256sums.then(|| list_of_sums(subjects, &archives, &outputs)).transpose()?;
    let statement = sealing.finish(&options, &run_options, stated);
    let sign = |message: &Message| {
        let sign = |(path, key): (&Path, SigningKey)| {
            key.sign(message).map_err(|why| with_keygen(path, &why, flags))
        };
        key.map(sign).transpose()
    };
    outputs.write(&statement, sign, list)?;
    Destination::Stdout
        .write(&format!("Sealed {} ({summary})\n", printable(&flags.output.to_string_lossy())))?;
    Ok(ExitCode::SUCCESS)
}

/// `sha256sum` cannot look into an archive, so that stands for the files in it.
fn list_of_sums(
    subjects: &BTreeMap<String, Fingerprint>,
    archives: &BTreeSet<PathBuf>,
    outputs: &Outputs,
) -> Result<String> {
    let mut subjects = subjects.clone();
    let archives = archives.iter().map(|path| Input::named(path)).collect();
    for (name, archive) in outputs.gather(archives, &mut HashSet::new())? {
        let within = format!("{name}/");
        subjects.retain(|subject, _| !subject.starts_with(&within));
        subjects.insert(name, hash(&archive, 1, &Progress::new(Some(archive.size_bytes)))?);
    }
    Ok(subjects.iter().map(|(name, it)| sums::line(name, &it.sha256)).collect())
}

fn hash(input: &Input, _threads: usize, progress: &Progress) -> Result<Fingerprint> {
    let source = input.open().map_err(|why| anyhow!("{}: {why}", input.label()))?;
    Fingerprint::from_reader(progress.watch(source))
        .with_context(|| format!("{}: cannot be read", input.label()))
}

fn read_key(path: &Path, flags: &Flags) -> Result<SigningKey> {
    SigningKey::parse(&read_document(path)?).map_err(|why| with_keygen(path, &why, flags))
}

/// ssh-keygen can ask for a passphrase, and reach an agent or a hardware key.
fn with_keygen(key: &Path, why: &kerntime_evidence::Error, flags: &Flags) -> anyhow::Error {
    let [key, evidence] = [key, &flags.output].map(|path| {
        let path = path.to_string_lossy();
        shlex::try_quote(&path).map_or_else(|_| path.to_string(), String::from)
    });
    anyhow!(
        "{key}: {why}; give another key, or seal without --sign and then run \
         `ssh-keygen -Y sign -n {NAMESPACE} -f {key} {evidence}`"
    )
}

fn unique<T: Clone>(flag: &str, pairs: &[(String, T)]) -> Result<BTreeMap<String, T>> {
    let mut values = BTreeMap::new();
    for (name, value) in pairs {
        let earlier = values.insert(name.clone(), value.clone());
        ensure!(earlier.is_none(), "{flag} {name} is given twice; keep one");
    }
    Ok(values)
}
