"""Work out which crate becomes the wheel, and with which features.

The toolchain must be planned for exactly what maturin builds.
"""

from __future__ import annotations

from pathlib import Path

from msgspec import Struct

from nox_native.base.errors import UsageError
from nox_native.base.toml_files import Table, read_toml, suggest
from nox_native.model import versions
from nox_native.model.crates import Graph
from nox_native.project.cargo import Cargo
from nox_native.project.discovery import Project
from nox_native.project.feature_effects import Member
from nox_native.project.guesses import OUR_BACKEND
from nox_native.project.selection import Selection
from nox_native.run import provisioning

LEGACY_BACKEND = "setuptools.build_meta:__legacy__"
_BINDING_CRATES = {"pyo3", "pyo3-ffi", "uniffi"}
_MATURIN_SWITCHES = ("all-features", "no-default-features", "locked", "frozen")


class Subject(Struct, frozen=True):
    manifest: Path
    kinds: frozenset[str]
    """Which of "bin" and "cdylib" the crate builds."""
    library_names: frozenset[str]
    pyproject: Path | None
    settings: Table
    """All of pyproject.toml. Empty if there is none."""
    selection: Selection
    own_backend: str = ""
    """The project's build backend, if that builds the wheel in maturin's place."""
    setup_folder: Path | None = None
    """Where that backend runs."""

    @property
    def maturin(self) -> Table:
        return _maturin_table(self.settings)

    @property
    def folder(self) -> Path:
        """The Python project's."""
        return self.setup_folder or (self.pyproject or self.manifest).parent

    @property
    def has_our_backend(self) -> bool:
        return self.settings.table("build-system").get("build-backend", "") == OUR_BACKEND

    @property
    def requirements(self) -> list[str]:
        """The dependencies that the project declares, with those of every extra."""
        project = self.settings.table("project")
        extras = project.lists_by_key("optional-dependencies").values()
        for_build = self.settings.table("build-system").list_of("requires", str)
        declared = [
            *project.list_of("dependencies", str),
            *(text for one in extras for text in one),
        ]
        return [*declared, *(for_build if self.own_backend else ())]

    @property
    def conditional_features(self) -> list[Table]:
        """The features of [tool.maturin] that are only for some Pythons."""
        items = self.maturin.get("features", list[object]())
        prefix = f"{self.maturin.prefix}features."
        return [Table(item, self.pyproject, prefix) for item in items if isinstance(item, dict)]

    def is_program(self, graph: Graph) -> bool:
        if bindings := self.maturin.get("bindings", ""):
            return bindings == "bin"
        has_bindings = self.own_backend or any(crate.name in _BINDING_CRATES for crate in graph)
        is_extension = "cdylib" in self.kinds and has_bindings
        return "bin" in self.kinds and not is_extension

    def maturin_arguments(self, graph: Graph) -> list[str]:
        selection = self.selection.without("--package", "--manifest-path")
        # maturin reads its own features, with their conditions, only as long as we name none.
        maturins_own = self.maturin.values.get("features", ())
        if all(feature in maturins_own for feature in selection.values("--features")):
            selection = selection.without("--features")
        if self.is_program(graph):
            selection = selection.plus("--bindings=bin")
        return list(selection.flags)


def find_subject(project: Project, asked: Selection, pyproject: Path | None = None) -> Subject:
    """Choose the crate. Given no `pyproject`, find the one that maturin would read."""
    problem = "a wheel is built from a Cargo project, and this is none"
    cargo = provisioning.require_cargo(project, asked, problem)
    if (
        "--workspace" in asked.flags
        or asked.values("--exclude")
        or len(asked.values("--package")) > 1
    ):
        raise UsageError("a wheel is built from one crate", "name it with -p NAME")

    is_given = pyproject is not None
    if not is_given and (subject := _with_own_backend(project, cargo, asked)):
        return subject
    pyproject = pyproject or project.root / "pyproject.toml"
    maturins_manifest = manifest_of(pyproject) if is_given else _manifest_named_by(pyproject)
    member = _choose_member(cargo, asked, maturins_manifest)
    manifest = Path(member["manifest_path"])
    if not is_given and manifest.resolve() != maturins_manifest:
        pyproject = _nearest_pyproject(cargo, manifest)
    settings = Table(read_toml(pyproject) if pyproject else {}, pyproject)
    if pyproject and "build-system" not in settings.values:
        raise UsageError(
            f"maturin reads {pyproject}, and refuses one with no [build-system]",
            'add [build-system] with requires = ["maturin"] and build-backend = "maturin"',
        )

    selection = asked.without("--package").with_default_features(project.config.features)
    selection = _with_maturins_settings(selection, _maturin_table(settings))
    package = f"--package={member['name']}@{member['version']}"
    selection = Selection([*selection.flags, package], dev=False)
    libraries = {target["name"] for target in member["targets"] if "cdylib" in target["kind"]}
    return Subject(manifest, _kinds(member), frozenset(libraries), pyproject, settings, selection)


