"""The nox sessions. They run the same code as the `nox-native` command."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from typing import Any

import nox
import nox.registry

from nox_native.base.errors import SkippedError, UsageError
from nox_native.cli.main import COMMANDS, INTERRUPTED, Command

_NAMES = (
    *("setup", "setup-windows", "lock", "build", "check", "test", "run", "clippy", "fmt", "doc"),
    *("bench", "mock", "gpu", "exec", "doctor", "engines", "clean-engines", "develop", "wheel"),
    *("sdist", "cibuildwheel", "bundle"),
)
# Noxfiles had sessions of these names before we did.
_GIVE_WAY = ("clippy", "fmt", "doc", "bench", "develop", "sdist", "bundle")

SESSIONS = {name: COMMANDS[name] for name in _NAMES}
SESSIONS["exec"] = Command("commands.execute", COMMANDS["exec"].summary, "session")

_registered = nox.registry.get
_waiting: dict[str, Command] = {}


def register(only: Iterable[str] | None, prefix: str) -> None:
    if isinstance(only, str):
        only = [only]
    names = list(dict.fromkeys(SESSIONS if only is None else only))
    taken = _registered()
    for name in names:
        if name not in SESSIONS:
            from nox_native.base.toml_files import suggest

            raise UsageError(f"nox-native has no session called {name}", suggest(name, SESSIONS))
        if prefix + name in taken and name not in _GIVE_WAY:
            raise UsageError(
                f"this noxfile already has a session called {prefix + name}",
                'call register(prefix="native-"), or leave it out with register(only=[...])',
            )
    for name in names:
        if name in _GIVE_WAY:
            _waiting[prefix + name] = SESSIONS[name]
        else:
            _add(prefix + name, SESSIONS[name])
    nox.registry.get = _finish_registering
    hide_search_for_uv()
    # nox shows every logger's details, and the SBOM's library logs from its import on.
    logging.getLogger("py_serializable").setLevel(logging.WARNING)


def hide_search_for_uv() -> None:
    """nox looks for uv before every session, and reports its absence even if nothing needs it."""
    logging.getLogger("nox").addFilter(_is_not_about_uv)


def _is_not_about_uv(record: logging.LogRecord) -> bool:
    return record.msg != "uv binary not found."


def _finish_registering() -> dict[str, Any]:
    """Add the sessions that give way. nox calls this once it has read the whole noxfile."""
    taken = _registered()
    for name, command in _waiting.items():
        if name not in taken:
            _add(name, command)
    _waiting.clear()
    return _registered()


def _add(name: str, command: Command) -> None:
    add_session = nox.session(name=name, python=False, default=False)
    add_session(_session_function(command))


def _session_function(command: Command) -> Callable[[nox.Session], None]:
    def run(session: nox.Session) -> None:
        try:
            code = command.call(list(session.posargs))
        except SkippedError as skipped:
            session.skip(str(skipped))
        if code == INTERRUPTED:
            raise KeyboardInterrupt
        if code:
            raise nox.command.CommandFailed(f"exit code {code}")

    run.__doc__ = f"{command.summary[0].upper()}{command.summary[1:]}."  # `nox --list` shows it
    return run
