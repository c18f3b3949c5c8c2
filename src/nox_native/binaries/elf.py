"""Read Linux libraries and programs, through pyelftools."""

from __future__ import annotations

import contextlib
import itertools
import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import Section

from nox_native.binaries.binary import Binary, Import, UnreadableError
from nox_native.model.versions import numbers

_ARCHES = {"EM_X86_64": "x86_64", "EM_386": "x86", "EM_AARCH64": "aarch64", "EM_ARM": "arm"}
# The dynamic tags that hold a name, and the attribute under which pyelftools offers it.
_NAME_TAGS = {
    "DT_NEEDED": "needed",
    "DT_SONAME": "soname",
    "DT_RPATH": "rpath",
    "DT_RUNPATH": "runpath",
}
# Limits far above any real file's, so that a damaged one cannot keep us busy.
_MOST_ENTRIES = 4096
_LONGEST_NAME = 4096
_LARGEST_TABLE = 64 << 20
_LOCAL_BINDING = 0
_GLOBAL_BINDING = 1
_WEAK_VERSION_FLAG = 2
_VERSION_INDEX_MASK = 0x7FFF


def read_elf(path: Path) -> Binary:
    with path.open("rb") as file:
        return _ElfReader(path, _ElfWithoutHashTables(file)).read()


def may_import(path: Path, names: Iterable[str]) -> bool:
    """Rule out, in a fraction of `read_elf`'s time, a file that names none of some libraries."""
    with contextlib.suppress(ELFError, OSError), path.open("rb") as file:
        for table in _ElfWithoutHashTables(file).iter_sections("SHT_STRTAB"):
            if table.name == ".dynstr":
                strings = table.data()
                return any(name.encode() in strings for name in names)
    return True


def glibc_needed_by(path: Path) -> str:
    """Return the newest glibc of which a file needs a symbol, or "" for none or another format."""
    names: list[str] = []
    with contextlib.suppress(ELFError, UnreadableError), path.open("rb") as file:
        names = [
            one.name for _, one in _ElfReader(path, _ElfWithoutHashTables(file)).needed_versions()
        ]
    return newest_glibc(names)


def newest_glibc(names: Iterable[str]) -> str:
    """Pick the newest of glibc's among some symbol versions, or return ""."""
    found = [name.removeprefix("GLIBC_") for name in names if re.fullmatch(r"GLIBC_[\d.]+", name)]
    return max(found, key=numbers, default="")


def drop_absolute_rpaths(path: Path) -> None:
    """Keep only the entries that start at the file's own folder, or else search just that.

    The new text is shorter, and is written over the old, so nothing else in the file moves.
    """
    with path.open("r+b") as file:
        changes = []
        elf: Any = _ElfWithoutHashTables(file)
        for section in elf.iter_sections("SHT_DYNAMIC"):
            strings = elf.get_section(section["sh_link"])
            for tag in section.iter_tags():
                if tag["d_tag"] in ("DT_RPATH", "DT_RUNPATH"):
                    text = getattr(tag, _NAME_TAGS[tag["d_tag"]])
                    changes.append((strings["sh_offset"] + tag["d_val"], text))
        for place, text in changes:
            kept = [entry for entry in text.split(":") if re.match(r"\$\{?ORIGIN\b", entry)]
            old, new = text.encode(), (":".join(kept) or "$ORIGIN").encode()
            if new != old and len(new) <= len(old):
                file.seek(place)
                file.write(new.ljust(len(old), b"\0"))


class _ElfWithoutHashTables(ELFFile):
    """pyelftools would parse those word by word, each time that it lists the sections."""

    def _make_section(self, section_header: Any) -> Any:
        if section_header["sh_type"] in ("SHT_HASH", "SHT_GNU_HASH"):
            return Section(section_header, "", self)
        return super()._make_section(section_header)


