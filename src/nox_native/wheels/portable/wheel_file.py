"""Open a wheel as a folder, and write it back with a fresh RECORD."""

from __future__ import annotations

import base64
import contextlib
import csv
import hashlib
import io
import os
import re
import stat
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

_ELF_MAGIC = b"\x7fELF"
_NATIVE_MAGICS = (_ELF_MAGIC, b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


class WheelError(Exception):
    """Like NoxNativeError, which a container does not have."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(problem, fix)
        self.problem = problem
        self.fix = fix


def unpack(wheel: Path, root: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            path = archive.extract(member, root)
            mode = member.external_attr >> 16
            if mode & stat.S_IXUSR:
                os.chmod(path, 0o755)


@contextlib.contextmanager
def edited(wheel: Path) -> Iterator[Path]:
    """Unpack a wheel for the length of a `with` block, and then pack it again."""
    with tempfile.TemporaryDirectory(dir=wheel.parent) as scratch:
        root, packed = Path(scratch, "files"), Path(scratch, "packed")
        unpack(wheel, root)
        yield root
        with zipfile.ZipFile(wheel) as before:
            _pack(root, packed, before.infolist()[0].date_time)
        os.replace(packed, wheel)


def dist_info(root: Path) -> Path:
    return next(root.glob("*.dist-info"))


def support_name(wheel: Path) -> str:
    """Name the top-level package that holds what we add to this wheel."""
    distribution = re.sub(r"\W", "_", wheel.name.partition("-")[0].lower())
    return f"_{distribution}_native"


def files_of(root: Path) -> list[Path]:
    return sorted(path for path in root.rglob("*") if path.is_file())


def is_elf(path: Path) -> bool:
    return _first_bytes(path) == _ELF_MAGIC


def is_native(path: Path) -> bool:
    return _first_bytes(path).startswith(_NATIVE_MAGICS)


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _pack(root: Path, wheel: Path, time: tuple[int, int, int, int, int, int]) -> None:
    """Write a wheel. Every member gets the same time, so that a reproducible wheel stays so."""
    info = dist_info(root)
    record = info / "RECORD"
    record_text = io.StringIO()
    record_rows = csv.writer(record_text, lineterminator="\n")
    # The metadata goes last, and the RECORD last of all.
    paths = sorted(files_of(root), key=lambda path: (info in path.parents, path == record))
    with zipfile.ZipFile(wheel, "w") as archive:
        for path in paths:
            name = path.relative_to(root).as_posix()
            if path == record:
                record_rows.writerow([name, "", ""])
                data = record_text.getvalue().encode()
            else:
                data = path.read_bytes()
                digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=")
                record_rows.writerow([name, f"sha256={digest.decode()}", len(data)])
            mode = 0o755 if path.stat().st_mode & stat.S_IXUSR else 0o644
            member = zipfile.ZipInfo(name, time)
            member.create_system = 3  # Unix, so that the mode counts
            member.external_attr = (stat.S_IFREG | mode) << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
