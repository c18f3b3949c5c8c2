"""Which GPUs the CUDA kernels in a library were compiled for. Only headers are read."""

from __future__ import annotations

import struct
from collections import Counter
from dataclasses import dataclass
from typing import BinaryIO

_MAGIC = struct.pack("<I", 0xBA55ED50)
_CONTAINER = struct.Struct("<4sHHQ")  # magic, version, header size, payload size
_ENTRY = struct.Struct("<HHIQ12xI8xQ")  # kind, version, header size, payload size, SM, flags
_PTX, _CUBIN = 1, 2
_SUFFIXES = {0x100000: "a", 0x200000: "f"}
_MOST_HEADERS = 200_000
_PADDING = 4096


@dataclass(frozen=True, order=True)
class Target:
    ptx: bool
    sm: int
    suffix: str = ""

    def serves(self, sm: int) -> bool:
        if self.suffix == "a":
            return sm == self.sm
        return sm >= self.sm and (sm // 10 == self.sm // 10 or (self.ptx and not self.suffix))

    def __str__(self) -> str:
        return f"{'compute' if self.ptx else 'sm'}_{self.sm}{self.suffix}"


def read_targets(file: BinaryIO, span: range) -> Counter[frozenset[Target]]:
    """How many containers (one per CUDA source file) hold each set of targets. Reading ends at any damage."""
    found: Counter[frozenset[Target]] = Counter()
    position, budget = span.start, _MOST_HEADERS

    def peek(at: int, count: int, end: int) -> bytes:
        nonlocal budget
        budget -= 1
        if budget < 0 or at >= end:
            return b""
        file.seek(at)
        return file.read(min(count, end - at))

    while (gap := peek(position, _PADDING, span.stop).find(_MAGIC)) >= 0:
        header = peek(position + gap, _CONTAINER.size, span.stop)
        if len(header) < _CONTAINER.size:
            break
        _, _, header_size, payload_size = _CONTAINER.unpack(header)
        entry = position + gap + header_size
        position = entry + payload_size
        if header_size < _CONTAINER.size or position > span.stop:
            break
        targets = set()
        while len(header := peek(entry, _ENTRY.size, position)) == _ENTRY.size:
            kind, _, header_size, payload_size, sm, flags = _ENTRY.unpack(header)
            if header_size < _ENTRY.size:
                break
            if kind in (_PTX, _CUBIN):
                targets.add(
                    Target(
                        kind == _PTX,
                        sm,
                        "".join(text for bit, text in _SUFFIXES.items() if flags & bit),
                    )
                )
            entry += header_size + payload_size
        if targets:
            found[frozenset(targets)] += 1
    return found
