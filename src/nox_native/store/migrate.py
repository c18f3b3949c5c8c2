"""All that knows how earlier releases laid out the toolchain directory."""

from __future__ import annotations

import functools
import re
from pathlib import Path

from nox_native.base import report, settings
from nox_native.base.files import sha256_of
from nox_native.base.records import replace
from nox_native.base.toml_files import Table, read_shipped_toml
from nox_native.model.lockfile import LockedTool
from nox_native.model.needs import Build
from nox_native.model.packages import Layout
from nox_native.model.tool import Tool
from nox_native.store import folders, library_records


def layout_in_name(build: Build) -> Layout:
    """Add the scripts that a tool's folder once held, whose text is still part of its name."""
    layout = build.source.layout
    if build.package.user_defined:
        return layout
    scripts = _former_scripts().table(build.name).text_by_key(build.platform.system)
    return replace(layout, scripts=scripts | layout.scripts)


@functools.cache
def _former_scripts() -> Table:
    path = Path(__file__).with_name("former_scripts.toml")
    return Table(read_shipped_toml(path), path)


def holds_bare_program(root: Path, file_name: str, sha256: str) -> bool:
    """Tell whether a folder that is named by a file's hash alone has that file under this name."""
    programs = list(root.glob("bin/*"))
    if len(programs) != 1 or programs[0].name == file_name or not programs[0].is_file():
        return root.exists()
    return sha256_of(programs[0]) != sha256


def without_fitted_data(root: Path, locked: LockedTool, layout: Layout) -> Path:
    """Where a tool cannot be installed, use an earlier release's, which only unpacked it."""
    if root.exists() or (folders.is_writable(root) and not settings.offline()):
        return root
    former = folders.tool_folder(locked.name, [one.sha256 for one in locked.archives], layout)
    return former if former.exists() else root


def in_older_folder(tool: Tool) -> Tool:
    """Offline, where a prefix cannot be linked, use the folder that an earlier release would have.

    Those releases kept no packages, and let a folder with more libraries serve. Its files are
    patched for its own path, so no prefix can be made from them.
    """
    if not (tool.locked and settings.offline()) or tool.root.exists():
        return tool
    if all(folders.package_folder(archive).exists() for archive in tool.locked.archives):
        return tool
    wanted = {library_records.identify(part.locked) for part in tool.parts if part.locked}
    for root in sorted(folders.tools_folder().glob("*")):
        record = library_records.read(root)
        if record and not record.packages and wanted <= set(record.libraries):
            report.detail(f"{tool.label} cannot be downloaded, so {root} is used, which has more")
            members = tuple(replace(member, root=root) for member in tool.members)
            return replace(tool, root=root, members=members)
    return tool


def has_moved_unrecorded(root: Path) -> bool:
    """For a folder whose marker does not say where it was installed, ask its pkg-config files."""
    for path in root.glob("lib/pkgconfig/*.pc"):
        text = re.sub(r"\\(.)", r"\1", path.read_text("utf-8", "surrogateescape"))
        if stated := re.search(rf"(?m)^prefix=(.*/{re.escape(root.name)})", text):
            return not folders.is_same_folder(stated[1], root)
    return False
