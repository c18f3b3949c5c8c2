"""What a cache's engines were built under, as text and as a list of differences. On the warm path."""

import zlib

Fingerprint = dict[str, str]
"""A value by the name of each part. Watched files are named FILE + their relative path."""

FILE = "file "
UNFINISHED = {"emptying": "unfinished"}
"""Recorded while a cache is emptied, so that an interrupted or failed attempt leaves it stale."""
_HEADER = "nox-native engine cache 1"
_MOST_NAMED = 3


def encode(parts: Fingerprint) -> bytes:
    body = "".join(f"{name}\t{value}\n" for name, value in parts.items()).encode()
    return _header(body) + b"\n" + body


def decode(data: bytes) -> "Fingerprint | None":
    """None for a record that is damaged, or in another format."""
    header, _, body = data.partition(b"\n")
    if header != _header(body):
        return None
    return dict(line.split("\t") for line in body.decode().split("\n")[:-1])


def plain(text: str) -> str:
    """Text that is safe as a name or a value."""
    return text if text.isprintable() else ascii(text)


def carried_over(recorded: Fingerprint, now: Fingerprint) -> Fingerprint:
    """A run whose features leave out a library or a crate builds nothing with it, so it has no say about that part."""
    if recorded == UNFINISHED:
        return now
    return {
        name: value
        for name, value in recorded.items()
        if name not in now and not name.startswith(FILE)
    } | now


def changes(recorded: Fingerprint, now: Fingerprint) -> list[str]:
    """Why a cache filled under `recorded` is of no use now. Empty if it is."""
    if recorded == now:
        return []
    if recorded == UNFINISHED:
        return ["the last attempt to empty it did not finish"]
    said = [
        f"{name} changed from {recorded.get(name, 'none')} to {value}"
        for name, value in now.items()
        if not name.startswith(FILE) and recorded.get(name) != value
    ]
    files = [
        f"{name.removeprefix(FILE)} {'is new' if name not in recorded else 'changed' if name in now else 'is gone'}"
        for name in sorted(recorded.keys() | now.keys())
        if name.startswith(FILE) and recorded.get(name) != now.get(name)
    ]
    more = len(files) - _MOST_NAMED
    return [
        *said,
        *files[:_MOST_NAMED],
        *([f"and {more} more of the watched files"] if more > 0 else []),
    ]


def _header(body: bytes) -> bytes:
    return f"{_HEADER} {zlib.crc32(body):08x}".encode()
