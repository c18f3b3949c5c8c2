"""Let a checkout borrow the saved result of a twin: another folder whose files say the same.

That spares a new checkout, or a branch that is checked out again, cargo and the planner's imports.
Files inside the project are compared by content, and all others by their stamps, as ever.
`run.lending` decides which results hold for a twin.
"""

import glob
import hashlib
import marshal
import os

from nox_native.base import report
from nox_native.host.stamps import stamp
from nox_native.run.environment import Environment
from nox_native.run.saved_result import TWIN_PREFIX, Key, SavedResult, results_folder

Content = bytes | list[str] | None
"""A file's hash, a folder's names, or None if there is neither."""

# These only spread the records over files. A record lists all that must be the same.
_TELLING_FILES = ("Cargo.toml", "Cargo.lock", "nox-native.toml", "nox-native.lock")


def record_of(saved: SavedResult, names_sought_above: list[str]) -> bytes | None:
    """Describe a result without its folder. Returns None if a file has changed since."""
    root = saved.environment.project_root
    inside, outside = {}, {}
    for path, saved_stamp in saved.stamps.items():
        if not f"{path}{os.sep}".startswith(f"{root}{os.sep}"):
            outside[path] = saved_stamp
            continue
        inside[path.removeprefix(root)] = _content(path)
        if stamp(path) != saved_stamp:
            return None
    record = {
        "key": _without_folder(saved.key),
        "inside": inside,
        "outside": outside,
        "sought above": names_sought_above,
        "found above": [path for path in _above(root, names_sought_above) if outside.get(path)],
        "probes": saved.probes,
        "environment": saved.environment.to_record(),
        "summary": saved.summary,
    }
    return marshal.dumps(record)


def find(key: Key, root: str) -> SavedResult | None:
    """Return a twin's result as this folder's. The caller checks it like any saved result."""
    path = path_for(key, root)
    try:
        with open(path, "rb") as file:
            record = marshal.loads(file.read())
        if record["key"] != _without_folder(key):
            return None
        stamps = {place: stamp(place) for place in _above(root, record["sought above"])}
        if [place for place in stamps if stamps[place]] != record["found above"]:
            report.detail("a twin's result is not used: the folders above it hold other settings")
            return None
        for ending, content in record["inside"].items():
            stamps[root + ending] = stamp(root + ending)  # first, so that no edit is missed
            if _content(root + ending) != content:
                report.detail(f"a twin's result is not used: {root}{ending} differs")
                return None
        moved = {**record["environment"], "project_root": root, "working_folder": root}
        environment = Environment.from_record(moved)
        stamps |= record["outside"]
        return SavedResult(key, stamps, record["probes"], environment, record["summary"])
    except (OSError, EOFError, ValueError, TypeError, KeyError):
        return None


def path_for(key: Key, root: str) -> str:
    return _start_of_paths(root) + _digest(ascii(_without_folder(key)))


def all_paths(root: str) -> list[str]:
    """List the records that a folder might borrow, for any request."""
    return glob.glob(glob.escape(_start_of_paths(root)) + "*")


def _start_of_paths(root: str) -> str:
    contents = [_content(os.path.join(root, name)) for name in _TELLING_FILES]
    return os.path.join(results_folder(), f"{TWIN_PREFIX}{_digest(ascii(contents))}-")


def _without_folder(key: Key) -> Key:
    return {name: value for name, value in key.items() if name != "the folder"}


def _above(root: str, names: list[str]) -> list[str]:
    """List where each name would be in each folder above `root`, nearest first."""
    paths = []
    folder = root
    while folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
        paths += [os.path.join(folder, name) for name in names]
    return paths


def _content(path: str) -> Content:
    try:
        if os.path.isdir(path):
            return sorted(os.listdir(path))
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError:
        return None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
