//! What a file's path says of the set-up: the path without its suffix and the repeat's number.

use crate::words::{find_name, short_host};

const SEPARATORS: [char; 5] = ['/', '-', '_', '.', ' '];
const SUFFIXES: [&str; 10] =
    ["gz", "zst", "zstd", "log", "out", "txt", "json", "csv", "prom", "stdout"];
const REPEAT_WORDS: [&str; 9] =
    ["r", "run", "rep", "repeat", "round", "try", "trial", "attempt", "iter"];

/// `path` without its suffixes, any repeat's number and any of `known`, which are in lower case. A
/// bare number counts as a repeat's only if `hosts` are known, and it is no part of their names.
pub(crate) fn of(path: &str, known: &[&str], hosts: &[String]) -> Option<String> {
    if let Some(setting) = crate::training::setting_in(path) {
        return Some(setting).filter(|setting| !setting.is_empty());
    }
    let mut stem = path;
    while let Some((rest, _)) = stem.rsplit_once('.').filter(|(_, it)| SUFFIXES.contains(it)) {
        stem = rest;
    }
    let place = |host| find_name(stem, host).map(|at| at..at + host.len());
    let host_places = Vec::from_iter(hosts.iter().map(|host| short_host(host)).filter_map(place));
    let mut lower = stem.to_ascii_lowercase();
    for word in known {
        while let Some(at) = find_name(&lower, word) {
            lower.replace_range(at..at + word.len(), &"-".repeat(word.len()));
        }
    }

    let (mut words, mut at) = (Vec::new(), 0);
    for word in lower.split(SEPARATORS) {
        words.extend((!word.is_empty()).then_some((at, word)));
        at += word.len() + 1;
    }
    let is_number = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
    let is_repeat = |position: usize| {
        let (at, word) = words[position];
        let name = word.trim_end_matches(|digit: char| digit.is_ascii_digit());
        let ends_a_name = !stem[at + word.len()..].starts_with(|next| next != '/');
        if host_places.iter().any(|place| place.contains(&at)) {
            false
        } else if name.is_empty() {
            let is_announced = position > 0 && REPEAT_WORDS.contains(&words[position - 1].1);
            is_announced || (ends_a_name && !hosts.is_empty())
        } else {
            let next_is_number = words.get(position + 1).is_some_and(|next| is_number(next.1));
            REPEAT_WORDS.contains(&name) && (name != word || next_is_number)
        }
    };
    let (mut scenario, mut end) = (String::new(), 0);
    for (at, word) in (0..words.len()).filter(|&at| !is_repeat(at)).map(|at| words[at]) {
        if !scenario.is_empty() {
            scenario.push_str(if stem[end..at].contains('/') { "/" } else { &stem[at - 1..at] });
        }
        end = at + word.len();
        scenario.push_str(&stem[at..end]);
    }
    (!scenario.is_empty()).then_some(scenario)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_share_a_scenario() {
        let hosts = ["gpu-07.example".to_owned()];
        for (path, expected) in [
            ("dual-roce_all_reduce_r2.log", Some("dual-roce")),
            ("dual-roce/All_Reduce/run-3.log.gz", Some("dual-roce")),
            ("round1/Single-A.all_reduce.2.txt", Some("Single-A")),
            ("nccl_gpu-07.log", Some("nccl_gpu-07")),
            ("N2_G4/slurm-81234.out", Some("N2_G4/slurm")),
            ("all_reduce_1.log", None),
            ("attempts/n=2,op=all_reduce,repeat=3/output.log", Some("n=2,op=all_reduce")),
            ("node7/attempts/repeat=1/output.log", Some("node7")),
            ("-", None),
        ] {
            assert_eq!(of(path, &["all_reduce"], &hosts).as_deref(), expected, "{path}");
        }
        assert_eq!(of("gpu-07/try2.json", &[], &[]).as_deref(), Some("gpu-07"));
    }
}
