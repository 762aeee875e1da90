"""Checks `kerntime record` on a real GPU, and prints agreement and overhead.

Run it with the Python that has PyTorch; without one, only the probe's checks run. It writes to a
new folder beside itself. Exit status: 0 if every check that ran passed, else 1.
"""

from __future__ import annotations

import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, NamedTuple

HERE = Path(__file__).resolve().parent
KERNTIME = str(HERE / "kerntime")
PROBE = [KERNTIME, "doctor", "--probe"]
TRAIN = [sys.executable, str(HERE / "train.py")]
STEPS = 100
# Two runs of the same kernels differ by this much, as clocks and caches do.
TOLERANCE = 0.05
TIMEOUT_SECONDS = 300


class Failure(Exception):
    pass


class Recorded(NamedTuple):
    summary: Any
    traces: list[Path]
    stdout: str

    def whole(self) -> Recorded:
        require(self.summary["status"] == "complete", str(self.summary["reason"]))
        require(self.summary["exit_status"] == 0, f"exit status {self.summary['exit_status']}")
        return self


def require(condition: bool, text: str) -> str:
    if not condition:
        raise Failure(text)
    return text


def execute(command: list[str], **variables: str) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, **variables}
    done = subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )
    with open("log.txt", "a") as log:
        print("$", *command, f"\n{done.stderr}exit status {done.returncode}\n", file=log)
    return done


def output(command: list[str]) -> str:
    done = execute(command)
    require(done.returncode == 0, (done.stdout + done.stderr).strip())
    return done.stdout


def last_line(stdout: str) -> Any:
    return json.loads(stdout.splitlines()[-1])


def record(command: list[str], *flags: str, **variables: str) -> Recorded:
    folder = Path(tempfile.mkdtemp(prefix="recording-", dir="."))
    done = execute(
        [KERNTIME, "record", "-q", "-o", str(folder), *flags, "--", *command], **variables
    )
    summary = json.loads((folder / "recording.json").read_text())
    return Recorded(summary, [folder / trace["file"] for trace in summary["traces"]], done.stdout)


def report(trace: Path) -> Any:
    return json.loads(output([KERNTIME, "report", "--format=json", str(trace)]))["traces"][0]


def totals(trace: Path) -> Any:
    return report(trace)["devices"][0]["in_file"]


def overhead(plain: float, other: float) -> str:
    return f"{other / 1e3:.2f} us ({other / plain - 1:+.1%})"


def probe() -> str:
    return "\n" + output([KERNTIME, "doctor"]).strip()


def cost_of_a_launch() -> str:
    command = [*PROBE, "launch-cost"]
    rounds = [
        (output(command), record(command).whole().stdout, record(command, "--paused").stdout)
        for _ in range(3)
    ]
    plain, recorded, paused = (statistics.median(map(int, runs)) for runs in zip(*rounds))
    return (
        f"{plain / 1e3:.2f} us alone, {overhead(plain, recorded)} recorded, "
        f"{overhead(plain, paused)} paused"
    )


def device_numbers() -> str:
    """The last GPU, seen alone, must be device 0 and have its name."""
    listed = execute(["sh", "-c", "nvidia-smi --query-gpu=uuid --format=csv,noheader"]).stdout
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").replace(",", " ").split()
    last = (visible or listed.split() or ["0"])[-1]
    recorded = record([*PROBE, "known-answer"], CUDA_VISIBLE_DEVICES=last).whole()
    trace = report(recorded.traces[0])
    device, nvml = trace["devices"][0], trace.get("nvml_unavailable") or "sampled"
    text = f"device {device['device']} is {device['name']}; NVML: {nvml}"
    return require(device["device"] == 0 and bool(device["name"]), text)


def against_torch_profiler(*options: str) -> str:
    command = [*TRAIN, f"--steps={STEPS}", *options]
    plain = last_line(output(command))["step_ns"]
    their_trace = Path(f"torch-profiler{''.join(options)}.json")
    profiled = last_line(output([*command, f"--torch-profiler={their_trace}"]))["step_ns"]
    recorded = record(command, f"--steps=0..{STEPS}", "--step-marker=measured").whole()
    ours, theirs = totals(recorded.traces[0]), totals(their_trace)
    ratio = ours["kernel_sum_ns"] / theirs["kernel_sum_ns"]
    text = (
        f"{ours['kernel_count']} kernels against {theirs['kernel_count']}, with {ratio:.4f} of "
        f"their time; a step takes {plain / 1e3:.2f} us alone, "
        f"{overhead(plain, last_line(recorded.stdout)['step_ns'])} under kerntime, "
        f"{overhead(plain, profiled)} under torch.profiler"
    )
    agrees = ours["kernel_count"] == theirs["kernel_count"] and abs(ratio - 1) <= TOLERANCE
    return require(agrees, text)


