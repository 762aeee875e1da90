"""kerntime's results in Python. This package calls the `kerntime` binary and computes nothing."""

from ._compare import Check, Diff, check, diff, whatif
from ._profiler import on_trace_ready
from ._report import Error, Report, report

__all__ = [
    "Check",
    "Diff",
    "Error",
    "Report",
    "check",
    "diff",
    "on_trace_ready",
    "report",
    "whatif",
]
