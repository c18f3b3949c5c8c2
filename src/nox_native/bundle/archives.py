"""Pack a folder so that the same files always give the same bytes."""

from __future__ import annotations

import gzip
import os
import shutil
import stat
import tarfile
import zipfile
from collections.abc import Collection
from pathlib import Path

_ZIP_TIME = (1980, 1, 1, 0, 0, 0)  # the earliest that a zip file can hold
_TAR_TIME = 315532800  # the same moment
_GZIP_LEVEL = 4  # higher ones take far longer, and save little


def pack(root: Path, archive: Path, executables: Collection[Path]) -> None:
    """Pack `root` under its own name. Windows keeps no modes, so `executables` names some."""
    paths = sorted([root, *root.rglob("*")], key=lambda path: path.as_posix())
    if archive.suffix == ".zip":
        _pack_zip(root, paths, archive)
    else:
        _pack_tar(root, paths, archive, executables)


def _pack_zip(root: Path, paths: list[Path], archive: Path) -> None:
    with zipfile.ZipFile(archive, "w") as packed:
        for path in filter(Path.is_file, paths):
            member = zipfile.ZipInfo(path.relative_to(root.parent).as_posix(), _ZIP_TIME)
            member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, path.stat().st_size
            member.create_system, member.external_attr = 3, (stat.S_IFREG | 0o755) << 16
            with path.open("rb") as source, packed.open(member, "w") as target:
                shutil.copyfileobj(source, target)


def _pack_tar(root: Path, paths: list[Path], archive: Path, executables: Collection[Path]) -> None:
    with (
        archive.open("wb") as file,
        gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w", copybufsize=1 << 20) as packed,  # type: ignore[call-overload]
    ):
        for path in paths:
            member = tarfile.TarInfo(path.relative_to(root.parent).as_posix())
            member.mtime, member.mode = _TAR_TIME, 0o755
            if path.is_symlink():
                member.type, member.linkname = tarfile.SYMTYPE, os.readlink(path)
                packed.addfile(member)
            elif path.is_dir():
                member.type = tarfile.DIRTYPE
                packed.addfile(member)
            else:
                member.size = path.stat().st_size
                if not (path in executables or path.stat().st_mode & stat.S_IXUSR):
                    member.mode = 0o644
                with path.open("rb") as source:
                    packed.addfile(member, source)
