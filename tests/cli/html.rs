//! `--format html`.

use crate::{Folder, trace};

const NAME: &str = "<b onclick=\"x\">.json";

#[test]
#[cfg(unix)]
fn each_command_writes_one_file_in_which_names_stay_text() {
    let folder = Folder::new().with(NAME, trace().replace("aten::", "<script>"));
    assert_eq!(folder.run(&["seal", NAME, "-o", "e.json"]).status, 0);
    for (command, status, says) in [
        (&["report", NAME][..], 0, "&lt;script&gt;"),
        (&["diff", NAME, NAME], 0, "<table"),
        (&["check", NAME, "--require", "activity_ratio >= 1"], 1, "verdict fail"),
        (&["verify", "e.json"], 0, "Passed"),
    ] {
        let run = folder.run(&[command, &["--format", "html"]].concat());
        assert_eq!(run.status, status, "{}", run.stderr);
        let html = run.stdout;
        assert!(html.starts_with("<!DOCTYPE html>") && html.contains("default-src 'none'"));
        assert!(html.contains(says) && html.contains("&lt;b onclick=&quot;"), "{command:?}");
        for outside in ["<script", "<b ", "<link", "<img", "url(", "https:"] {
            assert!(!html.contains(outside), "{outside} in {command:?}");
        }
    }
}

#[test]
fn advice_on_flags_is_left_out_and_names_like_it_are_not() {
    let folder = Folder::new().with("d/t.json", trace()).with("d/a; --full b", "text");
    let folder = (0..12).fold(folder, |folder, at| folder.with(&format!("d/n{at}"), "text"));
    assert!(folder.run(&["d"]).stdout.contains("--full names them all"));
    let html = folder.run(&["d", "--format", "html"]).stdout;
    assert!(html.contains("a; --full b") && html.matches("--full").count() == 1);
}
