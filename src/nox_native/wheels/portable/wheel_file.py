"""Open a wheel as a folder, and write it back with a fresh RECORD."""

from __future__ import annotations

import base64
import contextlib
import csv
import hashlib
import io
import os
import re
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

_MAGIC = (b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


class WheelError(Exception):
    """Its arguments are the problem and the fix."""


def unpack(wheel: Path, root: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            path = archive.extract(member, root)
            if member.external_attr >> 16 & 0o100:
                os.chmod(path, 0o755)


@contextlib.contextmanager
def edited(wheel: Path) -> Iterator[Path]:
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
    """The top-level package that holds what is added to this wheel."""
    return "_" + re.sub(r"\W", "_", wheel.name.partition("-")[0].lower()) + "_native"


def files_of(root: Path) -> list[Path]:
    return sorted(path for path in root.rglob("*") if path.is_file())


def starts_with(path: Path, magic: bytes | tuple[bytes, ...]) -> bool:
    with path.open("rb") as file:
        return file.read(4).startswith(magic)


def is_native(path: Path) -> bool:
    return starts_with(path, _MAGIC)


def _pack(root: Path, wheel: Path, time: tuple[int, int, int, int, int, int]) -> None:
    """Every member gets one time, so that a reproducible wheel stays so."""
    info = dist_info(root)
    record, rows = info / "RECORD", io.StringIO()
    table = csv.writer(rows, lineterminator="\n")
    with zipfile.ZipFile(wheel, "w") as archive:
        for path in sorted(files_of(root), key=lambda each: (info in each.parents, each == record)):
            name, data = path.relative_to(root).as_posix(), path.read_bytes()
            if path == record:
                table.writerow([name, "", ""])
                data = rows.getvalue().encode()
            else:
                digest = (
                    base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
                )
                table.writerow([name, f"sha256={digest}", len(data)])
            member = zipfile.ZipInfo(name, time)
            member.create_system = 3
            member.external_attr = (0o100755 if path.stat().st_mode & 0o100 else 0o100644) << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
