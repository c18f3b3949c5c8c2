"""Build a tool's folder from verified archives, keeping only the files that its layout names.

No link exists until every file is written, so nothing can be written through one.
"""

from __future__ import annotations

import json
import os
import posixpath
import re
import shutil
import sys
import threading
from pathlib import Path

from nox_native.base.errors import NoxNativeError
from nox_native.base.files import link_or_copy, replace
from nox_native.model import versions
from nox_native.model.recipes import Layout
from nox_native.store import archives, relocate
from nox_native.store.archives import Member

_GROWTH, _LEAST_LIMIT, _MOST_FILES = 100, 500_000_000, 500_000
_USUAL_TOP = ("bin", "lib", "lib64", "include", "share")
_LICENSES = {"*.dist-info/licenses/**": "", "*.dist-info/LICENSE*": "", "info/licenses/**": ""}
_WHEEL_ALL = {"*.data/scripts/**": "bin", "*.data/*/**": ".", "**": "."}
_DO_NOT_USE = "do not use this archive; tell its publisher"


class Unpacker:
    """Call `add` for each archive, from any thread, and then `finish`."""

    def __init__(
        self, folder: Path, final: Path, layout: Layout, version: str, max_mb: int = 0
    ) -> None:
        self.folder = folder
        self.final = final
        self.layout = layout
        self.fields = versions.fields(version)
        self.max_mb = max_mb
        self.stop = threading.Event()
        self._links: dict[str, str] = {}
        self._may_hoist = not layout.files
        folder.mkdir(parents=True)

    def add(self, path: Path, name: str, package: str, *, conda: bool = False) -> None:
        if conda or name.endswith(".whl"):
            self._may_hoist = False
        rules = self._rules(name, package, conda)
        limit = self.max_mb * 1_000_000 or max(_GROWTH * path.stat().st_size, _LEAST_LIMIT)
        total, placeholders = 0, []
        try:
            for count, member in enumerate(archives.members(path, name)):
                if self.stop.is_set():
                    raise KeyboardInterrupt
                total += member.size
                if total > limit or count >= _MOST_FILES:
                    raise NoxNativeError(
                        f"{name} unpacks past the limit of {limit // 1_000_000} MB or {_MOST_FILES} files",
                        "if you trust it, raise `max-unpacked-mb` for this tool",
                    )
                inside = _contained(member.name, name)
                if conda and inside == "info/paths.json":
                    placeholders = [
                        each
                        for each in json.load(member.open())["paths"]
                        if "prefix_placeholder" in each
                    ]
                elif place := _place(inside, rules):
                    self._write(member, inside, place, rules, name)
        except (FileExistsError, NotADirectoryError, IsADirectoryError):
            raise NoxNativeError(
                f"{name} holds a file and a folder of the same name", _DO_NOT_USE
            ) from None
        except (*archives.DAMAGE, EOFError, RuntimeError, ValueError, OSError) as error:
            if getattr(
                error, "errno", None
            ):  # the system's own error; bz2 raises one without a number
                raise
            raise NoxNativeError(
                f"{name} is not an archive that can be unpacked ({error})",
                "use a zip, wheel, conda or tar file (plain, gz, bz2, xz or zst), and not a web page about one",
            ) from None
        for each in placeholders:
            place = _place(_contained(each["_path"], name), rules)
            if place and (self.folder / place).is_file():
                relocate.relocate(
                    self.folder / place,
                    each["prefix_placeholder"],
                    self.final,
                    each.get("file_mode"),
                )

    def finish(self) -> None:
        for alias, target in self.layout.aliases.items():
            alias, target = versions.fill(alias, self.fields), versions.fill(target, self.fields)
            if not (self.folder / alias).exists() and alias != target:
                self._links.setdefault(alias, target)
        self._make_links()
        for name, text in self.layout.scripts.items():
            script = self.folder / name
            script.parent.mkdir(parents=True, exist_ok=True)
            script.unlink(missing_ok=True)
            script.write_text(
                versions.fill(text, self.fields), newline="\r\n" if name.endswith(".cmd") else "\n"
            )
            script.chmod(0o755)

    def _rules(self, name: str, package: str, conda: bool) -> list[tuple[re.Pattern[str], str]]:
        licenses = dict.fromkeys(_LICENSES, f"licenses/{package}")
        if self.layout.files:
            files = {**licenses, **self.layout.files}
        elif conda:
            files = {**licenses, "info/**": "", "**": "."}
        else:
            files = _WHEEL_ALL if name.endswith(".whl") else {"**": "."}
        fields = {
            **self.fields,
            "python": name.split("-")[-3] if name.endswith(".whl") and name.count("-") > 3 else "",
        }
        return [
            (_pattern(versions.fill(glob, fields)), versions.fill(to, fields))
            for glob, to in files.items()
        ]

    def _write(
        self,
        member: Member,
        inside: str,
        place: str,
        rules: list[tuple[re.Pattern[str], str]],
        name: str,
    ) -> None:
        path = self.folder / place
        if member.kind == "special":
            raise NoxNativeError(
                f"{name} holds {member.name}, which is a device or a pipe", _DO_NOT_USE
            )
        (path if member.kind == "folder" else path.parent).mkdir(parents=True, exist_ok=True)
        if member.kind == "file":
            with member.open() as source, path.open("wb") as target:
                shutil.copyfileobj(source, target, 1 << 20)
            if member.executable:
                path.chmod(0o755)
        elif member.kind != "folder":
            base = posixpath.dirname(inside) if member.kind == "symlink" else ""
            pointed = _contained(
                posixpath.join(base, member.target.replace("\\", "/")), name, link=member.name
            )
            if kept := _place(pointed, rules):
                self._links[place] = kept

    def _make_links(self) -> None:
        """Each link is made anew from two paths that are inside the folder, so none can lead out."""
        top = self._hoist()
        pending = {
            link.removeprefix(top): f"{target}/".removeprefix(top)
            for link, target in self._links.items()
        }
        for link in pending:
            (self.folder / link).parent.mkdir(parents=True, exist_ok=True)
        while ready := [
            link for link, target in pending.items() if (self.folder / target).exists()
        ]:
            for link in ready:
                path, target = self.folder / link, self.folder / pending.pop(link)
                if os.path.lexists(path):
                    raise NoxNativeError(
                        f"the archive holds {link} both as a link and as a path", _DO_NOT_USE
                    )
                if sys.platform != "win32":
                    path.symlink_to(os.path.relpath(target, path.parent))
                elif target.is_file():
                    link_or_copy(target, path)
                elif not path.is_relative_to(target):
                    shutil.copytree(
                        target,
                        path,
                        copy_function=lambda old, new: link_or_copy(Path(old), Path(new)),
                    )

    def _hoist(self) -> str:
        """Drop a lone top folder such as `widget-1.0/`, and return that prefix."""
        entries = list(self.folder.iterdir())
        if not self._may_hoist or len(entries) != 1 or not entries[0].is_dir():
            return ""
        top = entries[0].name
        links_stay_inside = all(
            f"{path}/".startswith(f"{top}/") for pair in self._links.items() for path in pair
        )
        if top in (*self.layout.anchors, *_USUAL_TOP) or not links_stay_inside:
            return ""
        aside = self.folder.with_name(self.folder.name + ".top")
        replace(entries[0], aside)
        self.folder.rmdir()
        replace(aside, self.folder)
        return top + "/"


