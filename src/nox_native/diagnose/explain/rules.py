"""Load the rules in data/messages.toml, and turn a match into a finding."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from nox_native.diagnose import knowledge
from nox_native.diagnose.codes import finding, shareable
from nox_native.diagnose.explain.load_errors import failed_load
from nox_native.diagnose.explain.text import squash
from nox_native.model.findings import Finding

_NAME = r"(?<![\w+.-])[\w+.-]{1,120}"
_SHORTHAND = {
    " ?": r"\s*",
    " ": r"\s*",
    "~": r".{0,400}?",
    "@dll": _NAME + r"\.dll",
    "@name": _NAME,
}
_LONGEST_EVIDENCE = 300


@dataclass(frozen=True)
class LogRule:
    pattern: str
    anchors: tuple[bytes, ...]
    unless: str = ""
    code: str = ""
    says: str = ""
    fix: str = ""
    number: str = ""
    vague: bool = False
    by_runtime: bool = False

    def matches(self, readings: Sequence[str]) -> list[re.Match[str]]:
        """Return the matches in the first reading of a passage that has any."""
        if self.unless and any(compile_pattern(self.unless).search(text) for text in readings):
            return []
        for text in readings:
            if matches := list(compile_pattern(self.pattern).finditer(text)):
                return matches
        return []

    def conclude(self, match: re.Match[str]) -> Finding:
        """Make the finding. It holds no evidence, so that two matches of one fault are equal."""
        groups = {name: text.replace("\n", "") for name, text in match.groupdict("").items()}
        if self.code:
            return finding(self.code, self.says.format_map(groups), self.fix.format_map(groups))
        number = groups.get("number") or self.number
        return failed_load(groups.get("library", ""), number, by_runtime=self.by_runtime)


@functools.cache
def rules() -> list[LogRule]:
    loaded = []
    for row in knowledge.load("messages")["rule"]:
        anchors = tuple(squash(anchor) for anchor in row["anchors"])
        loaded.append(LogRule(**{**row, "anchors": anchors}))
    return loaded


@functools.cache
def compile_pattern(pattern: str) -> re.Pattern[str]:
    """Compile a rule's pattern, expanding the shorthand that messages.toml describes."""
    # Escapes and character classes are matched too, so that what is inside them is left alone.
    token = r"\\.|\[(?:\\.|[^\]])+\]| \??|~|@dll|@name"
    expanded = re.sub(token, lambda match: _SHORTHAND.get(match[0], match[0]), pattern)
    return re.compile(expanded, re.IGNORECASE | re.DOTALL)


def evidence(match: re.Match[str]) -> str:
    """Quote only the words that matched, since the rest of their line could be anything."""
    text = shareable(" ".join(match[0].split()))
    if len(text) <= _LONGEST_EVIDENCE:
        return text
    half = _LONGEST_EVIDENCE // 2
    return f"{text[:half]} ... {text[-half:]}"
