"""Read the NOX_NATIVE_* variables. Imported on a cache hit.

These belong to the machine: no committed file can change them.
"""

import os
import sys

from nox_native.base.errors import UsageError

_ON = ("1", "true", "yes", "on")
_OFF = ("", "0", "false", "no", "off")


def chosen_home() -> str:
    """Return the toolchain directory that the user named, or "" for the default."""
    # cmd keeps the quotes of `set NAME="value"`.
    return os.environ.get("NOX_NATIVE_HOME", "").strip('"')


def default_home(usual: str) -> str:
    """Return the default toolchain directory: `usual`, unless other programs could not see it.

    Windows hides from other programs what the Microsoft Store's Python creates under AppData.
    """
    if sys.platform != "win32":
        return usual
    is_from_store = "\\windowsapps\\pythonsoftwarefoundation." in sys.base_prefix.lower()
    if any(os.path.exists(os.path.join(usual, name)) for name in ("tools", "undo.json")):
        # Every program can reach even a hidden folder by its real path.
        return os.path.realpath(usual) if is_from_store else usual
    outside_appdata = os.path.join(os.path.expanduser("~"), ".nox-native")
    return outside_appdata if is_from_store or os.path.isdir(outside_appdata) else usual


def offline() -> bool:
    return _is_on("NOX_NATIVE_OFFLINE")


def locked() -> bool:
    return _is_on("NOX_NATIVE_LOCKED")


def hermetic(configured: bool) -> bool:
    """Tell whether builds are hermetic. The variable, if it is set, overrides the configuration."""
    name = "NOX_NATIVE_HERMETIC"
    return _is_on(name) if os.environ.get(name, "").strip() else configured


def verbose() -> bool:
    return _is_on("NOX_NATIVE_VERBOSE")


def _is_on(name: str) -> bool:
    value = os.environ.get(name, "").strip().lower()
    if value not in _ON and value not in _OFF:
        raise UsageError(f"{name} is set to {value!r}", "set it to 1 or 0")
    return value in _ON
