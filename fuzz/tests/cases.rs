//! Replays the seeds, and holds the inputs that fuzzing found to their right outcomes.

use std::sync::Arc;

use kerntime_evidence::qualification::{self, Profiled};
use kerntime_fuzz::files::Folder;
use kerntime_fuzz::{Target, archive, budgets, evidence, logs, profiles, scanner};
use kerntime_joined::Joined;
use kerntime_render::View;
use kerntime_trace::StoredTrace;

/// At several lengths, since the length chooses the options and the output.
fn replay(target: &Target, bytes: impl AsRef<[u8]>) {
    (0..13).for_each(|spaces| (target.run)(&[bytes.as_ref(), &vec![b' '; spaces]].concat()));
}

#[test]
fn the_seeds_break_no_law() {
    #[cfg(target_os = "linux")]
    let of_linux = Some(kerntime_fuzz::spool::TARGET);
    #[cfg(not(target_os = "linux"))]
    let of_linux = None;
    let targets = [budgets::TARGET, evidence::TARGET, logs::TARGET, scanner::TARGET];
    let of_formats = [archive::TARGET, profiles::ROCPROF, profiles::XPLANE];
    for target in targets.into_iter().chain(of_formats).chain(of_linux) {
        let seeds = target.seeds();
        assert!(seeds.len() >= 3, "{}", target.name);
        seeds.iter().for_each(|seed| replay(&target, seed));
    }
}

