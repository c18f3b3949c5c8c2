"""The user's own cargo settings, as far as they bear on the toolchain."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nox_native.base.errors import UsageError
from nox_native.base.toml_files import read_text, read_toml

GENERATED = "nox-native.toml"
"""The file that `cargo-config` writes into `.cargo`."""


def cargo_home() -> Path:
    return Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")


class UserConfig:
    def __init__(self, start: Path) -> None:
        self.inputs: list[Path] = []
        """Every place that was looked at, whether or not a file is there."""
        folders = dict.fromkeys(
            [*(folder / ".cargo" for folder in (start, *start.parents)), cargo_home()]
        )
        self._layers = [
            layer
            for folder in folders
            for name in ("config", "config.toml")
            for layer in self._read(folder / name)
        ]

    def _read(self, path: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
        if path in self.inputs or path.name == GENERATED:
            return
        self.inputs.append(path)
        values = lenient_toml(path)
        yield path, values
        includes = values.get("include", [])
        for include in reversed(includes if isinstance(includes, list) else [includes]):
            name = include.get("path") if isinstance(include, dict) else include
            yield from self._read(Path(os.path.normpath(path.parent / str(name))))

    def get(self, table: str, key: str) -> Any:
        return next(
            (layer[table][key] for _, layer in self._layers if key in layer.get(table, {})), None
        )

    def path(self, table: str, key: str) -> str:
        """A setting that is a path, which cargo reads from the folder above the file's."""
        file = next((file for file, layer in self._layers if key in layer.get(table, {})), None)
        return os.path.abspath(file.parents[1] / str(self.get(table, key))) if file else ""

    def variable(self, name: str) -> str:
        value = self.get("env", name)
        return str((value.get("value") if isinstance(value, dict) else value) or "")

    def targets(self) -> list[str]:
        target = os.environ.get("CARGO_BUILD_TARGET") or self.get("build", "target") or []
        return [target] if isinstance(target, str) else list(target)


def lenient_toml(path: Path) -> dict[str, Any]:
    """A file of cargo's, or nothing: cargo reports its own broken files."""
    try:
        return read_toml(path)
    except (OSError, UsageError):
        return {}


def toolchain_files(start: Path) -> list[Path]:
    return [
        folder / name
        for folder in (start, *start.parents)
        for name in ("rust-toolchain", "rust-toolchain.toml")
    ]


def pinned_channel(start: Path) -> str:
    """The channel that rust-toolchain.toml asks rustup for, or nothing."""
    path = next((each for each in toolchain_files(start) if each.is_file()), None)
    if path is None:
        return ""
    bare = read_text(path).strip()
    return (
        bare
        if re.fullmatch(r"[\w.-]+", bare)
        else str(lenient_toml(path).get("toolchain", {}).get("channel", ""))
    )
