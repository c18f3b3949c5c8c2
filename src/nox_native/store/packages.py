"""Keep each package of the catalogue or of Rust once, unpatched, and link prefixes from them."""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path

from nox_native.base import files, limits
from nox_native.host import platforms
from nox_native.model import conda_rules
from nox_native.model.packages import RUST_SERVER, Layout
from nox_native.model.tool import Prefix, Tool
from nox_native.store import folders, marker, staging
from nox_native.store.library_records import OUR_COPIES
from nox_native.store.placement import Placement
from nox_native.store.unpack import Unpacker

_RECORD = ".nox-native-package.json"
_VERSION = 1
_MODULES = "**/pkgconfig/*.pc"
_VERSION_LIMIT = r"\s*[<>=!]+\s*[^\s,]+"
_LINKERS_NAME = re.compile(r".*(\.so|(?<!\d)\.dylib)")


def unpacker_for(staged: Path, kind: str, package: str) -> Unpacker:
    if kind == RUST_SERVER:  # NAME-VERSION/COMPONENT/ has what is installed
        kept = {"*/LICENSE*": f"licenses/{package}", "*/*/manifest.in": "", "*/*/**": "."}
    else:
        kept = {**dict.fromkeys((*conda_rules.read().never_unpacked, "info/**"), ""), "**": "."}
    return Unpacker(staged, Layout(files=kept), version="")


def put_in_place(unpacker: Unpacker, staged: Path, root: Path) -> None:
    """Finish a package. Its symlinks are only recorded, since they may lead into other packages."""
    record = {"version": _VERSION, "links": unpacker.links, "placeholders": unpacker.placeholders}
    files.write_atomically(staged / _RECORD, json.dumps(record))
    checksums = {name: value for name, value in unpacker.checksums.items() if name != _RECORD}
    staging.put_in_place(staged, root, root.name, checksums)


def link_prefix(tool: Tool, prefix: Prefix, staged: Path) -> Unpacker:
    """Fill `staged` from packages that are in the store. Only `finish` is left to do."""
    assert tool.locked
    layout = tool.need.source.layout
    unpacker = Unpacker(staged, layout, tool.version)
    # On Windows a loaded DLL locks all of its links, and users' programs run for long.
    is_copied = sys.platform == "win32" and not tool.package.is_toolchain
    withheld_modules = []
    for archive in sorted(tool.locked.archives, key=lambda archive: archive.file):
        package = folders.package_folder(archive)
        record = limits.read_json(package / _RECORD)
        inventory = marker.read(package)
        assert inventory  # it has just been checked
        names = [name for name in inventory.sizes if name != _RECORD]
        links: dict[str, str] = record["links"]
        first_rules = {"**": "."} if tool.need.source.kind_of(archive.file) == RUST_SERVER else {}
        if archive.package in prefix.withheld:
            withheld_modules += [Path(name).stem for name in names if name.endswith(".pc")]
            links = {link: to for link, to in links.items() if not _LINKERS_NAME.fullmatch(link)}
            first_rules = dict.fromkeys(conda_rules.read().development_files, "")
            first_rules["lib/*.so.*"] = OUR_COPIES

        placement = Placement(
            layout, tool.version, archive.file, archive.package, conda=True, first=first_rules
        )
        unpacker.paths_by_package[archive.package] = [*names, *links]
        for name in names:
            checksum = (inventory.checksums or {}).get(name)
            placeholder = record["placeholders"].get(name)
            unpacker.add_file(package, name, placement, checksum, placeholder, is_copied=is_copied)
        for link, target in links.items():
            unpacker.add_link(link, target, placement)
    _forget_modules(withheld_modules, staged, unpacker, r"Requires\.private")
    if tool.need.platform != platforms.host():
        absent = _absent_modules(staged) - set(withheld_modules)
        _forget_modules(sorted(absent), staged, unpacker, r"Requires(\.private)?")
    return unpacker


def _absent_modules(staged: Path) -> set[str]:
    """Name the pkg-config modules that others require, and that the prefix lacks.

    conda-forge has fewer packages of headers for some platforms, and in a cross build the host
    cannot make up for one. The libraries link without them.
    """
    paths = list(staged.glob(_MODULES))
    required = set()
    for path in paths:
        for line in re.findall(r"(?m)^Requires[.\w]*:(.*)", path.read_text("utf-8", "replace")):
            required.update(re.sub(rf"{_VERSION_LIMIT}|,", " ", line).split())
    return {name for name in required if "$" not in name} - {path.stem for path in paths}


def _forget_modules(modules: list[str], staged: Path, unpacker: Unpacker, keys: str) -> None:
    """Let pkg-config do without some modules, in the lines whose key matches a pattern."""
    if not modules:
        return
    mention = rf"(?<![^\s,:])({'|'.join(map(re.escape, modules))})({_VERSION_LIMIT})?(,|(?!\S))"
    for path in staged.glob(_MODULES):
        text = path.read_text("utf-8", "surrogateescape")
        text = re.sub(rf"(?m)^{keys}:.*", lambda line: re.sub(mention, "", line[0]), text)
        files.write_atomically(path, text.encode(errors="surrogateescape"))  # never through a link
        unpacker.checksums.pop(path.relative_to(staged).as_posix(), None)
