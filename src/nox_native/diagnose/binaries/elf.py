"""Linux files, through pyelftools."""

from __future__ import annotations

import itertools
import re
import struct
from collections import defaultdict
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from nox_native.diagnose.binaries.binary import Binary, Import, Unreadable

_ARCHES = {"EM_X86_64": "x86_64", "EM_386": "x86", "EM_AARCH64": "aarch64", "EM_ARM": "arm"}
_NAME_TAGS = ("DT_NEEDED", "DT_SONAME", "DT_RPATH", "DT_RUNPATH")
_MOST_ENTRIES = 4096  # far above any real file, so that a damaged count cannot keep us busy
_LONGEST_NAME = 4096
_GLOBAL, _WEAK_VERSION, _VERSION_INDEX = 1, 2, 0x7FFF


def read_elf(path: Path) -> Binary:
    size = path.stat().st_size
    with path.open("rb") as file:
        elf: Any = ELFFile(file)
        if elf["e_type"] not in ("ET_DYN", "ET_EXEC"):
            raise Unreadable("is an object or core file, not a library or program")
        segments = list(elf.iter_segments())
        sections = {
            each.name: each for each in itertools.islice(elf.iter_sections(), _MOST_ENTRIES)
        }
        end = max(each["p_offset"] + each["p_filesz"] for each in segments if each["p_filesz"])
        if end > size:
            raise Unreadable(f"is cut short: it has {size} of at least {end} bytes")
        tags = defaultdict(list)
        for segment in segments:
            if segment["p_type"] == "PT_DYNAMIC" and segment["p_filesz"]:
                for tag in itertools.islice(segment.iter_tags(), _MOST_ENTRIES):
                    if tag["d_tag"] in _NAME_TAGS:
                        tags[tag["d_tag"]].append(getattr(tag, tag["d_tag"][3:].lower()))
        defined = _defined_versions(sections.get(".gnu.version_d"))
        needed_names, needed = _needed_versions(sections.get(".gnu.version_r"))
        exports, undefined = _symbols(elf, sections, defined | needed_names, size)
    own_name = "".join(tags["DT_SONAME"][:1])
    interpreted = any(each["p_type"] == "PT_INTERP" for each in segments)
    return Binary(
        path,
        "linux",
        _ARCHES.get(elf["e_machine"], str(elf["e_machine"]).removeprefix("EM_").lower()),
        program=elf["e_type"] == "ET_EXEC" or (interpreted and not own_name),
        imports=tuple(
            Import(name, versions=frozenset(needed.get(name, ()))) for name in tags["DT_NEEDED"]
        ),
        own_name=own_name,
        version=_version(path, list(defined.values())),
        exports=exports,
        undefined=undefined,
        versions=frozenset(defined.values()),
        rpath=tuple(part for each in tags["DT_RPATH"] for part in each.split(":")),
        runpath=tuple(part for each in tags["DT_RUNPATH"] for part in each.split(":")),
        kernels=_span(sections.get(".nv_fatbin"), size),
        constants=_span(sections.get(".rodata"), size),
    )


def _span(section: Any, size: int) -> range:
    if section is None:
        return range(0)
    return range(
        min(section["sh_offset"], size), min(section["sh_offset"] + section["sh_size"], size)
    )


def _version(path: Path, defined: list[str]) -> str:
    """ELF has no version field. ONNX Runtime names its symbols' version after the release; others name the file."""
    stated = [name[5:] for name in defined if re.fullmatch(r"VERS_\d+\.\d+\.\d+", name)]
    in_name = re.findall(r"\.so\.(\d+(?:\.\d+)+)$", path.resolve().name)
    return next(iter(stated + in_name), "")


def _defined_versions(section: Any) -> dict[int, str]:
    entries = itertools.islice(section.iter_versions(), _MOST_ENTRIES) if section else ()
    return {entry["vd_ndx"]: next(names).name for entry, names in entries if entry["vd_ndx"] > 1}


def _needed_versions(section: Any) -> tuple[dict[int, str], dict[str, set[str]]]:
    """The names of versions by index, and the versions that each library must have."""
    pairs = (
        (library, each)
        for library, versions in (section.iter_versions() if section else ())
        for each in versions
    )
    names, needed = {}, defaultdict(set)
    for library, version in itertools.islice(pairs, _MOST_ENTRIES):
        names[version["vna_other"]] = version.name
        if not version["vna_flags"] & _WEAK_VERSION:
            needed[library.name].add(version.name)
    return names, needed


def _symbols(
    elf: Any, sections: dict[str, Any], versions: dict[int, str], size: int
) -> tuple[frozenset[str] | None, frozenset[str]]:
    """Exported and undefined symbols. The arrays are unpacked whole: one object per symbol is many times slower."""

    def content(name: str) -> bytes:
        span = _span(sections.get(name), size)
        elf.stream.seek(span.start)
        return bytes(elf.stream.read(min(len(span), 64 << 20)))

    if ".dynsym" not in sections:
        return None, frozenset()
    order = "<" if elf.little_endian else ">"
    symbols = struct.iter_unpack(
        order + ("IBxH16x" if elf.elfclass == 64 else "I8xBxH"), content(".dynsym")
    )
    indexes = itertools.chain(
        struct.iter_unpack(order + "H", content(".gnu.version")), itertools.repeat((1,))
    )
    strings = content(".dynstr").decode("latin-1")
    exports: set[str] = set()
    undefined = set()
    for (start, info, section), (index,) in zip(symbols, indexes, strict=False):
        name = strings[start : max(start, strings.find("\0", start, start + _LONGEST_NAME))]
        version = versions.get(index & _VERSION_INDEX, "")
        if name and section and info >> 4:
            exports.update((name, f"{name}@{version}"))
        elif name and info >> 4 == _GLOBAL:
            undefined.add(f"{name}@{version}" if version else name)
    return frozenset(exports), frozenset(undefined)
