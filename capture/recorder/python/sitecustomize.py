"""Marks the steps of a PyTorch optimizer, and notes peak memory, for `kerntime record`.

Python imports this at start-up because the recorder put its folder on PYTHONPATH. It never imports
torch, and it hands over to the `sitecustomize` that it would otherwise hide. Whatever goes wrong
in here, the workload carries on. Annotations are quoted so that a system's Python 3.6 can read it.
"""

import atexit
import contextlib
import importlib.util
import os
import sys
import time
import weakref

# `typing` takes longer to import than all of the above, in every Python that the workload starts.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

FOLDER = os.path.dirname(os.path.abspath(__file__))
LIBRARY = os.path.join(os.path.dirname(FOLDER), "libkerntime_inject.so")
OPTIMIZER_MODULE = "torch.optim.optimizer"
SECONDS_BETWEEN_MEMORY_NOTES = 0.25


class Steps:
    """A step runs from the end of one `step()` of the first optimizer to the end of its next."""

    def __init__(self) -> None:
        import ctypes

        self.library = ctypes.CDLL(LIBRARY)
        self.library.kerntime_next_step.argtypes = [ctypes.c_uint64] * 2
        self.library.kerntime_next_step.restype = ctypes.c_uint64
        self.library.kerntime_torch_memory.argtypes = [ctypes.c_uint32] + [ctypes.c_uint64] * 2
        self.restart()
        os.register_at_fork(after_in_child=self.restart)
        atexit.register(self.at_exit)

    def restart(self) -> None:
        self.optimizer: "weakref.ref[object] | None" = None
        self.number = 0
        self.open_range = 0
        self.next_memory_note = 0.0

    def after_step(self, optimizer: object) -> None:
        followed = self.optimizer() if self.optimizer else None
        if followed is None:
            self.optimizer = weakref.ref(optimizer)
        elif followed is not optimizer:
            return
        if time.monotonic() >= self.next_memory_note:
            self.next_memory_note = time.monotonic() + SECONDS_BETWEEN_MEMORY_NOTES
            self.note_memory()
        self.open_range = self.library.kerntime_next_step(self.open_range, self.number)
        self.number += 1

    def note_memory(self) -> None:
        with contextlib.suppress(Exception):
            cuda = sys.modules["torch"].cuda
            for device in range(cuda.device_count() if cuda.is_initialized() else 0):
                statistics = cuda.memory_stats(device)
                allocated = statistics.get("allocated_bytes.all.peak", 0)
                reserved = statistics.get("reserved_bytes.all.peak", 0)
                if reserved:
                    self.library.kerntime_torch_memory(device, allocated, reserved)

    def at_exit(self) -> None:
        self.note_memory()
        self.library.kerntime_flush()


def follow_optimizers(module: "ModuleType") -> None:
    steps = Steps()
    torch = sys.modules["torch"]

    def hook(optimizer: object, _args: object, _kwargs: object) -> None:
        # A foreign call would split the graph of an optimizer under torch.compile.
        if hasattr(torch, "compiler") and getattr(torch.compiler, "is_compiling", bool)():
            return
        with contextlib.suppress(Exception):
            steps.after_step(optimizer)

    module.register_optimizer_step_post_hook(hook)


class OptimizerImport:
    """Waits on `sys.meta_path` for the workload to import PyTorch's optimizers."""

    def __init__(self) -> None:
        self.has_fired = False
        self.loader: "Any" = None

    def find_spec(
        self, name: str, _path: object = None, _target: object = None
    ) -> "ModuleSpec | None":
        if name != OPTIMIZER_MODULE or self.has_fired:
            return None
        self.has_fired = True
        spec: Any = importlib.util.find_spec(name)
        if spec is None or not hasattr(spec.loader, "exec_module"):
            return None
        self.loader, spec.loader = spec.loader, self
        found: ModuleSpec = spec
        return found

    def create_module(self, spec: "ModuleSpec") -> "Any":
        return self.loader.create_module(spec)

    def exec_module(self, module: "Any") -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        with contextlib.suppress(Exception):
            follow_optimizers(module)


def hand_over() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != FOLDER]
    ours = sys.modules.pop("sitecustomize")
    try:
        if importlib.util.find_spec("sitecustomize"):
            importlib.import_module("sitecustomize")
    finally:
        # The import that is running expects to find a module under this name.
        sys.modules.setdefault("sitecustomize", ours)


sys.meta_path.insert(0, OptimizerImport())
hand_over()
