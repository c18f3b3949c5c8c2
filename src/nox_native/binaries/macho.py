"""Read macOS libraries and programs, through macholib."""

from __future__ import annotations

import struct
from collections import defaultdict
from pathlib import Path
from typing import Any, BinaryIO

from macholib import mach_o
from macholib.MachO import MachO

from nox_native.binaries.binary import Binary, Import, UnreadableError

_ARCHES = {0x0100000C: "arm64", 0x01000007: "x86_64", 7: "x86", 12: "arm"}
_LOADABLE_TYPES = (mach_o.MH_EXECUTE, mach_o.MH_DYLIB, mach_o.MH_BUNDLE)
_IMPORT_COMMANDS = (
    mach_o.LC_LOAD_DYLIB,
    mach_o.LC_LOAD_WEAK_DYLIB,
    mach_o.LC_REEXPORT_DYLIB,
    mach_o.LC_LOAD_UPWARD_DYLIB,
)
_SYMBOL = struct.Struct("<I2xH8x")  # of an nlist_64: the offset of its name, and its flags
_LARGEST_READ = 1 << 16


class _FileWithoutSections:
    """A file whose large reads give nothing. macholib would keep every section in memory."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.seek, self.tell = file.seek, file.tell

    def read(self, size: int) -> bytes:
        return self._file.read(size) if size <= _LARGEST_READ else b""


class _Headers(MachO):  # type: ignore[misc]
    def load(self, file: BinaryIO) -> None:
        super().load(_FileWithoutSections(file))


def read_macho(path: Path) -> Binary:
    """Read a file. Of a universal one, the part for Apple silicon stands for the whole."""
    headers = _Headers(str(path), allow_unknown_load_commands=True).headers
    by_arch = {_arch_of(header): header for header in headers}
    header = by_arch.get("arm64", headers[0])
    if header.header.filetype not in _LOADABLE_TYPES:
        raise UnreadableError("is an object file or debug information, which no loader opens")
    _check_is_whole(header, path.stat().st_size)

    exports, symbols_by_library = _read_symbols(path, header)
    imports = []
    for number, (load, _, text) in enumerate(_commands(header, *_IMPORT_COMMANDS), start=1):
        is_weak = load.cmd == mach_o.LC_LOAD_WEAK_DYLIB
        symbols = frozenset(symbols_by_library.get(number, ()))
        imports.append(Import(_decode(text), symbols=symbols, optional=is_weak))
    own_name = version = oldest_system = ""
    for _, command, text in _commands(header, mach_o.LC_ID_DYLIB):
        own_name = _decode(text)
        version = _version(command.current_version._version)
    for _, command, _ in _commands(header, mach_o.LC_BUILD_VERSION):
        oldest_system = _version(command.minos)
    return Binary(
        path=path,
        system="macos",
        arch=_arch_of(header),
        other_arches=frozenset(by_arch) - {_arch_of(header)},
        program=header.header.filetype == mach_o.MH_EXECUTE,
        imports=tuple(imports),
        own_name=own_name,
        version=version,
        oldest_system=oldest_system,
        exports=None if _commands(header, mach_o.LC_REEXPORT_DYLIB) else exports,
        rpath=tuple(_decode(text) for _, _, text in _commands(header, mach_o.LC_RPATH)),
        constants=_constants(header),
    )


def _arch_of(header: Any) -> str:
    return _ARCHES.get(header.header.cputype, f"processor {header.header.cputype:#x}")


def _commands(header: Any, *kinds: int) -> list[Any]:
    return [command for command in header.commands if command[0].cmd in kinds]


def _decode(text: bytes) -> str:
    return bytes(text).partition(b"\0")[0].decode("utf-8", "replace")


def _version(encoded: int) -> str:
    return f"{encoded >> 16}.{(encoded >> 8) & 0xFF}" if encoded else ""


def _check_is_whole(header: Any, size: int) -> None:
    for _, segment, _ in _commands(header, mach_o.LC_SEGMENT, mach_o.LC_SEGMENT_64):
        if header.offset + segment.fileoff + segment.filesize > size:
            raise UnreadableError(f"is cut short: its segments do not fit in its {size} bytes")


def _constants(header: Any) -> range:
    for _, _, sections in _commands(header, mach_o.LC_SEGMENT_64):
        for section in sections:
            if (_decode(section.segname), _decode(section.sectname)) == ("__TEXT", "__const"):
                start = header.offset + section.offset
                return range(start, start + section.size)
    return range(0)


def _read_symbols(path: Path, header: Any) -> tuple[frozenset[str] | None, dict[int, set[str]]]:
    """Return what a file exports, and what it needs of each import, by the import's number."""
    tables = _commands(header, mach_o.LC_SYMTAB)
    indexes = _commands(header, mach_o.LC_DYSYMTAB)
    if not (tables and indexes and header.MH_MAGIC == mach_o.MH_CIGAM_64):
        return None, {}
    table, index = tables[0][1], indexes[0][1]
    with path.open("rb") as file:
        file.seek(header.offset + table.stroff)
        names = file.read(table.strsize)

        def symbols(first: int, count: int) -> list[tuple[str, int]]:
            file.seek(header.offset + table.symoff + first * _SYMBOL.size)
            return [
                (names[start : names.index(b"\0", start)].decode("latin-1"), flags)
                for start, flags in _SYMBOL.iter_unpack(file.read(count * _SYMBOL.size))
            ]

        defined = symbols(index.iextdefsym, index.nextdefsym)
        undefined = symbols(index.iundefsym, index.nundefsym)

    needed = defaultdict(set)
    if header.header.flags & mach_o.MH_TWOLEVEL:  # otherwise, any library may supply a symbol
        for name, flags in undefined:
            # Both kinds of weak symbol may be absent from the library that they name.
            if not flags & (mach_o.N_WEAK_REF | mach_o.N_WEAK_DEF):
                needed[flags >> 8].add(name)
    return frozenset(name for name, _ in defined) or None, needed
