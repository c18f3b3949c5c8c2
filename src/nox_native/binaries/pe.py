"""Read Windows libraries and programs, through pefile."""

from __future__ import annotations

import mmap
from pathlib import Path
from typing import Any

import pefile

from nox_native.binaries.binary import Binary, Import, UnreadableError

_ARCHES = {0x8664: "x86_64", 0x14C: "x86", 0xAA64: "aarch64", 0x1C4: "arm"}
_CUDA_PLACEHOLDER_VERSION = "6.14"  # every release of every CUDA library states this
# Parsing every directory of a large DLL takes most of a minute. These four take milliseconds.
_DIRECTORIES = [
    pefile.DIRECTORY_ENTRY[f"IMAGE_DIRECTORY_ENTRY_{name}"]
    for name in ("IMPORT", "DELAY_IMPORT", "EXPORT", "RESOURCE")
]
_RESOURCES = pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_RESOURCE"]
_SIGNATURE = pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_SECURITY"]
_MANIFEST = pefile.RESOURCE_TYPE["RT_MANIFEST"]
_FOR_A_DLLS_IMPORTS = 2
_FIRST_UNRESERVED = 17


class _Mapping(mmap.mmap):
    """A mapped file whose large slices are views. pefile slices out sections to measure them."""

    def __getitem__(self, key: Any) -> Any:
        if (
            isinstance(key, slice)
            and len(range(*key.indices(len(self)))) > 2 * pefile.MAX_STRING_LENGTH
        ):
            return memoryview(self)[key]
        return super().__getitem__(key)


def read_pe(path: Path) -> Binary:
    # Given a mapping, pefile has nothing to close. Its close() would run a garbage collection.
    with path.open("rb") as file, _Mapping(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        pe = pefile.PE(data=data, fast_load=True, max_symbol_exports=1 << 16)
        sections = {}
        for section in pe.sections:
            start = section.PointerToRawData
            sections[section.Name.rstrip(b"\0")] = range(start, start + section.SizeOfRawData)
        end = max((span.stop for span in sections.values()), default=0)
        if end > len(data) or len(pe.sections) < pe.FILE_HEADER.NumberOfSections:
            raise UnreadableError(f"is cut short: its sections do not fit in its {len(data)} bytes")
        pe.parse_data_directories(_DIRECTORIES)
    export_table = getattr(pe, "DIRECTORY_ENTRY_EXPORT", None)
    machine = pe.FILE_HEADER.Machine
    return Binary(
        path=path,
        system="windows",
        arch=_ARCHES.get(machine, f"machine {machine:#x}"),
        program=not pe.FILE_HEADER.IMAGE_FILE_DLL,
        imports=_imports(pe),
        own_name=_decode(export_table.name) if export_table else "",
        version=_version(pe),
        exports=_exports(export_table) if export_table else frozenset(),
        linker=(pe.OPTIONAL_HEADER.MajorLinkerVersion, pe.OPTIONAL_HEADER.MinorLinkerVersion),
        kernels=sections.get(b".nv_fatb", range(0)),
        constants=sections.get(b".rdata", range(0)),
    )


def disable_plain_manifest(path: Path) -> None:
    """Let a DLL's imports be found as its importer's are. A manifest of its own would end that.

    Linkers embed one unasked. It gets a number that means nothing to Windows, unless it names
    something to load, or the file is signed.
    """
    with path.open("r+b") as file, _Mapping(file.fileno(), 0) as data:
        pe = pefile.PE(data=data, fast_load=True)
        if pe.OPTIONAL_HEADER.DATA_DIRECTORY[_SIGNATURE].Size:
            return
        pe.parse_data_directories([_RESOURCES])
        resources = getattr(pe, "DIRECTORY_ENTRY_RESOURCE", None)
        for kind in resources.entries if resources else ():
            manifests = kind.directory.entries if kind.id == _MANIFEST else []
            if [manifest.id for manifest in manifests] != [_FOR_A_DLLS_IMPORTS]:
                continue
            stored = manifests[0].directory.entries[0].data.struct
            text = bytes(pe.get_data(stored.OffsetToData, stored.Size))
            if b"<dependentAssembly" not in text and b"<file" not in text:
                place = manifests[0].struct.get_file_offset()
                data[place : place + 4] = _FIRST_UNRESERVED.to_bytes(4, "little")


def _decode(name: bytes | None) -> str:
    return (name or b"").decode("latin-1")


def _imports(pe: Any) -> tuple[Import, ...]:
    imports = []
    for library in getattr(pe, "DIRECTORY_ENTRY_IMPORT", ()):
        imports.append(Import(_decode(library.dll), "start", _imported_symbols(library)))
    for library in getattr(pe, "DIRECTORY_ENTRY_DELAY_IMPORT", ()):
        symbols = _imported_symbols(library)
        imports.append(Import(_decode(library.dll), "delay-loaded", symbols, optional=True))
    return tuple(imports)


def _imported_symbols(library: Any) -> frozenset[str]:
    return frozenset(
        f"#{symbol.ordinal}" if symbol.import_by_ordinal else _decode(symbol.name)
        for symbol in library.imports
    )


def _exports(table: Any) -> frozenset[str] | None:
    names = {_decode(symbol.name) for symbol in table.symbols if symbol.name}
    if len(names) < table.struct.NumberOfNames:  # pefile stops at a name that it finds suspect
        return None
    ordinals = {f"#{symbol.ordinal}" for symbol in table.symbols}
    return frozenset(names | ordinals)


def _version(pe: Any) -> str:
    """Read the major and minor version. Makers fill the other fields with dates and builds."""
    for info in getattr(pe, "VS_FIXEDFILEINFO", ()):
        if info.FileVersionMS:
            version = f"{info.FileVersionMS >> 16}.{info.FileVersionMS & 0xFFFF}"
            return "" if version == _CUDA_PLACEHOLDER_VERSION else version
    return ""