class _ElfReader:
    def __init__(self, path: Path, elf: Any) -> None:
        if elf["e_type"] not in ("ET_DYN", "ET_EXEC"):
            raise UnreadableError("is an object or core file, not a library or program")
        self._path = path
        self._elf = elf
        self._size = path.stat().st_size
        self._segments = list(elf.iter_segments())
        sections = itertools.islice(elf.iter_sections(), _MOST_ENTRIES)
        self._sections = {section.name: section for section in sections}

    def read(self) -> Binary:
        self._check_whole()
        names = self._dynamic_names()
        defined_versions = self._defined_versions()
        version_names = dict(defined_versions)
        required_versions = defaultdict(set)
        for library, version in itertools.islice(self.needed_versions(), _MOST_ENTRIES):
            version_names[version["vna_other"]] = version.name
            if not version["vna_flags"] & _WEAK_VERSION_FLAG:
                required_versions[library].add(version.name)
        exports, undefined = self._symbols(version_names)

        own_name = names["soname"][0] if names["soname"] else ""
        has_interpreter = any(segment["p_type"] == "PT_INTERP" for segment in self._segments)
        machine = str(self._elf["e_machine"])
        imports = [
            Import(name, versions=frozenset(required_versions[name])) for name in names["needed"]
        ]
        return Binary(
            path=self._path,
            system="linux",
            arch=_ARCHES.get(machine, machine.removeprefix("EM_").lower()),
            program=self._elf["e_type"] == "ET_EXEC" or (has_interpreter and not own_name),
            imports=tuple(imports),
            own_name=own_name,
            version=_release(self._path, list(defined_versions.values())),
            exports=exports,
            undefined=undefined,
            versions=frozenset(defined_versions.values()),
            rpath=_split_search_paths(names["rpath"]),
            runpath=_split_search_paths(names["runpath"]),
            kernels=self._span(".nv_fatbin"),
            constants=self._span(".rodata"),
        )

    def _check_whole(self) -> None:
        stored = [segment for segment in self._segments if segment["p_filesz"]]
        end = max(segment["p_offset"] + segment["p_filesz"] for segment in stored)
        if end > self._size:
            raise UnreadableError(f"is cut short: it has {self._size} of at least {end} bytes")

    def _dynamic_names(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for segment in self._segments:
            if segment["p_type"] != "PT_DYNAMIC" or not segment["p_filesz"]:
                continue
            for tag in itertools.islice(segment.iter_tags(), _MOST_ENTRIES):
                if attribute := _NAME_TAGS.get(tag["d_tag"]):
                    names[attribute].append(getattr(tag, attribute))
        return names

    def _defined_versions(self) -> dict[int, str]:
        """Map the index of each symbol version that the file defines to its name."""
        versions = {}
        if section := self._sections.get(".gnu.version_d"):
            for entry, names in itertools.islice(section.iter_versions(), _MOST_ENTRIES):
                if entry["vd_ndx"] > 1:  # the first stands for the file itself
                    versions[entry["vd_ndx"]] = next(names).name
        return versions

    def needed_versions(self) -> Iterator[tuple[str, Any]]:
        """Yield each symbol version that the file needs, with the name of the library."""
        if section := self._sections.get(".gnu.version_r"):
            for library, versions in section.iter_versions():
                for version in versions:
                    yield library.name, version

    def _symbols(
        self, version_names: dict[int, str]
    ) -> tuple[frozenset[str] | None, frozenset[str]]:
        """Return the exported and the undefined symbols.

        The tables are unpacked whole. pyelftools' one object for each symbol is many times slower.
        """
        if ".dynsym" not in self._sections:
            return None, frozenset()
        order = "<" if self._elf.little_endian else ">"
        layout = "IBxH16x" if self._elf.elfclass == 64 else "I8xBxH"  # name, info, section
        symbols = struct.iter_unpack(order + layout, self._content(".dynsym"))
        version_indexes = struct.iter_unpack(order + "H", self._content(".gnu.version"))
        strings = self._content(".dynstr").decode("latin-1")

        exports: set[str] = set()
        undefined = set()
        for name_start, info, section in symbols:
            (version_index,) = next(version_indexes, (1,))
            name_end = strings.find("\0", name_start, name_start + _LONGEST_NAME)
            if name_end <= name_start:
                continue
            name = strings[name_start:name_end]
            version = version_names.get(version_index & _VERSION_INDEX_MASK, "")
            binding = info >> 4
            if section and binding != _LOCAL_BINDING:
                exports.update((name, f"{name}@{version}"))
            elif binding == _GLOBAL_BINDING:
                undefined.add(f"{name}@{version}" if version else name)
        return frozenset(exports), frozenset(undefined)

    def _span(self, section_name: str) -> range:
        section = self._sections.get(section_name)
        if section is None:
            return range(0)
        start = min(section["sh_offset"], self._size)
        return range(start, min(start + section["sh_size"], self._size))

    def _content(self, section_name: str) -> bytes:
        span = self._span(section_name)
        self._elf.stream.seek(span.start)
        return bytes(self._elf.stream.read(min(len(span), _LARGEST_TABLE)))


def _split_search_paths(values: list[str]) -> tuple[str, ...]:
    return tuple(":".join(values).split(":")) if values else ()


def _release(path: Path, symbol_versions: list[str]) -> str:
    """Guess a library's release, since ELF has no field for it.

    Some makers name their symbol version after the release. Others put it in the file's name.
    """
    for name in symbol_versions:
        if match := re.fullmatch(r"VERS_(\d+\.\d+\.\d+)", name):
            return match[1]
    match = re.search(r"\.so\.(\d+(?:\.\d+)+)$", path.resolve().name)
    return match[1] if match else ""