def _contained(name: str, archive: str, link: str = "") -> str:
    """A member's path, normalised. One that could leave the folder, on any system, is refused."""
    path = posixpath.normpath(name.replace("\\", "/"))
    odd_on_windows = sys.platform == "win32" and re.search(r":|(^|/)\.\.[ .]*(/|$)", path)
    if re.match(r"/|[A-Za-z]:|\.\.(/|$)", path) or odd_on_windows:
        what = f"the link {link}, which points" if link else f"the path {name}, which leads"
        raise NoxNativeError(f"{archive} holds {what} outside its folder", _DO_NOT_USE)
    return path


def _pattern(glob: str) -> re.Pattern[str]:
    """`*` stays within one name. The group is the part that is kept: what `**` matched, else the file's name."""
    folder, slash, last = glob.rpartition("/")
    folder, last = (
        re.escape(part).replace(r"\*\*", ".+").replace(r"\*", "[^/]*") for part in (folder, last)
    )
    return re.compile(f"{folder}{slash}({last})", re.DOTALL)


def _place(path: str, rules: list[tuple[re.Pattern[str], str]]) -> str:
    """Where a member goes; empty if it is not kept. The first rule that matches decides."""
    for pattern, folder in rules:
        if match := pattern.fullmatch(path):
            return posixpath.normpath(f"{folder}/{match[1]}") if folder else ""
    return ""
