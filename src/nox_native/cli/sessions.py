"""The nox sessions. They run the same code as the `nox-native` command."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import nox
import nox.registry

from nox_native.base.errors import SkippedError, UsageError
from nox_native.cli.main import COMMANDS, INTERRUPTED, Command

SESSIONS = {
    "setup": COMMANDS["setup"],
    "setup-windows": COMMANDS["setup-windows"],
    "lock": COMMANDS["lock"],
    "build": Command("commands.cargo", "cargo build, with the arguments after --", "build"),
    "check": Command("commands.cargo", "cargo check, with the arguments after --", "check"),
    "test": Command("commands.cargo", "cargo test, with the arguments after --", "test"),
    "run": Command("commands.cargo", "cargo run, with the arguments after --", "run"),
    "mock": Command("commands.mock", "build and test against the mock API"),
    "gpu": Command("commands.gpu", "build and test on a real GPU"),
    "exec": Command("commands.execute", COMMANDS["exec"].summary, "session"),
    "doctor": COMMANDS["doctor"],
    "engines": Command("commands.engines", "build TensorRT-RTX engines from ONNX files"),
    "clean-engines": Command("commands.clean_engines", "empty the engine caches"),
    "wheel": Command("commands.wheel", "build and verify one wheel for this machine, into dist/"),
    "cibuildwheel": Command("commands.cibuildwheel", "build the release matrix of wheels"),
}


def register(only: Iterable[str] | None, prefix: str) -> None:
    if isinstance(only, str):
        only = [only]
    names = list(dict.fromkeys(SESSIONS if only is None else only))
    taken = nox.registry.get()
    for name in names:
        if name not in SESSIONS:
            from nox_native.base.toml_files import suggest

            raise UsageError(f"nox-native has no session called {name}", suggest(name, SESSIONS))
        if prefix + name in taken:
            raise UsageError(
                f"this noxfile already has a session called {prefix + name}",
                'call register(prefix="native-"), or leave it out with register(only=[...])',
            )
    for name in names:
        add_session = nox.session(name=prefix + name, python=False, default=False)
        add_session(_session_function(SESSIONS[name]))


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
