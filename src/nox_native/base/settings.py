"""What the machine decides through variables. No committed file can change these."""

from __future__ import annotations

import os
from pathlib import Path

from nox_native.base.errors import UsageError


def home() -> Path:
    """The toolchain directory."""
    chosen = os.environ.get("NOX_NATIVE_HOME", "").strip(
        '"'
    )  # cmd keeps the quotes of `set NAME="value"`
    if not chosen:
        import platformdirs

        chosen = platformdirs.user_data_dir("nox-native", appauthor=False)
    path = Path(os.path.abspath(os.path.expanduser(chosen)))
    if os.pathsep in str(path):
        raise UsageError(
            f"the toolchain directory {path} has a '{os.pathsep}' in it, which PATH cannot hold",
            "set NOX_NATIVE_HOME to another folder",
        )
    return path


def offline() -> bool:
    return _switch("NOX_NATIVE_OFFLINE")


def locked() -> bool:
    return _switch("NOX_NATIVE_LOCKED")


def _switch(name: str) -> bool:
    value = os.environ.get(name, "").strip().lower()
    if value not in ("1", "true", "yes", "on", "", "0", "false", "no", "off"):
        raise UsageError(f"{name} is set to {value!r}", "set it to 1 or 0")
    return value in ("1", "true", "yes", "on")
