"""Turn the findings of `doctor --json` or `explain --json` into annotations and a job summary."""

from __future__ import annotations

import html
import json
import re
import sys

from nox_native.base.errors import NoxNativeError
from nox_native.cli.github import runner
from nox_native.diagnose.render import summary, worst_first
from nox_native.model.findings import Finding

_LEVELS = {"error": "error", "warning": "warning", "info": "notice"}


def main(_: list[str]) -> int:
    findings = worst_first(parse(sys.stdin.buffer.read()))
    sys.stdout.buffer.write(
        "".join(annotation(each) + "\n" for each in findings).encode(errors="replace")
    )
    runner.append("GITHUB_STEP_SUMMARY", job_summary(findings))
    return 0


def parse(data: bytes) -> list[Finding]:
    try:
        rows = json.loads(data)["findings"]
        findings = [
            Finding(str(row["code"]), row["severity"], str(row["message"]), str(row["fix"]))
            for row in rows
        ]
        if all(each.severity in _LEVELS for each in findings):
            return findings
    except (ValueError, KeyError, TypeError):
        pass
    raise NoxNativeError(
        "the input is not a report of `nox-native doctor --json`", "see doctor's own message above"
    )


def annotation(finding: Finding) -> str:
    """One line, whatever the text holds, so that no message can pass for a command to the runner."""
    text = finding.message + (f"\nfix: {finding.fix}" if finding.fix else "")
    return f"::{_LEVELS[finding.severity]} title={_escaped(finding.code, ':,')}::{_escaped(text)}"


def job_summary(findings: list[Finding]) -> str:
    rows = [
        f"| {' | '.join(map(_cell, (f.severity, f.code, f.message, f.fix)))} |" for f in findings
    ]
    table = ["| Severity | Code | Finding | Fix |", "|---|---|---|---|", *rows, ""] if rows else []
    return "\n".join([f"### nox-native doctor: {summary(findings)}", "", *table, ""])


def _escaped(text: str, more: str = "") -> str:
    return re.sub(f"[%\r\n{more}]", lambda match: f"%{ord(match[0]):02X}", text)


def _cell(text: str) -> str:
    inert = re.sub(
        r"[\\`*_\[\]|~$]", lambda match: f"&#{ord(match[0])};", html.escape(text, quote=False)
    )
    return re.sub(r"\r\n?|\n", "<br>", inert)
