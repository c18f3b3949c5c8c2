"""Cut a log of any size and encoding into clean blocks, and find passages in them.

Searching uses "squashed" text, which has only letters and digits. So a message is found however
a console has wrapped it.
"""

from __future__ import annotations

import bisect
import codecs
import functools
import itertools
import re
import string
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from msgspec import Struct

_BLOCK_SIZE = 1 << 20
_OVERLAP = 8192
_REACH = 900  # how many letters and digits a message may span on either side of an anchor
_LONGEST_LINE = 1000
_NARROWEST_CONSOLE = 56  # a shorter line was not cut in the middle of a word
_CONSOLE_WIDTHS = (79, 80, 119, 120, _LONGEST_LINE)

_ESCAPE_SEQUENCE = re.compile(
    r"\x1b(?:\[[0-9;?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\([A-Z])"
)
# Optional parts are written `(?:x|)`, which is faster than `(?:x)?`: these run on every line.
_DATE = r"\d{4}-\d\d-\d\d[T ]"
_TIME = r"\d\d:\d\d:\d\d(?:[.,]\d+|)(?:Z|[+-]\d\d:\d\d|)"
_TIMESTAMP = rf"\[?(?:{_DATE}|){_TIME}\]? ?(?:\d\d[OE][ +]|)"
_DOCKER_STEP = r"#\d+ \d+\.\d+ "
_GITHUB_MARK = r"##\[\w+\]"
_LINE_PREFIX = re.compile(rf"\n(?:{_TIMESTAMP}|{_DOCKER_STEP})(?:{_GITHUB_MARK}|)", re.ASCII)
# `gh run view --log` starts each line with the job and the step.
_JOB_AND_STEP = re.compile(r"\n[^\t\n]{1,80}\t[^\t\n]{1,80}\t\ufeff?(?=\d{4}-)")
# A line of source code that a compiler quotes, perhaps through a build script's warning.
_PASSED_ON = r" *(?:cargo:)?warning[:=](?: \S+@\S+:)?"
_QUOTED_SOURCE = re.compile(rf"(?:{_PASSED_ON})?(?: *\d+ +[|+~-](?: |$)| +\| *[\^-])")

_TO_LOWER_CASE = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_KEPT_BYTES = (string.ascii_letters + string.digits + "\n").encode()
_DROPPED_BYTES = bytes(set(range(256)) - set(_KEPT_BYTES))


def decode(file: BinaryIO) -> Iterator[str]:
    """Yield a file's text, from UTF-8 or from the UTF-16 that Windows PowerShell writes."""
    start = file.read(4096)
    is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    pieces = itertools.chain([start], iter(lambda: file.read(_BLOCK_SIZE), b""))
    for text in codecs.iterdecode(pieces, "utf-16" if is_utf16 else "utf-8-sig", "replace"):
        # UTF-16 may lack its mark, or be appended to a UTF-8 log. Without NULs it reads as ASCII.
        yield text.replace("\0", "")


def squash(text: str) -> bytes:
    """Keep only letters, digits and line ends, in lower case."""
    return text.encode("ascii", "ignore").translate(_TO_LOWER_CASE, _DROPPED_BYTES)


def letters_of(text: str) -> bytes:
    """Squash text into one line."""
    return squash(text).replace(b"\n", b"")


class Passage(Struct, frozen=True):
    lines: tuple[str, ...]
    position: int
    """Of the anchor, in the block's squashed text."""


def blocks(pieces: Iterable[str]) -> Iterator[Block]:
    """Regroup text into overlapping blocks of about a megabyte."""
    parts: list[str] = []
    size = 0
    first = True
    for piece in pieces:
        for start in range(0, len(piece), _BLOCK_SIZE):
            parts.append(piece[start : start + _BLOCK_SIZE])
            size += len(parts[-1])
            if size >= _BLOCK_SIZE:
                text = "".join(parts)
                yield Block(text, first=first, last=False)
                parts = [text[-_OVERLAP:]]
                size = _OVERLAP
                first = False
    yield Block("".join(parts), first=first, last=True)


