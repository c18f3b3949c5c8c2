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

_BLOCK_SIZE = 1 << 20
_OVERLAP = 8192
_REACH = 900  # how many letters and digits a message may span on either side of an anchor
_LONGEST_LINE = 1000
_CONSOLE_WIDTHS = (79, 80, 119, 120, _LONGEST_LINE)
# How many hits of an anchor are examined, from each end of a block. Failures gather at the ends
# of a log, so its first and last block get more.
_MOST_HITS = 250
_MOST_HITS_MIDWAY = 16

_ESCAPE_SEQUENCE = re.compile(
    r"\x1b(?:\[[0-9;?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\([A-Z])"
)
_TIMESTAMP = r"\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:\d\d)?\]? ?(?:\d\d[OE][ +])?"
_DOCKER_STEP = r"#\d+ \d+\.\d+ "
_GITHUB_MARK = r"##\[\w+\]"
_LINE_PREFIX = re.compile(rf"\n(?:{_TIMESTAMP}|{_DOCKER_STEP})(?:{_GITHUB_MARK})?")
# `gh run view --log` starts each line with the job and the step.
_JOB_AND_STEP = re.compile(r"\n[^\t\n]{1,80}\t[^\t\n]{1,80}\t\ufeff?(?=\d{4}-)")
# A line of source code that a compiler quotes.
_QUOTED_SOURCE = re.compile(r" *\d+ +[|+~-](?: |$)| +\| *[\^-]")

_TO_LOWER_CASE = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_DIGITS = string.digits.encode()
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
        self._text = _clean(text)
        squashed = squash(self._text)
        self._letters = squashed.replace(b"\n", b"")
        self._summary = _summarise(squashed)
        self._most_hits = _MOST_HITS if first or last else _MOST_HITS_MIDWAY
        # A hit near a cut is left to the neighbouring block, which sees all around it.
        margin = _OVERLAP // 4
        self._start = 0 if first else _letter_count(self._text[:margin])
        self._stop = len(self._letters) - (0 if last else _letter_count(self._text[-margin:]))

    def passages_around(self, anchor: bytes) -> Iterator[tuple[str, ...]]:
        """Yield the lines around each place where the squashed text `anchor` stands."""
        if self._summary and anchor.translate(None, _DIGITS) not in self._summary:
            return
        for hit in self._hits(anchor):
            lines, line_ends = self._lines
            first = bisect.bisect(line_ends, hit - _REACH)
            last = bisect.bisect(line_ends, hit + _REACH)
            yield tuple(line for line in lines[first : last + 1] if not _QUOTED_SOURCE.match(line))

    def _hits(self, anchor: bytes) -> list[int]:
        """Find the first few and the last few positions of an anchor."""
        hits: list[int] = []
        start, stop = self._start, self._stop
        while len(hits) < self._most_hits:
            hit = self._letters.find(anchor, start, stop)
            if hit < 0:
                return hits
            hits.append(hit)
            start = hit + 1
        while len(hits) < 2 * self._most_hits:
            stop = self._letters.rfind(anchor, start, stop)
            if stop < 0:
                break
            hits.append(stop)
        return sorted(hits)

    @functools.cached_property
    def _lines(self) -> tuple[list[str], list[int]]:
        """The lines, with long ones cut, and where each ends in the squashed text."""
        lines = []
        for line in self._text.split("\n"):
            for start in range(0, len(line), _LONGEST_LINE):
                lines.append(line[start : start + _LONGEST_LINE])
        squashed_lines = squash("\n".join(lines)).split(b"\n")
        return lines, list(itertools.accumulate(map(len, squashed_lines)))


def readings(lines: tuple[str, ...]) -> Iterator[str]:
    """Yield the ways to read a passage as one text, the likeliest first."""
    lengths = [len(line) for line in lines]
    width = max(lengths, default=0)
    wrapped_by_a_console = width in _CONSOLE_WIDTHS or (width >= 30 and lengths.count(width) > 1)
    if wrapped_by_a_console:  # a line of the full width may end in the middle of a word
        yield "".join(line if len(line) == width else line + "\n" for line in lines)
    yield "\n".join(lines)
    yield "".join(line.lstrip() for line in lines)


def _clean(text: str) -> str:
    text = _ESCAPE_SEQUENCE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    text = "\n" + text  # so that the first line's prefix matches like any other's
    if "\t" in text:
        text = _JOB_AND_STEP.sub("\n", text)
    return _LINE_PREFIX.sub("\n", text)


def _letter_count(text: str) -> int:
    return len(squash(text).replace(b"\n", b""))


def _summarise(squashed: bytes) -> bytes:
    """Keep each run of three lines once, without its numbers. Empty if that saves too little.

    Huge logs repeat a few lines with other numbers, so this is far less to search.
    """
    lines = squashed.translate(None, _DIGITS).split()
    runs = set(zip(lines, lines[1:], lines[2:], strict=False))
    summary = b" ".join(b"".join(run) for run in runs)
    return summary if len(summary) < len(squashed) // 2 else b""
