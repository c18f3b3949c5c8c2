"""Run `doctor`, and turn its findings into annotations and a job summary."""

from __future__ import annotations

import html
import json
import re
import sys

import msgspec

from nox_native.base import processes
from nox_native.base.errors import NoxNativeError
from nox_native.cli.github import runner
from nox_native.diagnose.render import summary, worst_first
from nox_native.model.findings import Finding

_LEVELS = {"error": "error", "warning": "warning", "info": "notice"}


def main(arguments: list[str]) -> int:
    """Report what doctor finds with `arguments`. Findings do not fail the step."""
    doctor = processes.capture(
        [sys.executable, "-P", "-m", "nox_native", "doctor", "--json", *arguments]
    )
    sys.stderr.write(doctor.errors)
    findings = worst_first(parse(doctor.output))
    for finding in findings:
        sys.stdout.buffer.write(f"{annotation(finding)}\n".encode(errors="replace"))
    runner.append("GITHUB_STEP_SUMMARY", job_summary(findings))
    return 0


def parse(data: str) -> list[Finding]:
    try:
        return msgspec.convert(json.loads(data)["findings"], list[Finding])
    except (ValueError, KeyError, TypeError, msgspec.ValidationError):
        problem = "the input is not a report of `nox-native doctor --json`"
        raise NoxNativeError(problem, "see doctor's own message above") from None


def annotation(finding: Finding) -> str:
    """Format a finding as exactly one line, so that no message can pass for a command."""
    text = f"{finding.message}\nfix: {finding.fix}" if finding.fix else finding.message
    title = _percent_encode(finding.code, "%\r\n:,")
    message = _percent_encode(text, "%\r\n")
    return f"::{_LEVELS[finding.severity]} title={title}::{message}"


def job_summary(findings: list[Finding]) -> str:
    lines = [f"### nox-native doctor: {summary(findings)}", ""]
    if findings:
        lines += ["| Severity | Code | Finding | Fix |", "|---|---|---|---|"]
        for finding in findings:
            cells = (finding.severity, finding.code, finding.message, finding.fix)
            lines.append(f"| {' | '.join(_table_cell(cell) for cell in cells)} |")
        lines.append("")
    return "\n".join(lines) + "\n"


def _percent_encode(text: str, characters: str) -> str:
    return re.sub(f"[{characters}]", lambda match: f"%{ord(match[0]):02X}", text)


def _table_cell(text: str) -> str:
    """Escape text so that Markdown shows it as it is, in one cell."""
    text = html.escape(text, quote=False)
    text = re.sub(r"[\\`*_\[\]|~$]", lambda match: f"&#{ord(match[0])};", text)
    return re.sub(r"\r\n?|\n", "<br>", text)
