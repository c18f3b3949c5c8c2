"""Windows files, through pefile."""

from __future__ import annotations

import mmap
from pathlib import Path
from typing import Any

import pefile

from nox_native.diagnose.binaries.binary import Binary, Import, Unreadable

_ARCHES = {0x8664: "x86_64", 0x14C: "x86", 0xAA64: "aarch64", 0x1C4: "arm"}
# Parsing every directory of a large DLL takes most of a minute; these four take milliseconds.
_DIRECTORIES = [
    pefile.DIRECTORY_ENTRY[f"IMAGE_DIRECTORY_ENTRY_{name}"]
    for name in ("IMPORT", "DELAY_IMPORT", "EXPORT", "RESOURCE")
]


class _Mapping(mmap.mmap):
    """pefile slices out a whole section just to take its length. Large slices are views here, not copies."""

    def __getitem__(self, key: Any) -> Any:
        if (
            isinstance(key, slice)
            and len(range(*key.indices(len(self)))) > 2 * pefile.MAX_STRING_LENGTH
        ):
            return memoryview(self)[key]
        return super().__getitem__(key)


def read_pe(path: Path) -> Binary:
    # Given a mapping, pefile has nothing to close, and its close() would run a full garbage collection.
    with path.open("rb") as file, _Mapping(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        pe = pefile.PE(data=data, fast_load=True, max_symbol_exports=1 << 16)
        spans = {
            each.Name.rstrip(b"\0"): range(
                each.PointerToRawData, each.PointerToRawData + each.SizeOfRawData
            )
            for each in pe.sections
        }
        end = max((span.stop for span in spans.values()), default=0)
        if end > len(data) or len(pe.sections) < pe.FILE_HEADER.NumberOfSections:
            raise Unreadable(f"is cut short: its sections do not fit in its {len(data)} bytes")
        pe.parse_data_directories(_DIRECTORIES)
    exported = getattr(pe, "DIRECTORY_ENTRY_EXPORT", None)
    return Binary(
        path,
        "windows",
        _ARCHES.get(pe.FILE_HEADER.Machine, f"machine {pe.FILE_HEADER.Machine:#x}"),
        program=not pe.FILE_HEADER.IMAGE_FILE_DLL,
        imports=(
            *(
                Import(_text(each.dll), "start", _taken(each))
                for each in getattr(pe, "DIRECTORY_ENTRY_IMPORT", ())
            ),
            *(
                Import(_text(each.dll), "delay-loaded", _taken(each), optional=True)
                for each in getattr(pe, "DIRECTORY_ENTRY_DELAY_IMPORT", ())
            ),
        ),
        own_name=_text(exported.name) if exported else "",
        version=_version(pe),
        exports=_exports(exported) if exported else frozenset(),
        linker=(pe.OPTIONAL_HEADER.MajorLinkerVersion, pe.OPTIONAL_HEADER.MinorLinkerVersion),
        kernels=spans.get(b".nv_fatb", range(0)),
        constants=spans.get(b".rdata", range(0)),
    )


def _text(raw: bytes | None) -> str:
    return (raw or b"").decode("latin-1")


def _taken(library: Any) -> frozenset[str]:
    return frozenset(
        f"#{each.ordinal}" if each.import_by_ordinal else _text(each.name)
        for each in library.imports
    )


def _exports(directory: Any) -> frozenset[str] | None:
    names = {_text(each.name) for each in directory.symbols if each.name}
    if len(names) < directory.struct.NumberOfNames:  # pefile stops at a name that it finds suspect
        return None
    return frozenset(names | {f"#{each.ordinal}" for each in directory.symbols})


def _version(pe: Any) -> str:
    """Major and minor only: makers fill the other two fields with dates and build numbers."""
    stated = [
        each.FileVersionMS for each in getattr(pe, "VS_FIXEDFILEINFO", ()) if each.FileVersionMS
    ]
    version = f"{stated[0] >> 16}.{stated[0] & 0xFFFF}" if stated else ""
    return "" if version == "6.14" else version  # every release of every CUDA library says 6.14
