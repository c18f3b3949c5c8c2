"""The warm path: with nothing changed, reuse the last result without cargo, the network or heavy imports."""

import marshal
import os
import sys
import zlib

from nox_native.base import mutex as locks
from nox_native.host.driver_stamp import driver_stamp
from nox_native.host.programs import host_cargo
from nox_native.model.edits import Edit, apply
from nox_native.project.selection import Selection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FORMAT = 1
_VARIABLES = (
    *(
        "NOX_NATIVE_HOME",
        "NOX_NATIVE_LOCKED",
        "NOX_NATIVE_OFFLINE",
        "RUSTUP_TOOLCHAIN",
        "RUSTFLAGS",
    ),
    *(
        "CARGO_HOME",
        "CARGO_BUILD_TARGET",
        "CARGO_TARGET_DIR",
        "CARGO_BUILD_TARGET_DIR",
        "HOME",
        "XDG_CACHE_HOME",
    ),
)


class Ready:
    """An installed toolchain and how to use it, in plain values that `marshal` can keep."""

    def __init__(
        self,
        *,
        root: str,
        store: str,
        edits: list[Edit],
        tools: dict[str, str],
        cargo_arguments: list[str],
        notes: "dict[str, Any]",
    ) -> None:
        self.root = root
        self.store = store
        """The folder that holds every installed tool."""
        self.edits = edits
        self.tools = tools
        """Each tool's folder, by the tool's name."""
        self.cargo_arguments = cargo_arguments
        """What the configuration adds to a cargo command: the manifest and default features."""
        self.notes = notes
        """What a stage must do before each run, by the stage's name."""

    def changes(self) -> "dict[str, str | None]":
        return apply(self.edits, dict(os.environ), self.store, windows=sys.platform == "win32")

    def environ(self) -> dict[str, str]:
        return {
            name: value
            for name, value in {**os.environ, **self.changes()}.items()
            if value is not None
        }


def prepare(selection: Selection, extra: tuple[str, ...] = ()) -> Ready:
    """The toolchain for a selection, plus the `extra` tools, installing what is missing."""
    cargo = host_cargo() or ""
    key = (
        *(_FORMAT, __file__, sys.version, os.getcwd(), selection.flags, selection.dev, extra),
        *(
            cargo,
            os.path.dirname(cargo) in os.environ.get("PATH", "").split(os.pathsep),
            driver_stamp(),
        ),
        [os.environ.get(name) for name in _VARIABLES],
    )
    path = os.path.join(_folder(), f"{zlib.crc32(ascii(key).encode()):08x}")
    ready = _load(path, key)
    if ready is None:
        from nox_native.run import pipeline

        ready, stamps = pipeline.prepare(selection, extra)
        if stamps:
            _save(path, (key, stamps, vars(ready)))
    return ready


def stamp(path: str) -> "tuple[int, int, int] | None":
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def _folder() -> str:
    """Where results are saved. This guesses platformdirs' answer to spare its import; a wrong guess harms nothing."""
    home = os.environ.get("NOX_NATIVE_HOME", "").strip('"')
    if not home:
        variable, usual = {
            "win32": ("LOCALAPPDATA", "~/AppData/Local"),
            "darwin": ("XDG_DATA_HOME", "~/Library/Application Support"),
        }.get(sys.platform, ("XDG_DATA_HOME", "~/.local/share"))
        home = os.path.join(os.environ.get(variable) or usual, "nox-native")
    return os.path.join(os.path.expanduser(home), "warm")


def _load(path: str, key: object) -> "Ready | None":
    try:
        with open(path, "rb") as file:
            saved_key, stamps, fields = marshal.loads(file.read())
        if saved_key != key:
            return None
        ready = Ready(**fields)
    except (OSError, EOFError, ValueError, TypeError):
        return None
    for root in ready.tools.values():  # lease first: a tool that is there after this stays there
        if root.startswith(ready.store):
            locks.lease(root)
    return ready if all(stamp(watched) == saved for watched, saved in stamps.items()) else None


def _save(path: str, result: "tuple[Any, ...]") -> None:
    import contextlib
    from pathlib import Path

    from nox_native.base.files import write_atomically

    with contextlib.suppress(OSError):  # only speed is lost
        write_atomically(Path(path), marshal.dumps(result))
