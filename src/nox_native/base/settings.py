"""Read the NOX_NATIVE_* variables. On the warm path.

These belong to the machine: no committed file can change them.
"""

import os

from nox_native.base.errors import UsageError

_ON = ("1", "true", "yes", "on")
_OFF = ("", "0", "false", "no", "off")


def chosen_home() -> str:
    """Return the toolchain directory that the user named, or "" for the default."""
    # cmd keeps the quotes of `set NAME="value"`.
    return os.environ.get("NOX_NATIVE_HOME", "").strip('"')


def offline() -> bool:
    return _is_on("NOX_NATIVE_OFFLINE")


def locked() -> bool:
    return _is_on("NOX_NATIVE_LOCKED")


def verbose() -> bool:
    return _is_on("NOX_NATIVE_VERBOSE")


def _is_on(name: str) -> bool:
    value = os.environ.get(name, "").strip().lower()
    if value not in _ON and value not in _OFF:
        raise UsageError(f"{name} is set to {value!r}", "set it to 1 or 0")
    return value in _ON
