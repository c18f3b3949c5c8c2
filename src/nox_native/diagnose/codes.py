"""Make findings whose codes are all in one documented table."""

from __future__ import annotations

import os
import re

from nox_native.base.report import redact
from nox_native.diagnose.knowledge import table
from nox_native.model.findings import Finding, Severity

_SECRET_NAME = r"TOKEN|SECRET|PASSW(?:OR)?D|CREDENTIAL|API_?KEY|ACCESS_KEY|PRIVATE_KEY"
_SECRET_IN_TEXT = re.compile(
    rf"((?:{_SECRET_NAME})\w*[\"']?\s?=\s?[\"']?|Bearer |hostname=)[^\s\"']+", re.IGNORECASE
)
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def finding(code: str, message: str, fix: str = "", severity: Severity | None = None) -> Finding:
    """A finding with the code's usual severity and fix, unless others are given."""
    usual = table("codes")[code]
    return Finding(
        code,
        severity or usual.get("severity", "error"),
        shareable(message),
        shareable(fix or usual["fix"]),
    )


def shareable(text: str) -> str:
    """Text from a log or a foreign file, made safe to print and to paste into a bug report."""
    for name, value in os.environ.items():
        if len(value) >= 8 and value in text and re.search(_SECRET_NAME, name, re.IGNORECASE):
            text = text.replace(value, "***")
    return _CONTROL.sub("?", _SECRET_IN_TEXT.sub(r"\1***", redact(text)))
