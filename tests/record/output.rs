//! Recordings that share a folder, at the same time or one after another.

use crate::rig::{WORK, rig, run, start};

#[test]
fn an_earlier_recording_is_replaced_only_when_asked() {
    let rig = rig!();
    rig.write("out/traces/mine.json.gz", "not kerntime's");
    rig.record("", "init; kernel first 1 2 1");
    let refused = rig.record("", "touch ran");
    assert!(refused.status == Some(2) && refused.stderr.contains("--force"), "{refused:?}");
    assert!(!rig.path("ran").exists());
    assert_eq!(run(&mut rig.kerntime("record -o out --force -- ./missing")).status, Some(2));
    assert_eq!(rig.names_by_trace("kernel"), [["first"]]);

    rig.record("--force", "init; kernel second 1 2 1");
    assert_eq!(rig.names_by_trace("kernel"), [["second"]]);
    assert_eq!(rig.names_in("out/traces").len(), 2);
    assert!(rig.path("out/traces/mine.json.gz").exists());
}

#[test]
fn ranks_with_a_recorder_each_share_a_folder() {
    let rig = rig!();
    let task = |rank| {
        let mut recorder = rig.recorder("", &format!("init; {WORK}"));
        run(recorder.env("SLURM_PROCID", rank).env("SLURM_STEP_NUM_TASKS", "2")).status
    };
    assert_eq!([task("0"), task("1"), task("1")], [Some(0), Some(0), Some(2)]);
    assert_eq!(rig.names_in("out"), ["recording.json", "recording.rank1.json", "traces"]);
    let traces = rig.names_in("out/traces");
    assert!(traces.len() == 2 && traces[1].starts_with("rank1."), "{traces:?}");
}

#[test]
fn one_trigger_reaches_every_recorder_in_the_folder() {
    let rig = rig!();
    let recorders = ["a", "b"].map(|name| {
        start(&mut rig.recorder(
            "--paused",
            &format!("init; touch {name}; await_on; {WORK}; await_file done"),
        ))
    });
    ["a", "b"].into_iter().for_each(|name| rig.await_file(name));
    let trigger = run(&mut rig.kerntime("trigger out --duration 2s"));
    assert_eq!((trigger.status, trigger.stdout.lines().count()), (Some(0), 2), "{trigger:?}");
    rig.write("done", "");
    assert_eq!(recorders.map(|recorder| recorder.finish().status), [Some(0); 2]);
    assert_eq!((rig.names_in("out").len(), rig.names_in("out/traces").len()), (3, 2));
}
