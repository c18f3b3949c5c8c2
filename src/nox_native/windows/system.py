"""The calls to Windows itself: the registry, elevation, and who holds a file."""

from __future__ import annotations

import ctypes
import os
import sys
from ctypes import wintypes
from typing import Any

FILE_SYSTEM_KEY = r"SYSTEM\CurrentControlSet\Control\FileSystem"
_MORE_DATA = 234
_MAY_READ_PROCESS = 0x0410  # PROCESS_QUERY_INFORMATION | PROCESS_VM_READ
_ALL_MODULES = 3


if sys.platform == "win32":
    import winreg
    from ctypes import WinDLL as _dll
else:  # the modules that import this one are tested, and type-checked, on every system
    winreg: Any = None
    _dll: Any = None


def read_machine_value(key: str, name: str, *, view_32: bool = False) -> Any:
    """A value under HKEY_LOCAL_MACHINE, or None."""
    access = winreg.KEY_READ | (winreg.KEY_WOW64_32KEY if view_32 else winreg.KEY_WOW64_64KEY)
    try:
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, key, 0, access) as opened:
            return winreg.QueryValueEx(opened, name)[0]
    except OSError:
        return None


def write_machine_number(key: str, name: str, value: int | None) -> None:
    """Set a DWORD under HKEY_LOCAL_MACHINE; None deletes it."""
    with winreg.CreateKeyEx(
        winreg.HKEY_LOCAL_MACHINE, key, 0, winreg.KEY_SET_VALUE | winreg.KEY_WOW64_64KEY
    ) as opened:
        if value is None:
            winreg.DeleteValue(opened, name)
        else:
            winreg.SetValueEx(opened, name, 0, winreg.REG_DWORD, value)


def is_elevated() -> bool:
    return bool(_dll("shell32").IsUserAnAdmin())


def code_page() -> int:
    kernel = _dll("kernel32")
    return int(kernel.GetConsoleOutputCP() or kernel.GetOEMCP())


def enable_colours() -> None:
    """Let the console show the escape sequences that are relayed to it."""
    kernel = _dll("kernel32")
    kernel.GetStdHandle.restype = wintypes.HANDLE
    handle, mode = wintypes.HANDLE(kernel.GetStdHandle(-12)), wintypes.DWORD()
    if kernel.GetConsoleMode(handle, ctypes.byref(mode)):
        kernel.SetConsoleMode(handle, mode.value | 4)  # ENABLE_VIRTUAL_TERMINAL_PROCESSING


def holders(path: str) -> dict[int, str]:
    """The name of each process that has a file open, running or loaded, by its id."""
    return {**_restart_manager_holders(path), **_module_holders(path)}


class _ProcessInfo(ctypes.Structure):
    """RM_PROCESS_INFO."""

    _fields_ = (
        ("id", ctypes.c_uint32),
        ("started", ctypes.c_uint32 * 2),
        ("name", ctypes.c_wchar * 256),
        ("service", ctypes.c_wchar * 64),
        ("kind_status_session_restartable", ctypes.c_uint32 * 4),
    )


def _restart_manager_holders(path: str) -> dict[int, str]:
    manager, session = _dll("rstrtmgr"), wintypes.DWORD()
    if manager.RmStartSession(ctypes.byref(session), 0, ctypes.create_unicode_buffer(33)):
        return {}
    try:
        if manager.RmRegisterResources(session, 1, (ctypes.c_wchar_p * 1)(path), 0, None, 0, None):
            return {}
        needed, reasons, room = wintypes.UINT(), wintypes.DWORD(), 16
        while True:
            count, rows = wintypes.UINT(room), (_ProcessInfo * room)()
            status = manager.RmGetList(
                session, ctypes.byref(needed), ctypes.byref(count), rows, ctypes.byref(reasons)
            )
            if status != _MORE_DATA or needed.value <= room:
                return {} if status else {row.id: row.name for row in rows[: count.value] if row.id}
            room = needed.value
    finally:
        manager.RmEndSession(session)


def _module_holders(path: str) -> dict[int, str]:
    """Programs and DLLs only; but this gives the program's file name, and sees through hard links."""
    kernel, status, used = _dll("kernel32"), _dll("psapi"), wintypes.DWORD()
    kernel.OpenProcess.restype = wintypes.HANDLE
    ids, modules, text = (
        (wintypes.DWORD * 16384)(),
        (wintypes.HMODULE * 4096)(),
        ctypes.create_unicode_buffer(32768),
    )
    status.EnumProcesses(ids, ctypes.sizeof(ids), ctypes.byref(used))
    found = {}
    for process_id in ids[: used.value // ctypes.sizeof(wintypes.DWORD)]:
        process = wintypes.HANDLE(kernel.OpenProcess(_MAY_READ_PROCESS, False, process_id))
        if not process:
            continue
        files = []
        if status.EnumProcessModulesEx(
            process, modules, ctypes.sizeof(modules), ctypes.byref(used), _ALL_MODULES
        ):
            for module in modules[: used.value // ctypes.sizeof(wintypes.HMODULE)]:
                if status.GetModuleFileNameExW(process, wintypes.HMODULE(module), text, len(text)):
                    files.append(text.value)
        kernel.CloseHandle(process)
        if any(_is_same_file(file, path) for file in files):
            found[process_id] = os.path.basename(files[0])
    return found


def _is_same_file(one: str, other: str) -> bool:
    try:
        return os.path.splitext(one)[1].lower() == os.path.splitext(other)[
            1
        ].lower() and os.path.samefile(one, other)
    except OSError:
        return False
