"""Let the system's copy of a library run in place of ours, where that is safe.

A library such as ALSA's or X11's reads the system's settings, and loads its plugins or drivers.
Programs are linked against ours. The name that they load is a symlink, which is aimed here.
"""

from __future__ import annotations

import contextlib
import functools
import os
from pathlib import Path

from nox_native.base import report
from nox_native.binaries.binary import Binary, UnreadableError
from nox_native.host.stamps import stamp
from nox_native.model import conda_rules
from nox_native.model.tool import Tool
from nox_native.store.library_records import OUR_COPIES

_LOADERS_CACHE = Path("/etc/ld.so.cache")  # it is written anew when any library is installed
_SYSTEM_FOLDERS = ("/usr/lib/{arch}-linux-gnu", "/lib/{arch}-linux-gnu", "/usr/lib64", "/usr/lib")
_CHOSEN_FOR = "lib/.chosen-for"


def files_that_decide(tool: Tool) -> list[Path]:
    """List the files whose change calls for choosing again, or shows that a library is gone."""
    links = [_link_for(ours) for ours in _our_copies(tool)]
    return [*links, _LOADERS_CACHE] if links else []


def choose(tool: Tool) -> None:
    """Aim each link, unless the system's libraries are as they were when that was last done."""
    our_copies = _our_copies(tool)
    if not our_copies:
        return
    candidates = {ours: _systems_copy(ours.name, tool) for ours in our_copies}
    state = repr([(str(path), stamp(str(path))) for path in candidates.values() if path])
    record = tool.root / _CHOSEN_FOR
    is_linked = all(_link_for(ours).exists() for ours in our_copies)
    if is_linked and record.exists() and record.read_text() == state:
        return
    try:
        suitable = _suitable(candidates, tool.root / "lib")
        for ours in our_copies:
            _aim(_link_for(ours), suitable.get(ours) or Path(ours.parent.name, ours.name))
            if _is_compilers(ours):
                _aim(_link_for(ours).with_suffix(""), Path(ours.name))  # the linker's name for it
        record.write_text(state)
    except OSError as error:
        report.warn(f"{tool.root} cannot be fitted to this machine's libraries: {error}")


def _our_copies(tool: Tool) -> list[Path]:
    return sorted((tool.root / OUR_COPIES).glob("*")) if tool.prefix else []


def _link_for(ours: Path) -> Path:
    return ours.parents[1] / ours.name


def _systems_copy(name: str, tool: Tool) -> Path | None:
    arch = tool.need.platform.arch
    paths = [Path(folder, name) for folder in (tool.prefix.users_folders if tool.prefix else ())]
    paths += [Path(folder.format(arch=arch), name) for folder in _SYSTEM_FOLDERS]
    return next(filter(Path.is_file, paths), None)


def _suitable(candidates: dict[Path, Path | None], folder: Path) -> dict[Path, Path]:
    """Pick the system's copies that have every symbol which our other libraries take from ours."""

    @functools.cache
    def possible_users() -> list[Binary]:
        from nox_native.binaries.elf import may_import  # slow to import

        on_the_system = [ours for ours, systems in candidates.items() if systems]
        names = [ours.name for ours in on_the_system if not _is_compilers(ours)]
        paths = [path for path in folder.glob("*.so*") if not path.is_symlink()]
        paths = [path for path in paths if may_import(path, names)]
        return [binary for binary in map(_read, paths) if binary]

    suitable = {}
    for ours, systems in candidates.items():
        systems_binary = _read(systems) if systems else None
        our_binary = _read(ours) if systems_binary else None
        if not (systems and our_binary and systems_binary):
            continue
        if _is_compilers(ours):
            # A program is compiled with the host's headers, so the newer of the two must serve.
            is_suitable = our_binary.versions <= systems_binary.versions
        else:
            users = [other for other in possible_users() if _imports(other, ours.name)]
            taken = {name for user in users for name in user.undefined}
            taken &= our_binary.exports or frozenset()
            is_suitable = taken <= (systems_binary.exports or frozenset())
        if is_suitable and systems_binary.arch == our_binary.arch:
            suitable[ours] = systems
    return suitable


def _is_compilers(ours: Path) -> bool:
    return ours.name in conda_rules.read().compilers_libraries


def _imports(binary: Binary, name: str) -> bool:
    return any(wanted.name == name for wanted in binary.imports)


def _read(path: Path) -> Binary | None:
    from nox_native.binaries.reader import read_binary  # slow to import

    with contextlib.suppress(UnreadableError):  # such as a linker script
        return read_binary(path)
    return None


def _aim(link: Path, target: Path) -> None:
    """Replace a link in one step, since programs may be starting."""
    temporary = link.with_name(f".{os.urandom(16).hex()}")
    temporary.symlink_to(target)
    os.replace(temporary, link)
