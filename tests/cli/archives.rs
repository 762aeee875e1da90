//! Zip and tar archives are read as the folders that they hold.

use std::fs;
use std::io::{Cursor, Write};

use kerntime_simulator::Job;
use serde_json::json;
use zip::write::SimpleFileOptions;

use crate::accounting::{run, steps_log};
use crate::{Folder, column, gzip, trace_of};

type Files<'a> = &'a [(&'a str, &'a [u8])];

fn tar(files: Files) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, path, *content).unwrap();
    }
    archive.into_inner().unwrap()
}

fn zip(files: Files) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, content) in files {
        archive.start_file(path, SimpleFileOptions::default()).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// One frame of raw blocks.
fn zstd(content: &[u8]) -> Vec<u8> {
    let header = |bytes: usize, last: u32| ((bytes as u32) << 3 | last).to_le_bytes()[..3].to_vec();
    let blocks = content.chunks(1 << 16).flat_map(|it| [header(it.len(), 0), it.to_vec()].concat());
    [0x28, 0xb5, 0x2f, 0xfd, 0, 0x50].into_iter().chain(blocks).chain(header(0, 1)).collect()
}

fn all_kinds(files: Files) -> [(&'static str, Vec<u8>); 4] {
    let tar = tar(files);
    [("a.zip", zip(files)), ("a.tgz", gzip(&tar)), ("a.tar.zst", zstd(&tar)), ("nameless", tar)]
}

#[test]
fn an_archive_gives_the_report_of_its_folder() {
    // Large enough to be streamed rather than kept, and not in the order of their names.
    let large = |seed| {
        trace_of(&Job { seed, layers: 80, steps: 8, ..Job::default() }) + &" ".repeat(4_000_000)
    };
    let (second, first, packed, log) = (large(2), large(1), gzip(run(3, 100)), steps_log(20));
    let files: Files = &[
        ("job/z.json", second.as_bytes()),
        ("job/notes.txt", b"a note"),
        ("job/b.json", first.as_bytes()),
        ("job/deep/c.json.gz", &packed),
        ("train.log", log.as_bytes()),
    ];
    let mut folder = Folder::new();
    for (path, content) in files {
        folder = folder.with(&format!("unpacked/{path}"), content);
    }
    let expected = folder.report(&["unpacked"]);
    for ((name, archive), threads) in all_kinds(files).into_iter().zip(["2", "3", "1", "2"]) {
        folder = folder.with(name, archive);
        assert!(folder.report(&[name, "--threads", threads]) == expected, "{name}");
    }
    let one = folder.report(&["a.tgz/job/deep/c.json.gz"]);
    assert_eq!(one, folder.report(&["unpacked/job/deep/c.json.gz"]));
    assert_eq!(column(&folder.report(&["a.zip/job/deep"])["traces"], "file"), ["c.json.gz"]);
    folder.run(&["a.zip/job/none.json"]).assert_refused(&["a.zip/job/none.json"]);
    folder.words("export a.zip").assert_refused(&["a.zip/FILE"]);
}

#[test]
fn a_tar_in_a_zip_is_read_and_a_packed_copy_counts_once() {
    let (old, new) = (run(1, 100), run(2, 200));
    let inner = gzip(tar(&[("a.json", old.as_bytes()), ("b.json", new.as_bytes())]));
    let folder =
        Folder::new().with("out/a.json", &old).with("out/ci.zip", zip(&[("all.tgz", &inner)]));
    let report = folder.report(&["out"]);
    assert_eq!(column(&report["traces"], "file"), ["a.json", "ci.zip/all.tgz/b.json"]);
    assert_eq!(column(&report["skipped"], "file"), ["ci.zip/all.tgz/a.json"]);
    assert_eq!(folder.words("check out --require step_time.median<=25ms").status, 1);
    for shard in 0..3 {
        assert_eq!(folder.words(&format!("out --shard {shard}/3 -o parts/")).status, 0);
    }
    assert_eq!(folder.report(&["parts"]), report);
}

#[test]
fn hosts_may_pack_the_same_log_and_a_packed_copy_is_no_lost_result() {
    let (log, trace) = (steps_log(20), run(1, 100));
    let archive = gzip(tar(&[("train.log", log.as_bytes()), ("t.json", trace.as_bytes())]));
    let folder = Folder::new().with("out/n1.tgz", &archive).with("out/n2.tgz", &archive);
    let report = folder.report(&["out"]);
    assert_eq!(column(&report["skipped"], "file"), ["n2.tgz/t.json"]);
    assert_eq!(column(&report["skipped"], "unread"), [json!(null)]);
}

#[test]
fn a_cut_zip_does_not_pass_for_one_that_it_holds() {
    let mut outer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::STORE);
    outer.start_file("old.zip", stored).unwrap();
    outer.write_all(&zip(&[("a.json", run(1, 100).as_bytes())])).unwrap();
    let whole = outer.finish().unwrap().into_inner();
    let folder = Folder::new().with("t.zip", &whole[..whole.len() - 40]);
    folder.run(&["t.zip"]).assert_refused(&["cut or damaged"]);
}

#[cfg(unix)]
#[test]
fn evidence_of_links_verifies_once_packed() {
    let folder = Folder::new().with("run/a.json", run(1, 100));
    fs::hard_link(folder.path("run/a.json"), folder.path("run/b.json")).unwrap();
    std::os::unix::fs::symlink("a.json", folder.path("run/latest.json")).unwrap();
    assert_eq!(folder.words("seal run -o run/e.json").status, 0);
    let mut tar = std::process::Command::new("tar");
    assert!(
        tar.args(["czf", "run.tgz", "run"])
            .current_dir(folder.path(""))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(folder.words("verify run.tgz").status, 0);
    assert_eq!(folder.report(&["run.tgz/run"]), folder.report(&["run"]));
}

#[test]
fn links_count_once_or_are_unread() {
    let with_link = |target: &str| {
        let mut archive = tar::Builder::new(tar(&[("run/a.json", run(1, 100).as_bytes())]));
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(tar::EntryType::Symlink);
        header.set_size(0);
        archive.append_link(&mut header, "run/latest.json", target).unwrap();
        Folder::new().with("t.tar", archive.into_inner().unwrap()).with("b.json", run(2, 100))
    };
    assert_eq!(column(&with_link("a.json").report(&["t.tar"])["traces"], "file"), ["run/a.json"]);
    for outside in ["../../b.json", "/run/a.json", "latest.json"] {
        let run = with_link(outside).run(&["t.tar"]);
        assert!(run.status == 2 && run.stderr.contains("outside its archive"), "{}", run.stderr);
    }
}

#[test]
fn a_cut_or_damaged_archive_never_passes() {
    let (first, second) = (run(1, 100), run(2, 100));
    let files: Files = &[("a.json", first.as_bytes()), ("b.json", second.as_bytes())];
    let between_files = 512 + first.len().next_multiple_of(512);
    for (name, whole) in all_kinds(files) {
        let mut spoilt =
            vec![whole[..whole.len() / 3].to_vec(), whole[..whole.len() - 600].to_vec()];
        match name {
            "nameless" => spoilt.push(whole[..between_files].to_vec()),
            // Only these have a checksum.
            "a.zip" | "a.tgz" => {
                let at = whole.len() / 4;
                spoilt.push([&whole[..at], &[whole[at] ^ 4], &whole[at + 1..]].concat());
                spoilt.push(whole[..whole.len() - 3].to_vec());
            }
            _ => {}
        }
        for content in spoilt {
            let (size, folder) = (content.len(), Folder::new().with(name, content));
            let run = folder.run(&[name]);
            assert!(run.status == 2 && run.stderr.contains(name), "{name}, {size}: {}", run.stderr);
        }
    }
}

#[test]
fn a_bomb_is_refused_by_what_it_claims() {
    let mut header = tar::Header::new_gnu();
    header.set_path("a.json").unwrap();
    header.set_size(1 << 40);
    header.set_cksum();
    let folder = Folder::new().with("bomb.tgz", gzip(header.as_bytes()));
    folder.run(&["bomb.tgz"]).assert_refused(&["bomb.tgz", "--max-expansion"]);
}

#[test]
fn evidence_in_an_archive_verifies() {
    let folder = Folder::new().with("run/t.json", run(1, 100)).with("run/config.yaml", "lr: 1\n");
    assert_eq!(folder.words("seal run -o run/evidence.json --sha256sums").status, 0);
    let paths = ["run/t.json", "run/evidence.json", "run/SHA256SUMS", "run/config.yaml"];
    let contents = paths.map(|path| fs::read(folder.path(path)).unwrap());
    let mut files = Vec::from_iter(paths.into_iter().zip(contents.iter().map(Vec::as_slice)));
    let alone = |name, archive| Folder::new().with(name, archive).with("e.json", &contents[1]);
    for (name, archive) in all_kinds(&files) {
        let folder = alone(name, archive);
        for command in
            ["verify NAME", "verify NAME/run/SHA256SUMS", "verify e.json NAME", "verify e.json"]
        {
            let run = folder.words(&command.replace("NAME", name));
            assert_eq!(run.status, 0, "{command} for {name}: {}{}", run.stdout, run.stderr);
        }
    }
    // An intact copy beside the archive excuses nothing in it.
    files[3].1 = b"lr: 2\n";
    assert_eq!(
        alone("a.zip", zip(&files)).with("config.yaml", &contents[3]).words("verify a.zip").status,
        1
    );
    alone("a.zip", zip(&files[..1])).words("verify a.zip").assert_refused(&["no evidence"]);
    files.push(("old/evidence.json", &contents[1]));
    alone("a.zip", zip(&files)).words("verify a.zip").assert_refused(&["a.zip/run/evidence.json"]);
}

#[test]
fn sealing_an_archive_binds_its_files_and_attaching_it_binds_it() {
    let archive = |percent| gzip(tar(&[("job/t.json", run(1, percent).as_bytes())]));
    let folder = Folder::new().with("job.tgz", archive(100));
    assert_eq!(folder.words("seal job.tgz -o files.json --sha256sums").status, 0);
    assert_eq!(folder.words("seal --attach job.tgz -o whole.json").status, 0);
    assert!(fs::read_to_string(folder.path("SHA256SUMS")).unwrap().ends_with("  job.tgz\n"));
    for (evidence, subject) in [("files.json", "job.tgz/job/t.json"), ("whole.json", "job.tgz")] {
        let stated: serde_json::Value =
            serde_json::from_slice(&fs::read(folder.path(evidence)).unwrap()).unwrap();
        assert_eq!(column(&stated["subject"], "name"), [json!(subject)]);
    }
    let commands =
        ["files.json", "whole.json", "SHA256SUMS", "whole.json job.tgz", "files.json job.tgz"];
    let statuses =
        |folder: &Folder| commands.map(|it| folder.words(&format!("verify {it}")).status);
    assert_eq!(statuses(&folder), [0; 5]);
    assert_eq!(statuses(&folder.with("job.tgz", archive(90))), [1; 5]);
}
