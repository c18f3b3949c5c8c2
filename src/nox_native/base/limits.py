"""Refuse a file that is far larger or deeper than any real one, before it costs time or memory.

docs/configuration.md states these limits.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from nox_native.base import report
from nox_native.base.errors import NoxNativeError

TEXT_BYTES = 16_000_000
"""For a file that people edit or commit."""
RECORD_BYTES = 200_000_000
"""For a list of files: our own records, an archive's, or a page of an index."""
PACKAGE_LIST_BYTES = 4_000_000_000
DEPTH = 32
TOML_VALUES = 250_000

# Each may lack its end, so that no text is scanned twice.
_TOML_TEXT_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{0,5}'
    r"|'''(?:[^']++|'(?!''))*+'{0,5}"
    r'|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'[^'\n]*+'?"
    r"|#.*+"
)
_DEEP_KEY = re.compile(rf"(?:\.[^.=,\n]*+){{{DEPTH}}}")
_LONG_NUMBER = re.compile(r"(?<!\w)\d\w{1000}")


class LimitError(NoxNativeError, ValueError):
    """Where a damaged record is made anew, so is one that is past a limit."""

    exit_code = 2

    def __init__(self, what: object, problem: str) -> None:
        fix = "check that it is the right file, and that nothing has overwritten it"
        super().__init__(f"{what} {problem}, which is past the limit", fix)


def too_deep(what: object) -> LimitError:
    return LimitError(what, f"is nested more than {DEPTH} levels deep")


def read_bytes(path: Path, limit: int = TEXT_BYTES) -> bytes:
    with path.open("rb") as file:
        return b"".join(within(limit, iter(lambda: file.read(1 << 20), b""), path))


def within(limit: int, chunks: Iterable[bytes], what: object) -> Iterator[bytes]:
    """Pass on a stream, which may be endless."""
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > limit:
            raise LimitError(what, f"is larger than {report.size(limit)}")
        yield chunk


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_bytes(path, RECORD_BYTES))
    except RecursionError:
        raise too_deep(path) from None


def check_toml(text: str, path: Path) -> None:
    """Check TOML before it is parsed: the cost of a dotted key is the square of its length."""
    structure = _TOML_TEXT_OR_COMMENT.sub("", text)
    if sum(map(structure.count, ".,=[{")) > TOML_VALUES:
        raise LimitError(path, f"has more than {TOML_VALUES:,} keys and values")
    if _DEEP_KEY.search(structure):
        raise too_deep(path)
    if _LONG_NUMBER.search(structure):
        raise LimitError(path, "has a number of more than 1,000 digits")


def check_depth(values: object, path: Path) -> None:
    level = [values]
    for _ in range(DEPTH + 1):
        containers = [value for value in level if isinstance(value, dict | list)]
        if not containers:
            return
        level = []
        for container in containers:
            level += container.values() if isinstance(container, dict) else container
    raise too_deep(path)
