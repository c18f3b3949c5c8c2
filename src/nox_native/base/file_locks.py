"""Shared and exclusive file locks between processes, each on a file. Imported on a cache hit.

The system frees a file lock when its holder dies. On POSIX it also survives `exec`, which the
filelock package's do not. The files are never deleted: two processes could then each lock a
different file of the same name.
"""

import os
import sys

if sys.platform == "win32":
    import ctypes
    import msvcrt

    _FAIL_IMMEDIATELY = 1
    _EXCLUSIVE = 2

    def _lock(descriptor: int, shared: bool, wait: bool) -> bool:
        flags = (0 if shared else _EXCLUSIVE) | (0 if wait else _FAIL_IMMEDIATELY)
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))
        overlapped = ctypes.create_string_buffer(32)
        return bool(ctypes.windll.kernel32.LockFileEx(handle, flags, 0, 1, 0, overlapped))

else:
    import fcntl

    def _lock(descriptor: int, shared: bool, wait: bool) -> bool:
        flags = (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
        try:
            fcntl.flock(descriptor, flags)
        except BlockingIOError:
            return False
        return True


class FileLock:
    """A held lock. It lasts until `release`, the end of a `with` block, or the process's end."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def release(self) -> None:
        os.close(self._descriptor)

    def pass_to_children(self) -> None:
        """Let the programs that this process starts, or becomes, hold the file lock too."""
        os.set_inheritable(self._descriptor, True)

    def __enter__(self) -> "FileLock":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def try_acquire(path: "str | os.PathLike[str]") -> "FileLock | None":
    """Take an exclusive file lock, or return None if someone else holds it."""
    return _acquire(path, shared=False, wait=False)


def acquire(path: "str | os.PathLike[str]", *, shared: bool = False) -> FileLock:
    """Take a file lock, waiting for as long as someone else holds it."""
    held = _acquire(path, shared, wait=False)
    if held is None:
        from nox_native.base import patience

        with patience.announce_if_slow(f"waiting for another process, which holds {path}"):
            held = _acquire(path, shared, wait=True)
    if held is None:
        raise OSError(f"cannot lock {path}")
    return held


def _acquire(path: "str | os.PathLike[str]", shared: bool, wait: bool) -> "FileLock | None":
    descriptor = _open(path)
    if _lock(descriptor, shared, wait):
        return FileLock(descriptor)
    os.close(descriptor)
    return None


def _open(path: "str | os.PathLike[str]") -> int:
    try:
        return os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    except OSError:
        if not os.path.exists(path):
            raise
        return os.open(path, os.O_RDONLY)  # enough to lock another user's file


_shared: dict[str, FileLock] = {}


def hold_shared(path: str) -> None:
    """Hold a shared file lock until this process and its children end, and set the file's time."""
    if path in _shared:
        return
    try:
        _shared[path] = acquire(path, shared=True)
        _shared[path].pass_to_children()
        os.utime(path)
    except OSError:
        return  # a read-only toolchain directory is still usable
