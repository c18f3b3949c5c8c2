"""Findings for a probe that did not get its answer."""

from __future__ import annotations

from pathlib import Path

from nox_native.diagnose.codes import finding
from nox_native.diagnose.explain.logs import explain_lines
from nox_native.host.isolated import Outcome
from nox_native.model.findings import Finding, has_error

TIMEOUT = 60.0


def died(outcome: Outcome, doing: str, code: str) -> list[Finding]:
    """A crash or a hang, with whatever its last words explain."""
    lines = [
        line
        for line in outcome.output.splitlines()
        if line.strip() and not line.startswith("probe stage:")
    ]
    message = f"{doing} {outcome.failure}" + (f"\nlast output: {brief(lines[-1])}" if lines else "")
    return [*explain_lines(lines), finding(code, message)]


def explained(output: str, code: str, otherwise: str) -> tuple[Finding, ...]:
    """The causes that `output` shows; or, if we know none of them, one finding that quotes it."""
    causes = explain_lines(output.splitlines())
    return tuple(causes) if has_error(causes) else (finding(code, f"{otherwise}: {brief(output)}"),)


def not_loaded(library: Path, error: str) -> tuple[Finding, ...]:
    return explained(error, "library-init-failed", f"{library} did not load")


def brief(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 400 else f"{text[:120]} ... {text[-280:]}"
