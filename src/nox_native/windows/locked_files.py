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
_MOST_FILES = 8


def named_in(output: str) -> list[str]:
    """The paths that cargo or a linker says it could not replace."""
    lines = [
        line
        for line in re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", output).splitlines()
        if _REFUSAL.search(line)
    ]
    return list(
        dict.fromkeys("".join(groups) for line in lines for groups in _QUOTED_PATH.findall(line))
    )


def findings(paths: list[str]) -> list[Finding]:
    found = []
    for path in [os.path.abspath(each) for each in paths if os.path.isfile(each)][:_MOST_FILES]:
        if holders := system.holders(path):
            who = ", ".join(f"{name} (process {process})" for process, name in holders.items())
            ids = " ".join(f"/PID {process}" for process in holders)
            found.append(
                Finding(
                    "file-locked",
                    "error",
                    f"{path} is held by {who}",
                    f"close it, or: taskkill /F {ids}",
                )
            )
    return found