class Block:
    """A part of a log, without colours, timestamps or other prefixes."""

    def __init__(self, text: str, *, first: bool, last: bool) -> None:
        self.text = _clean(text)
        self.letters = squash(self.text).replace(b"\n", b"")
        self.is_midway = not (first or last)
        # A hit near a cut is left to the neighbouring block, which sees all around it.
        margin = _OVERLAP // 4
        self._start = 0 if first else len(letters_of(self.text[:margin]))
        self._stop = len(self.letters) - (0 if last else len(letters_of(self.text[-margin:])))

    def passages_around(self, anchor: bytes, most: int) -> Iterator[Passage]:
        """Yield the lines around each place where the squashed text `anchor` stands.

        Of many places, only `most` from each end of the block count.
        """
        for hit in self._hits(anchor, most):
            lines, line_ends = self._lines
            first = bisect.bisect(line_ends, hit - _REACH)
            last = bisect.bisect(line_ends, hit + _REACH)
            kept = tuple(line for line in lines[first : last + 1] if not _QUOTED_SOURCE.match(line))
            yield Passage(kept, hit)

    def locate(self, words: str, passage: Passage) -> int:
        """Return the position of words that stand in a passage."""
        start = max(passage.position - _REACH - _LONGEST_LINE, 0)
        position = self.letters.find(letters_of(words), start, passage.position + 2 * _REACH)
        return passage.position if position < 0 else position

    def line_at(self, position: int) -> str:
        """Return the line that holds a position of the squashed text."""
        lines, line_ends = self._lines
        return lines[bisect.bisect(line_ends, position)]

    def text_from(self, position: int, count: int) -> str:
        """Return `count` lines, starting with the one that holds a position."""
        lines, line_ends = self._lines
        first = bisect.bisect(line_ends, position)
        return "\n".join(lines[first : first + count])

    def _hits(self, anchor: bytes, most: int) -> list[int]:
        """Find the first few and the last few positions of an anchor."""
        hits: list[int] = []
        start, stop = self._start, self._stop
        while len(hits) < most:
            hit = self.letters.find(anchor, start, stop)
            if hit < 0:
                return hits
            hits.append(hit)
            start = hit + 1
        while len(hits) < 2 * most:
            stop = self.letters.rfind(anchor, start, stop)
            if stop < 0:
                break
            hits.append(stop)
        return sorted(hits)

    @functools.cached_property
    def _lines(self) -> tuple[list[str], list[int]]:
        """The lines, with long ones cut, and where each ends in the squashed text."""
        lines = []
        for line in self.text.split("\n"):
            for start in range(0, len(line), _LONGEST_LINE):
                lines.append(line[start : start + _LONGEST_LINE])
        squashed_lines = squash("\n".join(lines)).split(b"\n")
        return lines, list(itertools.accumulate(map(len, squashed_lines)))


def readings(lines: tuple[str, ...]) -> Iterator[str]:
    """Yield the ways to read a passage as one text, the likeliest first."""
    lengths = [len(line) for line in lines]
    width = max(lengths, default=0)
    wrapped_by_a_console = width in _CONSOLE_WIDTHS or (width >= 20 and lengths.count(width) > 1)
    if wrapped_by_a_console:  # a line of the full width may end in the middle of a word
        yield "".join(line if len(line) == width else line + "\n" for line in lines)
    yield "\n".join(lines)
    yield "".join(
        f"{line}\n" if len(line) < _NARROWEST_CONSOLE else line.lstrip() for line in lines
    )


def _clean(text: str) -> str:
    text = _ESCAPE_SEQUENCE.sub("", text)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = "\n" + text  # so that the first line's prefix matches like any other's
    if "\t" in text:
        text = _JOB_AND_STEP.sub("\n", text)
    return _LINE_PREFIX.sub("\n", text)
