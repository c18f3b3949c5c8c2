"""Wheels ship DLLs without the `.lib` that a linker needs. rustc makes one from a `raw-dylib` declaration."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from pathlib import Path

from nox_native.base import files, report
from nox_native.host import platforms
from nox_native.project.cargo import Cargo


def ensure(dll: Path, cargo: Cargo) -> None:
    library = dll.with_suffix(".lib")
    if library.exists():
        return
    functions = "".join(
        f'#[link_name = "{name}"] pub fn f{index}();\n' for index, name in enumerate(_exports(dll))
    )
    source = f'#![no_std]\n#[link(name = "{dll.stem}", kind = "raw-dylib")]\nextern "C" {{\n{functions}}}\n'
    rustc = os.path.join(os.path.dirname(cargo.program), "rustc" + platforms.host().exe)
    with tempfile.TemporaryDirectory() as scratch:
        built = Path(scratch, "imports.rlib")
        command = [
            rustc,
            "-",
            "--crate-type=rlib",
            "--crate-name=imports",
            f"--target={platforms.WINDOWS.triple}",
        ]
        done = subprocess.run(
            [*command, "-o", built], input=source.encode(), env=cargo.env, capture_output=True
        )
        if done.returncode:
            report.warn(
                f"rustc could not make {library.name}, so linking will fail: {done.stderr.decode(errors='replace')}"
            )
        else:
            files.write_atomically(library, built.read_bytes())


def _exports(dll: Path) -> list[str]:
    import pefile

    with pefile.PE(str(dll), fast_load=True) as image:
        image.parse_data_directories([pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_EXPORT"]])
        names = [
            symbol.name.decode() for symbol in image.DIRECTORY_ENTRY_EXPORT.symbols if symbol.name
        ]
    return [name for name in names if re.fullmatch(r"[\w?@$]+", name)]
