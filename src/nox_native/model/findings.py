"""The results of checking a machine: findings, and the lines of a checklist."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from nox_native.base.report import redact

Severity = Literal["error", "warning", "info"]


class Finding(Struct, frozen=True):
    """One problem and its fix. The fields are those that `--json` promises."""

    code: str
    severity: Severity
    message: str
    fix: str = ""


class Check(Struct, frozen=True):
    """One line of a checklist, in `doctor` or `setup-windows`."""

    subject: str
    evidence: str = ""
    """What was seen."""
    findings: tuple[Finding, ...] = ()
    change: Literal["", "done", "would do"] = ""
    """Set if we changed something to put it right, or would have but for `--dry-run`."""
    details: tuple[str, ...] = ()
    """Further lines of evidence, such as what a library imports."""

    @staticmethod
    def failed(subject: str, finding: Finding) -> Check:
        """Make a line whose evidence is its one finding."""
        return Check(subject, finding.message, (finding,))

    @property
    def state(self) -> str:
        if self.findings:
            return "needs you"
        return self.change or "already fine"

    @property
    def fix(self) -> str:
        return self.findings[0].fix if self.findings else ""


def errors_in(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


def to_json(findings: Iterable[Finding]) -> str:
    rows = []
    for finding in findings:
        rows.append({key: redact(value) for key, value in asdict(finding).items()})
    return json.dumps({"version": 1, "findings": rows}, indent=2)
