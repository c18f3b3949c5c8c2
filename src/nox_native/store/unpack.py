"""Build a tool's folder from archives, keeping only the files that its layout names.

No link exists until every file is written, so nothing can be written through one.
"""

from __future__ import annotations

import contextlib
import json
import os
import posixpath
import shutil
import sys
import threading
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from nox_native.base import files, limits
from nox_native.base.errors import NoxNativeError
from nox_native.model import conda_rules, versions
from nox_native.model.packages import Layout
from nox_native.store import archives
from nox_native.store.archives import Member
from nox_native.store.placement import DO_NOT_USE, Placement
from nox_native.store.relocate import SAME_LENGTH, relocate

# The limits that stop an archive from filling the disk.
_MOST_GROWTH = 100
_BYTES_ALWAYS_ALLOWED = 500_000_000
_MOST_FILES = 500_000
_MEANINGFUL_TOP_FOLDERS = ("bin", "lib", "lib64", "include", "share")


class Unpacker:
    """Call `add` for each archive, from any thread, and then `finish`."""

    def __init__(self, folder: Path, layout: Layout, version: str, max_mb: int = 0) -> None:
        self.stop = threading.Event()
        self._folder = folder
        self._layout = layout
        self._version = version
        self._max_mb = max_mb
        self.paths_by_package: dict[str, list[str]] = {}
        """What each conda package holds, including the files that were dropped."""
        self.checksums: dict[str, int] = {}
        """The CRC-32 of most files, taken as they were written. Whole only after `finish`."""
        self._times_written: Counter[str] = Counter()
        self._counting = threading.Lock()
        self._names_may_be_alike = False
        """Two names led to one file, as they can where the system ignores case."""
        self._folders_made: set[str] = set()
        self.links: dict[str, str] = {}
        self.placeholders: dict[str, tuple[str, str]] = {}
        """The files that must name their folder, each with its placeholder and conda's mode."""
        self.owners: dict[str, str] = {}
        """The package that each file and link came from."""
        self._may_drop_top_folder = not layout.files
        folder.mkdir(parents=True)

    def add(self, path: Path, name: str, package: str, *, conda: bool = False) -> None:
        """Unpack the verified archive at `path`, which its publisher calls `name`."""
        if conda or name.endswith(".whl"):
            self._may_drop_top_folder = False
        placement = Placement(self._layout, self._version, name, package, conda=conda)
        with _plain_errors(name):
            file_list = self._extract(path, placement, conda)
            entries = json.loads(file_list)["paths"] if file_list else ()
        for entry in entries:
            if placeholder := entry.get("prefix_placeholder"):
                destination = placement.destination(placement.safe_path(entry["_path"]))
                if destination and (self._folder / destination).is_file():
                    self.placeholders[destination] = (placeholder, entry.get("file_mode") or "text")

    def add_file(
        self,
        package: Path,
        name: str,
        placement: Placement,
        checksum: int | None,
        placeholder: tuple[str, str] | None,
        *,
        is_copied: bool,
    ) -> None:
        """Add a file of a package in the store, as a hard link where it will never be changed."""
        destination = placement.destination(name)
        if not destination:
            return
        self._may_drop_top_folder = False
        self._make_folder(posixpath.dirname(destination))
        path = os.path.join(self._folder, destination)  # pathlib would take longer than the link
        if os.path.lexists(path):
            os.unlink(path)
        self.placeholders.pop(destination, None)
        self.links.pop(destination, None)
        if placeholder:
            self.placeholders[destination] = placeholder
        place = files.copy_writable if is_copied or placeholder else files.link_or_copy
        place(os.path.join(package, name), path)
        self.owners[destination] = placement.package
        self._times_written[destination] += 1
        if checksum is not None:
            self.checksums[destination] = checksum

    def add_link(self, name: str, target: str, placement: Placement) -> None:
        """Add a link between two members, unless either is dropped."""
        link, its_target = placement.destination(name), placement.destination(target)
        if link and its_target:
            self.links[link] = its_target
            self.owners[link] = placement.package

    def note_names_folder(self, name: str, final_folder: Path) -> None:
        """Note a text file that was made after `finish`, and must follow the folder if it moves."""
        self.placeholders[name] = (str(final_folder), "text")
        self.checksums.pop(name, None)

    @property
    def relocated(self) -> dict[str, tuple[int, str]]:
        """What the marker records of `placeholders`."""
        return {
            name: (len(text.encode()), mode) for name, (text, mode) in self.placeholders.items()
        }

    def finish(self, final_folder: Path) -> None:
        """Fit the files to their final folder, and add the links, aliases and scripts."""
        for name, (placeholder, mode) in self.placeholders.items():
            self._times_written[name] += 1
            if mode == "binary" and self.owners[name] in conda_rules.read().keep_path_length:
                mode = SAME_LENGTH
                self.placeholders[name] = (placeholder, mode)
            relocate(self._folder / name, placeholder, final_folder, mode)
        placeholders = versions.placeholders(self._version)
        for alias_template, target_template in self._layout.aliases.items():
            alias = versions.fill(alias_template, placeholders)
            target = versions.fill(target_template, placeholders)
            if alias != target and not (self._folder / alias).exists():
                self.links.setdefault(alias, target)
        dropped_prefix = self._drop_lone_top_folder()
        self._make_links(dropped_prefix)
        self.checksums = {
            name.removeprefix(dropped_prefix): checksum
            for name, checksum in self.checksums.items()
            if self._times_written[name] == 1 and not self._names_may_be_alike
        }
        for name, text in self._layout.scripts.items():
            self.checksums.pop(name, None)
            self.placeholders.pop(name, None)
            script = self._folder / name
            script.parent.mkdir(parents=True, exist_ok=True)
            script.unlink(missing_ok=True)
            newline = "\r\n" if name.endswith(".cmd") else "\n"
            script.write_text(versions.fill(text, placeholders), newline=newline)
            script.chmod(0o755)

    def _extract(self, archive: Path, placement: Placement, conda: bool) -> bytes:
        """Write the members that are kept. Returns conda's `info/paths.json`, if there is one."""
        name, size = placement.archive_name, archive.stat().st_size
        limit = self._max_mb * 1_000_000 or max(_MOST_GROWTH * size, _BYTES_ALWAYS_ALLOWED)
        file_list = b""
        total_size = 0
        for count, member in enumerate(archives.members(archive, name)):
            if self.stop.is_set():
                raise KeyboardInterrupt
            total_size += member.size
            if total_size > limit or count >= _MOST_FILES:
                raise NoxNativeError(
                    f"{name} unpacks past the limit of {limit // 1_000_000} MB or {_MOST_FILES} files",
                    "if you trust it, raise `max-unpacked-mb` for this tool",
                )
            member_path = placement.safe_path(member.name)
            if conda and member_path == "info/paths.json":
                if member.size > limits.RECORD_BYTES:
                    raise NoxNativeError(f"{name} has too long a list of files", DO_NOT_USE)
                file_list = b"".join(member.content)
            else:
                if conda:
                    self.paths_by_package.setdefault(placement.package, []).append(member_path)
                self._write(member, member_path, placement)
        return file_list

    def _write(self, member: Member, member_path: str, placement: Placement) -> None:
        destination = placement.destination(member_path)
        if not destination:
            return
        if member.kind == "special":
            problem = f"{placement.archive_name} holds {member.name}, which is a device or a pipe"
            raise NoxNativeError(problem, DO_NOT_USE)
        if member.kind == "folder":
            self._make_folder(destination)
            return
        self._make_folder(posixpath.dirname(destination))
        if member.kind == "file":
            self._write_file(member, destination)
            self.owners[destination] = placement.package
            return
        # A symbolic link's target starts at its own folder, and a hard link's at the top.
        start = posixpath.dirname(member_path) if member.kind == "symlink" else ""
        target = posixpath.join(start, member.target.replace("\\", "/"))
        self.add_link(member_path, placement.safe_path(target, link=member.name), placement)

    def _make_folder(self, relative: str) -> None:
        if relative not in self._folders_made:
            os.makedirs(os.path.join(self._folder, relative), exist_ok=True)
            self._folders_made.add(relative)

    def _write_file(self, member: Member, destination: str) -> None:
        path = os.path.join(self._folder, destination)
        with self._counting:
            self._times_written[destination] += 1
        try:
            file = open(path, "xb", buffering=0)  # noqa: SIM115
        except (FileExistsError, PermissionError):  # Windows gives the second for a folder
            if os.path.isdir(path):
                raise IsADirectoryError(path) from None
            if self._times_written[destination] == 1:
                self._names_may_be_alike = True
            file = open(path, "wb", buffering=0)  # noqa: SIM115
        checksum = 0
        with file:
            for piece in member.content:
                checksum = zlib.crc32(piece, checksum)
                while piece:
                    piece = piece[file.write(piece) :]
        self.checksums[destination] = checksum
        if member.executable:
            os.chmod(path, 0o755)

    def _make_links(self, dropped_prefix: str) -> None:
        """Make each link anew from two paths inside the folder, so that none can lead out."""
        pending = {}
        for link, target in self.links.items():
            path = self._folder / link.removeprefix(dropped_prefix)
            path.parent.mkdir(parents=True, exist_ok=True)
            pending[path] = self._folder / f"{target}/".removeprefix(dropped_prefix)
        # A link may lead to another link, so go round until no more targets appear.
        while ready := [path for path, target in pending.items() if target.exists()]:
            for path in ready:
                if os.path.lexists(path):
                    name = path.relative_to(self._folder).as_posix()
                    problem = f"the archive holds {name} both as a link and as a path"
                    raise NoxNativeError(problem, DO_NOT_USE)
                _make_link(path, pending.pop(path))

    def _drop_lone_top_folder(self) -> str:
        """Drop a lone top folder such as `widget-1.0/`. Returns the dropped prefix, or ""."""
        entries = list(self._folder.iterdir())
        if not self._may_drop_top_folder or len(entries) != 1 or not entries[0].is_dir():
            return ""
        top = entries[0]
        if top.name in (*self._layout.anchors, *_MEANINGFUL_TOP_FOLDERS):
            return ""
        prefix = f"{top.name}/"
        link_ends = (*self.links, *self.links.values())
        if not all(f"{end}/".startswith(prefix) for end in link_ends):
            return ""
        aside = self._folder.with_name(self._folder.name + ".top")
        files.replace(top, aside)
        self._folder.rmdir()
        files.replace(aside, self._folder)
        return prefix


@contextlib.contextmanager
def _plain_errors(name: str) -> Iterator[None]:
    """Turn what a faulty archive raises into a message."""
    try:
        yield
    except (FileExistsError, NotADirectoryError, IsADirectoryError):
        problem = f"{name} holds a file and a folder of the same name"
        raise NoxNativeError(problem, DO_NOT_USE) from None
    except (*archives.DAMAGE_ERRORS, EOFError, RuntimeError, ValueError, OSError) as error:
        if getattr(error, "errno", None):  # the system's own error; bz2's has no number
            raise
        raise NoxNativeError(
            f"{name} is not an archive that can be unpacked ({error})",
            "use a zip, wheel, conda or tar file (plain, gz, bz2, xz or zst), and not a web page about one",
        ) from None


def _make_link(path: Path, target: Path) -> None:
    """Make a symbolic link; or hard links on Windows, where those need a privilege."""
    if sys.platform != "win32":
        path.symlink_to(os.path.relpath(target, path.parent))
    elif target.is_file():
        files.link_or_copy(target, path)
    elif not path.is_relative_to(target):
        shutil.copytree(target, path, copy_function=files.link_or_copy)
