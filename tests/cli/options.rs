//! Each flag reaches the analysis, and a wrong one is explained.

use serde_json::Value;

use crate::{Folder, column};

fn device(flags: &[&str]) -> Value {
    Folder::new().report(&[&["--sample"], flags].concat())["traces"][0]["devices"][0].clone()
}

#[test]
fn windows_and_steps_can_be_chosen() {
    for (flags, source, steps) in [
        (&[][..], "steps", 4),
        (&["--window", "host-steps"], "host_steps", 4),
        (&["--window", "events"], "events", 0),
        (&["--window", "gpu"], "gpu", 0),
        (&["--step-marker", "Optimizer.step", "--steps", "..3"], "annotation", 3),
        (&["--step-regex", "Step#[24]"], "annotation", 2),
    ] {
        let device = device(flags);
        assert_eq!(
            (&device["window_source"], column(&device["steps"], "name").len()),
            (&source.into(), steps)
        );
    }
    assert_eq!(
        column(&device(&["--steps", "1..3"])["steps"], "name"),
        ["ProfilerStep#2", "ProfilerStep#3"]
    );
}

#[test]
fn extra_patterns_turn_compute_into_communication() {
    let window = &device(&["--comm-regex", "^SIM_", "--comm-regex", "sim::"])["in_window"];
    assert_eq!(window["compute_ns"], 0);
    assert_eq!(window["comm_ns"], device(&[])["in_window"]["kernel_active_ns"]);
}

#[test]
fn wrong_flags_are_refused_with_the_reason() {
    for (flags, words) in [
        (&["--steps", "3"][..], "such as 1..4"),
        (&["--steps", "2..2"], "empty"),
        (&["--steps", "9.."], "has steps 0..4"),
        (&["--steps", "1..", "--window", "gpu"], "no steps"),
        (&["--step-marker", "absent"], "`absent`"),
        (&["--step-regex", "("], "unclosed group"),
        (&["--max-depth", "2"], "--max-depth"),
        (&["--max-value-size", "100B"], "--max-value-size"),
        (&["--max-events", "10"], "--max-events"),
    ] {
        Folder::new().run(&[&["--sample"], flags].concat()).assert_refused(&[words]);
    }
}

#[test]
fn help_has_examples_and_a_bare_call_shows_it() {
    assert!(Folder::new().run(&["report", "--help"]).stdout.contains("Examples:"));
    Folder::new().run(&[]).assert_refused(&["Examples:"]);
}
