"""The cache of environments: with nothing changed, reuse the last one.

That takes no cargo, no network and no heavy import. A result is saved under a key, and with a
stamp of each file that it depends on. It is reused if the key and every stamp still match.
"""

import marshal
import os
import sys

from nox_native.base import file_locks, report, settings
from nox_native.host import activation, programs
from nox_native.host.stamps import Stamp, Trial, driver_stamp, stamp
from nox_native.project.selection import Selection
from nox_native.run.environment import Environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from nox_native.project.exec_line import Guess

Key = dict[str, object]
"""What a result depends on apart from files, by the name that verbose messages use."""

_FORMAT = 10
_VARIABLES = (
    *("NOX_NATIVE_HOME", "NOX_NATIVE_LOCKED", "NOX_NATIVE_OFFLINE", "NOX_NATIVE_HERMETIC"),
    *("HOME", "USERPROFILE", "XDG_CACHE_HOME", "CARGO_HOME", "CARGO_ENCODED_RUSTFLAGS"),
    *("RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "RUSTFLAGS", "RUSTC", "RUSTC_BOOTSTRAP"),
    "RUSTC_WRAPPER",
)
# These stand for tables of cargo's config.
_VARIABLE_PREFIXES = (
    *("CARGO_ALIAS_", "CARGO_BUILD_", "CARGO_HOST_", "CARGO_RESOLVER_"),
    *("CARGO_TARGET_", "CARGO_UNSTABLE_"),
)
_LARGEST_32_BIT_PRIME = 4294967291


class CacheEntry:
    """An environment, and all that must be unchanged for it to be used again."""

    def __init__(
        self,
        key: Key,
        stamps: dict[str, Stamp],
        environment: Environment,
        passed_trials: frozenset[Trial] = frozenset(),
    ) -> None:
        self.key = key
        self.stamps = stamps
        self.environment = environment
        self.passed_trials = passed_trials
        """These hold their own stamps, so they outlast an edit to the project."""


def prepare(
    working_folder: str,
    selection: Selection,
    guess: "Guess | None" = None,
    extra_tools: tuple[str, ...] = (),
) -> Environment:
    """Return the environment for a selection, installing what is missing."""
    key = _make_key(working_folder, (selection.flags, selection.dev, guess, extra_tools))
    saved = _load(key)
    if saved and _still_holds(saved):
        report.detail(f"using the cached environment {_path_for(key)}")
        environment = saved.environment
    else:
        from nox_native.run import cache_miss

        trials = saved.passed_trials if saved else frozenset()
        environment = cache_miss.prepare(key, working_folder, selection, guess, extra_tools, trials)
    report.warn_once(*environment.warnings)
    return environment


def save(saved: CacheEntry) -> None:
    from nox_native.base import files
    from nox_native.store import ownership

    fields = {**vars(saved), "environment": saved.environment.to_record()}
    try:
        # It holds the values of `[env]`, and some of the user's variables.
        files.write_atomically(_path_for(saved.key), marshal.dumps(fields), private=True)
        for path in ownership.cached_environments():  # earlier releases left them open to all
            files.make_private(path)
    except OSError as error:  # only speed is lost
        report.detail(f"the environment cannot be cached: {error}")


def forget(project_root: str) -> None:
    """Delete what a project could reuse, so that its next commands work everything out anew."""
    for path in _all_results():
        saved = _read(path)
        try:
            if saved and saved.environment.project_root == project_root:
                os.unlink(path)
        except OSError as error:
            report.detail(f"a cached environment cannot be deleted: {error}")


def _make_key(working_folder: str, request: tuple[object, ...]) -> Key:
    variables = activation.users_variables()
    cargo = programs.host_cargo() or ""
    cargo_is_on_path = os.path.dirname(cargo) in variables.get("PATH", "").split(os.pathsep)
    key: Key = {
        "the folder": working_folder,
        "the request": request,
        "nox-native": (_FORMAT, __file__),
        "Python": sys.version,
        "cargo": (cargo, cargo_is_on_path),
        "the NVIDIA driver": driver_stamp(),
    }
    for name in sorted(variables):
        if name in _VARIABLES or name.startswith(_VARIABLE_PREFIXES):
            key[name] = variables[name]
    return key


def _path_for(key: Key) -> str:
    # This hash needs no import. A collision costs only time, since the file holds its whole key.
    name = f"{int.from_bytes(ascii(key).encode()) % _LARGEST_32_BIT_PRIME:08x}"
    return os.path.join(_results_folder(), name)


def _results_folder() -> str:
    """Find `warm/` in the toolchain directory.

    This guesses platformdirs' answer to spare its import. A wrong guess harms nothing.
    """
    home = settings.chosen_home()
    if not home:
        if sys.platform == "win32":
            data = os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
        elif sys.platform == "darwin":
            data = os.environ.get("XDG_DATA_HOME") or "~/Library/Application Support"
        else:
            data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
        home = settings.default_home(os.path.join(os.path.expanduser(data), "nox-native"))
    return os.path.join(os.path.expanduser(home), "warm")


def _all_results() -> list[str]:
    folder = _results_folder()
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in names]


def _load(key: Key) -> "CacheEntry | None":
    path = _path_for(key)
    saved = _read(path)
    if saved is None or saved.key != key:
        if settings.verbose():
            report.detail(f"the cached environment is not used: {_why_none_matches(path, key)}")
        return None
    return saved


def _still_holds(saved: CacheEntry) -> bool:
    # Lock before checking, so that a tool that is found to be there also stays there.
    for usage_lock in saved.environment.usage_locks:
        file_locks.hold_shared(usage_lock)
    if change := _first_change(saved):
        report.detail(f"the cached environment is not used: {change}")
    return not change


def _first_change(saved: CacheEntry) -> str:
    for file, saved_stamp in saved.stamps.items():
        if stamp(file) != saved_stamp:
            return f"{file} has changed"
    variables = activation.users_variables()
    for name, value in saved.environment.variables_read.items():
        if variables.get(name, "") != value:
            return f"{name} changed"
    for name, found in saved.environment.programs_found.items():
        if (programs.find(name, variables.get("PATH", "")) or "") != found:
            return f"PATH leads to another {name}"
    return ""


def _read(path: str) -> "CacheEntry | None":
    try:
        with open(path, "rb") as file:
            fields = marshal.loads(file.read())
        fields["environment"] = Environment.from_record(fields["environment"])
        return CacheEntry(**fields)
    except (OSError, EOFError, ValueError, TypeError, KeyError):
        return None


def _why_none_matches(path: str, key: Key) -> str:
    """Compare the key with that of the latest result for the same folder and flags."""
    if os.path.exists(path) and _read(path) is None:
        return f"{path} is damaged"
    for other in sorted(_all_results(), key=lambda other: stamp(other) or (), reverse=True):
        saved = _read(other)
        if saved and all(
            saved.key.get(name) == key[name] for name in ("the folder", "the request")
        ):
            changed = [name for name in saved.key | key if saved.key.get(name) != key.get(name)]
            return f"{', '.join(changed)} changed"
    return "there is none for this folder and these flags"
