"""`kerntime whatif`, `diff` and `check`, as functions."""

from __future__ import annotations

import json
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from . import _flags
from ._report import Error, complaint, run


class _Result(dict[str, Any]):
    """A command's JSON, which prints as that command's text."""

    _text = ""

    def __repr__(self) -> str:
        return self._text.rstrip("\n") or super().__repr__()


class Diff(_Result):
    """The JSON of a comparison or a prediction. It prints as the command's text."""

    __module__ = "kerntime"


class Check(_Result):
    """The JSON of a gate. It prints as the command's text, and is true only if it passed."""

    __module__ = "kerntime"

    def __bool__(self) -> bool:
        return bool(self.get("verdict") == "pass")


AnyResult = TypeVar("AnyResult", bound=_Result)


def whatif(*paths: _flags.AnyPath, **options: _flags.Option) -> Diff:
    """Predicts what a change would gain, such as `scale={"comm": 0.5}` or `cuda_graphs=True`."""
    return _result(Diff, "whatif", paths, options)


def diff(before: _flags.AnyPath, after: _flags.AnyPath, **options: _flags.Option) -> Diff:
    """Says what changed between two traces, logs, folders or stored reports."""
    return _result(Diff, "diff", [before, after], options)


def check(*paths: _flags.AnyPath, **options: _flags.Option) -> Check:
    """Holds results against `require=` or `baseline=`. A verdict is returned, and never raised."""
    return _result(Check, "check", paths, options)


def _result(
    kind: type[AnyResult],
    command: str,
    paths: Sequence[_flags.AnyPath],
    options: dict[str, _flags.Option],
) -> AnyResult:
    with tempfile.TemporaryDirectory(prefix="kerntime-") as folder:
        text = Path(folder, "result.txt")
        words = [*_flags.flags(options), *_flags.inputs(paths)]
        outcome = run(command, "--format=json", f"--text-to={text}", *words)
        try:
            result = kind(json.loads(outcome.stdout))
        except json.JSONDecodeError:
            raise Error(complaint(outcome)) from None
        result._text = text.read_text(encoding="utf-8")
    # Otherwise it only repeats the checks that did not pass.
    if outcome.status == 0 and outcome.stderr:
        warnings.warn(outcome.stderr, stacklevel=3)
    return result
