"""Say which process holds the file behind an "Access is denied". Nothing is ever killed."""

from __future__ import annotations

import os
import re

from nox_native.model.findings import Finding
from nox_native.windows import system

_REFUSAL = re.compile(
    r"failed to (remove|write|link|copy|rename)|LNK1104|LNK1168|LNK1201|os error (5|32)\b"
)
_QUOTED_PATH = re.compile(r"`([^`]+)`|'([^']+)'|([A-Za-z]:\\.+?\.(?:exe|dll|pdb))\b")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_MOST_FILES = 8


def named_in(output: str) -> list[str]:
    """List the paths that cargo or a linker says it could not replace."""
    paths = []
    for line in _COLOUR.sub("", output).splitlines():
        if _REFUSAL.search(line):
            paths += [match[match.lastindex or 0] for match in _QUOTED_PATH.finditer(line)]
    return list(dict.fromkeys(paths))


def findings(paths: list[str]) -> list[Finding]:
    """Name the processes that hold each of these files."""
    existing = [os.path.abspath(path) for path in paths if os.path.isfile(path)]
    found = []
    for path in existing[:_MOST_FILES]:
        holders = system.holders(path)
        if not holders:
            continue
        names = ", ".join(f"{name} (process {pid})" for pid, name in holders.items())
        pids = " ".join(f"/PID {pid}" for pid in holders)
        fix = f"close it, or: taskkill /F {pids}"
        found.append(Finding("file-locked", "error", f"{path} is held by {names}", fix))
    return found
