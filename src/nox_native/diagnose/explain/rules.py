"""Load and match the rules in data/messages/, whose README.md describes their keys."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

from msgspec import Struct

from nox_native.diagnose import knowledge
from nox_native.diagnose.advice.setting import Advice
from nox_native.diagnose.codes import shareable
from nox_native.diagnose.explain.text import letters_of

_NAME = r"(?<![\w+.-])[\w+.-]{1,120}"
_SHORTHAND = {
    " ?": r"\s*+",
    " ": r"\s*+",  # possessive, or a long run of blanks would take seconds
    "~": r".{0,400}?",
    "@dll": _NAME + r"\.dll",
    "@name": _NAME,
    "@word": r"[\w+](?:[\w+.-]{0,80}[\w+])?(?![\w+])",
    "@path": r"[\w+./\\:$~-]{1,300}",
    "@absent": r"(?:os\s*error\s*2\)|kind:\s*NotFound|program\s*not\s*found|code:\s*2,)",
    "@downloaded": r"(?:registry[/\\]src|git[/\\]checkouts)",
    "@q": r"[\\'\x22`\u2018\u2019\u201c\u201d]{0,4}",
}
# Escapes and character classes are matched too, so that what is inside them is left alone.
_TOKEN = re.compile(r"\\.|\[(?:\\.|[^\]])+\]| \??|~|@(?:dll|name|word|path|absent|downloaded|q)")
_LONGEST_EVIDENCE = 300


class LogRule(Struct, frozen=True, eq=False):
    pattern: str
    anchors: tuple[bytes, ...]
    id: str = ""
    overrides: Sequence[str] = ()
    when: str = ""
    or_anywhere: str = ""
    unless: str = ""
    doubt: int = 0
    on: str = ""
    target: str = ""
    probe: bool = False
    not_local: bool = False
    code: str = ""
    says: str = ""
    fix: Advice = ""
    lacks: str = ""
    name: str = ""
    file: str = ""
    only_known: bool = False
    number: str = ""
    by_runtime: bool = False
    highest: str = ""

    def matches(self, readings: Sequence[str]) -> list[re.Match[str]]:
        """Return the matches in the first reading of a passage that has any."""
        for text in readings:
            if matches := list(compile_pattern(self.pattern).finditer(text)):
                return matches
        return []

    def suits(self, readings: Sequence[str], heading: str, log: str) -> bool:
        """Check `when` and `unless`. `when` also sees `heading`, cargo's error further up."""
        if self.unless and any(map(compile_pattern(self.unless).search, readings)):
            return False
        if not self.when or any(map(compile_pattern(self.when).search, [*readings, heading])):
            return True
        return bool(self.or_anywhere and compile_pattern(self.or_anywhere).search(log))


@functools.cache
def rules() -> list[LogRule]:
    """List the rules, the surest first."""
    loaded = []
    for table in knowledge.load_all("messages"):
        for row in table["rule"]:
            keys = {key.replace("-", "_"): value for key, value in row.items()}
            keys["anchors"] = tuple(map(letters_of, row["anchors"]))
            loaded.append(LogRule(**keys))
    return sorted(loaded, key=lambda rule: rule.doubt)


@functools.cache
def compile_pattern(pattern: str) -> re.Pattern[str]:
    expanded = _TOKEN.sub(lambda match: _SHORTHAND.get(match[0], match[0]), pattern)
    return re.compile(expanded, re.IGNORECASE | re.DOTALL)


def groups_of(match: re.Match[str]) -> dict[str, str]:
    """Return what the named groups hold. Alternatives call theirs `name`, `name2` and so on."""
    groups: dict[str, str] = {}
    for key, text in match.groupdict("").items():
        name = key.rstrip("0123456789")
        groups[name] = groups.get(name) or _on_one_line(name, text)
    return groups


def _on_one_line(group: str, text: str) -> str:
    """Mend a name that a console has broken. Only the group `words` holds prose."""
    return " ".join(text.split()) if group == "words" else text.replace("\n", "")


def evidence(match: re.Match[str]) -> str:
    """Quote only the words that matched, since the rest of their line could be anything."""
    end = max(match.end(group) for group in range(match.re.groups + 1))  # one may look ahead
    text = shareable(" ".join(match.string[match.start() : end].split()))
    if len(text) <= _LONGEST_EVIDENCE:
        return text
    half = _LONGEST_EVIDENCE // 2
    return f"{text[:half]} ... {text[-half:]}"
