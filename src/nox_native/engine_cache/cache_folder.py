"""One cache folder: whether it may be emptied, and its record and lock. On the warm path.

All three are kept by the folder's real path, in one place per user, so every checkout and every toolchain directory
sees the same ones and no repository can supply them.
"""

import os
import zlib

from nox_native.base.errors import UsageError
from nox_native.engine_cache import fingerprint
from nox_native.engine_cache.fingerprint import Fingerprint

_OWNED = b"nox-native may empty 1\n"


class Folder:
    def __init__(self, path: str, places: dict[str, str], *, built_in: bool) -> None:
        """Refuses a folder that no one may empty. `places` is what `caches.places` returns."""
        self.path = os.path.realpath(path)
        _refuse_unsafe(path, self.path, places)
        real = os.fsencode(os.path.normcase(self.path))
        stem = os.path.join(places["record"], f"{zlib.crc32(real):08x}{zlib.crc32(real[::-1]):08x}")
        self.lock_path, self._record, self._owned = (
            stem + ".lock",
            stem + ".fingerprint",
            stem + ".owned",
        )
        self._claim = _OWNED + real
        # Where a built-in name is a link, what it leads to is someone's own folder.
        unlinked = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        self._built_in = built_in and os.path.normcase(unlinked) == os.path.normcase(self.path)

    def is_empty(self) -> bool:
        try:
            with os.scandir(self.path) as entries:
                return next(entries, None) is None
        except FileNotFoundError:
            return True

    def is_ours(self) -> bool:
        return self._built_in or _read(self._owned) == self._claim

    def check_ours(self) -> None:
        """Changes nothing. An empty folder passes, since `adopt` may take it unasked."""
        if not (
            self.is_ours() or self.is_empty() or self.is_ours()
        ):  # another run may just have claimed and filled it
            raise UsageError(
                f"the engine cache {self.path} had files in it before nox-native first saw it, so it is not emptied",
                f'if all of them may be deleted, run `nox -s clean-engines -- --adopt "{self.path}"` once',
            )

    def adopt(self) -> None:
        if not self.is_ours():
            _write(self._owned, self._claim)

    def recorded(self) -> "Fingerprint | None":
        """Empty if there is no record; None if it is damaged."""
        data = _read(self._record)
        return {} if data is None else fingerprint.decode(data)

    def record(self, parts: Fingerprint) -> None:
        _write(self._record, fingerprint.encode(parts))

    def staleness(self, now: Fingerprint) -> list[str]:
        """Why the record does not vouch for the folder. Empty if it does."""
        recorded = self.recorded()
        if not recorded:
            return [
                "its record is damaged"
                if recorded is None
                else "there is no record of what filled it"
            ]
        return fingerprint.changes(recorded, fingerprint.carried_over(recorded, now))


def holds(outer: str, inner: str) -> bool:
    """Whether one real path is, or is a parent of, another."""
    outer, inner = os.path.normcase(outer), os.path.normcase(inner)
    if os.path.join(inner, "").startswith(os.path.join(outer, "")):
        return True
    try:  # macOS ignores case, and a folder can be mounted twice
        return os.path.samefile(outer, inner[: len(outer)]) and inner[
            len(outer) : len(outer) + 1
        ] in ("", os.sep)
    except OSError:
        return False


def _refuse_unsafe(given: str, real: str, places: dict[str, str]) -> None:
    problem = ""
    if os.path.dirname(real) == real:
        problem = "is the root of a filesystem"
    elif os.path.exists(real) and not os.path.isdir(real):
        problem = "is not a folder"
    for name, place in places.items():
        place = os.path.realpath(place)
        if holds(real, place):
            problem = problem or f"{'is' if len(real) == len(place) else 'holds'} the {name} folder"
        elif name in ("toolchain", "record") and holds(place, real):
            problem = problem or f"is inside the {name} folder"
    if problem:
        shown = real if real == given else f"{given}, which leads to {real},"
        raise UsageError(
            f"refusing to treat {shown} as an engine cache: it {problem}",
            "under `dirs` in [[engine-cache]], name a folder that holds nothing but engines",
        )


def _read(path: str) -> "bytes | None":
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None


def _write(path: str, data: bytes) -> None:
    from pathlib import Path

    from nox_native.base.files import write_atomically

    write_atomically(Path(path), data)
