"""Find what needs a tool although no command of ours runs it, so that `prune` keeps the tool.

A program names each tool that it links, in its rpath. We look at those that run, those on PATH,
and those in every folder that `cargo install` is known to fill.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from nox_native.base import files, limits, report
from nox_native.host.programs import cargo_home
from nox_native.project.cargo_settings import CargoSettings
from nox_native.store import cargo_configs, folders, ownership

_VERSION = 1
_BYTES_WITH_THE_RPATH = 1 << 21  # a linker puts it near the start
_TOOL = re.compile(rf"tools[/\\]+({ownership.FOLDER_NAME})".encode())


class _Dependent(Struct):
    version: int
    path: str
    """The record counts for as long as this exists."""
    tools: list[str] | None
    """The names of the folders that it needs. None if it is a folder of programs."""


def note_editable(path: Path, manifest: Path, tools: Iterable[str]) -> None:
    """Note a crate's editable installation, by a path that goes when it does."""
    _write(
        _Dependent(_VERSION, str(path), sorted(tools)), path / manifest.relative_to(manifest.anchor)
    )


def note_cargo_install(words: list[str], variables: dict[str, str], working_folder: Path) -> None:
    """Note where a command that may be `cargo install` puts its programs."""
    roots = [word.removeprefix("--root=") for word in words if word.startswith("--root=")]
    roots += [root for option, root in itertools.pairwise(words) if option == "--root"]
    for root in (*roots, _usual_root(variables, working_folder)):
        programs = Path(os.path.abspath(working_folder / root / "bin"))
        _write(_Dependent(_VERSION, str(programs), None), programs)


def reasons_to_keep() -> dict[str, str]:
    """Say, by the name of a tool's folder, what still uses it."""
    reasons: dict[str, str] = {}
    for reason, names in _uses():
        reasons = dict.fromkeys(names, reason) | reasons
    return reasons


def _uses() -> Iterator[tuple[str, list[str]]]:
    for where, text in cargo_configs.read_all():
        yield f"plain cargo uses it ({where})", _tools_in(text.encode())

    yield "this shell has it", _tools_in(os.fsencode("\n".join(os.environ.values())))

    usual_root = _usual_root(dict(os.environ), Path(cargo_home()))
    places = [*os.get_exec_path(), os.path.join(usual_root, "bin")]
    for record in _records_folder().glob("*.json"):
        with contextlib.suppress(OSError, ValueError, msgspec.ValidationError):
            dependent = msgspec.convert(limits.read_json(record), _Dependent)
            if dependent.tools is None:
                places.append(dependent.path)
            elif os.path.exists(dependent.path):
                what = f"an editable installation uses it ({dependent.path})"
                yield f"{what}; if that is gone, delete {record}", dependent.tools

    homes = [Path(os.path.realpath(home)) for home in (folders.home(), folders.overflow())]
    ours = [home / kind for home in homes for kind in ("tools", "scripts")]
    for place in dict.fromkeys(Path(os.path.realpath(place)) for place in places):
        if not any(map(place.is_relative_to, ours)):
            for program in place.glob("*"):
                yield f"{program} needs it", _tools_in_file(program)
    for maps in Path("/proc").glob("[0-9]*/maps"):
        yield f"process {maps.parent.name} has loaded it", _tools_in_file(maps)


def _usual_root(variables: dict[str, str], folder: Path) -> str:
    configured = CargoSettings(folder).program("install", "root")
    return variables.get("CARGO_INSTALL_ROOT") or configured or cargo_home()


def _tools_in_file(path: Path) -> list[str]:
    if not os.path.isfile(path):
        return []
    try:
        with path.open("rb") as file:
            return _tools_in(file.read(_BYTES_WITH_THE_RPATH))
    except OSError:
        return []


def _tools_in(data: bytes) -> list[str]:
    return [name.decode() for name in _TOOL.findall(data)]


def _write(dependent: _Dependent, key: Path) -> None:
    record = _records_folder() / f"{folders.path_digest(key)}.json"
    try:
        files.write_atomically(record, json.dumps(msgspec.to_builtins(dependent)))
    except OSError as error:
        report.warn(f"`prune` will not know that {dependent.path} uses these tools: {error}")


def _records_folder() -> Path:
    return folders.home() / "dependents"
