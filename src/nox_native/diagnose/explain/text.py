"""Turn a log of any size and encoding into clean blocks of text, and find places in them however lines are wrapped."""

from __future__ import annotations

import bisect
import codecs
import functools
import itertools
import re
import string
from collections.abc import Iterable, Iterator
from typing import BinaryIO

_BLOCK = 1 << 20
_REACH = 900  # letters and digits on either side of an anchor that a message may span
_OVERLAP = 8192
_LONGEST_LINE = 1000
_CONSOLE_WIDTHS = (79, 80, 119, 120, _LONGEST_LINE)
# How many places are looked at for each anchor, from each end of a block. Failures gather at the ends of a log.
_MOST_HITS, _MOST_HITS_MIDWAY = 250, 16

_COLOURS = re.compile(
    r"\x1b(?:\[[0-9;?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\([A-Z])"
)
_STAMP = r"\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:\d\d)?\]? ?(?:\d\d[OE][ +])?"
_JOB_AND_STEP = re.compile(
    r"\n[^\t\n]{1,80}\t[^\t\n]{1,80}\t\ufeff?(?=\d{4}-)"
)  # from `gh run view --log`
_PREFIXES = re.compile(
    rf"\n(?:{_STAMP}|#\d+ \d+\.\d+ )(?:##\[\w+\])?"
)  # a time, or Docker's step; GitHub's marks
_QUOTED_SOURCE = re.compile(r" *\d+ +[|+~-](?: |$)| +\| *[\^-]")
_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_DIGITS = string.digits.encode()
_NOT_KEPT = bytes(set(range(256)) - set((string.ascii_letters + string.digits + "\n").encode()))


def decode(file: BinaryIO) -> Iterator[str]:
    """The text of a file in UTF-8 or, as Windows PowerShell writes it, UTF-16."""
    start = file.read(4096)
    encoding = "utf-8-sig"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    pieces = itertools.chain([start], iter(lambda: file.read(_BLOCK), b""))
    # Without its NULs, UTF-16 that has no mark, or was appended to a UTF-8 log, reads as the ASCII that we match.
    return (text.replace("\0", "") for text in codecs.iterdecode(pieces, encoding, "replace"))


def squash(text: str) -> bytes:
    """Only letters, digits and line ends, in lower case."""
    return text.encode("ascii", "ignore").translate(_LOWER, _NOT_KEPT)


class Block:
    def __init__(self, text: str, *, first: bool, last: bool) -> None:
        text = _COLOURS.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
        text = _JOB_AND_STEP.sub("\n", "\n" + text) if "\t" in text else "\n" + text
        self._text = _PREFIXES.sub("\n", text)
        squashed = squash(self._text)
        self._letters = squashed.replace(b"\n", b"")
        self._digest = _digest(squashed)
        self._most = _MOST_HITS if first or last else _MOST_HITS_MIDWAY
        # A place near a cut is left to the neighbouring block, which sees all around it.
        self._start = 0 if first else len(squash(self._text[: _OVERLAP // 4]).replace(b"\n", b""))
        self._stop = len(self._letters) - (
            0 if last else len(squash(self._text[-_OVERLAP // 4 :]).replace(b"\n", b""))
        )

    def around(self, anchor: bytes) -> Iterator[tuple[str, ...]]:
        """The lines around each place where the squashed text `anchor` stands."""
        if self._digest and anchor.translate(None, _DIGITS) not in self._digest:
            return
        hits: list[int] = []
        start, stop = self._start, self._stop
        while len(hits) < self._most and (start := self._letters.find(anchor, start, stop)) >= 0:
            hits.append(start)
            start += 1
        while (
            start > 0
            and len(hits) < 2 * self._most
            and (stop := self._letters.rfind(anchor, start, stop)) >= 0
        ):
            hits.append(stop)
        for hit in sorted(hits):
            lines, ends = self._lines
            first, last = (bisect.bisect(ends, at) for at in (hit - _REACH, hit + _REACH))
            yield tuple(
                line for line in lines[first : last + 1] if line and not _QUOTED_SOURCE.match(line)
            )

    @functools.cached_property
    def _lines(self) -> tuple[list[str], list[int]]:
        lines = [line for line in self._text.split("\n") if line]
        if max(map(len, lines)) > _LONGEST_LINE:
            lines = [
                line[at : at + _LONGEST_LINE]
                for line in lines
                for at in range(0, len(line), _LONGEST_LINE)
            ]
        return lines, list(itertools.accumulate(map(len, squash("\n".join(lines)).split(b"\n"))))


def _digest(squashed: bytes) -> bytes:
    """Huge logs repeat a few lines with other numbers. This is each run of three lines once, without its numbers:
    far less to search for each anchor. Empty where that would save nothing."""
    lines = squashed.translate(None, _DIGITS).split()
    digest = b" ".join(map(b"".join, set(zip(lines, lines[1:], lines[2:], strict=False))))
    return digest if len(digest) < len(squashed) // 2 else b""


def blocks(pieces: Iterable[str]) -> Iterator[Block]:
    held: list[str] = []
    size, first = 0, True
    for piece in pieces:
        for at in range(0, len(piece), _BLOCK):
            held.append(piece[at : at + _BLOCK])
            size += len(held[-1])
            if size >= _BLOCK:
                text = "".join(held)
                yield Block(text, first=first, last=False)
                held, size, first = [text[-_OVERLAP:]], _OVERLAP, False
    yield Block("".join(held), first=first, last=True)


def readings(lines: tuple[str, ...]) -> Iterator[str]:
    """The lines as one text: first with a console's mid-word breaks mended, then as they are, then all joined."""
    lengths = [len(line) for line in lines]
    width = max(lengths, default=0)
    if width in _CONSOLE_WIDTHS or (width >= 30 and lengths.count(width) > 1):
        yield "".join(line if len(line) == width else line + "\n" for line in lines)
    yield "\n".join(lines)
    yield "".join(line.lstrip() for line in lines)
