"""Start a program for cargo, after putting DLLs beside it.

cargo's newer layout gives each test a folder of its own, which is unknown until cargo starts it.
nox-native stores a copy of this file, with a call of `main` at its end. That copy runs without
nox-native, so it uses only the standard library and cannot share the code of `beside`.
"""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import sys


def main(dlls: list[str], users_runner: list[str]) -> None:
    """Run the program and the arguments that cargo gives, through `users_runner` if any."""
    program = os.path.abspath(sys.argv[1])
    for dll in dlls:
        copy = os.path.join(os.path.dirname(program), os.path.basename(dll))
        try:
            _bring_up_to_date(dll, copy)
        except OSError as error:
            sys.exit(f"error: {dll} cannot be put beside {program}: {error}")

    signal.signal(signal.SIGINT, lambda *_: None)  # the program gets Ctrl-C too, and decides
    command = [*users_runner, *sys.argv[1:]]
    status = subprocess.call(command, executable=None if users_runner else program, close_fds=False)
    sys.exit(ctypes.c_int32(status).value)  # a Windows exception does not fit otherwise


def _bring_up_to_date(dll: str, copy: str) -> None:
    if _is_same(dll, copy):
        return
    scratch = f"{copy}.{os.getpid()}.tmp"
    try:
        try:
            os.link(dll, scratch)
        except OSError:
            shutil.copy2(dll, scratch)
        os.replace(scratch, copy)
    except OSError:
        if not _is_same(dll, copy):  # else a test that runs beside this one was quicker
            raise
    finally:
        with contextlib.suppress(OSError):
            os.unlink(scratch)


def _is_same(dll: str, copy: str) -> bool:
    if not os.path.exists(copy):
        return False
    ours, theirs = os.stat(dll), os.stat(copy)
    return ours.st_size == theirs.st_size and abs(ours.st_mtime - theirs.st_mtime) <= 2  # for FAT
