"""The nox sessions: a thin front over the same commands as `nox-native`."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import nox
import nox.registry

from nox_native.base.errors import SkippedError, UsageError
from nox_native.cli import main as cli

SESSIONS = {
    "setup": cli.COMMANDS["setup"],
    "setup-windows": cli.COMMANDS["setup-windows"],
    "lock": cli.COMMANDS["lock"],
    "build": ("commands.cargo", "build", "cargo build, with the arguments after --"),
    "check": ("commands.cargo", "check", "cargo check, with the arguments after --"),
    "test": ("commands.cargo", "test", "cargo test, with the arguments after --"),
    "run": ("commands.cargo", "run", "cargo run, with the arguments after --"),
    "mock": ("commands.mock", "main", "build and test against the mock API"),
    "gpu": ("commands.gpu", "main", "build and test on a real GPU"),
    "exec": ("commands.execute", "session", cli.COMMANDS["exec"][2]),
    "doctor": cli.COMMANDS["doctor"],
    "engines": ("commands.engines", "main", "build TensorRT-RTX engines from ONNX files"),
    "clean-engines": ("commands.clean_engines", "main", "empty the engine caches"),
    "wheel": ("commands.wheel", "main", "build and verify one wheel for this machine, into dist/"),
    "cibuildwheel": ("commands.cibuildwheel", "main", "build the release matrix of wheels"),
}


def register(only: Iterable[str] | None, prefix: str) -> None:
    names = (
        list(SESSIONS)
        if only is None
        else [only]
        if isinstance(only, str)
        else list(dict.fromkeys(only))
    )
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
        nox.session(name=prefix + name, python=False, default=False)(_session(*SESSIONS[name]))


def _session(module: str, function: str, about: str) -> Callable[[nox.Session], None]:
    def run(session: nox.Session) -> None:
        try:
            code = cli.call(module, function, list(session.posargs))
        except SkippedError as skipped:
            session.skip(str(skipped))
        if code == 130:
            raise KeyboardInterrupt
        if code:
            raise nox.command.CommandFailed(f"exit code {code}")

    run.__doc__ = about[0].upper() + about[1:] + "."
    return run
