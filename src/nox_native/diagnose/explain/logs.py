"""Turn the output of a failed build or run into findings."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import BinaryIO

from nox_native.diagnose.explain.rules import Rule, evidence, rules
from nox_native.diagnose.explain.text import Block, blocks, decode, readings
from nox_native.model.findings import Finding, has_error

__all__ = ["explain_file", "explain_lines"]

_MOST_PER_RULE = 8


def explain_lines(lines: Iterable[str]) -> list[Finding]:
    """Lines may keep or lack their line ends, and may hold colours and timestamps."""
    return _explain(line if line.endswith("\n") else line + "\n" for line in lines)


def explain_file(file: BinaryIO) -> list[Finding]:
    return _explain(decode(file))


def _explain(pieces: Iterable[str]) -> list[Finding]:
    found: dict[Rule, dict[Finding, str]] = {rule: {} for rule in rules()}
    for block in blocks(pieces):
        for rule, causes in found.items():
            for match in _matches(rule, block) if len(causes) < _MOST_PER_RULE else ():
                if (cause := rule.conclude(match)) not in causes:
                    causes[cause] = evidence(match)
                if len(causes) == _MOST_PER_RULE:
                    break
    chosen = {
        cause: text
        for rule, causes in found.items()
        if not rule.vague
        for cause, text in causes.items()
    }
    if not has_error(
        each for each in chosen if each.code != "cpu-fallback"
    ):  # that is an effect, not a cause
        chosen = (
            next((causes for rule, causes in found.items() if rule.vague and causes), {}) | chosen
        )
    return [replace(each, message=f"{each.message}\nlog: {text}") for each, text in chosen.items()]


def _matches(rule: Rule, block: Block) -> Iterator[re.Match[str]]:
    """The rule's different matches in one block."""
    seen = set()
    for lines in dict.fromkeys(lines for anchor in rule.anchors for lines in block.around(anchor)):
        for match in rule.matches(list(readings(lines))):
            if match[0] not in seen:
                seen.add(match[0])
                yield match
