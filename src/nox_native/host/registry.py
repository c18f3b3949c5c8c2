"""Read and write Windows' registry."""

from __future__ import annotations

import sys
from typing import Any

if sys.platform == "win32":
    import winreg
else:  # the modules that import this one are tested, and type-checked, on every system
    winreg: Any = None


def read_machine_value(key: str, name: str, *, view_32: bool = False) -> Any:
    """Read a value under HKEY_LOCAL_MACHINE, or return None."""
    access = winreg.KEY_READ | (winreg.KEY_WOW64_32KEY if view_32 else winreg.KEY_WOW64_64KEY)
    try:
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, key, 0, access) as opened:
            return winreg.QueryValueEx(opened, name)[0]
    except OSError:
        return None


def write_machine_number(key: str, name: str, value: int | None) -> None:
    """Set a DWORD under HKEY_LOCAL_MACHINE; None deletes it."""
    access = winreg.KEY_SET_VALUE | winreg.KEY_WOW64_64KEY
    with winreg.CreateKeyEx(winreg.HKEY_LOCAL_MACHINE, key, 0, access) as opened:
        if value is None:
            winreg.DeleteValue(opened, name)
        else:
            winreg.SetValueEx(opened, name, 0, winreg.REG_DWORD, value)