def launches_and_steps() -> str:
    trace = report(record([*TRAIN, f"--steps={STEPS}"]).whole().traces[0])
    device, codes = trace["devices"][0], [warning["code"] for warning in trace["warnings"]]
    unknown_ns = device["in_window"]["idle"]["unknown_ns"]
    text = f"{len(device['steps'])} steps, {unknown_ns} ns idle with no launch, warnings {codes}"
    is_right = len(device["steps"]) >= STEPS and unknown_ns == 0
    return require(is_right and "launches_without_kernels" not in codes, text)


def endings_while_busy() -> str:
    whole = totals(record([*TRAIN, "--steps=1000"]).whole().traces[0])["kernel_count"]
    losses = []
    for how, status in [("return", 0), ("SIGINT", 130), ("SIGKILL", 137), ("_exit", 0)]:
        recorded = record([*TRAIN, "--steps=1000", f"--end={how}"])
        require(recorded.summary["exit_status"] == status, f"{how}: {recorded.summary}")
        losses.append(f"{how} {whole - totals(recorded.traces[0])['kernel_count']}")
    return f"kernels lost of {whole}: {', '.join(losses)}"


def torch_profiler_inside() -> str:
    summary = record([*TRAIN, "--torch-profiler=inside.json"]).summary
    text = f"exit status {summary['exit_status']}, {summary['status']}: {summary['reason']}"
    return require(summary["exit_status"] == 0, text)


def torchrun_and_workers() -> str:
    count = int(output([sys.executable, "-c", "import torch; print(torch.cuda.device_count())"]))
    ranks = list(range(min(count, 2)))
    torchrun = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={len(ranks)}"]
    recorded = record([*torchrun, TRAIN[1], "--workers=2"]).whole()
    found = [
        (trace["rank"], trace["devices"][0]["device"]) for trace in map(report, recorded.traces)
    ]
    return require(found == list(zip(ranks, ranks)), f"ranks and their devices: {found}")


def memory(allocator: str) -> str:
    recorded = record(TRAIN, PYTORCH_CUDA_ALLOC_CONF=allocator).whole()
    with gzip.open(recorded.traces[0]) as file:
        trace = json.load(file)
    allocations = [event["args"] for event in trace["traceEvents"] if event["name"] == "[memory]"]
    taken = max((allocation["Total Reserved"] for allocation in allocations), default=0)
    theirs, (ours,) = last_line(recorded.stdout), trace["kerntimeCapture"]["torch_memory"]
    text = (
        f"CUPTI saw {taken} bytes taken, of {theirs['peak_reserved_bytes']} that PyTorch reserved"
    )
    return require(ours["peak_allocated_bytes"] == theirs["peak_allocated_bytes"], text)


PROBE_CHECKS: dict[str, Callable[[], str]] = {
    "The probe's known answer": probe,
    "Cost of a launch": cost_of_a_launch,
    "Device numbers": device_numbers,
}
TORCH_CHECKS: dict[str, Callable[[], str]] = {
    "Against torch.profiler, eager": against_torch_profiler,
    "Against torch.profiler, as a graph": lambda: against_torch_profiler("--graph"),
    "Launches and steps": launches_and_steps,
    "Endings while the GPU is busy": endings_while_busy,
    "torch.profiler inside a recording": torch_profiler_inside,
    "torchrun and DataLoader workers": torchrun_and_workers,
    "Memory": lambda: memory("expandable_segments:False"),
    "Memory, expandable segments": lambda: memory("expandable_segments:True"),
}


def main() -> int:
    os.chdir(tempfile.mkdtemp(prefix="results-", dir=HERE))
    has_gpu = execute([sys.executable, "-c", "import torch; torch.zeros(1).cuda()"]).returncode == 0
    failures = 0
    for name, check in {**PROBE_CHECKS, **(TORCH_CHECKS if has_gpu else {})}.items():
        try:
            print(f"ok      {name}: {check()}", flush=True)
        except (Failure, LookupError, OSError, ValueError, subprocess.TimeoutExpired) as error:
            failures += 1
            print(f"FAILED  {name}: {error if isinstance(error, Failure) else repr(error)}")
    if not has_gpu:
        print(f"SKIPPED {len(TORCH_CHECKS)} checks: {sys.executable} has no PyTorch with a GPU")
    print(f"The traces and log.txt are in {os.getcwd()}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
