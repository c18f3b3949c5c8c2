"""Read which GPUs the CUDA kernels in a library were compiled for, from their headers alone."""

from __future__ import annotations

import struct
from collections import Counter
from typing import BinaryIO

from msgspec import Struct

_MAGIC = struct.pack("<I", 0xBA55ED50)
_CONTAINER = struct.Struct("<4sHHQ")  # magic, version, header size, payload size
_ENTRY = struct.Struct("<HHIQ12xI8xQ")  # kind, version, header size, payload size, SM, flags
_PTX = 1
_CUBIN = 2
_SUFFIXES = {0x100000: "a", 0x200000: "f"}
_MOST_READS = 200_000
_LONGEST_GAP = 4096


class KernelTarget(Struct, frozen=True, order=True):
    ptx: bool
    """True for source that the driver compiles, and False for machine code."""
    sm: int
    suffix: str = ""
    """`a` limits it to exactly this GPU, and `f` to its family."""

    def serves(self, sm: int) -> bool:
        if self.suffix == "a":
            return sm == self.sm
        same_family = sm // 10 == self.sm // 10
        is_portable = self.ptx and not self.suffix
        return sm >= self.sm and (same_family or is_portable)

    def __str__(self) -> str:
        return f"{'compute' if self.ptx else 'sm'}_{self.sm}{self.suffix}"


class _LimitedReader:
    """Reads at any offset, but only so many times, so that damage cannot keep us busy."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._reads_left = _MOST_READS

    def read(self, offset: int, count: int, end: int) -> bytes:
        self._reads_left -= 1
        if self._reads_left < 0 or offset >= end:
            return b""
        self._file.seek(offset)
        return self._file.read(min(count, end - offset))


def read_targets(file: BinaryIO, section: range) -> Counter[frozenset[KernelTarget]]:
    """Count the containers that hold each set of targets. Reading ends at any damage.

    There is one container for each CUDA source file.
    """
    reader = _LimitedReader(file)
    counts: Counter[frozenset[KernelTarget]] = Counter()
    position = section.start
    while (gap := reader.read(position, _LONGEST_GAP, section.stop).find(_MAGIC)) >= 0:
        header = reader.read(position + gap, _CONTAINER.size, section.stop)
        if len(header) < _CONTAINER.size:
            break
        _, _, header_size, payload_size = _CONTAINER.unpack(header)
        payload_start = position + gap + header_size
        position = payload_start + payload_size
        if header_size < _CONTAINER.size or position > section.stop:
            break
        if targets := _read_container(reader, payload_start, position):
            counts[targets] += 1
    return counts


def _read_container(reader: _LimitedReader, position: int, end: int) -> frozenset[KernelTarget]:
    targets = set()
    while len(header := reader.read(position, _ENTRY.size, end)) == _ENTRY.size:
        kind, _, header_size, payload_size, sm, flags = _ENTRY.unpack(header)
        if header_size < _ENTRY.size:
            break
        if kind in (_PTX, _CUBIN):
            suffix = "".join(letter for bit, letter in _SUFFIXES.items() if flags & bit)
            targets.add(KernelTarget(kind == _PTX, sm, suffix))
        position += header_size + payload_size
    return frozenset(targets)
