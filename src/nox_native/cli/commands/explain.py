"""Name the cause of a failed build or run."""

from __future__ import annotations

import os
import sys

from nox_native.base import patience, report
from nox_native.base.errors import UsageError
from nox_native.cli import options
from nox_native.diagnose import render
from nox_native.diagnose.explain.logs import explain_file
from nox_native.host import activation
from nox_native.model.findings import Finding, to_json


def main(arguments: list[str]) -> int:
    parser = options.plain_parser("explain", __doc__)
    parser.add_argument(
        "log", nargs="?", default="-", metavar="LOG", help="a saved log (default: standard input)"
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    given = parser.parse_args(arguments)
    with patience.announce_if_slow("reading the log"):
        findings = _explain_standard_input() if given.log == "-" else _explain_path(given.log)
    if given.json:
        print(to_json(render.worst_first(findings)))
    elif findings:
        report.show(f"{render.render(findings)}\n\n{render.summary(findings)}")
    else:
        report.say("no known native build or load failure is in this log")
    return 0  # the failure is the log's; explaining it worked


def _explain_path(path: str) -> list[Finding]:
    try:
        with open(path, "rb") as file:
            return explain_file(file)
    except OSError as error:
        problem = f"cannot read {path}: {error.strerror}"
        raise UsageError(problem, "name a file that holds the log") from None


def _explain_standard_input() -> list[Finding]:
    if sys.stdin is None or sys.stdin.isatty():
        fix = "name a file, or pipe one in: `cargo build 2>&1 | nox-native explain`"
        raise UsageError("no log was given", fix)
    # A saved log may be from anywhere. One that is piped in an activated shell had the toolchain.
    return explain_file(sys.stdin.buffer, in_session=activation.VARIABLE in os.environ)
