"""Findings and checklists as text for people."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from nox_native.diagnose.codes import shareable
from nox_native.model.findings import Finding

_ORDER = ("error", "warning", "info")
_MARKS = {"error": "FAIL", "warning": "warn", "info": " ok "}


@dataclass(frozen=True)
class Check:
    """One line of the checklist: what was looked at, what was seen, and what is wrong with it."""

    subject: str
    evidence: str = ""
    findings: tuple[Finding, ...] = ()


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """Without repeats. Several checks may each notice that there is no driver; the gravest speaks for all."""
    ordered = sorted(dict.fromkeys(findings), key=lambda each: _ORDER.index(each.severity))
    repeats = [each for each in ordered if each.code == "driver-missing"][1:]
    return [each for each in ordered if each not in repeats]


def render(findings: Iterable[Finding]) -> str:
    lines = []
    for each in worst_first(findings):
        lines.append(f"{each.severity}[{each.code}]: " + each.message.replace("\n", "\n    "))
        if each.fix:
            lines.append(f"  fix: {each.fix}")
    return "\n".join(lines)


def checklist(checks: Iterable[Check]) -> str:
    rows = list(checks)
    width = max((len(row.subject) for row in rows), default=0)
    lines = []
    for row in rows:
        mark = _MARKS[next((each.severity for each in worst_first(row.findings)), "info")]
        evidence = row.evidence.replace("\n", "\n" + " " * (width + 9))
        lines.append(f"[{mark}] {row.subject:<{width}}  {evidence}".rstrip())
    return shareable("\n".join(lines))


def summary(findings: Iterable[Finding]) -> str:
    severities = [each.severity for each in worst_first(findings)]
    counts = {name: severities.count(name) for name in _ORDER[:2] if name in severities}
    return (
        ", ".join(f"{n} {name}{'s' * (n > 1)}" for name, n in counts.items()) or "no problem found"
    )
