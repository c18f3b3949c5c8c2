"""The names by which rustup knows Rust's releases, such as "1.95" or "nightly-2026-01-01"."""

from __future__ import annotations

import re

_NUMBER = r"\d+(?:\.\d+)+"
_NAME = re.compile(
    rf"(?P<channel>stable|beta|nightly|{_NUMBER}(?:-beta(?:\.\d+)?)?)"
    r"(?:-(?P<date>\d{4}-\d\d-\d\d))?(?:-(?P<host>[a-z]\w*-[\w.-]+))?"
)


def without_host(name: str) -> str:
    """Drop the triple from a toolchain's name. Returns "" for a name of the user's own making."""
    match = _NAME.fullmatch(name)
    return "-".join(filter(None, match.group("channel", "date"))) if match else ""


def is_channel(name: str) -> bool:
    """Tell whether a name stands for something else than a stable release by its number."""
    return name == without_host(name) and not re.fullmatch(f"|stable|{_NUMBER}", name)


def split(name: str) -> tuple[str, str]:
    """Return a name's channel, and its date or ""."""
    match = _NAME.fullmatch(name)
    return (match["channel"], match["date"] or "") if match else (name, "")


def is_version(text: str) -> bool:
    """Tell whether this is how a release calls itself, as in "1.97.0-nightly"."""
    return bool(re.fullmatch(rf"{_NUMBER}(-[a-z]+(\.\d+)?)?", text))
