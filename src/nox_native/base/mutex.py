"""Shared and exclusive locks between processes. The system frees them when the holder dies.

On the warm path, so it imports next to nothing. A POSIX lock also survives `exec`, which filelock's do not.
"""

import os
import sys

if sys.platform == "win32":

    def _lock(descriptor: int, shared: bool, wait: bool) -> bool:
        import ctypes
        import msvcrt

        flags = (0 if shared else 2) | (
            0 if wait else 1
        )  # LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))
        return bool(
            ctypes.windll.kernel32.LockFileEx(
                handle, flags, 0, 1, 0, ctypes.create_string_buffer(32)
            )
        )

else:
    import fcntl

    def _lock(descriptor: int, shared: bool, wait: bool) -> bool:
        try:
            fcntl.flock(
                descriptor,
                (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB),
            )
        except BlockingIOError:
            return False
        return True


class Lock:
    """A held lock. Leaving a `with` block releases it; otherwise it lasts as long as the process."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def release(self) -> None:
        os.close(self.descriptor)

    def __enter__(self) -> "Lock":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def _acquire(path: "str | os.PathLike[str]", shared: bool, wait: bool) -> "Lock | None":
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    if _lock(descriptor, shared, wait):
        return Lock(descriptor)
    os.close(descriptor)
    return None


def try_lock(path: "str | os.PathLike[str]", *, shared: bool = False) -> "Lock | None":
    """The lock, or None while someone else has it. Lock files are never deleted: that would split their holders."""
    return _acquire(path, shared, wait=False)


def lock(path: "str | os.PathLike[str]", *, shared: bool = False) -> Lock:
    held = _acquire(path, shared, wait=True)
    if held is None:
        raise OSError(f"cannot lock {path}")
    return held


_leases: dict[str, Lock] = {}


def lease_path(tool_root: str) -> str:
    tools, folder = os.path.split(tool_root)
    return os.path.join(os.path.dirname(tools), "locks", folder + ".use")


def lease(tool_root: str) -> None:
    """Keep `prune` off a tool while this process, or the program that it becomes, runs. Also records the use."""
    if tool_root in _leases:
        return
    path = lease_path(tool_root)
    try:
        _leases[tool_root] = lock(path, shared=True)
        os.set_inheritable(_leases[tool_root].descriptor, True)
        os.utime(path)
    except OSError:
        return  # a read-only toolchain directory is usable, and cannot be pruned from here either
