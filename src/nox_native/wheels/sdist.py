"""Make a source distribution that holds the lock and the configuration."""

from __future__ import annotations

import gzip
import io
import re
import tarfile
from pathlib import Path, PurePosixPath

import tomlkit

from nox_native.env import wrappers
from nox_native.model.packages import RUST
from nox_native.project import config
from nox_native.project.cargo_settings import GENERATED_FILE
from nox_native.project.discovery import LOCK_FILE, Project, find_project
from nox_native.project.exec_line import MATURIN
from nox_native.run import pipeline, provisioning
from nox_native.run.environment import Environment
from nox_native.wheels import maturin
from nox_native.wheels.job import WheelPlan
from nox_native.wheels.subject import manifest_of

_OF_THIS_MACHINE = (config.LOCAL_FILE, f".cargo/{GENERATED_FILE}")


def project_of(source_tree: Path) -> Project:
    """Find the project of the pyproject.toml in a folder, whose crate may be anywhere below."""
    manifest = manifest_of(source_tree / "pyproject.toml")
    return find_project(source_tree, str(manifest) if manifest.is_file() else "")


def environment_without_compiling(planned: WheelPlan) -> Environment:
    """Install only what maturin needs in order to read the project."""
    plan = planned.plan
    tools = [tool for tool in plan.tools if tool.name in (MATURIN, RUST)]
    provisioning.install_missing(tools, plan.project)
    return pipeline.describe(plan, wrappers.of_tools(plan, tools))


def make(planned: WheelPlan, scratch: Path) -> Path:
    out = scratch / "sdist"
    words = ["pep517", "write-sdist", f"--sdist-directory={out}"]
    environment = environment_without_compiling(planned)
    maturin.run(environment, planned.subject, words, [], "make the source distribution")
    (archive,) = out.glob("*.tar.gz")

    top = unpack(archive, scratch / "as-made")
    files = _our_files(planned.plan.project, project_of(top).root)
    if planned.subject.has_our_backend:
        files[top / "PKG-INFO"] = _with_dynamic_requirements((top / "PKG-INFO").read_bytes())
    _rewrite(archive, {path.relative_to(top.parent).as_posix(): files[path] for path in files})
    return archive


def unpack(archive: Path, folder: Path) -> Path:
    """Unpack what maturin has made, and return its top folder.

    Each file gets the present time, so that cargo takes none for one that it has compiled.
    """
    with tarfile.open(archive) as members:
        for member in members:
            if stream := members.extractfile(member):
                path = folder / member.name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(stream.read())
                path.chmod(member.mode | 0o600)
    (top,) = folder.iterdir()
    return top


def _our_files(project: Project, root: Path) -> dict[Path, bytes]:
    """List the files to put into `root`, which is the project's folder in the distribution."""
    files = {}
    if project.lock_path.exists():
        files[root / LOCK_FILE] = project.lock_path.read_bytes()
    shared, shipped = config.read_shared(project.root), config.read_shared(root)
    if shared is not None and shipped is None:
        # maturin moves the crates, and says in pyproject.toml where the manifest is.
        values = {key: value for key, value in shared.values.items() if key != "manifest"}
        files[root / config.FILE] = tomlkit.dumps(values).encode()
    return files


def _with_dynamic_requirements(metadata: bytes) -> bytes:
    """Tell installers to ask the backend, since the dependencies that it adds vary by machine."""
    if re.search(rb"(?im)^Dynamic: Requires-Dist", metadata):
        return metadata
    return re.sub(rb"(?m)^Version:.*\n", rb"\g<0>Dynamic: Requires-Dist\n", metadata, count=1)


def _is_unwanted(path: PurePosixPath) -> bool:
    """Tell whether a member is of this machine, or an earlier distribution wherever it was put."""
    name = path.parts[0].rpartition("-")[0]  # the top folder is NAME-VERSION
    is_own = re.match(rf"(?i){re.escape(name)}-\d", path.name)
    is_distribution = path.name.endswith((".whl", ".tar.gz"))
    if is_distribution and (is_own or path.parent.name == "dist"):
        return True
    return any(map(path.match, _OF_THIS_MACHINE))


def _rewrite(archive: Path, files: dict[str, bytes]) -> None:
    """Add or replace files, and drop the unwanted ones. Times stay as maturin set them."""
    packed = io.BytesIO()
    with (
        tarfile.open(archive) as before,
        gzip.GzipFile(fileobj=packed, mode="wb", mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w") as after,
    ):
        for member in before:
            if member.name not in files and not _is_unwanted(PurePosixPath(member.name)):
                after.addfile(member, before.extractfile(member))
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mtime = len(content), before.getmembers()[0].mtime
            after.addfile(member, io.BytesIO(content))
    archive.write_bytes(packed.getvalue())