fn event(category: &str, name: &str, pid: &str, [ts, dur, correlation]: [u32; 3]) -> String {
    let args = format!(r#""args":{{"correlation":{correlation}}}"#);
    format!(
        r#"{{"ph":"X","cat":"{category}","name":"{name}","pid":"{pid}","ts":{ts},"dur":{dur},{args}}}"#
    )
}

fn read(text: impl AsRef<[u8]>) -> Arc<StoredTrace> {
    kerntime_trace::read(text.as_ref(), &Default::default()).unwrap().into()
}

fn join(text: impl AsRef<[u8]>) -> Joined {
    Joined::new(read(text), &Default::default())
}

#[test]
fn an_export_keeps_the_steps_of_processes_that_it_numbers_anew() {
    for other in ["NaN", "09"] {
        let events = [
            event("user_annotation", "ProfilerStep#1", "9", [10, 90, 0]),
            event("user_annotation", "ProfilerStep#1", other, [200, 50, 0]),
            event("cuda_runtime", "cudaLaunchKernel", "9", [20, 1, 1]),
            event("cuda_runtime", "cudaLaunchKernel", other, [210, 1, 2]),
            event("kernel", "a", "0", [30, 5, 1]),
            event("kernel", "b", "0", [220, 5, 2]),
        ];
        let (text, mut exported) = (format!("[{}]", events.join(",")), Vec::new());
        kerntime_joined::export(&join(&text), &mut exported).unwrap().unwrap();
        for trace in [join(&text), join(exported)] {
            let analysis = kerntime_analysis::analyse(&trace).unwrap();
            assert_eq!(analysis.devices[0].in_window.window_ns, 90_000, "{other}");
        }
    }
}

#[test]
fn a_qualification_report_verifies_though_one_gpu_has_no_steps() {
    let kernels = (0..18).map(|at| {
        event(
            "kernel",
            ["a", "b", "c"][at as usize % 3],
            "0",
            [at / 3 * 100 + at % 3 * 20 + 1, 9, 0],
        )
    });
    let events = Vec::from_iter(kernels.chain([event("kernel", "c", "7", [450, 9, 0])]));
    let text = format!("[{}]", events.join(","));
    let folder = Folder::of("t.json", vec![text.as_bytes()]);
    let devices = &folder.report().traces[0].analysis.devices;
    assert_eq!([devices[0].steps.is_empty(), devices[1].steps.is_empty()], [false, true]);
    let profiled = Profiled::new("t.json".into(), &read(&text), &folder.options, Some(8)).unwrap();
    folder.assert_verifies(&qualification::write(vec![profiled]).to_string());
}

#[test]
fn a_table_whose_formulas_overflow_is_refused() {
    let table = "status,tok/s/gpu,dp,tp,pp,seq_len,num_layers,hidden_size,Total Params Numeric,mfu\n\
                 Success,30000.25,8,1,1,4096,16,2048,1.5,32.1862\n\
                 Success,25000.75,8,1,1,4096,16,1e308,1.5,26.8224\n";
    // Here the infinity is in a field that may be null, so the report would still have been read.
    let seed = include_str!("../seeds/logs/benchmarks.csv");
    let huge_batch = seed.replace(",1024,4,4096,", ",1024,-1e308,4096,");
    let (reading, run_options) = Default::default();
    let reader = kerntime_inputs::Reader { reading, run_options: &run_options, disk: None };
    for table in [table, &huge_batch] {
        let read = kerntime_inputs::read(
            &kerntime_inputs::File::named("t"),
            &mut table.as_bytes(),
            &reader,
        );
        assert!(read.err().unwrap().to_string().contains("too large or too small"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn counts_of_lost_records_stop_at_the_largest() {
    use kerntime_fuzz::spool::{frames, journal, recover};
    use kerntime_spool::Entry;

    let mut entries = journal(0);
    for entry in entries.iter_mut().filter(|entry| matches!(entry, Entry::Lost { .. })) {
        *entry = Entry::Lost { dropped: u64::MAX, untimed: 1 };
    }
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(recover(&frames(&entries), folder.path()).summary.lost_records(), (u64::MAX, 2));
}

#[test]
fn a_servers_phase_and_a_stored_hash_stay_text() {
    let events = [
        event("user_annotation", r"step[\u001bc bs=4]", "9", [10, 40, 0]),
        event("user_annotation", "step[EXTEND bs=1]", "9", [50, 40, 0]),
        event("user_annotation", r"step[\u001bc bs=4]", "9", [90, 40, 0]),
        event("kernel", "a", "0", [30, 5, 0]),
    ];
    let text = format!("[{}]", events.join(","));
    let mut report = Folder::of("t.json", vec![text.as_bytes()]).report();
    report.traces[0].analysis.sha256 = "`\u{7}<b>".to_owned();
    let text = kerntime_render::text(&report.in_full(), &View::default());
    assert!(text.contains(r"median of \u{1b}c") && text.contains(r"`\u{7}<b>"), "{text}");
    let markdown = kerntime_render::markdown(&report.in_full(), &View::default());
    assert!(markdown.contains(r"SHA-256 `\\u{7}&lt;b&gt;`"), "{markdown}");
    report.traces[0].analysis.sha256 = "=1+1".to_owned();
    assert!(kerntime_render::csv(&report).contains(",'=1+1,"));
}

#[test]
fn evidence_of_a_trace_that_spans_centuries_verifies() {
    let early =
        event("kernel", "a", "0", [7, 5, 0]).replace("\"ts\":7", "\"ts\":-4611686018427387");
    let text =
        format!("[{early},{}]", event("user_annotation", "ProfilerStep#1", "9", [10, 40, 0]));
    let folder = Folder::of("t.json", vec![text.as_bytes()]);
    let report = folder.report();
    assert!(report.traces[0].analysis.devices[0].steps[0].start_ns > 1 << 62);
    folder.assert_verifies(&folder.seal());
}

#[test]
fn a_stored_finding_that_ends_before_it_starts_has_no_length() {
    let mut report = evidence::TRUTH.clone();
    report.traces.truncate(1);
    report.traces[0].analysis.findings[0].evidence.end_ns = 0;
    let text =
        kerntime_render::markdown(&report.in_full(), &View { full: true, ..View::default() });
    assert!(text.contains("Longest: 0 ns"), "{text}");
}

#[test]
fn a_qualification_report_of_a_server_verifies() {
    let events = [
        event("user_annotation", "step[DECODE bs=4]", "9", [10, 40, 0]),
        event("cuda_runtime", "cudaLaunchKernel", "9", [20, 1, 1]),
        event("kernel", "a", "0", [30, 70, 1]),
        event("user_annotation", "step[DECODE bs=4]", "9", [200, 40, 0]),
        event("cuda_runtime", "cudaLaunchKernel", "9", [210, 1, 3]),
        event("kernel", "a", "0", [220, 5, 3]),
    ];
    let seed = include_str!("../seeds/scanner/kineto.json");
    let first_launch = seed.lines().find(|line| line.contains("cudaLaunchKernel")).unwrap();
    for text in [format!("[{}]", events.join(",")), seed.replace(first_launch, "")] {
        let folder = Folder::of("t.json", vec![text.as_bytes()]);
        let profiled = Profiled::new("t.json".into(), &read(&text), &folder.options, Some(8));
        folder.assert_verifies(&qualification::write(vec![profiled.unwrap()]).to_string());
    }
}

#[test]
fn a_name_with_invalid_bytes_is_one_name() {
    let header = b"Kind,Agent_Id,Queue_Id,Dispatch_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp\n";
    let row =
        |times: &str| [b"KERNEL_DISPATCH,4,1,6,gemm\xff,6,", times.as_bytes(), b"\n"].concat();
    let csv = [header.to_vec(), row("1600,1660"), row("1600,1660"), row("1700,1760")].concat();
    let work = &read(&csv).work;
    assert_eq!((work.len(), work[0].name), (2, work[1].name));
    replay(&profiles::ROCPROF, csv);
}
