//! `--version`, the completions and the manual page.

use std::process::Command;

use crate::Folder;
use crate::compatibility::surface::help_pages;

#[test]
fn the_version_names_the_features_that_work() {
    let folder = Folder::new();
    let version = folder.run(&["--version"]).stdout;
    let features = version.strip_prefix(concat!("kerntime ", env!("CARGO_PKG_VERSION"), " ("));
    let has = |feature| features.unwrap().contains(feature);
    assert_eq!(has("page"), folder.run(&["view", "--export", "site"]).status == 0);
    assert_eq!(has("tables"), folder.run(&["query", "SHOW TABLES"]).status == 0);
    assert_eq!(has("record"), cfg!(all(target_os = "linux", target_env = "gnu")));
}

#[test]
fn flags_that_the_first_help_leaves_out_still_work_without_a_command() {
    let folder = Folder::new();
    assert!(!help_pages()[""].contains("--step-regex"));
    for command in ["report", "diff", "check"] {
        let [short, long] = ["-h", "--help"].map(|flag| folder.run(&[command, flag]).stdout);
        for rare in ["--max-depth", "--collective", "--seq-len", "Only for training logs"] {
            assert!(!short.contains(rare) && long.contains(rare), "{command} {rare}");
        }
    }
    let report = folder.report(&["--sample", "--steps", "1..3", "--max-depth", "9"]);
    assert_eq!(report["traces"][0]["devices"][0]["steps"].as_array().unwrap().len(), 2);
}

#[cfg(target_os = "linux")]
#[test]
fn bash_completes_commands_flags_and_values() {
    let script = Folder::new().run(&["completions", "bash"]).stdout;
    let folder = Folder::new().with("script", script);
    for (typed, offered) in
        [("ver", "verify"), ("check --tol", "--tolerance"), ("diff --format j", "json")]
    {
        let complete = format!(
            r#"source ./script; COMP_WORDS=(kerntime {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _kerntime kerntime "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}""#
        );
        let bash =
            Command::new("bash").args(["-c", &complete]).current_dir(folder.path("")).output();
        assert_eq!(String::from_utf8(bash.unwrap().stdout).unwrap().trim(), offered);
    }
}

/// zsh completes only on a terminal. Each line waits for what the Tab key should add.
#[cfg(target_os = "linux")]
#[test]
fn zsh_completes_after_a_command_or_an_input() {
    const TYPIST: &str = r#"zmodload zsh/zpty; zpty z zsh -f -i
        zpty -w z 'autoload -U compinit; compinit -u -D; source ./script; echo $((6 * 7))'
        zpty -r z shown '*42*'
        for typed added in veri fy 'check --basel' ine 'check t.json --tol' erance 't.json --red' act 'view tra' ce.json; do
            zpty -w -n z $'\C-U'"kerntime $typed"$'\t'
            zpty -r z shown "*$added*" && echo $added
        done"#;
    if !crate::skip::has(Command::new("zsh").arg("--version").output().is_ok(), "zsh") {
        return;
    }
    let script = Folder::new().run(&["completions", "zsh"]).stdout;
    let folder = Folder::new().with("script", script).with("trace.json", "");
    let mut zsh = Command::new("timeout");
    zsh.args(["60", "zsh", "-f", "-c", TYPIST]);
    let typed = zsh.env("TERM", "dumb").current_dir(folder.path("")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&typed.stdout), "fy\nine\nerance\nact\nce.json\n");
}

#[test]
fn the_manual_page_and_every_shell_know_every_command_and_flag() {
    let folder = Folder::new();
    let manual = folder.run(&["man"]).stdout.replace("\\-", "-");
    let scripts = ["bash", "zsh", "fish", "powershell", "elvish"]
        .map(|shell| folder.run(&["completions", shell]).stdout);
    for (command, page) in help_pages() {
        assert!(manual.contains(&format!(".SH {}", command.to_uppercase())), "{command}");
        let flags = page.lines().filter_map(|line| line.strip_prefix("      --"));
        for flag in flags.map(|line| line.split(' ').next().unwrap()) {
            assert!(manual.contains(&format!("--{flag}")), "{flag}");
            assert!(scripts.iter().all(|script| script.contains(flag)), "{flag}");
        }
    }
}

#[test]
fn a_misspelt_command_gets_the_right_one_unless_it_is_an_input() {
    let folder = Folder::new().with("records/t.json", crate::trace());
    folder.run(&["chekc", "records", "--baseline", "x"]).assert_refused(&["`kerntime check`"]);
    assert_eq!(folder.report(&["records"])["traces"][0]["file"], "t.json");
}
