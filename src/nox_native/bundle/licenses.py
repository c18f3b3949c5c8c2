"""Ship the licences' texts, and point out the terms that ask more of whoever passes them on."""

from __future__ import annotations

import re
import shutil
from pathlib import Path

from nox_native.base import report
from nox_native.bundle.origins import Origin

MISSING = "MISSING.txt"
_COPYLEFT = re.compile(r"GPL|\b(MPL|EPL|CPL|CDDL|EUPL|OSL|SSPL|CECILL|CC-BY-SA|Sleepycat)", re.I)


def write(origins: list[Origin], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for origin in origins:
        for name, path in origin.texts.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / name)
    missing = sorted((one for one in origins if not one.texts and not one.is_users), key=str)
    if missing:
        lines = ["No licence text was found for these:", *map(_with_license, missing)]
        (folder / MISSING).write_bytes("\n".join([*lines, ""]).encode())
        names = ", ".join(origin.name for origin in missing)
        report.warn(f"no licence text was found for {names}; licenses/{MISSING} lists them")


def point_out(origins: list[Origin]) -> None:
    others = sorted((origin for origin in origins if not origin.is_users), key=str)
    if copyleft := [origin for origin in others if is_copyleft(origin.license)]:
        report.say(
            "\n  ".join(["these are under copyleft licences:", *map(_with_license, copyleft)])
        )
    if proprietary := [origin for origin in others if origin.is_proprietary]:
        report.say(
            "\n  ".join(
                ["these are under their makers' own terms:", *map(_with_license, proprietary)]
            )
        )


def is_copyleft(license: str) -> bool:
    """Tell whether no choice among a licence's alternatives avoids copyleft."""
    while inner := re.search(r"\(([^()]*)\)", license):
        verdict = "GPL" if is_copyleft(inner[1]) else "MIT"
        license = license[: inner.start()] + verdict + license[inner.end() :]
    return all(_COPYLEFT.search(choice) for choice in license.split(" OR "))


def _with_license(origin: Origin) -> str:
    return f"{origin} ({origin.license or 'licence unknown'})"
