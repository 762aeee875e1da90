"""Python's arguments as the command line of `kerntime`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Union

AnyPath = Union[str, bytes, "os.PathLike[str]", "os.PathLike[bytes]"]
Value = Union[AnyPath, int, float]
Option = Union[Value, Sequence[Value], Mapping[str, Value], None]

# With these, the binary would print something other than a whole result.
RESERVED = ("format", "output", "shard", "help", "text_to")


def flags(options: Mapping[str, Option]) -> list[str]:
    words = []
    for name, option in options.items():
        if name in RESERVED or not name.isidentifier():
            raise TypeError(f"{name!r} is not an option in Python; run the kerntime command for it")
        flag = "--" + name.replace("_", "-")
        if isinstance(option, Mapping):
            option = [f"{key}={_text(value)}" for key, value in option.items()]
        for value in option if isinstance(option, (list, tuple)) else [option]:
            if value is True:
                words.append(flag)
            elif value is not None and value is not False:
                words.append(f"{flag}={_text(value)}")
    return words


def inputs(paths: Iterable[AnyPath]) -> list[str]:
    names = [os.fsdecode(path) for path in paths]
    # To the binary, `-` is standard input.
    return ["--", *(os.path.join(os.curdir, name) if name == "-" else name for name in names)]


def _text(value: object) -> str:
    if isinstance(value, (dict, list)):
        raise TypeError(
            "an option cannot be a result; store that with json.dump, and give its path"
        )
    return os.fsdecode(value) if isinstance(value, (bytes, os.PathLike)) else str(value)
