"""Read from a command line which packages, features and target it asks cargo for.

Imported on a cache hit.
"""

from nox_native.base.errors import UsageError

_LONG_NAMES = {
    "F": "--features",
    "p": "--package",
    "Z": "-Z",
    "j": "--jobs",
    "m": "--manifest-path",
    "C": "-C",
}
# The options that change the crate graph, with and without a value.
_GRAPH_OPTIONS = {
    *("--features", "--package", "--exclude", "--manifest-path", "--target", "--config", "-Z")
}
GRAPH_SWITCHES = (
    *("--all-features", "--no-default-features", "--workspace"),
    *("--locked", "--frozen", "--offline"),
)
# The other options that take a value. We must know them to tell the value from a plain word.
_OTHER_OPTIONS = {
    *("--bin", "--example", "--test", "--bench", "--jobs", "--profile"),
    *("--target-dir", "--artifact-dir", "--color", "--message-format", "-C"),
}
_BUILDS_DEV_DEPENDENCIES = {
    *("--all-targets", "--tests", "--test", "--examples", "--example", "--benches", "--bench")
}
_PROFILE_FOLDERS = {"dev": "debug", "test": "debug", "bench": "release"}
FEATURE_FLAGS = ("--features", "--all-features", "--no-default-features")
TOOLCHAIN = "+toolchain"
"""The name under which a selection holds the toolchain of `cargo +TOOLCHAIN`."""


class Selection:
    """The flags that shape the crate graph, each in its long `--name=value` form."""

    __slots__ = ("dev", "flags")

    def __init__(
        self, flags: "list[str] | tuple[str, ...]" = (), dev: "bool | None" = None
    ) -> None:
        self.flags = tuple(flags)
        self.dev = dev
        """Whether dev-dependencies are built. None if unknown: then prepare for both cases."""

    def values(self, name: str) -> list[str]:
        return option_values(self.flags, name)

    def without(self, *names: str) -> "Selection":
        kept = [flag for flag in self.flags if flag.partition("=")[0] not in names]
        return Selection(kept, self.dev)

    def widened(self) -> "Selection":
        """Drop whatever narrows the selection to some features, packages or targets."""
        narrowing = (*FEATURE_FLAGS, "--package", "--workspace", "--exclude", "--target")
        return Selection(self.without(*narrowing).flags)

    def plus(self, *flags: str) -> "Selection":
        return Selection([*self.flags, *flags], self.dev)

    def filled_in_from(self, flags: "list[str] | tuple[str, ...]") -> "Selection":
        """Add those of `flags` whose option this selection does not have."""
        own_names = {flag.partition("=")[0] for flag in self.flags}
        return self.plus(*(flag for flag in flags if flag.partition("=")[0] not in own_names))

    def with_default_features(self, features: tuple[str, ...]) -> "Selection":
        """Add the configured features, unless the selection names its own."""
        return self if self.names_features else self.plus(*feature_flags(features))

    @property
    def words(self) -> list[str]:
        """The flags as cargo takes them, which is with no `=` after -Z."""
        return ["-Z" + flag[3:] if flag.startswith("-Z=") else flag for flag in self.flags]

    @property
    def names_features(self) -> bool:
        return any(flag.partition("=")[0] in FEATURE_FLAGS for flag in self.flags)

    @property
    def is_open(self) -> bool:
        """True if no feature or package is named. Some commands then cover every feature."""
        return not (self.names_features or self.values("--package") or self.values("--exclude"))

    @property
    def manifest_path(self) -> str:
        return last_value(self.flags, "--manifest-path")


class Arguments:
    """A cargo-style command line, sorted into three lists.

    Options are in their long `--name=value` form.
    """

    def __init__(self, words: list[str], *, stop_at_word: bool, strict: bool = True) -> None:
        """Unless `strict`, the line may be another program's, and nothing in it is an error."""
        self._strict = strict
        self.graph_flags: list[str] = []
        self.other_options: list[str] = []
        self.rest = list(words)
        """What follows `--`; or, with `stop_at_word`, all from the first word that is no option."""
        while self.rest:
            if stop_at_word and not self.rest[0].startswith("-"):
                break
            word = self.rest.pop(0)
            if word == "--":
                break
            self._take(word)

    def _take(self, word: str) -> None:
        name, value = self._split(word)
        if not name:
            return
        if value is None and (name in _GRAPH_OPTIONS or name in _OTHER_OPTIONS):
            if self.rest and not self.rest[0].startswith("-"):
                value = self.rest.pop(0)
            elif name in _GRAPH_OPTIONS:
                if self._strict:
                    raise UsageError(f"{word} needs a value", f"write {word} VALUE")
                return
        option = name if value is None else f"{name}={value}"
        if name in _GRAPH_OPTIONS or name in GRAPH_SWITCHES:
            self.graph_flags.append(option)
        else:
            self.other_options.append(option)

    def _split(self, word: str) -> "tuple[str, str | None]":
        """Return an option's long name, and its value if that is attached."""
        if word.startswith("--"):
            name, equals, value = word.partition("=")
            if name == "--all":
                name = "--workspace"
            return name, value if equals else None
        if not word.startswith("-"):
            return word, None
        # Short switches can precede an option in one word, as in `-vrF feature`.
        for position, letter in enumerate(word[1:], start=1):
            if letter in _LONG_NAMES:
                return _LONG_NAMES[letter], word[position + 1 :].removeprefix("=") or None
            self.other_options.append("-" + letter)
        return "", None


def of_cargo(subcommand: str, words: list[str]) -> Selection:
    """Work out what `cargo SUBCOMMAND WORDS` will build."""
    arguments = Arguments(words, stop_at_word=subcommand == "run")
    dev: bool | None = None
    if subcommand in ("test", "bench"):
        dev = True
    elif subcommand in ("build", "check", "clippy", "run"):
        names = {option.partition("=")[0] for option in arguments.other_options}
        dev = bool(names & _BUILDS_DEV_DEPENDENCIES)
    return Selection(arguments.graph_flags, dev)


def option_values(options: "list[str] | tuple[str, ...]", name: str) -> list[str]:
    """Pick the values of one option from a list of `--name=value` words."""
    prefix = name + "="
    return [option.removeprefix(prefix) for option in options if option.startswith(prefix)]


def last_value(options: "list[str] | tuple[str, ...]", name: str) -> str:
    values = option_values(options, name)
    return values[-1] if values else ""


def feature_flags(features: "list[str] | tuple[str, ...]") -> list[str]:
    """Make the flag that turns on these features. There is none for no features."""
    return [f"--features={','.join(features)}"] if features else []


def profile_folder(profile: str) -> str:
    """Name the folder, inside the target folder, where cargo puts a profile's output."""
    return _PROFILE_FOLDERS.get(profile, profile)
