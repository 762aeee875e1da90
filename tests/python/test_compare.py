"""`whatif`, `diff`, `check` and tables, against the command."""

import pickle

import pandas
import polars
import pytest
from rig import first_gpu, json_of, run

BEFORE, AFTER = "before.json.gz", "after.json.gz"


@pytest.fixture
def command(prefix, home):
    run(prefix / "bin/kerntime", "guide-traces", ".")
    return prefix / "bin/kerntime"


def test_a_prediction_and_a_diff_are_the_commands_json_and_text(kerntime, command):
    scales = ["--scale=family:gemm=0.5", "--scale=host=2"]
    for result, words in [
        (
            kerntime.whatif(BEFORE, scale={"family:gemm": 0.5, "host": 2}),
            ["whatif", BEFORE, *scales],
        ),
        (kerntime.diff(BEFORE, AFTER, full=True), ["diff", BEFORE, AFTER, "--full"]),
    ]:
        assert result == json_of(command, *words)
        assert f"{pickle.loads(pickle.dumps(result))}\n" == run(command, *words).stdout


def test_a_check_is_true_only_if_it_passed(kerntime, command):
    for path, rules, verdict in [
        (AFTER, {"baseline": [BEFORE], "tolerance": {"step_time.median": "1%"}}, "pass"),
        (BEFORE, {"baseline": AFTER}, "fail"),
        (BEFORE, {"baseline": BEFORE}, "unusable"),
        ("missing.json", {"require": "activity_ratio > 0"}, "unusable"),
    ]:
        result = kerntime.check(path, **rules)
        assert (result["verdict"], bool(result)) == (verdict, verdict == "pass")
    failed = kerntime.check(BEFORE, baseline=AFTER)
    assert f"{failed}\n" == run(command, "check", BEFORE, "--baseline", AFTER, status=1).stdout


def test_what_gives_no_result_is_an_error(kerntime, command):
    with pytest.raises(kerntime.Error, match="matches nothing"):
        kerntime.whatif(BEFORE, scale="kernel:absent=0")
    with pytest.raises(kerntime.Error, match="missing.json"):
        kerntime.diff(BEFORE, "missing.json")
    with pytest.raises(kerntime.Error, match="nothing to check"):
        kerntime.check(BEFORE)
    with pytest.raises(TypeError, match="give its path"):
        kerntime.check(AFTER, baseline=kerntime.report(BEFORE))
    with pytest.raises(kerntime.Error, match="roofline"):
        kerntime.report(BEFORE).table("absent")


def test_polars_and_pandas_take_each_table(kerntime, trace):
    report = kerntime.report(trace)
    names = "kernels operators annotations modules families roofline copies collectives streams"
    for name in [*names.split(), "launches", "memory", "steps", "critical-path"]:
        table = report.table(name)
        shape = (len(table["file"]), len(table))
        assert polars.DataFrame(table).shape == pandas.DataFrame(table).shape == shape
    kernels = polars.DataFrame(report.table("kernels", whole_file=True))
    assert kernels["total_ns"].dtype == polars.Int64
    assert kernels["total_ns"].sum() == first_gpu(report)["in_file"]["kernel_sum_ns"]


def test_slower_kernels_make_a_longer_step(kerntime, trace):
    (device,) = kerntime.whatif(trace, scale={"compute": 3})["devices"]
    (step,) = (row for row in device["metrics"] if row["metric"] == "step_time.median")
    assert (
        step["after"]
        > step["before"]
        == first_gpu(kerntime.report(trace))["step_time"]["median_ns"]
    )
