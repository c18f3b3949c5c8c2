"""Version constraints, in PEP 440's notation for tools and crates alike."""

from __future__ import annotations

import functools
import re

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version


@functools.cache
def parse(version: str) -> Version:
    try:
        return Version(version.partition("+")[0])
    except InvalidVersion:
        numbers = re.match(r"\d+(\.\d+)*", version)
        return Version(numbers[0] if numbers else "0")


def fits(version: str, constraint: str) -> bool:
    return not constraint or SpecifierSet(constraint).contains(parse(version), prereleases=True)


def of_prefix(prefix: str) -> str:
    return f"=={prefix}.*" if prefix else ""


def both(*constraints: str) -> str:
    return ",".join(dict.fromkeys(filter(None, constraints)))


def satisfiable(constraint: str) -> bool:
    """Whether any version can fit. If one does, then so does one at or just above a bound."""
    bounds = ["0", *re.findall(r"\d+(?:\.\d+)*", constraint)]
    return any(fits(bound + above, constraint) for bound in bounds for above in ("", ".0.0.1"))


def fields(version: str) -> dict[str, str]:
    """The placeholders that a recipe may use for a version."""
    major, minor, patch, *_ = [*version.split("."), "0", "0"]
    return {"version": version, "major": major, "minor": minor, "patch": patch}


def fill(template: str, values: dict[str, str]) -> str:
    """Replace each known `{name}` once. Any other brace is text."""
    return re.sub(r"\{([\w-]+)\}", lambda match: values.get(match[1], match[0]), template)
