"""Which packages, features and target a command line asks cargo for. On the warm path: no imports."""

from nox_native.base.errors import UsageError

_SHORT = {"F": "--features", "p": "--package", "Z": "-Z", "j": "--jobs", "m": "--manifest-path"}
_GRAPH_VALUES = {
    "--features",
    "--package",
    "--exclude",
    "--manifest-path",
    "--target",
    "--config",
    "-Z",
}
_GRAPH_SWITCHES = {
    "--all-features",
    "--no-default-features",
    "--workspace",
    "--locked",
    "--frozen",
    "--offline",
}
_DEV_TARGETS = {
    "--all-targets",
    "--tests",
    "--test",
    "--examples",
    "--example",
    "--benches",
    "--bench",
}
_OTHER_VALUES = {
    *("--bin", "--example", "--test", "--bench", "--jobs", "--profile"),
    *("--target-dir", "--artifact-dir", "--color", "--message-format"),
}
_FEATURE_FLAGS = ("--features", "--all-features", "--no-default-features")


class Selection:
    """The flags that shape the crate graph, each in its long `--name=value` form."""

    __slots__ = ("dev", "flags")

    def __init__(
        self, flags: "list[str] | tuple[str, ...]" = (), dev: "bool | None" = None
    ) -> None:
        self.flags = tuple(flags)
        self.dev = dev
        """Whether dev-dependencies are built. None: unknown, so be ready for both."""

    def values(self, name: str) -> list[str]:
        return [flag[len(name) + 1 :] for flag in self.flags if flag.startswith(name + "=")]

    def without(self, *names: str) -> "Selection":
        return Selection(
            [flag for flag in self.flags if flag.partition("=")[0] not in names], self.dev
        )

    def plus(self, *flags: str) -> "Selection":
        return Selection([*self.flags, *flags], self.dev)

    @property
    def names_features(self) -> bool:
        return self.without(*_FEATURE_FLAGS).flags != self.flags


def scan(arguments: list[str], *, stop_at_word: bool) -> tuple[list[str], list[str], list[str]]:
    """Sort cargo-style arguments into graph flags, other options, and the rest (after `--`, or the first word)."""
    flags: list[str] = []
    others: list[str] = []
    rest = list(arguments)
    while rest:
        if stop_at_word and not rest[0].startswith("-"):
            break
        word = rest.pop(0)
        if word == "--":
            break
        name, value = _split(word, others)
        if value is None and (name in _GRAPH_VALUES or name in _OTHER_VALUES):
            if rest and not rest[0].startswith("-"):
                value = rest.pop(0)
            elif name in _GRAPH_VALUES:
                raise UsageError(f"{word} needs a value", f"write {word} VALUE")
        if name:
            text = name if value is None else f"{name}={value}"
            (flags if name in _GRAPH_VALUES or name in _GRAPH_SWITCHES else others).append(text)
    return flags, others, rest


def _split(word: str, others: list[str]) -> "tuple[str, str | None]":
    """One option's long name and attached value. Plain short switches, as in `-vrF x`, go to `others`."""
    if word.startswith("--"):
        name, equals, value = word.partition("=")
        return "--workspace" if name == "--all" else name, value if equals else None
    if not word.startswith("-"):
        return word, None
    for index, letter in enumerate(word[1:], 2):
        if letter in _SHORT:
            return _SHORT[letter], word[index:].removeprefix("=") or None
        others.append("-" + letter)
    return "", None


def of_cargo(subcommand: str, arguments: list[str]) -> Selection:
    """What `cargo SUBCOMMAND ARGUMENTS` will build."""
    flags, others, _ = scan(arguments, stop_at_word=subcommand == "run")
    if subcommand not in ("build", "check", "run"):
        return Selection(flags, dev=subcommand in ("test", "bench") or None)
    return Selection(flags, dev=any(option.partition("=")[0] in _DEV_TARGETS for option in others))


def of_exec(arguments: list[str]) -> tuple[Selection, list[str]]:
    """Split `[FLAGS] [--] COMMAND...`. With no flags, a cargo command speaks for itself."""
    flags, others, command = scan(arguments, stop_at_word=True)
    if others or not command:
        problem = f"exec does not take {others[0]}" if others else "exec needs a command"
        raise UsageError(
            problem, "write: exec [--features LIST] [-p PACKAGE] [--target TRIPLE] -- COMMAND"
        )
    if not flags and command[0] == "cargo" and command[1:2] and command[1] in _CARGO_BUILDS:
        return of_cargo(command[1], command[2:]), command
    return Selection(flags), command


_CARGO_BUILDS = ("build", "check", "run", "test", "bench", "clippy", "doc")
