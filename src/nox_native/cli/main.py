"""The `nox-native` command. `exec` is on the warm path, so nothing else is imported until it is known to be needed."""

import os
import sys

from nox_native.base.errors import NoxNativeError, UsageError

# Name: the module and function that take the arguments and return the exit code, and a line of help.
COMMANDS = {
    "init": ("commands.init", "main", "write a noxfile for this project"),
    "setup": ("commands.setup", "main", "install what the project needs"),
    "setup-windows": (
        "commands.setup_windows",
        "main",
        "the same, with Windows' checks and settings",
    ),
    "lock": ("commands.lock", "main", "write or update nox-native.lock"),
    "env": ("commands.env", "main", "print the environment, as JSON or for a shell"),
    "exec": ("commands.execute", "main", "run a command in the environment"),
    "cargo-config": (
        "commands.cargo_config",
        "main",
        "let plain cargo and rust-analyzer use the toolchain",
    ),
    "doctor": ("commands.doctor", "doctor", "diagnose this machine, or a library"),
    "explain": ("commands.doctor", "explain", "name the cause of the errors in a log"),
    "list": ("commands.listing", "main", "show the tools, and which crate asked for each"),
    "prune": ("commands.prune", "main", "free tools that have gone unused"),
}


def main(argv: "list[str] | None" = None) -> int:
    name, *arguments = (sys.argv[1:] if argv is None else argv) or [""]
    if name in COMMANDS:
        return call(*COMMANDS[name][:2], arguments)
    if name in ("-V", "--version"):
        from importlib.metadata import version

        print("nox-native", version("nox-native"))
        return 0
    if name in ("", "-h", "--help", "help"):
        rows = "".join(f"\n  {each:<15}{about}" for each, (_, _, about) in COMMANDS.items())
        print(
            f"usage: nox-native COMMAND [--help]\n{rows}", file=sys.stdout if name else sys.stderr
        )
        return 0 if name else 2
    from nox_native.base.toml_files import suggest

    return _fail(UsageError(f"there is no command called {name}", suggest(name, COMMANDS)))


def call(module: str, function: str, arguments: list[str]) -> int:
    """Run a command for either front end. This is the one place where errors become messages."""
    try:
        code: int = getattr(__import__(f"nox_native.cli.{module}", fromlist=[function]), function)(
            arguments
        )
    except SystemExit as stop:  # argparse
        return stop.code if isinstance(stop.code, int) else 2
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 1
    except (NoxNativeError, OSError) as error:
        if os.environ.get("NOX_NATIVE_DEBUG"):
            raise
        return _fail(error)
    return code


def _fail(error: "NoxNativeError | OSError") -> int:
    from nox_native.base import report

    if isinstance(error, OSError):
        what = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        error = NoxNativeError(
            what, "check that path, its permissions and the free space on its disk"
        )
    report.say(f"error: {error}")
    return error.exit_code
