"""Find the known failures in a log."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import BinaryIO

from msgspec import Struct

from nox_native.base.records import replace
from nox_native.diagnose import knowledge
from nox_native.diagnose.advice.setting import Setting
from nox_native.diagnose.explain.circumstances import (
    FINISHED,
    SCRIPT_FAILED,
    VERDICTS,
    Circumstances,
)
from nox_native.diagnose.explain.clues import Cause, Clue
from nox_native.diagnose.explain.conclusions import conclude
from nox_native.diagnose.explain.rules import LogRule, evidence, groups_of, rules
from nox_native.diagnose.explain.text import Block, Passage, blocks, decode, readings
from nox_native.host import platforms
from nox_native.model import versions
from nox_native.model.findings import Finding

_MOST_CAUSES_PER_RULE = 8
_MOST_CLUES_PER_RULE = 64
# How many places of an anchor are examined, from each end of a block.
_MOST_HITS = 250
_MOST_DOUBTFUL_HITS = 32
_MOST_HITS_WHERE_QUIET = 16
_SHORTEST_TELLING_ANCHOR = 11


class _Sighting(Struct, frozen=True):
    clue: Clue
    cause: Cause
    evidence: str


class _Reading(Struct):
    """What a log has shown so far."""

    sightings: dict[LogRule, list[_Sighting]]
    """Has every rule, the surest first."""
    examined: dict[LogRule, set[object]]
    failed_crates: set[str] = set()
    has_verdict: bool = False
    python_package: str = ""


def explain_lines(
    lines: Iterable[str], *, in_session: bool = False, our_tools: Iterable[str] = ()
) -> list[Finding]:
    """Explain a log. Its lines may lack their line ends, and may hold colours and timestamps.

    `in_session` says that the command ran here, with our toolchain, which had `our_tools`.
    """
    here = Setting(platforms.system(), in_session=in_session, our_tools=frozenset(our_tools))
    return _explain((line if line.endswith("\n") else line + "\n" for line in lines), here)


def explain_file(file: BinaryIO, *, in_session: bool = False) -> list[Finding]:
    return _explain(decode(file), Setting(platforms.system(), in_session=in_session))


def _explain(pieces: Iterable[str], here: Setting) -> list[Finding]:
    # Ask once: while several threads first load the rules, each call may return other objects.
    all_rules = rules()
    reading = _Reading({rule: [] for rule in all_rules}, {rule: set() for rule in all_rules})
    for block in blocks(pieces):
        _read(block, Circumstances(block, here), reading)

    findings: dict[tuple[str, str], Finding] = {}
    for sightings in _by_failed_crate(reading):
        for seen in _surest(sightings):
            found = seen.cause.finding
            with_evidence = replace(found, message=f"{found.message}\nlog: {seen.evidence}")
            findings.setdefault((found.code, seen.cause.subject), with_evidence)
    return [_with_wheel_advice(found, reading.python_package) for found in findings.values()]


def _with_wheel_advice(found: Finding, package: str) -> Finding:
    """Add how to get a wheel of `package`, since whoever installs it need not build it."""
    if not package:
        return found
    advice = knowledge.load("advice")["take-a-wheel"].format(package=package)
    return replace(found, fix=f"{found.fix}\n{advice}")


def _read(block: Block, circumstances: Circumstances, reading: _Reading) -> None:
    verdicts = {text for text in VERDICTS if text in block.letters}
    reading.has_verdict |= bool(verdicts)
    if SCRIPT_FAILED in verdicts:
        reading.failed_crates |= circumstances.failed_crates()
    is_quiet = block.is_midway and not verdicts - {FINISHED}
    for rule in reading.sightings:
        for anchor in rule.anchors:
            found = block.passages_around(anchor, _most_hits(rule, anchor, is_quiet=is_quiet))
            for passage in {passage.lines: passage for passage in found}.values():
                if len(reading.examined[rule]) < _MOST_CLUES_PER_RULE:
                    _examine(rule, block, passage, circumstances, reading)


def _most_hits(rule: LogRule, anchor: bytes, *, is_quiet: bool) -> int:
    """Spend little on the middle of a huge log, except where cargo says that something failed."""
    if not is_quiet:
        return _MOST_DOUBTFUL_HITS if rule.doubt else _MOST_HITS
    if not rule.doubt:
        return _MOST_HITS_WHERE_QUIET
    return 1 if len(anchor) >= _SHORTEST_TELLING_ANCHOR else 0


def _examine(
    rule: LogRule, block: Block, passage: Passage, circumstances: Circumstances, reading: _Reading
) -> None:
    texts = list(readings(passage.lines))
    matches = rule.matches(texts)
    if not (matches and rule.suits(texts, circumstances.heading(passage), block.text)):
        return
    for match in matches:
        place = replace(passage, position=block.locate(match[0], passage))
        speaker, groups = circumstances.speaker(place), groups_of(match)
        key = (speaker, *groups.values())
        if key in reading.examined[rule] or (rule.probe and circumstances.went_on(place)):
            continue
        reading.examined[rule].add(key)
        clue = Clue(rule, groups, speaker, circumstances.setting)
        if cause := conclude(clue):
            reading.sightings[rule].append(_Sighting(clue, cause, evidence(match)))
            reading.python_package = reading.python_package or circumstances.python_package


def _by_failed_crate(reading: _Reading) -> Iterator[list[_Sighting]]:
    """Group the sightings, since each build script that failed has a cause of its own."""
    failed = reading.failed_crates
    groups: dict[str, list[_Sighting]] = {}
    for sightings in reading.sightings.values():
        for seen in sightings:
            speaker = seen.clue.speaker
            if speaker.only_warned and reading.has_verdict and speaker.name not in failed:
                continue
            is_one_of_several = len(failed) > 1 and speaker.name in failed
            groups.setdefault(speaker.name if is_one_of_several else "", []).append(seen)
    of_no_crate = groups.pop("", [])
    yield from groups.values()
    yield [seen for seen in of_no_crate if not (groups and seen.clue.rule.doubt)]


def _surest(sightings: list[_Sighting]) -> list[_Sighting]:
    """Keep every sure cause. Only if none is an error, add those of the least doubtful rule."""
    overridden = {name for seen in sightings for name in seen.clue.rule.overrides}
    by_rule: dict[LogRule, dict[Cause, _Sighting]] = {}
    for seen in sightings:
        if seen.clue.rule.id not in overridden:
            by_rule.setdefault(seen.clue.rule, {}).setdefault(seen.cause, seen)
    chosen: list[_Sighting] = []
    for rule, by_cause in by_rule.items():
        if rule.doubt and any(map(_settles_it, chosen)):
            break
        if rule.highest:
            chosen.append(max(by_cause.values(), key=_version_asked_for))
        else:
            chosen += list(by_cause.values())[:_MOST_CAUSES_PER_RULE]
    return chosen


def _version_asked_for(seen: _Sighting) -> tuple[str, tuple[int, ...]]:
    """Order versions such as GLIBCXX_3.4.30 by name (so above CXXABI's), then by number."""
    name, _, number = seen.clue.groups[seen.clue.rule.highest].partition("_")
    return name, versions.numbers(number)


def _settles_it(seen: _Sighting) -> bool:
    # Falling back to the CPU is an effect, and still leaves the cause to be found.
    found = seen.cause.finding
    return found.severity == "error" and found.code != "cpu-fallback"
