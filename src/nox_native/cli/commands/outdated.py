"""Show what the lock file holds, and what `lock --update` would take. Changes nothing."""

import json
import os

from msgspec.structs import asdict

from nox_native.base import report
from nox_native.cli import here, options
from nox_native.plan import updates
from nox_native.run import pipeline


def main(arguments: list[str]) -> int:
    parser = options.plain_parser("outdated", __doc__)
    parser.add_argument("--json", action="store_true", help="print for programs")
    given = parser.parse_args(arguments)
    os.environ["NOX_NATIVE_LOCKED"] = "0"  # that guards the lock file, which this leaves alone
    changes = updates.between(pipeline.preview_update(here.project()))
    if given.json:
        report.show(json.dumps({"version": 1, "outdated": list(map(asdict, changes))}, indent=2))
        return 0

    platforms: dict[str, list[str]] = {}
    for change in changes:
        lines = [f"{change.name} {change.locked or 'none'} -> {change.latest or 'none'} ({{}})"]
        lines += [f"  {one.name} {one.locked} -> {one.latest}" for one in change.packages]
        platforms.setdefault("\n".join(lines), []).append(change.platform)
    for text, names in platforms.items():
        report.show(text.replace("{}", ", ".join(dict.fromkeys(names)), 1))
    report.say("`nox -s lock -- --update` takes these" if changes else "nothing is outdated")
    return 0
