"""Find the known failures in a log."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import BinaryIO

from nox_native.diagnose.explain.rules import LogRule, evidence, rules
from nox_native.diagnose.explain.text import Block, blocks, decode, readings
from nox_native.model.findings import Finding, errors_in

_MOST_CAUSES_PER_RULE = 8

_Causes = dict[Finding, str]
"""Each cause, and the words of the log that show it."""


def explain_lines(lines: Iterable[str]) -> list[Finding]:
    """Explain a log. Its lines may lack their line ends, and may hold colours and timestamps."""
    return _explain(line if line.endswith("\n") else line + "\n" for line in lines)


def explain_file(file: BinaryIO) -> list[Finding]:
    return _explain(decode(file))


def _explain(pieces: Iterable[str]) -> list[Finding]:
    causes_by_rule: dict[LogRule, _Causes] = {rule: {} for rule in rules()}
    for block in blocks(pieces):
        for rule, causes in causes_by_rule.items():
            _add_causes(rule, block, causes)
    chosen = _choose(causes_by_rule)
    return [
        replace(cause, message=f"{cause.message}\nlog: {text}") for cause, text in chosen.items()
    ]


def _add_causes(rule: LogRule, block: Block, causes: _Causes) -> None:
    matches = _distinct_matches(rule, block)
    while len(causes) < _MOST_CAUSES_PER_RULE and (match := next(matches, None)):
        cause = rule.conclude(match)
        if cause not in causes:
            causes[cause] = evidence(match)


def _distinct_matches(rule: LogRule, block: Block) -> Iterator[re.Match[str]]:
    passages: list[tuple[str, ...]] = []
    for anchor in rule.anchors:
        passages += block.passages_around(anchor)
    seen = set()
    for passage in dict.fromkeys(passages):
        for match in rule.matches(list(readings(passage))):
            if match[0] not in seen:
                seen.add(match[0])
                yield match


def _choose(causes_by_rule: dict[LogRule, _Causes]) -> _Causes:
    """Keep every precise cause. Only if none is an error, add those of the first vague rule."""
    precise: _Causes = {}
    vague: _Causes = {}
    for rule, causes in causes_by_rule.items():
        if not rule.vague:
            precise |= causes
        elif not vague:
            vague = causes
    # Falling back to the CPU is an effect, and still leaves the cause to be found.
    if any(error.code != "cpu-fallback" for error in errors_in(precise)):
        return precise
    return vague | precise
