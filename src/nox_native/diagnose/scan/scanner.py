"""Scan a library, a program or a folder without loading anything."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from nox_native.base.errors import UsageError
from nox_native.diagnose.binaries.reader import Binary, Unreadable, looks_native
from nox_native.diagnose.catalog import identify
from nox_native.diagnose.codes import finding, shareable
from nox_native.diagnose.compatibility import Graphics, gpu_findings, requirements
from nox_native.diagnose.render import worst_first
from nox_native.diagnose.scan.faults import file_findings, off_path_findings, renamed
from nox_native.diagnose.scan.search_order import machine_for
from nox_native.diagnose.scan.stack import demands, mixture_findings
from nox_native.diagnose.scan.symbols import symbol_findings
from nox_native.diagnose.scan.tree import draw
from nox_native.diagnose.scan.walk import Files, Load, walk
from nox_native.model.findings import Finding

__all__ = ["Scan", "scan"]

_LIBRARY_NAME = re.compile(r".*\.(dll|pyd|so(\.\d+)*)", re.IGNORECASE)


@dataclass(frozen=True)
class Scan:
    loads: tuple[Load, ...]
    findings: tuple[Finding, ...]

    def tree(self) -> str:
        """One tree for each file. Of a folder's files, those that need only the system are just counted."""
        drawn = [
            each for each in self.loads if len(self.loads) == 1 or _needs_more_than_the_system(each)
        ]
        lines = [line for load in drawn for line in draw(load)]
        if rest := len(self.loads) - len(drawn):
            lines.append(
                f"{rest} {'other ' * bool(drawn)}{'file needs' if rest == 1 else 'files need'} only the system"
            )
        return shareable("\n".join(lines))


def scan(
    target: Path,
    search: Sequence[Path] = (),
    *,
    env: Mapping[str, str] | None = None,
    root: Path | None = None,
    graphics: Graphics | None = None,
    providers: Sequence[str] = (),
) -> Scan:
    """Find what would keep `target`, or any file in that folder, from loading.

    `search` counts as the front of the loader's path. `env` is the environment of the process that would load it
    (ours by default), `root` another machine's drive or root folder, and `graphics` its driver and GPUs.
    If `target` is ONNX Runtime, those of `providers` that lie beside it are scanned too.
    """
    for folder in (*search, *([root] if root else [])):
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder", "check the path")
    if not target.exists():
        raise UsageError(
            f"{target} does not exist", "name a DLL, a shared object, a program or a folder"
        )
    files = Files()
    binaries, findings = _read_all(target.absolute(), files, providers)
    nearby = list(dict.fromkeys(each.path.parent for each in binaries)) if target.is_dir() else []
    loads: list[Load] = []
    reached: set[str] = set()
    for binary in _importers_first(binaries):
        if os.path.realpath(binary.path) not in reached:
            load = walk(
                binary,
                machine_for(binary, search, os.environ if env is None else env, root),
                files,
                nearby,
            )
            reached.update(os.path.realpath(each.path) for each in load.binaries)
            loads.append(load)
            findings += [*renamed(binary.path.name, binary), *file_findings(load, files, nearby)]
            findings += [
                *symbol_findings(load),
                *mixture_findings(load),
                *_graphics_findings(load, graphics),
            ]
    return Scan(tuple(loads), tuple(worst_first([*findings, *off_path_findings(loads)])))


def _needs_more_than_the_system(load: Load) -> bool:
    return not all(
        edge.found.supplied or (edge.found.binary and load.machine.supplies(edge.name))
        for edge in load.edges
    )


def _read_all(
    target: Path, files: Files, providers: Sequence[str]
) -> tuple[list[Binary], list[Finding]]:
    paths = [target]
    if target.is_dir():
        paths = sorted(Path(folder, name) for folder, _, names in os.walk(target) for name in names)
        paths = [each for each in paths if _LIBRARY_NAME.fullmatch(each.name) or _is_program(each)]
    elif identify(target.name).role == "ort":
        names = [f"onnxruntime_providers_{each.lower()}" for each in providers]
        paths += [
            each
            for each in sorted(target.parent.iterdir())
            if each.stem.removeprefix("lib") in names
        ]
    binaries, findings = [], []
    for path in paths:
        binary = files[path]
        if not isinstance(binary, Unreadable):
            binaries.append(binary)
        elif path == target or (_LIBRARY_NAME.fullmatch(path.name) and not _linker_script(path)):
            findings.append(finding("library-corrupt", f"{path} {binary}"))
    if not binaries and not findings:
        raise UsageError(
            f"{target} holds no Windows or Linux library or program",
            "name the folder that has them",
        )
    return binaries, findings


def _is_program(path: Path) -> bool:
    """Most files are ruled out by their names, without being opened."""
    likely = (
        not path.suffix[1:].isalpha()
        or path.suffix.lower() in (".exe", ".node")
        or os.access(path, os.X_OK)
    )
    return likely and looks_native(path)


def _linker_script(path: Path) -> bool:
    """A development package's libx.so may be a few lines of text for the linker."""
    if path.suffix != ".so" or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return re.search(rb"\b(INPUT|GROUP) ?\(", file.read(4096)) is not None


def _importers_first(binaries: list[Binary]) -> list[Binary]:
    """So that a library is judged as a part of what loads it, and only once."""
    imported = {each.name.lower() for binary in binaries for each in binary.imports}
    return sorted(
        binaries,
        key=lambda each: (
            not each.program,
            identify(each.path.name).role != "provider",
            bool({each.path.name.lower(), each.own_name.lower()} & imported),
            len(each.path.name),
        ),
    )


def _graphics_findings(load: Load, graphics: Graphics | None) -> Iterator[Finding]:
    for demand in demands(load):
        yield requirements(demand)
        if graphics:
            yield from gpu_findings(demand, graphics)
        elif load.machine.local:  # the files can be sound on a machine that will never run them
            yield from gpu_findings(demand, Graphics.here(), no_driver="warning")