def _with_own_backend(project: Project, cargo: Cargo, asked: Selection) -> Subject | None:
    """Describe the nearest Python project, if another backend than maturin's builds its crates."""
    start = cargo.manifest.parent
    if asked.values("--package"):
        start = Path(_choose_member(cargo, asked, None)["manifest_path"]).parent
    nearest = [folder for folder in (start, *start.parents) if folder.is_relative_to(project.root)]
    for folder in (*nearest, cargo.workspace.parent):
        path = folder / "pyproject.toml"
        if path.is_file() or (folder / "setup.py").is_file():
            break
    else:
        return None
    pyproject = path if path.is_file() else None
    settings = Table(read_toml(pyproject) if pyproject else {}, pyproject)
    backend = _backend_of(settings, folder)
    if not backend or _manifest_named_by(project.root / "pyproject.toml"):
        return None

    # The toolchain is planned for the crates and features that setuptools-rust is told of.
    table = settings.table("tool").table("setuptools-rust")
    parts = [*table.tables("ext-modules"), *table.tables("bins")]
    members = {Path(one["manifest_path"]).resolve(): one for one in cargo.metadata["packages"]}
    flags, built = [], []
    for part in parts:
        if member := members.get((folder / part.get("path", "Cargo.toml")).resolve()):
            built.append(member)
            flags.append(f"--package={member['name']}@{member['version']}")
            flags += [f"--features={name}" for name in part.list_of("features", str)]
    selection = Selection([*asked.without("--package").flags, *dict.fromkeys(flags)], dev=False)
    kinds = frozenset[str]().union(*map(_kinds, built or members.values()))
    packages = {part.get("target", "").partition(".")[0] for part in table.tables("ext-modules")}
    return Subject(
        cargo.manifest, kinds, frozenset(packages), pyproject, settings, selection, backend, folder
    )


def _backend_of(settings: Table, folder: Path) -> str:
    """Name a project's build backend. Returns "" for one that is set up for maturin."""
    system = settings.table("build-system")
    requires = {versions.name_in(text) for text in system.list_of("requires", str)}
    if "maturin" in settings.table("tool").values or requires & {"maturin", "nox-native"}:
        return ""
    backend = system.get("build-backend", LEGACY_BACKEND if (folder / "setup.py").is_file() else "")
    return "" if backend in ("maturin", OUR_BACKEND) else backend


def _maturin_table(settings: Table) -> Table:
    return settings.table("tool").table("maturin")


def manifest_of(pyproject: Path) -> Path:
    """Find the manifest that maturin takes when it is run beside a pyproject.toml."""
    beside, below = pyproject.with_name("Cargo.toml"), pyproject.parent / "rust/Cargo.toml"
    usual = below if below.is_file() and not beside.is_file() else beside
    return _manifest_named_by(pyproject) or usual.resolve()


def _manifest_named_by(pyproject: Path) -> Path | None:
    if not pyproject.is_file():
        return None
    path = _maturin_table(Table(read_toml(pyproject), pyproject)).get("manifest-path", "")
    return (pyproject.parent / path).resolve() if path else None


def _kinds(member: Member) -> frozenset[str]:
    kinds: set[str] = set()
    for target in member["targets"]:
        kinds.update(target["kind"])
    return frozenset(kinds & {"bin", "cdylib"})


def _choose_member(cargo: Cargo, asked: Selection, maturins_manifest: Path | None) -> Member:
    metadata = cargo.metadata
    members: dict[str, Member] = {member["name"]: member for member in metadata["packages"]}
    for package in asked.values("--package"):
        name = package.partition("@")[0]
        if name not in members:
            raise UsageError(f"the workspace has no crate called {name}", suggest(name, members))
        members = {name: members[name]}

    buildable = [member for member in members.values() if _kinds(member)]
    if not buildable:
        raise UsageError(
            f"there is no program or extension in {', '.join(members)} to make a wheel of",
            'for an extension, set crate-type = ["cdylib"] under [lib]',
        )
    for member in buildable:
        if not asked.manifest_path and Path(member["manifest_path"]).resolve() == maturins_manifest:
            return member

    default_ids = metadata.get("workspace_default_members", ())
    candidates = [member for member in buildable if member["id"] in default_ids] or buildable
    if len(candidates) > 1:
        names = sorted(member["name"] for member in candidates)
        problem = f"several crates could become a wheel: {', '.join(names)}"
        raise UsageError(problem, f"name one, as in `-p {names[0]}`")
    return candidates[0]


def _nearest_pyproject(cargo: Cargo, manifest: Path) -> Path | None:
    """Search as maturin does: from the crate up to the folder above the workspace."""
    top = Path(cargo.metadata["workspace_root"]).parent
    for folder in manifest.parents:
        if folder.is_relative_to(top) and (folder / "pyproject.toml").is_file():
            return folder / "pyproject.toml"
    return None


def _with_maturins_settings(selection: Selection, maturin: Table) -> Selection:
    """Add the features and switches of [tool.maturin].

    maturin drops its configured features when any are named. But those are what makes the crate
    an extension, so we keep them.
    """
    configured = maturin.get("features", list[object]())
    plain_features = [feature for feature in configured if isinstance(feature, str)]
    flags = [f"--features={feature}" for feature in plain_features]
    for name in _MATURIN_SWITCHES:
        if maturin.get(name, False) and f"--{name}" not in selection.flags:
            flags.append(f"--{name}")
    return selection.plus(*flags)
