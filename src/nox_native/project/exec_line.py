"""Read from the command that `exec` runs what it is going to build. Imported on a cache hit."""

import os

from nox_native.base.errors import UsageError
from nox_native.host import activation, programs
from nox_native.project.selection import TOOLCHAIN, Arguments, Selection, of_cargo

CARGO = "cargo"
MATURIN = "maturin"
BUILDING_SUBCOMMANDS = ("build", "check", "run", "test", "bench", "doc", "fix", "rustc", "rustdoc")
# In these, `--features` and `--package` are about some other crate, or about no build at all.
OTHER_SUBCOMMANDS = (
    *("add", "clean", "fetch", "help", "info", "init", "install", "metadata", "new", "pkgid"),
    *("remove", "rm", "search", "tree", "uninstall", "update", "vendor"),
)
_MATURIN_BUILDS = ("build", "develop", "publish", "pep517")
_MATURIN_ARGUMENTS = (*_MATURIN_BUILDS, "sdist", "upload", "--version")
_USAGE = "write: exec [--features LIST] [-p PACKAGE] [--target TRIPLE] -- COMMAND"

Guess = tuple[str, str, tuple[str, ...]]
"""A program, its subcommand, and those of its flags that look like cargo's.

What they mean depends on files, and on whether cargo accepts them. `guesses` works that out.
"""


def parse(words: list[str]) -> "tuple[Selection, Guess | None, list[str]]":
    """Split `[FLAGS] [--] COMMAND...`, and add the command's flags to those before it."""
    arguments = Arguments(words, stop_at_word=True)
    if arguments.other_options:
        raise UsageError(f"exec does not take {arguments.other_options[0]}", _USAGE)
    command = arguments.rest
    if not command:
        raise UsageError("exec needs a command", _USAGE)
    commands_own, guess = _read_command(command)
    selection = Selection(
        arguments.graph_flags, None if arguments.graph_flags else commands_own.dev
    )
    return selection.filled_in_from(commands_own.flags), guess, command


def tools_to_add(command: list[str]) -> tuple[str, ...]:
    """Ask for our maturin if a command or its shell script runs it, and the user has none."""
    words = " ".join(command).split()
    following = [word for before, word in enumerate(words[1:]) if words[before] == MATURIN]
    if command[0] != MATURIN and set(following).isdisjoint(_MATURIN_ARGUMENTS):
        return ()  # as in `pip install maturin`
    return () if programs.find(MATURIN, activation.users_variables().get("PATH")) else (MATURIN,)


def _read_command(command: list[str]) -> "tuple[Selection, Guess | None]":
    """Find the program that builds. It may follow a wrapper, as in `time cargo run`."""
    for position, word in enumerate(command):
        program = os.path.basename(word).removesuffix(".exe")
        rest = command[position + 1 :]
        if program == CARGO:
            return _read_cargo(rest, is_certain=position == 0)
        maturin_builds = program == MATURIN and any(word in _MATURIN_BUILDS for word in rest)
        if maturin_builds or (position == 0 and program.startswith(f"{CARGO}-")):
            return Selection(), (program, "", _likely_flags(rest))
    return Selection(), None


def _read_cargo(words: list[str], *, is_certain: bool) -> "tuple[Selection, Guess | None]":
    flags = []
    if words and words[0].startswith("+"):
        flags.append(f"{TOOLCHAIN}={words[0].removeprefix('+')}")
        words = words[1:]
    before_subcommand = Arguments(words, stop_at_word=True, strict=False)
    flags += before_subcommand.graph_flags
    subcommand, *rest = before_subcommand.rest or ["help"]

    installs_a_folder = subcommand == "install" and any(word.startswith("--path") for word in rest)
    if subcommand in OTHER_SUBCOMMANDS and not installs_a_folder:
        return Selection(), None
    if not is_certain:
        return Selection(), (CARGO, subcommand, (*flags, *_likely_flags(rest)))
    if subcommand in BUILDING_SUBCOMMANDS:  # no alias can stand in for these
        selection = of_cargo(subcommand, rest)
        return Selection([*flags, *selection.flags], selection.dev), None
    return Selection(flags), (CARGO, subcommand, _likely_flags(rest))


def _likely_flags(words: list[str]) -> tuple[str, ...]:
    return tuple(Arguments(words, stop_at_word=False, strict=False).graph_flags)
