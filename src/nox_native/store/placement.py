"""Decide where each member of an archive goes in a tool's folder."""

from __future__ import annotations

import posixpath
import re
import sys

from nox_native.base.errors import NoxNativeError
from nox_native.model import versions
from nox_native.model.packages import Layout

DO_NOT_USE = "do not use this archive; tell its publisher"
_ARCHIVE_ENDINGS = (
    *(".zip", ".whl", ".conda", ".nupkg", ".tar", ".tgz", ".txz"),
    *(".gz", ".xz", ".bz2", ".zst", ".7z"),
)
_LICENSE_PATTERNS = (
    "*.dist-info/licenses/**",
    "*.dist-info/LICENSE*",
    "info/licenses/**",
    "info/LICENSE*",
)


def is_named_like_archive(file_name: str) -> bool:
    return file_name.lower().endswith(_ARCHIVE_ENDINGS)


class Placement:
    """The rules for one archive. Each maps a pattern to a folder, or to "" to drop a file."""

    def __init__(
        self,
        layout: Layout,
        version: str,
        archive_name: str,
        package: str,
        *,
        conda: bool,
        first: dict[str, str] | None = None,
    ) -> None:
        """`first` has rules that go before the layout's."""
        self.package = package
        self.archive_name = archive_name
        is_wheel = archive_name.endswith(".whl")
        licenses = dict.fromkeys(_LICENSE_PATTERNS, f"licenses/{package}")
        if layout.files:
            folders = {**licenses, **layout.files}
        elif conda:
            folders = {**licenses, "info/**": "", "**": "."}
        elif is_wheel:
            folders = {"*.data/scripts/**": "bin", "*.data/*/**": ".", "**": "."}
        else:
            folders = {"**": "."}
        folders = {**(first or {}), **folders, **(first or {})}

        placeholders = {**versions.placeholders(version), "python": ""}
        if is_wheel and archive_name.count("-") > 3:  # NAME-VERSION-PYTHON-ABI-PLATFORM.whl
            placeholders["python"] = archive_name.split("-")[-3]
        self._folders = [versions.fill(folder, placeholders) for folder in folders.values()]
        patterns = [_as_regex(versions.fill(pattern, placeholders)) for pattern in folders]
        self._any_rule = re.compile("|".join(patterns), re.DOTALL)

    def destination(self, path: str) -> str:
        """Return where a member goes, or "" if it is dropped. The first matching rule decides."""
        match = self._any_rule.fullmatch(path)
        if match is None or match.lastindex is None:
            return ""
        folder = self._folders[match.lastindex - 1]  # each rule has one group
        return posixpath.normpath(f"{folder}/{match[match.lastindex]}") if folder else ""

    def safe_path(self, name: str, *, link: str = "") -> str:
        """Normalise a member's path, refusing one that could leave the folder on any system."""
        path = posixpath.normpath(name.replace("\\", "/"))
        escapes = re.match(r"/|[A-Za-z]:|\.\.(/|$)", path)
        if sys.platform == "win32":  # it ignores trailing dots and spaces, and `:` opens a stream
            escapes = escapes or re.search(r":|(^|/)\.\.[ .]*(/|$)", path)
        if escapes:
            what = f"the link {link}, which points" if link else f"the path {name}, which leads"
            raise NoxNativeError(f"{self.archive_name} holds {what} outside its folder", DO_NOT_USE)
        return path


def _as_regex(pattern: str) -> str:
    """Turn a glob into a regular expression, whose one group is the part of the path that is kept.

    That part is what a final `**` matched, or else the file's name.
    """

    def translate(glob: str) -> str:
        return re.escape(glob).replace(r"\*\*", ".+").replace(r"\*", "[^/]*")

    folder, slash, last = pattern.rpartition("/")
    return f"{translate(folder)}{slash}({translate(last)})"
