"""What a check found, in the shape that `--json` promises."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Literal

from nox_native.base.report import redact

Severity = Literal["error", "warning", "info"]


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    message: str
    fix: str = ""


def has_error(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)


def to_json(findings: Iterable[Finding]) -> str:
    rows = [{key: redact(value) for key, value in asdict(finding).items()} for finding in findings]
    return json.dumps({"version": 1, "findings": rows}, indent=2)
