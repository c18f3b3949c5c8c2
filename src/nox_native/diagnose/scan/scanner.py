"""Scan a library, a program or a folder, without loading anything."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from nox_native.base.errors import UsageError
from nox_native.base.report import counted
from nox_native.binaries.binary import Binary, UnreadableError, file_name
from nox_native.binaries.reader import looks_native
from nox_native.diagnose.catalog import identify
from nox_native.diagnose.codes import finding, shareable
from nox_native.diagnose.compatibility import describe_demand, gpu_findings
from nox_native.diagnose.gpu_setup import GpuSetup
from nox_native.diagnose.render import worst_first
from nox_native.diagnose.scan import faults, stack, symbols, tree
from nox_native.diagnose.scan.loaders.choice import loader_for
from nox_native.diagnose.scan.walk import BinaryCache, Load, walk
from nox_native.model.findings import Finding

_LIBRARY_NAME = re.compile(r".*\.(dll|pyd|dylib|so(\.\d+)*)", re.IGNORECASE)


class Scan(Struct, frozen=True):
    loads: tuple[Load, ...]
    findings: tuple[Finding, ...]

    def tree(self, *, verbose: bool = False) -> str:
        """Draw each file's imports. Of a folder, by default only the files that lack something."""
        lines: list[str] = []
        not_drawn = 0
        for load in self.loads:
            if verbose or len(self.loads) == 1 or _lacks_an_import(load):
                lines += tree.draw(load)
            else:
                not_drawn += 1
        if not_drawn:
            files = counted(not_drawn, "other file" if lines else "file")
            lines.append(f"every import of {files} was found; --verbose draws them")
        return shareable("\n".join(lines))


def scan(
    target: Path,
    search: Sequence[Path] = (),
    *,
    env: Mapping[str, str] | None = None,
    root: Path | None = None,
    gpu_setup: GpuSetup | None = None,
    providers: Sequence[str] = (),
) -> Scan:
    """Find what would keep `target`, or any file in that folder, from loading.

    `search` counts as the front of the loader's path. `env` is the environment of the process
    that would load it, and is ours by default. `root` and `gpu_setup` describe another machine.
    Those of `providers` that lie beside `target` are scanned too.
    """
    for folder in (*search, root):
        if folder and not folder.is_dir():
            raise UsageError(f"{folder} is not a folder", "check the path")
    if not target.exists():
        fix = "name a DLL, a shared object, a program or a folder"
        raise UsageError(f"{target} does not exist", fix)

    cache = BinaryCache()
    binaries, findings = _read_all(target.absolute(), cache, providers)
    nearby = []
    if target.is_dir():
        nearby = list(dict.fromkeys(binary.path.parent for binary in binaries))

    loads: list[Load] = []
    reached: set[str] = set()
    for binary in _importers_first(binaries):
        if os.path.realpath(binary.path) in reached:
            continue
        loader = loader_for(binary, search, os.environ if env is None else env, root)
        load = walk(binary, loader, cache, nearby)
        reached.update(os.path.realpath(loaded.path) for loaded in load.binaries)
        loads.append(load)
        findings += faults.renamed(binary.path.name, binary)
        findings += faults.file_findings(load, cache, nearby)
        findings += symbols.symbol_findings(load)
        findings += stack.mixture_findings(load)
        findings += _gpu_findings(load, gpu_setup)
    findings += faults.off_path_findings(loads)
    return Scan(tuple(loads), tuple(worst_first(findings)))


def _lacks_an_import(load: Load) -> bool:
    return not all(edge.found.trusted or edge.found.binary for edge in load.edges)


def _read_all(
    target: Path, cache: BinaryCache, providers: Sequence[str]
) -> tuple[list[Binary], list[Finding]]:
    paths = (
        _native_files_in(target)
        if target.is_dir()
        else [target, *_providers_beside(target, providers)]
    )
    binaries, findings = [], []
    for path in paths:
        binary = cache.read(path)
        if not isinstance(binary, UnreadableError):
            binaries.append(binary)
        elif path == target or (_LIBRARY_NAME.fullmatch(path.name) and not _is_linker_script(path)):
            findings.append(finding("library-corrupt", f"{path} {binary}"))
    if not binaries and not findings:
        problem = f"{target} holds no library or program"
        raise UsageError(problem, "name the folder that has them")
    return binaries, findings


def _native_files_in(folder: Path) -> list[Path]:
    paths = []
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if not name.endswith(".dSYM")]  # debug data
        for name in names:
            path = Path(parent, name)
            if _LIBRARY_NAME.fullmatch(name) or _is_program(path):
                paths.append(path)
    return sorted(paths)


def _providers_beside(library: Path, providers: Sequence[str]) -> list[Path]:
    template = identify(library.name).provider_file
    if not template:
        return []
    names = [template.format(provider=provider.lower()) for provider in providers]
    siblings = sorted(library.parent.iterdir())
    return [path for path in siblings if path.stem.removeprefix("lib") in names]


def _is_program(path: Path) -> bool:
    # Most files are ruled out by their names, without being opened.
    ending = path.suffix.lower().removeprefix(".")
    may_be_one = not ending.isalpha() or path.suffix.lower() in (".exe", ".node")
    return (may_be_one or os.access(path, os.X_OK)) and looks_native(path)


def _is_linker_script(path: Path) -> bool:
    """Recognise a development package's libx.so that is a few lines of text for the linker."""
    if path.suffix != ".so" or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return re.search(rb"\b(INPUT|GROUP) ?\(", file.read(4096)) is not None


def _importers_first(binaries: list[Binary]) -> list[Binary]:
    """Sort files so that a library is judged only once, as a part of what loads it."""
    imported = {wanted.file_name.lower() for binary in binaries for wanted in binary.imports}

    def position(binary: Binary) -> tuple[bool, bool, bool, int]:
        name = binary.path.name
        is_imported = name.lower() in imported or file_name(binary.own_name).lower() in imported
        return not binary.program, identify(name).role != "provider", is_imported, len(name)

    return sorted(binaries, key=position)


def _gpu_findings(load: Load, gpu_setup: GpuSetup | None) -> list[Finding]:
    findings = []
    for demand in stack.demands(load):
        findings.append(describe_demand(demand))
        if gpu_setup:
            findings += gpu_findings(demand, gpu_setup)
        elif load.loader.local:  # the files can be sound on a machine that will never run them
            findings += gpu_findings(demand, GpuSetup.of_this_machine(), no_driver="warning")
    return findings
