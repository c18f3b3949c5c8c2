"""Start sccache's server before a command does, so that a cache that cannot be reached gets a clear message."""

from __future__ import annotations

import os
import subprocess
import tempfile

from nox_native.errors import NoxNativeError
from nox_native.programs import require
from nox_native.warm import Ready


def check(ready: Ready) -> None:
    env = ready.environ()
    program = require("sccache", os.path.join(ready.tools["sccache"], "bin"))
    with tempfile.TemporaryFile() as log:  # the server inherits it, and would hold a pipe open
        done = subprocess.run([program, "--start-server"], env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        log.seek(0)
        said = log.read().decode(errors="replace")
    if done.returncode and "Address in use" not in said:
        raise NoxNativeError(f"sccache cannot start: {said.strip()}", "check the cache server")
