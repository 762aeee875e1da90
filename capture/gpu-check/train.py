"""A small PyTorch loop for check.py, which prints what it measured as one line of JSON."""

from __future__ import annotations

import argparse
import json
import os
import signal
import statistics
import time
from typing import Callable

import torch

WARM_UP_STEPS = 10
WIDTH = 2048


def make_step(as_graph: bool) -> Callable[[], None]:
    torch.manual_seed(0)
    layers = [layer for _ in range(8) for layer in (torch.nn.Linear(WIDTH, WIDTH), torch.nn.GELU())]
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    batch = torch.randn(512, WIDTH, device="cuda")

    def step() -> None:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()

    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(WARM_UP_STEPS):
            step()
    torch.cuda.synchronize()
    if not as_graph:
        return step
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    replay: Callable[[], None] = graph.replay
    return replay


def run(step: Callable[[], None], count: int) -> list[int]:
    """Runs steps inside NVTX ranges, and returns the wall time of each in nanoseconds."""
    times_ns = []
    for _ in range(count):
        started_ns = time.perf_counter_ns()
        torch.cuda.nvtx.range_push("measured")
        step()
        torch.cuda.synchronize()
        torch.cuda.nvtx.range_pop()
        times_ns.append(time.perf_counter_ns() - started_ns)
    return times_ns


def end_while_busy(step: Callable[[], None], count: int, how: str) -> None:
    for _ in range(count):
        step()
    if how == "_exit":
        os._exit(0)
    if how != "return":
        os.kill(os.getpid(), getattr(signal, how))
        time.sleep(60)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--graph", action="store_true")
    parser.add_argument("--workers", type=int, default=0)
    parser.add_argument("--torch-profiler", metavar="TRACE")
    parser.add_argument("--end", choices=["return", "_exit", "SIGINT", "SIGKILL"])
    options = parser.parse_args()

    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    step = make_step(options.graph)
    if options.end:
        return end_while_busy(step, options.steps, options.end)
    if options.workers:
        for _ in torch.utils.data.DataLoader(range(20), num_workers=options.workers):
            step()
    if options.torch_profiler:
        with torch.profiler.profile() as profiler:
            times_ns = run(step, options.steps)
        profiler.export_chrome_trace(options.torch_profiler)
    else:
        times_ns = run(step, options.steps)
    measured = {
        "step_ns": statistics.median(times_ns),
        "peak_allocated_bytes": torch.cuda.max_memory_allocated(),
        "peak_reserved_bytes": torch.cuda.max_memory_reserved(),
    }
    print(json.dumps(measured))


if __name__ == "__main__":
    main()
