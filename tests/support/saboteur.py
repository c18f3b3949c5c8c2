"""Runs nox-native's commands, and breaks each at a chosen step. One JSON line in, one out.

A step is an operation on a file or a connection, as Python's audit hooks see it. Each command is a
fork of this process, which has imported everything already.
"""

import ctypes
import errno
import importlib
import json
import os
import pkgutil
import resource
import signal
import sys
import tempfile
import traceback

import nox_native
from nox_native.cli.main import main

STEPS = {"open", "fcntl.flock", "socket.connect", "os.scandir", "os.listdir", "os.setxattr"} | {
    f"os.{name}"
    for name in ("rename", "remove", "rmdir", "mkdir", "link", "symlink", "chmod", "utime")
}
FAULTS = ("SIGKILL", "SIGTERM", "SIGINT", "ENOSPC", "EIO", "EACCES", "short write")


def strike(fault):
    if fault.startswith("SIG"):
        os.kill(os.getpid(), getattr(signal, fault))
    elif fault == "short write":  # from now on, a file ends after a few bytes and its writer dies
        ctypes.CDLL(None).signal(signal.SIGXFSZ, None)  # Python's own works only in the main thread
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))
    else:
        number = getattr(errno, fault)
        raise OSError(number, os.strerror(number))


def child(order, tally):
    steps = 0

    def hook(event, arguments):
        nonlocal steps
        is_import = event in ("open", "os.listdir") and str(arguments[0]).startswith(
            tuple(sys.path)
        )
        if event in STEPS and not is_import:
            steps += 1
            os.write(tally, b".")
            if steps == order["step"]:
                strike(order["fault"])

    os.chdir(order["folder"])
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.addaudithook(hook)
    return main(order["arguments"])


def carry_out(order):
    said, tally = os.pipe(), os.pipe()
    pid = os.fork()
    if not pid:
        code = 70
        try:
            os.dup2(said[1], 1)
            os.dup2(said[1], 2)
            code = child(order, tally[1])
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(code)
    answer = {}
    for name, (reading, writing) in (("said", said), ("steps", tally)):
        os.close(writing)
        with open(reading, errors="replace") as pipe:
            answer[name] = pipe.read()
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return {"code": code, "said": answer["said"], "steps": len(answer["steps"])}


if __name__ == "__main__":
    for package in ("base", "cli.commands", "engine_cache", "run", "sources", "store"):
        folder = os.path.join(nox_native.__path__[0], *package.split("."))
        for module in pkgutil.iter_modules([folder], f"nox_native.{package}."):
            if not module.name.endswith(".conda"):  # its threads would not survive a fork
                importlib.import_module(module.name)
    tempfile.gettempdir()
    for line in sys.stdin:
        print(json.dumps(carry_out(json.loads(line))), flush=True)
