"""See to sccache before a command runs. Left to cargo, a cache that cannot be reached is a bare time-out."""

from __future__ import annotations

import os
import socket
import subprocess
import tempfile
from urllib.parse import urlsplit

from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.host.programs import require
from nox_native.run.saved_result import Ready

# The back ends that no proxy stands in front of, and their usual ports.
_ENDPOINTS = {
    **dict.fromkeys(("SCCACHE_REDIS_ENDPOINT", "SCCACHE_REDIS"), 6379),
    **dict.fromkeys(("SCCACHE_MEMCACHED_ENDPOINT", "SCCACHE_MEMCACHED"), 11211),
}
_OWN_PORT = "4226"
_SECONDS = 5
_WITHOUT = "or build without it: put `sccache = false` in nox-native.local.toml"


def check(ready: Ready) -> None:
    env = ready.environ()
    for variable, usual_port in _ENDPOINTS.items():
        address = endpoint(variable, env.get(variable, ""), usual_port)
        if address and (why := _refusal(address)):
            raise NoxNativeError(
                f"sccache's cache server at {address[0]}:{address[1]} cannot be reached: {why}",
                f"start it or correct {variable}; {_WITHOUT}",
            )
    port = env.get("SCCACHE_SERVER_PORT") or _OWN_PORT
    if env.get("SCCACHE_SERVER_UDS") or not port.isdecimal() or _refusal(("127.0.0.1", int(port))):
        _start(require("sccache", os.path.join(ready.tools["sccache"], "bin")), env)


def endpoint(variable: str, value: str, usual_port: int) -> tuple[str, int] | None:
    """The host and port in one of sccache's variables; None if it is empty or names a socket file."""
    first = next(iter(value.split()), "")
    try:
        parts = urlsplit(first if "://" in first else f"//{first}")
        return (
            (parts.hostname, parts.port or usual_port)
            if parts.hostname and "unix" not in parts.scheme
            else None
        )
    except ValueError:  # its text could hold a password
        raise UsageError(
            f"{variable} is not an address", "write it as SCHEME://HOST:PORT"
        ) from None


def _refusal(address: tuple[str, int]) -> str:
    try:
        socket.create_connection(address, _SECONDS).close()
    except (OSError, OverflowError, UnicodeError) as error:
        return getattr(error, "strerror", None) or str(error)
    return ""


def _start(program: str, env: dict[str, str]) -> None:
    """Started here, the server also inherits none of the command's locks, which it would hold for its whole life."""
    with tempfile.TemporaryFile() as log:  # the server would keep a pipe open
        code = subprocess.call(
            [program, "--start-server"], env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        log.seek(0)
        said = (
            log.read()
            .decode(errors="replace")
            .partition("error: ")[2]
            .partition("\nStack backtrace")[0]
            .strip()
        )
    if code and "Address in use" not in said:
        raise NoxNativeError(
            f"sccache cannot start, or cannot reach its cache: {said}",
            f"check the SCCACHE_* variables and sccache's own config; {_WITHOUT}",
        )
