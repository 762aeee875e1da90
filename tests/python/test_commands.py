"""The command that the wheel installs."""

import http.client
import json
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from rig import DEADLINE_SECONDS, first_gpu, json_of, need, run

pytestmark = pytest.mark.usefixtures("activated")
UVX = shutil.which("uvx")


def test_report_and_query_agree(trace):
    assert not shutil.which("cargo") and not shutil.which("rustc")
    assert "Activity ratio" in run("kerntime", "report", trace).stdout
    in_file = first_gpu(json_of("kerntime", "report", trace))["in_file"]
    assert in_file["kernel_count"] > 0
    sql = "SELECT count(*) AS n, sum(duration_ns) AS ns FROM kernels"
    expected = {"n": in_file["kernel_count"], "ns": in_file["kernel_sum_ns"]}
    assert json_of("kerntime", "query", sql, trace) == [expected]


def test_view_serves_the_page_its_wasm_and_the_trace(trace):
    def fetch(name, body=None):
        connection = http.client.HTTPConnection(url.netloc, timeout=DEADLINE_SECONDS)
        connection.request("POST" if body else "GET", url.path + name, body)
        with connection.getresponse() as response:
            assert response.status == 200
            return response.read()

    command = ["kerntime", "view", "--no-open", trace]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = urlsplit(server.stdout.readline().strip())
            assert url.hostname == "127.0.0.1"
            assert b"<script" in fetch("")
            assert fetch("engine/kerntime.wasm").startswith(b"\0asm")
            question = {"about": "layout", "open": []}
            layout = json.dumps({"ask": "timeline", "subject": {"trace": 0}, "question": question})
            groups = json.loads(fetch("ask", layout))["ok"]["groups"]
            assert "Activity" in [track["title"] for group in groups for track in group["tracks"]]
        finally:
            server.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="recording needs Linux")
def test_record_passes_on_the_output_and_status_of_a_plain_command(home):
    done = run("kerntime", "record", "-o", "out", "--", "sh", "-c", "echo hi; exit 7", status=7)
    assert done.stdout == "hi\n"
    assert (home / "out/recording.json").exists()


def test_the_embedded_library_records_a_workload(doubles):
    script = "init; runtime cudaLaunchKernel 100 200 1; kernel gemm 300 1000 1"
    libraries = ":".join(str(doubles / name) for name in ("driver", "cupti", "nvml"))
    record = ["kerntime", "record", "-o", "out", "--", doubles / "workload", script]
    assert "Activity ratio" in run(*record, LD_LIBRARY_PATH=libraries).stderr
    assert first_gpu(json_of("kerntime", "out/traces"))["in_file"]["kernel_sum_ns"] == 700


def test_uvx_runs_the_wheel_offline(wheel, bare_path, trace):
    need(UVX, "uv")
    uvx = [UVX, "--offline", "--no-cache", "--python", sys.executable, "--from", wheel]
    done = run(*uvx, "kerntime", trace, PATH=str(bare_path))
    assert done.stdout == run("kerntime", trace).stdout


def test_the_module_is_the_command(sample):
    assert run("python", "-m", "kerntime", sample).stdout == run("kerntime", sample).stdout
    assert "missing.json" in run("python", "-m", "kerntime", "missing.json", status=2).stderr


@pytest.mark.parametrize("place", ["--target", "--prefix"])
def test_the_package_finds_its_own_binary_not_that_on_path(place, wheel, home):
    run("pip", "install", "--no-index", "--ignore-installed", place, "other", wheel)
    (package,) = home.glob("other/**/kerntime/py.typed")
    binary = home / "other/bin/kerntime"
    binary.write_text("#!/bin/sh\necho its own\n")
    done = run("python", "-m", "kerntime", PYTHONPATH=str(package.parents[1]))
    assert done.stdout == "its own\n"
