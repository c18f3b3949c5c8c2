"""The `nox-native` command. Imported on a cache hit, so it imports a command only to run it."""

import os
import sys

from nox_native.base import report
from nox_native.base.errors import EXPECTED_ERRORS, SkippedError, UsageError, for_user

INTERRUPTED = 130


class Command:
    """A function under `cli/` that takes a command line and returns the exit code."""

    def __init__(self, module: str, summary: str, function: str = "main") -> None:
        self.module = module
        self.summary = summary
        self.function = function

    def call(self, arguments: list[str]) -> int:
        """Run the command, and turn any error into a message and an exit code."""
        _fill_closed_streams()
        try:
            module = __import__(f"nox_native.cli.{self.module}", fromlist=[self.function])
            code: int = getattr(module, self.function)(arguments)
            sys.stdout.flush()
        except SystemExit as stop:  # from argparse
            return stop.code if isinstance(stop.code, int) else UsageError.exit_code
        except KeyboardInterrupt:
            report.say("interrupted")
            return INTERRUPTED
        except BrokenPipeError:
            _drop_unwritten_output()  # our reader has gone
            return 1
        except EXPECTED_ERRORS as error:
            if os.environ.get("NOX_NATIVE_DEBUG"):
                raise
            return _report_error(error)
        return code


COMMANDS = {
    "init": Command("commands.init", "write a noxfile for this project"),
    "add": Command("commands.add", "list a tool in the configuration, and lock it"),
    "setup": Command("commands.setup", "install what the project needs"),
    "setup-windows": Command(
        "commands.setup_windows", "the same, with Windows' checks and settings"
    ),
    "lock": Command("commands.lock", "write or update nox-native.lock"),
    "outdated": Command("commands.outdated", "show what `lock --update` would change"),
    **{
        name: Command("commands.cargo", f"cargo {name}, with your arguments", name)
        for name in ("build", "check", "test", "run", "clippy", "doc", "bench")
    },
    "fmt": Command("commands.fmt", "cargo fmt, with your arguments"),
    "mock": Command("commands.mock", "build and test against the mock API"),
    "gpu": Command("commands.gpu", "build and test on a real GPU"),
    "exec": Command("commands.execute", "run a command in the environment"),
    "shell": Command("commands.shell", "open a shell that has the environment"),
    "env": Command("commands.env", "print the environment, as JSON or for a shell"),
    "cargo-config": Command(
        "commands.cargo_config", "let plain cargo and rust-analyzer use the toolchain"
    ),
    "doctor": Command("commands.doctor", "diagnose this machine, or a library"),
    "explain": Command("commands.explain", "name the cause of the errors in a log"),
    "list": Command("commands.listing", "show the tools, and which crate asked for each"),
    "prune": Command("commands.prune", "free tools that have gone unused"),
    "engines": Command("commands.engines", "build TensorRT-RTX engines from ONNX files"),
    "clean-engines": Command("commands.clean_engines", "empty the engine caches"),
    "develop": Command("commands.develop", "install the extension into a virtual environment"),
    "wheel": Command("commands.wheel", "build and verify one wheel for this machine, into dist/"),
    "sdist": Command("commands.sdist", "make and verify a source distribution, into dist/"),
    "cibuildwheel": Command("commands.cibuildwheel", "build the release matrix of wheels"),
    "bundle": Command(
        "commands.bundle", "make and verify a bundle that runs on other machines, into dist/"
    ),
    "sbom": Command("commands.sbom", "print the crates and packages of a build, as CycloneDX"),
    "completions": Command("completions", "print completions for a shell"),
}


def main(argv: "list[str] | None" = None) -> int:
    _fill_closed_streams()
    words = sys.argv[1:] if argv is None else argv
    if not words or not words[0]:
        report.say(_usage())
        return UsageError.exit_code
    name, *arguments = words
    if name in COMMANDS:
        try:
            return COMMANDS[name].call(arguments)
        except SkippedError as skipped:
            report.say(f"skipped: {skipped}")
            return 0
    if name in ("-h", "--help", "help"):
        return Command("main", "", "show_usage").call(arguments)
    if name in ("-V", "--version"):
        return Command("main", "", "show_version").call(arguments)
    from nox_native.base.toml_files import suggest

    return _report_error(UsageError(f"there is no command called {name}", suggest(name, COMMANDS)))


def show_usage(_arguments: list[str]) -> int:
    report.show(_usage())
    return 0


def show_version(_arguments: list[str]) -> int:
    from importlib.metadata import version

    report.show(f"nox-native {version('nox-native')}")
    return 0


def _drop_unwritten_output() -> None:
    """Silence the error that flushing standard output would raise again at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _fill_closed_streams() -> None:
    """Occupy a closed standard stream. The next file to be opened would take its place.

    Writing to standard output still fails. Messages for a closed standard error are dropped.
    """
    streams = (("stdin", os.O_RDONLY), ("stdout", os.O_RDONLY), ("stderr", os.O_WRONLY))
    for number, (name, mode) in enumerate(streams):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, mode), number)
            os.set_inheritable(number, True)
            setattr(sys, name, os.fdopen(number, "w" if number else "r", closefd=False))


def _usage() -> str:
    lines = ["usage: nox-native COMMAND [--help]", ""]
    lines += [f"  {name:<15}{command.summary}" for name, command in COMMANDS.items()]
    return "\n".join(lines)


def _report_error(error: Exception) -> int:
    if isinstance(error, OSError):
        _drop_unwritten_output()
    shown = for_user(error)
    report.say(f"error: {shown}")
    return shown.exit_code
