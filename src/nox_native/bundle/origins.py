"""Say where what is shipped comes from: which crates, and which packages."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from msgspec import Struct
from packageurl import PackageURL
from packaging.utils import canonicalize_name

from nox_native.base import files
from nox_native.base.toml_files import dig, read_foreign_toml
from nox_native.model.lockfile import Archive
from nox_native.model.tool import Tool
from nox_native.plan.plans import Plan
from nox_native.project.crate_trees import LinkedCrate
from nox_native.store import library_records

_LICENSE_FILE = re.compile(
    r"((un)?licen[cs]es?|copying|copyright|notice)(?![a-z])(?!.*\.(rs|py|sh|toml)$)", re.IGNORECASE
)


class Origin(Struct, eq=False):
    """A crate, a package, or a file that belongs to neither."""

    name: str
    version: str = ""
    license: str = ""
    url: PackageURL | None = None
    sha256: str = ""
    texts: dict[str, Path] = {}
    """Its licence's files, by their places under `licenses/`."""
    dependencies: list[Origin] = []
    is_users: bool = False
    """True for a crate of the project itself."""
    is_proprietary: bool = False

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()


# Crates


def of_crates(plan: Plan, roots: list[LinkedCrate]) -> list[Origin]:
    """Describe some crates, and after them all that they depend on."""
    assert plan.cargo
    locked: dict[tuple[str, str], list[dict[str, str]]] = {}
    for package in plan.cargo.locked_packages():
        locked.setdefault((package["name"], package["version"]), []).append(package)

    origins: dict[LinkedCrate, Origin] = {}
    pending = list(roots)
    for linked in pending:  # which grows
        if linked not in origins:
            entries = locked.get((linked.crate.name, linked.crate.version), [])
            origins[linked] = _of_crate(plan, linked, entries)
            pending += linked.dependencies
    for linked, origin in origins.items():
        origin.dependencies = [origins[one] for one in linked.dependencies]
    return list(origins.values())


def _of_crate(plan: Plan, linked: LinkedCrate, entries: list[dict[str, str]]) -> Origin:
    assert plan.cargo
    crate = linked.crate
    origin = Origin(crate.name, crate.version, re.sub(r"\s*/\s*", " OR ", linked.license))
    qualifiers = {}
    for entry in () if crate.folder else entries:
        source = entry.get("source", "")
        if crate.commit and f"#{crate.commit}" in source:
            address, _, commit = source.partition("#")
            qualifiers["vcs_url"] = f"{_without_credentials(address)}@{commit}"
        elif not crate.commit and "checksum" in entry:
            origin.sha256 = entry["checksum"]
            if not linked.is_public:
                qualifiers["repository_url"] = _without_credentials(source.partition("+")[2])
    origin.url = PackageURL("cargo", None, crate.name, crate.version, qualifiers)

    manifest = plan.manifests.path_of(crate)
    texts = _texts_of_crate(manifest) if manifest else {}
    origin.is_users = bool(crate.folder) and Path(crate.folder).is_relative_to(plan.cargo.workspace)
    if origin.is_users and not texts:
        texts = _texts_in(plan.cargo.workspace, "*")
    origin.texts = {f"{crate.name}-{crate.version}/{name}": path for name, path in texts.items()}
    return origin


def _without_credentials(address: str) -> str:
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", address)


def _texts_of_crate(manifest: Path) -> dict[str, Path]:
    """Look a folder further down too, where a crate keeps the C library that it compiles."""
    folder = manifest.parent
    texts = _texts_in(folder, "*") | _texts_in(folder, "*/*")
    named = "" if texts else dig(read_foreign_toml(manifest), "package", "license-file", default="")
    if named and (folder / named).is_file():
        texts[Path(named).name] = folder / named
    return texts


def _texts_in(folder: Path, pattern: str) -> dict[str, Path]:
    texts = {}
    for path in sorted(folder.glob(pattern)):
        parts = path.relative_to(folder).parts
        if any(map(_LICENSE_FILE.match, parts)) and path.is_file():
            texts["/".join(parts)] = path
    return texts


# Packages


class Packages:
    """The packages of some tools that own a shipped file."""

    def __init__(self, tools: Iterable[Tool]) -> None:
        self._tools = [tool for tool in tools if tool.locked]
        self._found: dict[Archive, Origin] = {}
        self._strangers: dict[str, Origin] = {}

    @property
    def names(self) -> set[str]:
        return {archive.package for archive in self._found}

    def note_file(self, path: Path) -> None:
        """Note the owner of a file that is shipped. One of no tool has an unknown origin."""
        real = path.resolve()
        for tool in self._tools:
            if real.is_relative_to(tool.root.resolve()):
                relative = real.relative_to(tool.root.resolve()).as_posix()
                record = _record(tool.root)
                owner = record and (record.files.get(relative) or record.owner_of(relative))
                if owner or record is None:
                    self.note(tool, [owner] if owner else None)
                return
        self._strangers[real.name] = Origin(real.name, sha256=files.sha256_of(real))

    def note_libraries(self, tool: Tool, stems: Collection[str]) -> None:
        """Note the owners of libraries of which only the start of the name is known."""
        if record := _record(tool.root):
            self.note(tool, [record.owner_of(stem) for stem in stems])
        elif any(library_records.stem_of(path.name) in stems for path in tool.root.glob("lib/*")):
            self.note(tool)

    def note(self, tool: Tool, packages: Collection[str] | None = None) -> None:
        """Note some of a tool's packages. Where nothing says which owns a file, all count."""
        is_sifted = not (tool.prefix or tool.package.user_defined)  # by its recipe's `files`
        if packages is None and is_sifted:
            packages = tool.package.conda_names or None
        bindings = {canonicalize_name(name) for name in tool.need.source.per_python}
        for archive in tool.locked.archives if tool.locked else ():
            is_meant = packages is None or archive.package in packages
            is_new = archive not in self._found
            if is_meant and is_new and canonicalize_name(archive.package) not in bindings:
                self._found[archive] = _of_archive(tool, archive)

    def origins(self) -> list[Origin]:
        by_name = {archive.package: origin for archive, origin in self._found.items()}
        for archive, origin in self._found.items():
            origin.dependencies = [
                by_name[name] for name in archive.depends or () if name in by_name
            ]
        return sorted([*self._found.values(), *self._strangers.values()], key=str)


_record = functools.cache(library_records.read)


def _of_archive(tool: Tool, archive: Archive) -> Origin:
    assert tool.locked
    name, version = archive.package, archive.version or tool.version
    if tool.locked.source == "conda":
        subdir, _, file = archive.file.partition("/")
        build, _, kind = file.rpartition("-")[2].partition(".")
        qualifiers = {"build": build, "channel": "conda-forge", "subdir": subdir, "type": kind}
        url = PackageURL("conda", None, name, version, qualifiers)
        folder = tool.root / "licenses" / name
    else:
        kind = "pypi" if tool.locked.source == "pypi" else "generic"
        url = PackageURL(kind, None, name, version, {"file_name": archive.file})
        folder = tool.root / "licenses"  # a recipe may have sorted them by their makers
    texts = {
        path.relative_to(tool.root / "licenses").as_posix(): path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }
    is_alone = len(tool.locked.archives) == 1 or not tool.prefix
    license = archive.license or (tool.locked.license if is_alone else "")
    is_proprietary = bool(re.search("(?i)proprietary|nvidia|microsoft|LicenseRef.*EULA", license))
    return Origin(name, version, license, url, archive.sha256, texts, is_proprietary=is_proprietary)
