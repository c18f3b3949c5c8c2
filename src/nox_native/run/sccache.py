"""Check sccache before a command runs. Left to cargo, an unreachable cache is a bare time-out."""

from __future__ import annotations

import socket
from urllib.parse import urlsplit

from nox_native.base import processes
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.run.environment import Environment

# The back ends that no proxy stands in front of, and their usual ports.
_ENDPOINT_VARIABLES = {
    "SCCACHE_REDIS_ENDPOINT": 6379,
    "SCCACHE_REDIS": 6379,
    "SCCACHE_MEMCACHED_ENDPOINT": 11211,
    "SCCACHE_MEMCACHED": 11211,
}
_SERVER_PORT = "4226"
_SECONDS_TO_CONNECT = 5
_OR_GO_WITHOUT = "or build without it: put `sccache = false` in nox-native.local.toml"


def check(environment: Environment) -> None:
    """Make sure that the cache can be reached, and that sccache's server is running."""
    env = environment.variables()
    for variable, usual_port in _ENDPOINT_VARIABLES.items():
        address = parse_endpoint(variable, env.get(variable, ""), usual_port)
        if address and (problem := _connection_problem(*address)):
            host, port = address
            raise NoxNativeError(
                f"sccache's cache server at {host}:{port} cannot be reached: {problem}",
                f"start it or correct {variable}; {_OR_GO_WITHOUT}",
            )
    if not _server_answers(env):
        _start_server(environment.programs["sccache"], env)


def parse_endpoint(variable: str, value: str, usual_port: int) -> tuple[str, int] | None:
    """Read the host and port in a variable. Returns None if it is empty or names a socket file."""
    addresses = value.split()
    if not addresses:
        return None
    try:
        parts = urlsplit(addresses[0] if "://" in addresses[0] else f"//{addresses[0]}")
        if not parts.hostname or "unix" in parts.scheme:
            return None
        return parts.hostname, parts.port or usual_port
    except ValueError:  # its message could quote a password
        fix = "write it as SCHEME://HOST:PORT"
        raise UsageError(f"{variable} is not an address", fix) from None


def _server_answers(env: dict[str, str]) -> bool:
    port = env.get("SCCACHE_SERVER_PORT") or _SERVER_PORT
    if env.get("SCCACHE_SERVER_UDS") or not port.isdecimal():
        return False  # we cannot tell, and starting a second server is harmless
    return not _connection_problem("127.0.0.1", int(port))


def _connection_problem(host: str, port: int) -> str:
    try:
        socket.create_connection((host, port), _SECONDS_TO_CONNECT).close()
    except (OSError, OverflowError, UnicodeError) as error:
        return getattr(error, "strerror", None) or str(error)
    return ""


def _start_server(program: str, env: dict[str, str]) -> None:
    """Start the server. If cargo did, it would inherit the command's file locks and hold them."""
    started = processes.capture_log([program, "--start-server"], env=env)
    message = started.output.partition("error: ")[2].partition("\nStack backtrace")[0].strip()
    if not started.ok and "Address in use" not in message:
        raise NoxNativeError(
            f"sccache cannot start, or cannot reach its cache: {message}",
            f"check the SCCACHE_* variables and sccache's own config; {_OR_GO_WITHOUT}",
        )
