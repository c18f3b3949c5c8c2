"""One cache folder: whether it may be emptied, its record and its lock. Imported on a cache hit.

All three are kept by the folder's real path, in one place for each user. So every checkout and
every toolchain directory sees the same ones, and no repository can supply them.
"""

import os
import zlib

from nox_native.base.errors import UsageError
from nox_native.engine_cache import fingerprint, folder_identity
from nox_native.engine_cache.fingerprint import Fingerprint

_LONGEST_RECORD = 200_000_000  # the same as `limits.RECORD_BYTES`
_CLAIM_HEADER = b"nox-native may empty 2\n"
_PATH_CLAIM_HEADER = b"nox-native may empty 1\n"
"""Version 1 names a path, but not which folder was there. It counts only in the user's cache."""


class CacheFolder:
    def __init__(self, path: str, protected: dict[str, str], *, built_in: bool) -> None:
        """Refuse a folder that nobody may empty. `protected` is from `caches.protected_folders`."""
        self.path = os.path.realpath(path)
        _refuse_unsafe(path, self.path, protected)

        path_bytes = os.fsencode(os.path.normcase(self.path))
        name = f"{zlib.crc32(path_bytes):08x}{zlib.crc32(path_bytes[::-1]):08x}"
        stem = os.path.join(protected["record"], name)
        self.lock_path = stem + ".lock"
        self._record_path = stem + ".fingerprint"
        self._claim_path = stem + ".owned"
        self._path_bytes = path_bytes
        self._protected = protected

        # Where a built-in name is a link, it leads to someone's own folder.
        unfollowed = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        self._built_in = built_in and os.path.normcase(unfollowed) == os.path.normcase(self.path)

    def is_empty(self) -> bool:
        try:
            with os.scandir(self.path) as entries:
                return next(entries, None) is None
        except FileNotFoundError:
            return True

    def is_ours(self) -> bool:
        """Tell whether this very folder may be emptied."""
        if self._built_in:
            return True
        claim = _read(self._claim_path)
        if claim == _PATH_CLAIM_HEADER + self._path_bytes:
            return self._is_inside("user cache")
        try:
            return claim == self._make_claim()
        except FileNotFoundError:
            return False

    def check_ours(self) -> None:
        """Refuse a folder that holds files which we may not delete."""
        if self.is_ours() or self.is_empty():
            return
        if self.is_ours():  # another run claimed and filled it between those two looks
            return
        why = "had files in it before nox-native first saw it"
        if not self.may_be_claimed_unasked():
            why = "is outside the project and your cache folder"
        problem = f"the engine cache {self.path} {why}, so it is not emptied"
        raise UsageError(problem, self.how_to_adopt)

    @property
    def how_to_adopt(self) -> str:
        command = f'nox -s clean-engines -- --adopt "{self.path}"'
        return f"if all that is in it may be deleted, run `{command}` once"

    def may_be_claimed_unasked(self) -> bool:
        """Tell whether the folder is where a committed configuration may put a cache."""
        if self._is_inside("user cache"):
            return True
        project, home = (os.path.realpath(self._protected[name]) for name in ("project", "home"))
        is_in_git_folder = contains(os.path.join(project, ".git"), self.path)
        return self._is_inside("project") and not contains(project, home) and not is_in_git_folder

    def claim_if_unused(self) -> None:
        """Claim an absent or empty folder, where that is allowed."""
        if self.is_ours() or not self.is_empty() or not self.may_be_claimed_unasked():
            return
        try:
            self.claim()
        except OSError:
            return  # as in a read-only checkout; a claim is needed only once there are files

    def claim(self) -> None:
        """Record that the folder may be emptied, creating it if need be."""
        if not self._built_in:
            os.makedirs(self.path, exist_ok=True)
            folder_identity.mark(self.path)
            _write(self._claim_path, self._make_claim())

    def _make_claim(self) -> bytes:
        return _CLAIM_HEADER + folder_identity.read(self.path) + b"\n" + self._path_bytes

    def _is_inside(self, name: str) -> bool:
        return contains(os.path.realpath(self._protected[name]), self.path)

    def read_record(self) -> "Fingerprint | None":
        """Return what the folder was filled under: {} with no record, None with a damaged one."""
        data = _read(self._record_path)
        return {} if data is None else fingerprint.decode(data)

    def write_record(self, parts: Fingerprint) -> None:
        _write(self._record_path, fingerprint.encode(parts))

    def why_stale(self, now: Fingerprint) -> list[str]:
        """List the reasons not to trust the folder's contents. Empty if they are fresh."""
        recorded = self.read_record()
        if recorded is None:
            return ["its record is damaged"]
        if not recorded:
            return ["there is no record of what filled it"]
        return fingerprint.changes(recorded, fingerprint.carry_over(recorded, now))


def contains(outer: str, inner: str) -> bool:
    """Tell whether one real path is, or is a parent of, another."""
    outer, inner = os.path.normcase(outer), os.path.normcase(inner)
    if os.path.join(inner, "").startswith(os.path.join(outer, "")):
        return True
    # macOS ignores case, and a folder can be mounted twice.
    start, rest = inner[: len(outer)], inner[len(outer) :]
    try:
        return os.path.samefile(outer, start) and (not rest or rest.startswith(os.sep))
    except OSError:
        return False


def _refuse_unsafe(written: str, real: str, protected: dict[str, str]) -> None:
    if problem := _why_unsafe(real, protected):
        shown = real if real == written else f"{written}, which leads to {real},"
        raise UsageError(
            f"refusing to treat {shown} as an engine cache: it {problem}",
            "under `dirs` in [[engine-cache]], name a folder that holds nothing but engines",
        )


def _why_unsafe(path: str, protected: dict[str, str]) -> str:
    if os.path.dirname(path) == path:
        return "is the root of a filesystem"
    if os.path.exists(path) and not os.path.isdir(path):
        return "is not a folder"
    for name, written in protected.items():
        folder = os.path.realpath(written)
        if contains(path, folder):
            verb = "is" if len(path) == len(folder) else "holds"
            return f"{verb} the {name} folder"
        if name in ("toolchain", "record") and contains(folder, path):
            return f"is inside the {name} folder"
    return ""


def _read(path: str) -> "bytes | None":
    try:
        with open(path, "rb") as file:
            return file.read(_LONGEST_RECORD)  # a longer one then counts as damaged
    except FileNotFoundError:
        return None


def _write(path: str, data: bytes) -> None:
    from nox_native.base.files import write_atomically

    write_atomically(path, data)
