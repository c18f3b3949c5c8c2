"""Put finished bundles where the user wants them."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

from nox_native.base import files, report
from nox_native.base.errors import UsageError
from nox_native.bundle import sbom


def publish(bundles: list[tuple[Path, Path]], dist: Path) -> None:
    """Move each bundle's folder and archive into `dist`, in place of earlier ones."""
    for folder, archive in bundles:
        _check_is_free(dist / folder.name, dist / archive.name)
    dist.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".nox-native-", dir=dist) as scratch:
        # Only this step can take long or fill the disk, if `dist` is on another one.
        arrived = [Path(shutil.move(path, scratch)) for bundle in bundles for path in bundle]
        for path in arrived:
            if path.is_dir() and (dist / path.name).exists():
                files.replace(dist / path.name, path.with_name(f"{path.name}.old"))
            files.replace(path, dist / path.name)
    for folder, archive in bundles:
        report.say(f"verified, {report.size((dist / archive.name).stat().st_size)} when packed:")
        report.show(f"{dist / folder.name}\n{dist / archive.name}")


def _check_is_free(folder: Path, archive: Path) -> None:
    fix = "move it away, or name another folder with --out"
    is_a_bundle = (folder / sbom.FILE).is_file() and not folder.is_symlink()
    if os.path.lexists(folder) and not is_a_bundle:
        raise UsageError(f"{folder} is not an earlier bundle, so it is left alone", fix)
    if archive.is_dir():
        raise UsageError(f"{archive} is a folder", fix)
