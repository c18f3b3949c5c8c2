"""Call Windows itself: the registry, the console, and who holds a file."""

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
_STANDARD_ERROR = -12
_ENABLE_ESCAPE_SEQUENCES = 4  # ENABLE_VIRTUAL_TERMINAL_PROCESSING


if sys.platform == "win32":
    from ctypes import WinDLL as _dll
else:  # the modules that import this one are tested, and type-checked, on every system
    _dll: Any = None


def is_elevated() -> bool:
    return bool(_dll("shell32").IsUserAnAdmin())


def code_page() -> int:
    kernel = _dll("kernel32")
    return int(kernel.GetConsoleOutputCP() or kernel.GetOEMCP())


def short_path(path: str) -> str:
    """Spell the folders of a path in their 8.3 form, as far as they exist and the disk has one."""
    folder, name = os.path.split(path)
    if not os.path.isdir(folder):
        return os.path.join(short_path(folder), name) if name else path
    short = ctypes.create_unicode_buffer(32768)
    length = _dll("kernel32").GetShortPathNameW(folder, short, len(short))
    return os.path.join(short.value, name) if length else path


def enable_colours() -> None:
    """Let the console show the escape sequences that are relayed to it."""
    kernel = _dll("kernel32")
    kernel.GetStdHandle.restype = wintypes.HANDLE
    handle = wintypes.HANDLE(kernel.GetStdHandle(_STANDARD_ERROR))
    mode = wintypes.DWORD()
    if kernel.GetConsoleMode(handle, ctypes.byref(mode)):
        kernel.SetConsoleMode(handle, mode.value | _ENABLE_ESCAPE_SEQUENCES)


def holders(path: str) -> dict[int, str]:
    """Name each process that has a file open, running or loaded, by the process's id."""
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
    manager = _dll("rstrtmgr")
    session = wintypes.DWORD()
    if manager.RmStartSession(ctypes.byref(session), 0, ctypes.create_unicode_buffer(33)):
        return {}
    try:
        if manager.RmRegisterResources(session, 1, (ctypes.c_wchar_p * 1)(path), 0, None, 0, None):
            return {}
        needed = wintypes.UINT()
        reboot_reasons = wintypes.DWORD()
        room = 16
        while True:
            count = wintypes.UINT(room)
            rows = (_ProcessInfo * room)()
            status = manager.RmGetList(
                session,
                ctypes.byref(needed),
                ctypes.byref(count),
                rows,
                ctypes.byref(reboot_reasons),
            )
            if status == 0:
                return {row.id: row.name for row in rows[: count.value] if row.id}
            if status != _MORE_DATA or needed.value <= room:
                return {}
            room = needed.value
    finally:
        manager.RmEndSession(session)


def _module_holders(path: str) -> dict[int, str]:
    """Find the processes that have loaded a program or DLL.

    Unlike the Restart Manager, this gives each program's file name and sees through hard links.
    """
    pids = (wintypes.DWORD * 16384)()
    bytes_used = wintypes.DWORD()
    _dll("psapi").EnumProcesses(pids, ctypes.sizeof(pids), ctypes.byref(bytes_used))
    found = {}
    for pid in pids[: bytes_used.value // ctypes.sizeof(wintypes.DWORD)]:
        files = _loaded_files(pid)
        if any(_is_same_file(file, path) for file in files):
            found[pid] = os.path.basename(files[0])
    return found


def _loaded_files(pid: int) -> list[str]:
    """List a process's program, and then its DLLs. Empty if we may not look."""
    kernel, psapi = _dll("kernel32"), _dll("psapi")
    kernel.OpenProcess.restype = wintypes.HANDLE
    process = wintypes.HANDLE(kernel.OpenProcess(_MAY_READ_PROCESS, False, pid))
    if not process:
        return []
    modules = (wintypes.HMODULE * 4096)()
    bytes_used = wintypes.DWORD()
    name = ctypes.create_unicode_buffer(32768)
    files = []
    if psapi.EnumProcessModulesEx(
        process, modules, ctypes.sizeof(modules), ctypes.byref(bytes_used), _ALL_MODULES
    ):
        for module in modules[: bytes_used.value // ctypes.sizeof(wintypes.HMODULE)]:
            if psapi.GetModuleFileNameExW(process, wintypes.HMODULE(module), name, len(name)):
                files.append(name.value)
    kernel.CloseHandle(process)
    return files


def _is_same_file(one: str, other: str) -> bool:
    if os.path.splitext(one)[1].lower() != os.path.splitext(other)[1].lower():
        return False  # spares opening most files
    try:
        return os.path.samefile(one, other)
    except OSError:
        return False
