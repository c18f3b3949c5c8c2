"""Compare versions of tools and crates. Constraints use PEP 440's notation for both."""

from __future__ import annotations

import functools
import re

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version


@functools.cache
def parse(version: str) -> Version:
    """Parse a version. Of one that PEP 440 does not allow, only the leading numbers count."""
    try:
        return Version(version.partition("+")[0])
    except InvalidVersion:
        leading_numbers = re.match(r"\d+(\.\d+)*", version)
        return Version(leading_numbers[0] if leading_numbers else "0")


def numbers(text: str) -> tuple[int, ...]:
    """Extract every number from a driver's version or a file's name, for comparing."""
    return tuple(int(digits) for digits in re.findall(r"\d{1,18}", text))


def fits(version: str, constraint: str) -> bool:
    return not constraint or SpecifierSet(constraint).contains(parse(version), prereleases=True)


def starting_with(prefix: str) -> str:
    """Make the constraint that a prefix such as "20.1" stands for."""
    return f"=={prefix}.*" if prefix else ""


def all_of(*constraints: str) -> str:
    """Join constraints into one that requires them all."""
    return ",".join(dict.fromkeys(constraint for constraint in constraints if constraint))


def satisfiable(constraint: str) -> bool:
    return any(fits(version, constraint) for version in _telling_versions(constraint))


def implies(narrow: str, wide: str) -> bool:
    """Tell whether every version that fits one constraint fits the other."""
    versions = _telling_versions(all_of(narrow, wide))
    return all(fits(version, wide) for version in versions if fits(version, narrow))


def simplified(constraint: str) -> str:
    """Drop each clause that the others imply."""
    clauses = list(dict.fromkeys(constraint.split(",")))
    for clause in list(clauses):
        others = [other for other in clauses if other != clause]
        if others and implies(all_of(*others), clause):
            clauses = others
    return all_of(*clauses)


def _telling_versions(constraint: str) -> list[str]:
    """List the versions at and just above each bound. Any other fits as one of these does."""
    bounds = ("0", *re.findall(r"\d+(?:\.\d+)*", constraint))
    return [version for bound in bounds for version in (bound, f"{bound}.0.0.1")]


def placeholders(version: str) -> dict[str, str]:
    """Return the values of `{version}`, `{major}`, `{minor}` and `{patch}` in a recipe."""
    major, minor, patch, *_ = [*version.split("."), "0", "0"]
    return {"version": version, "major": major, "minor": minor, "patch": patch}


def fill(template: str, values: dict[str, str]) -> str:
    """Replace each `{name}` that `values` has. Any other brace is plain text."""
    return re.sub(r"\{([\w-]+)\}", lambda match: values.get(match[1], match[0]), template)


def name_in(spec: str) -> str:
    """Return the package's name in a specification such as "zlib >=1.3"."""
    return re.split(r"[\s<>=!~\[]", spec.strip().rpartition("::")[2])[0].lower()


def admits_python(requires_python: str, python: str) -> bool:
    """Check a package's `requires-python`. As in pip, one that is not valid admits any."""
    try:
        return SpecifierSet(requires_python).contains(python.rstrip("+"), prereleases=True)
    except InvalidSpecifier:
        return True
