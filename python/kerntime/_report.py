"""`kerntime report`, as a function."""

from __future__ import annotations

import html
import json
import os
import tempfile
import warnings
from collections.abc import Sequence
from typing import Any

from . import _binary, _flags

# The options that choose what text shows. The JSON has everything.
VIEW_OPTIONS = ("full", "table", "whole_file", "kernel")


class Report(dict[str, Any]):
    """The JSON report. It prints as the command's text, and in a notebook shows as its HTML."""

    __module__ = "kerntime"
    _view: Sequence[str] = ()

    def table(self, name: str, *, whole_file: bool = False) -> dict[str, list[Any]]:
        """A table of `--table` as columns, for `polars.DataFrame` or `pandas.DataFrame`."""
        whole_file = whole_file or "--whole-file" in self._view
        text = self._render("columns", *_flags.flags({"table": name, "whole_file": whole_file}))
        columns: dict[str, list[Any]] = json.loads(text)
        return columns

    def __repr__(self) -> str:
        try:
            return self._render("text", *self._view).rstrip("\n")
        except (Error, TypeError):
            # Edited until it is no report.
            return super().__repr__()

    def _repr_html_(self) -> str:
        # Without a base of its own, a link to a section would load the notebook into the frame.
        page = self._render("html")
        page = page.replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            '<iframe sandbox="" title="kerntime report"'
            ' style="width: 100%; height: 720px; border: 0; resize: vertical"'
            f' srcdoc="{html.escape(page)}"></iframe>'
        )

    def _render(self, form: str, *flags: str) -> str:
        """The binary shows a stored report as it was measured, so no trace is read again."""
        with tempfile.TemporaryDirectory(prefix="kerntime-") as folder:
            stored = os.path.join(folder, "report.json")
            with open(stored, "w", encoding="utf-8") as file:
                file.write(json.dumps(self))
            outcome = run("report", f"--format={form}", *flags, "--", stored)
        if not outcome.stdout:
            raise Error(complaint(outcome))
        return outcome.stdout


class Error(Exception):
    """The binary's message. If only some inputs failed, `report` has the results of the others."""

    __module__ = "kerntime"

    def __init__(self, message: str, report: Report | None = None) -> None:
        super().__init__(message)
        self.report = report


def report(*paths: _flags.AnyPath, **options: _flags.Option) -> Report:
    """Analyses traces, logs, earlier reports or folders of them, as `kerntime report` does.

    Each keyword is one of its flags: `step_marker="decode"` is `--step-marker decode`, `True` sets
    a switch, and a list repeats the flag. Raises `Error` unless every input gave a result.
    """
    result, remarks = analyse(paths, options)
    if remarks:
        warnings.warn(remarks, stacklevel=2)
    return result


def analyse(
    paths: Sequence[_flags.AnyPath], options: dict[str, _flags.Option]
) -> tuple[Report, str]:
    """The report, and what the binary said beside it."""
    outcome = run("report", "--format=json", *_flags.flags(options), *_flags.inputs(paths))
    try:
        result = Report(json.loads(outcome.stdout))
    except json.JSONDecodeError:
        raise Error(complaint(outcome)) from None
    result._view = _flags.flags({name: options.get(name) for name in VIEW_OPTIONS})
    if outcome.status != 0:
        raise Error(complaint(outcome), result)
    return result, outcome.stderr


def run(command: str, *arguments: str) -> _binary.Outcome:
    try:
        return _binary.run(command, *arguments)
    except OSError as error:
        raise Error(f"kerntime could not be started: {error}") from error


def complaint(outcome: _binary.Outcome) -> str:
    if outcome.status < 0:
        return f"kerntime was ended by signal {-outcome.status}\n{outcome.stderr}".strip()
    return outcome.stderr.removeprefix("error: ") or f"kerntime exited with {outcome.status}"
