"""Free the tools that no project has used lately. A tool that a running command holds always stays."""

import argparse
import re

from nox_native.base import report, settings
from nox_native.cli import options
from nox_native.store.prune import prune

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "": 86400, "w": 7 * 86400}


def main(arguments: list[str]) -> int:
    parser = options.parser("prune", __doc__, selects=False)
    parser.add_argument(
        "--older-than",
        type=_duration,
        default="30d",
        metavar="TIME",
        help="unused for this long: 12h, 30d (default), 2w",
    )
    parser.add_argument("--dry-run", action="store_true", help="only say what would go")
    given = parser.parse_args(arguments)
    freed = 0
    for verdict in prune(settings.home(), given.older_than, dry_run=given.dry_run):
        if verdict.kept_because:
            report.show(f"kept {verdict.path.name}: {verdict.kept_because}")
        else:
            freed += verdict.size
            report.show(
                f"{'would remove' if given.dry_run else 'removed'} {verdict.path.name}, {report.size(verdict.size)}"
            )
    days = f"{given.older_than / 86400:g}"
    report.say(
        f"{'would free' if given.dry_run else 'freed'} {report.size(freed)} of tools unused for {days} days"
    )
    return 0


def _duration(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw]?)", text)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time; write, say, 12h, 30d or 2w")
    return float(match[1]) * _SECONDS[match[2]]
