"""The rules of data/messages.toml, and the finding that a match makes."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from nox_native.diagnose.codes import finding, shareable
from nox_native.diagnose.explain.load_errors import failed_load
from nox_native.diagnose.explain.text import squash
from nox_native.diagnose.knowledge import table
from nox_native.model.findings import Finding

_NAME = r"(?<![\w+.-])[\w+.-]{1,120}"
_SHORTHAND = {
    " ?": r"\s*",
    " ": r"\s*",
    "~": r".{0,400}?",
    "@dll": _NAME + r"\.dll",
    "@name": _NAME,
}
_EVIDENCE = 300


@dataclass(frozen=True)
class Rule:
    pattern: str
    anchors: tuple[bytes, ...]
    unless: str = ""
    code: str = ""
    says: str = ""
    fix: str = ""
    number: str = ""
    vague: bool = False
    by_ort: bool = False

    def matches(self, readings: Sequence[str]) -> list[re.Match[str]]:
        """The matches in the first reading of a passage that has any."""
        if self.unless and any(compiled(self.unless).search(text) for text in readings):
            return []
        return next(
            filter(None, (list(compiled(self.pattern).finditer(text)) for text in readings)), []
        )

    def conclude(self, match: re.Match[str]) -> Finding:
        """The finding, without its evidence, so that two matches of one fault are equal."""
        groups = {name: (text or "").replace("\n", "") for name, text in match.groupdict().items()}
        if not self.code:
            return failed_load(
                groups.get("library", ""), groups.get("number") or self.number, by_ort=self.by_ort
            )
        return finding(self.code, self.says.format_map(groups), self.fix.format_map(groups))


@functools.cache
def rules() -> list[Rule]:
    return [
        Rule(**{**row, "anchors": tuple(map(squash, row["anchors"]))})
        for row in table("messages")["rule"]
    ]


@functools.cache
def compiled(pattern: str) -> re.Pattern[str]:
    # Escapes and character classes are matched first, so that what stands inside them is left alone.
    tokens = r"\\.|\[(?:\\.|[^\]])+\]| \??|~|@dll|@name"
    return re.compile(
        re.sub(tokens, lambda match: _SHORTHAND.get(match[0], match[0]), pattern),
        re.IGNORECASE | re.DOTALL,
    )


def evidence(match: re.Match[str]) -> str:
    """What the log said: the match alone, since the rest of its line may be anything."""
    text = shareable(" ".join(match[0].split()))
    return (
        text
        if len(text) <= _EVIDENCE
        else f"{text[: _EVIDENCE // 2]} ... {text[-_EVIDENCE // 2 :]}"
    )
