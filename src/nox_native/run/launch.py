"""Run a command in the toolchain's environment."""

import os
import sys

from nox_native.base.mutex import Lock
from nox_native.host.programs import require
from nox_native.run.saved_result import Ready


def stage(ready: Ready, command: "list[str] | tuple[()]" = ()) -> None:
    """Put in place what `cargo clean` removes, and so must be seen to before every command."""
    if ready.notes.get("beside"):
        from nox_native.windows import beside

        libraries, target_dir, triple = ready.notes["beside"]
        beside.place(libraries, target_dir, triple, command)


def _guard(ready: Ready, runs_programs: bool) -> list[Lock]:
    """Check the caches that the command will use. The locks keep others from emptying them while it runs."""
    if "sccache" in ready.tools:
        from nox_native.run import sccache

        sccache.check(ready)
    if not (runs_programs and ready.notes.get("engines")):
        return []
    from nox_native.engine_cache.guard import guard

    return guard(ready.notes["engines"])


def become(ready: Ready, command: list[str]) -> int:
    """Hand this process over to the command, so that its streams, signals and exit code are its own."""
    stage(ready, command)
    env = ready.environ()
    program = require(command[0], env["PATH"])
    for lock in _guard(ready, runs_programs=True):
        os.set_inheritable(lock.descriptor, True)
    sys.stdout.flush()
    if sys.platform == "win32":
        import signal

        from nox_native.base import relay as process

        signal.signal(
            signal.SIGINT, lambda *_: None
        )  # the console tells the command too, and it decides
        return process.run([program, *command[1:]], env, capture=False).code
    import _signal  # type: ignore[import-not-found]  # `signal` itself imports enum

    for number in (
        _signal.SIGPIPE,
        _signal.SIGXFSZ,
    ):  # Python ignores these, and a child would inherit that
        _signal.signal(number, _signal.SIG_DFL)
    return os.execve(program, command, env)


def run(
    ready: Ready,
    command: list[str],
    *,
    env: "dict[str, str] | None" = None,
    cwd: "str | None" = None,
) -> int:
    """Run the command as a session does: its output passes through, and a failure is explained beneath it."""
    from nox_native.base import relay as process

    stage(ready, command)
    env = {**ready.environ(), **(env or {})}
    program = require(command[0], env["PATH"])
    # Any program but cargo may be interactive, and needs the real terminal.
    capture = command[0] == "cargo" or not sys.stderr.isatty()
    held = _guard(ready, runs_programs=command[:2] not in (["cargo", "build"], ["cargo", "check"]))
    try:
        result = process.run([program, *command[1:]], env, capture=capture, cwd=cwd)
    finally:
        for lock in held:
            lock.release()
    if result.code:
        _explain(result.output)
    return result.code


def _explain(output: str) -> None:
    from nox_native.base import report
    from nox_native.diagnose.explain.logs import explain_lines
    from nox_native.diagnose.render import render

    findings = explain_lines(output.splitlines())
    if sys.platform == "win32":
        from nox_native.windows import locked_files

        if held := locked_files.findings(locked_files.named_in(output)):
            findings = [*held, *(each for each in findings if each.code != "file-locked")]
    if findings:
        report.say(f"\nnox-native recognises this failure:\n{render(findings)}")
