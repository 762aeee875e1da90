"""`kerntime.report` and what it returns, against the command."""

import json
import os
import pickle
import shutil
from html.parser import HTMLParser
from pathlib import Path

import pytest
from rig import first_gpu, json_of, run


@pytest.fixture
def command(prefix):
    return prefix / "bin/kerntime"


def elements_of(markup):
    elements = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: elements.append((tag, dict(attributes)))
    parser.feed(markup)
    return elements


def test_a_report_is_the_commands_json_text_and_html(kerntime, command, trace):
    report = kerntime.report(trace)
    assert json.loads(json.dumps(report)) == json_of(command, trace)
    assert f"{report}\n" == f"{report!r}\n" == run(command, trace).stdout
    ((tag, frame),) = elements_of(report._repr_html_())
    assert (tag, frame["sandbox"]) == ("iframe", "")
    page = frame["srcdoc"].replace('<base href="about:srcdoc">', "")
    assert frame["srcdoc"] != page == run(command, trace, "--format=html").stdout


def test_showing_a_report_needs_no_trace(kerntime, sample):
    report = kerntime.report(sample)
    text = str(report)
    sample.unlink()
    assert "Activity ratio" in text
    assert str(pickle.loads(pickle.dumps(report))) == text
    Path("report.json").write_text(json.dumps(report))
    assert kerntime.report("report.json") == report
    with pytest.warns(UserWarning, match="the options change nothing"):
        kerntime.report("report.json", steps="1..")
    report.clear()
    assert repr(report) == "{}"


def test_keywords_are_flags(kerntime, command, sample):
    report = kerntime.report(
        sample, steps="1..3", comm_regex=["gemm", "-|attention"], threads=1, window=None, full=False
    )
    flags = ["--steps=1..3", "--comm-regex=gemm", "--comm-regex=-|attention"]
    assert report == json_of(command, sample, *flags) != kerntime.report(sample)
    assert len(first_gpu(report)["steps"]) == 2
    shown = kerntime.report(sample=True, table="operators", full=True)
    assert f"{shown}\n" == run(command, "--sample", "--table=operators", "--full").stdout
    shown = kerntime.report(sample=True, kernel="gemm")
    assert f"{shown}\n" == run(command, "--sample", "--kernel=gemm").stdout


@pytest.mark.parametrize("name", ["-", "--help", "a b;$x'\"<b>.json", "é.json", b"\xff.json"])
def test_any_name_is_a_file(kerntime, sample, name):
    expected = first_gpu(kerntime.report(sample))
    os.rename(sample, name)
    for path in (name, Path(os.fsdecode(name))):
        report = kerntime.report(path)
        assert first_gpu(report) == expected
    ((_, frame),) = elements_of(report._repr_html_())
    assert "<b>.json" not in frame["srcdoc"]


def test_an_error_has_the_commands_message_without_colour(kerntime, sample, monkeypatch):
    monkeypatch.setenv("CLICOLOR_FORCE", "1")
    for paths, options, message in [
        (["missing.json"], {}, "^missing.json: no such file or folder; check the path$"),
        ([sample], {"stepz": "1.."}, "--stepz"),
        ([sample], {"step_marker": "absent"}, "absent"),
        ([], {}, "INPUT"),
    ]:
        with pytest.raises(kerntime.Error, match=message) as raised:
            kerntime.report(*paths, **options)
        assert raised.value.report is None and "\x1b" not in str(raised.value)
    assert "\x1b" not in str(kerntime.report(sample))


@pytest.mark.parametrize("name", ["format", "output", "shard", "help", "output=x"])
def test_options_that_would_give_no_report_are_refused(kerntime, sample, name):
    with pytest.raises(TypeError, match=name):
        kerntime.report(sample, **{name: "x"})


def test_one_bad_file_is_an_error_that_keeps_the_other_results(kerntime, sample):
    os.mkdir("job")
    shutil.copy(sample, "job/good.json.gz")
    Path("job/empty.json").touch()
    with pytest.raises(kerntime.Error, match="empty.json") as raised:
        kerntime.report("job")
    report = pickle.loads(pickle.dumps(raised.value)).report
    assert [trace["file"] for trace in report["traces"]] == ["good.json.gz"]
    assert [error["file"] for error in report["errors"]] == ["empty.json"]
    assert "Activity ratio" in str(report)


@pytest.mark.parametrize(
    ("script", "message"),
    [("#!/bin/sh\necho '{'; kill -9 $$", "ended by signal 9"), ("", "could not be started")],
)
def test_a_binary_that_dies_is_an_error(kerntime, home, monkeypatch, script, message):
    binary = home / "binary"
    binary.write_text(script)
    binary.chmod(0o755)
    monkeypatch.setattr(kerntime._binary, "find", lambda: binary)
    with pytest.raises(kerntime.Error, match=message):
        kerntime.report("trace.json")
