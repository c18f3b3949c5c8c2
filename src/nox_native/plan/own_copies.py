"""A tool that the user already has, as a folder or an archive (`path` under [tools])."""

from __future__ import annotations

import hashlib
import os
import re
from pathlib import Path

from nox_native.base import files, report
from nox_native.base import mutex as locks
from nox_native.base.errors import UsageError
from nox_native.base.toml_files import Table
from nox_native.model import versions
from nox_native.model.lockfile import Want
from nox_native.model.recipes import Exports, variables
from nox_native.store import folders as store
from nox_native.store.folders import Tool


def given_path(want: Want, project_root: Path) -> Path:
    return Path(
        os.path.abspath(
            project_root / os.path.expanduser(want.need.setting.path.strip().strip('"'))
        )
    )


def locate(home: Path, want: Want, project_root: Path, *, read_only: bool) -> Tool:
    need, path = want.need, given_path(want, project_root)
    remove = f"remove the `path` of `{need.name}` from {need.setting.file}"
    if not (need.recipe.own or need.recipe.own_sdk):
        raise UsageError(
            f"`{need.name}` cannot be taken from a path alone",
            f"add `bin`, `lib` or `env`, or {remove}",
        )
    if not path.exists():
        raise UsageError(f"{need.name}: there is nothing at {path}", f"correct it, or {remove}")
    root = path if path.is_dir() else _unpacked(home, want, path, read_only)
    if need.recipe.own_sdk is None:
        return Tool(want, None, need.setting.version, root, want.source.exports)
    if not root.exists():
        return Tool(want, None, "", root, Exports(provides=(".",)))
    tool = _inspect(want, root, need.recipe.own_sdk)
    if tool is None:
        raise UsageError(
            f"{path} does not hold {need.name} for {want.platform.name}",
            f"name the SDK's folder (the one with lib and include) or its archive, or {remove}",
        )
    for reason in need.reasons:
        if not versions.fits(tool.version, reason.versions):
            raise UsageError(
                f"{reason}, but {path} holds {need.name} {tool.version}",
                f"{remove}, and the right version will be installed",
            )
    return tool


def _inspect(want: Want, folder: Path, sdk: Table) -> Tool | None:
    """Find the SDK's library in `folder`, also when that is one level too high or too low."""
    library = re.compile(sdk.table("library").text(want.platform.system))
    folders = (".", "lib", "bin", "*/lib", "*/bin", "../lib", "../bin")
    for pattern in folders:
        found = [
            (path, match)
            for path in folder.glob(f"{pattern}/*")
            if (match := library.fullmatch(path.name))
        ]
        if len({match.groups()[:2] for _, match in found}) > 1:
            choices = ", ".join(sorted({str(path.parent) for path, _ in found}))
            raise UsageError(
                f"{folder} holds several versions of {want.need.name}: {choices}",
                "name one of them",
            )
        if found:
            path, match = Path(os.path.normpath(found[0][0])), found[0][1]
            root = path.parents[1] if path.parent.name in ("lib", "bin") else path.parent
            full = (root / sdk.text("header")).is_file()
            exports = Exports(
                lib=(path.parent.relative_to(root).as_posix(),),
                env={**want.source.exports.env, **(variables(sdk.table("env")) if full else {})},
                provides=(path.relative_to(root).as_posix(),),
            )
            return Tool(want, None, ".".join(match.groups()), root, exports)
    return None


def _unpacked(home: Path, want: Want, archive: Path, read_only: bool) -> Path:
    from nox_native.model.recipes import Layout
    from nox_native.store.unpack import Unpacker

    with archive.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    layout = want.source.layout if want.need.recipe.own else Layout()
    root = store.folder_for(home, want.need.name, [digest], layout)
    if read_only:
        return root
    locks.lease(str(root))
    with locks.lock(store.install_lock(root)):
        if store.damaged(root):
            report.say(f"unpacking {archive}")
            work = store.work_folder(root)
            files.remove_tree(work)
            try:
                unpacker = Unpacker(work / "t", root, layout, "", want.source.max_unpacked_mb)
                unpacker.add(archive, archive.name, want.need.name)
                unpacker.finish()
                store.publish(work / "t", root, f"{want.need.name} from {archive.name}")
            finally:
                files.remove_tree(work)
    return root
