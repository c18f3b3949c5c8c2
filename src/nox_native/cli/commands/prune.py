"""Free the tools that no project has used lately. A tool that a running command holds stays."""

import argparse
import re

from nox_native.base import report
from nox_native.cli import options
from nox_native.store.prune import prune

_DAY = 86400
_SECONDS_PER_UNIT = {"s": 1, "m": 60, "h": 3600, "d": _DAY, "": _DAY, "w": 7 * _DAY}


def main(arguments: list[str]) -> int:
    parser = options.plain_parser("prune", __doc__)
    parser.add_argument(
        "--older-than",
        type=_parse_duration,
        default="30d",
        metavar="TIME",
        help="unused for this long: 12h, 30d (default), 2w",
    )
    parser.add_argument("--dry-run", action="store_true", help="only say what would go")
    given = parser.parse_args(arguments)
    removed, freed = ("would remove", "would free") if given.dry_run else ("removed", "freed")
    total_size = 0
    for verdict in prune(given.older_than, dry_run=given.dry_run):
        if verdict.kept_because:
            report.show(f"kept {verdict.path.name}: {verdict.kept_because}")
        else:
            total_size += verdict.size
            report.show(f"{removed} {verdict.path.name}, {report.size(verdict.size)}")
    days = given.older_than / _DAY
    report.say(f"{freed} {report.size(total_size)} of tools unused for {days:g} days")
    return 0


def _parse_duration(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw]?)", text)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time; write, say, 12h, 30d or 2w")
    return float(match[1]) * _SECONDS_PER_UNIT[match[2]]
