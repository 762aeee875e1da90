"""Follows a schedule as `torch.profiler` does, and exports the simulated sample."""

import gzip
from enum import Enum
from pathlib import Path

SAMPLE = Path(__file__).parents[4] / "traces/simulated-training.json.gz"
ProfilerActivity = Enum("ProfilerActivity", "CPU CUDA")


def schedule(*, wait, warmup, active, repeat):
    """The steps after which a trace is ready."""
    return [(wait + warmup + active) * (cycle + 1) for cycle in range(repeat)]


class profile:
    def __init__(self, *, activities=(), schedule=(), record_shapes=False, on_trace_ready=None):
        self.schedule, self.on_trace_ready, self.step_num = schedule, on_trace_ready, 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def step(self):
        self.step_num += 1
        if self.step_num in self.schedule:
            self.on_trace_ready(self)

    def export_chrome_trace(self, path):
        assert isinstance(path, str)
        Path(path).write_bytes(gzip.decompress(SAMPLE.read_bytes()))
