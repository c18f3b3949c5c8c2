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
_MOST_HITS = 24  # from each end of a block, for each anchor

_COLOURS = re.compile(r"\x1b(?:\[[0-9;?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\([A-Z])")
_STAMP = r"\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:\d\d)?\]? ?(?:\d\d[OE][ +])?"
# Timestamps; the job and step that `gh run view --log` adds; Docker's step and seconds; GitHub's marks.
_PREFIXES = re.compile(
    rf"\n(?:[^\t\n]{{1,80}}\t[^\t\n]{{1,80}}\t\ufeff?(?=\d))?(?:{_STAMP}|#\d+ \d+\.\d+ )(?:##\[\w+\])?"
)
_QUOTED_SOURCE = re.compile(r" *\d+ +[|+~-](?: |$)| +\| *[\^-]")
_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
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
        self._text = _PREFIXES.sub("\n", "\n" + text)
        self._letters = squash(self._text).replace(b"\n", b"")
        # A place near a cut is left to the neighbouring block, which sees all around it.
        self._start = 0 if first else len(squash(self._text[: _OVERLAP // 4]).replace(b"\n", b""))
        self._stop = len(self._letters) - (0 if last else len(squash(self._text[-_OVERLAP // 4 :]).replace(b"\n", b"")))

    def around(self, anchor: bytes) -> Iterator[tuple[str, ...]]:
        """The lines around each place where the squashed text `anchor` stands."""
        hits: list[int] = []
        start, stop = self._start, self._stop
        while len(hits) < _MOST_HITS and (start := self._letters.find(anchor, start, stop)) >= 0:
            hits.append(start)
            start += 1
        while start > 0 and len(hits) < 2 * _MOST_HITS and (stop := self._letters.rfind(anchor, start, stop)) >= 0:
            hits.append(stop)
        for hit in sorted(hits):
            lines, ends = self._lines
            first, last = (bisect.bisect(ends, at) for at in (hit - _REACH, hit + _REACH))
            yield tuple(line for line in lines[first : last + 1] if line and not _QUOTED_SOURCE.match(line))

    @functools.cached_property
    def _lines(self) -> tuple[list[str], list[int]]:
        lines = [line for line in self._text.split("\n") if line]
        if max(map(len, lines)) > _LONGEST_LINE:
            lines = [line[at : at + _LONGEST_LINE] for line in lines for at in range(0, len(line), _LONGEST_LINE)]
        return lines, list(itertools.accumulate(map(len, squash("\n".join(lines)).split(b"\n"))))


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
