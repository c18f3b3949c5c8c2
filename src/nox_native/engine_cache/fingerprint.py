"""What a cache's engines were built under: its stored form, and how two differ.

Imported on a cache hit.
"""

import zlib

Fingerprint = dict[str, str]
"""The value of each part, by its name. A watched file is named FILE_PREFIX + its relative path."""

FILE_PREFIX = "file "
UNFINISHED = {"emptying": "unfinished"}
"""Recorded while a cache is being emptied, so that a failed attempt leaves it stale."""
_HEADER = "nox-native engine cache 1"
_MOST_FILES_NAMED = 3


def encode(parts: Fingerprint) -> bytes:
    body = "".join(f"{name}\t{value}\n" for name, value in parts.items()).encode()
    return _header(body) + b"\n" + body


def decode(data: bytes) -> "Fingerprint | None":
    """Parse a record. Returns None for one that is damaged, or in another format."""
    header, _, body = data.partition(b"\n")
    if header != _header(body):
        return None
    lines = body.decode().split("\n")[:-1]
    return dict(line.split("\t") for line in lines)


def printable(text: str) -> str:
    """Escape text that holds a tab or a line end, so that it can be a name or a value."""
    return text if text.isprintable() else ascii(text)


def carry_over(recorded: Fingerprint, now: Fingerprint) -> Fingerprint:
    """Add to `now` the recorded libraries and crates that this run does not use.

    A run whose features leave one out builds nothing with it, so that is not a change.
    """
    if recorded == UNFINISHED:
        return now
    unused = {}
    for name, value in recorded.items():
        if name not in now and not name.startswith(FILE_PREFIX):
            unused[name] = value
    return unused | now


def changes(recorded: Fingerprint, now: Fingerprint) -> list[str]:
    """Describe why a cache that was filled under `recorded` is of no use now."""
    if recorded == now:
        return []
    if recorded == UNFINISHED:
        return ["the last attempt to empty it did not finish"]
    reasons = []
    for name, value in now.items():
        if not name.startswith(FILE_PREFIX) and recorded.get(name) != value:
            reasons.append(f"{name} changed from {recorded.get(name, 'none')} to {value}")
    files = _changed_files(recorded, now)
    reasons += files[:_MOST_FILES_NAMED]
    if len(files) > _MOST_FILES_NAMED:
        reasons.append(f"and {len(files) - _MOST_FILES_NAMED} more of the watched files")
    return reasons


def _changed_files(recorded: Fingerprint, now: Fingerprint) -> list[str]:
    files = []
    for name in sorted(recorded.keys() | now.keys()):
        if not name.startswith(FILE_PREFIX) or recorded.get(name) == now.get(name):
            continue
        file = name.removeprefix(FILE_PREFIX)
        if name not in recorded:
            files.append(f"{file} is new")
        elif name not in now:
            files.append(f"{file} is gone")
        else:
            files.append(f"{file} changed")
    return files


def _header(body: bytes) -> bytes:
    return f"{_HEADER} {zlib.crc32(body):08x}".encode()
