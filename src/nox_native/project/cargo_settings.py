"""Read the user's own cargo and rustup settings, as far as they affect the toolchain."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from nox_native.base.toml_files import read_foreign_toml, read_text
from nox_native.host.platforms import Platform
from nox_native.host.programs import cargo_home
from nox_native.project.selection import Selection

GENERATED_FILE = "nox-native.toml"
"""The file that `cargo-config` writes into `.cargo`. It holds our settings, not the user's."""


class CargoSettings:
    """The cargo config files that apply in a folder."""

    def __init__(self, start: Path) -> None:
        self.files: dict[Path, dict[str, Any]] = {}
        """Each place that cargo looks at, strongest first, and its contents if it is there."""
        folders = [folder / ".cargo" for folder in (start, *start.parents)]
        for folder in (*folders, Path(cargo_home())):
            self._read(folder / "config")
            self._read(folder / "config.toml")

    def _read(self, path: Path) -> None:
        if path in self.files or path.name == GENERATED_FILE:
            return
        self.files[path] = read_foreign_toml(path)
        includes = self.files[path].get("include", [])
        if not isinstance(includes, list):
            includes = [includes]
        for include in reversed(includes):  # a later include wins
            self._read(Path(os.path.normpath(path.parent / included_path(include))))

    def get(self, table: str, key: str) -> Any:
        for values in self.files.values():
            if key in values.get(table, {}):
                return values[table][key]
        return None

    def variable(self, name: str) -> str:
        """Return what the `[env]` table gives a variable, or ""."""
        value = self.get("env", name)
        if isinstance(value, dict):
            value = value.get("value")
        return str(value or "")

    def target_triples(self, selection: Selection, host: Platform) -> list[str]:
        """List the targets that cargo builds for. Empty for a plain build for this machine."""
        triples = (
            selection.values("--target")
            or os.environ.get("CARGO_BUILD_TARGET")
            or self.get("build", "target")
            or []
        )
        if isinstance(triples, str):
            triples = [triples]
        return [host.triple if triple == "host-tuple" else triple for triple in triples]


def included_path(include: object) -> str:
    """Return the path in one item of `include`, which is either a string or a table."""
    return str(include.get("path") if isinstance(include, dict) else include)


def toolchain_files(start: Path) -> list[Path]:
    """List the places where rustup looks for a pinned toolchain, nearest first."""
    names = ("rust-toolchain", "rust-toolchain.toml")
    return [folder / name for folder in (start, *start.parents) for name in names]


def pinned_channel(start: Path) -> str:
    """Return the channel that rust-toolchain.toml asks rustup for, or ""."""
    for path in toolchain_files(start):
        if not path.is_file():
            continue
        text = read_text(path).strip()
        if re.fullmatch(r"[\w.-]+", text):  # the old format holds only the channel
            return text
        return str(read_foreign_toml(path).get("toolchain", {}).get("channel", ""))
    return ""
