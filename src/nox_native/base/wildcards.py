"""Match a name against a pattern in which `*` stands for any text."""

from fnmatch import fnmatchcase


def matches(name: str, pattern: str) -> bool:
    """Most patterns are plain names, which need not be compiled."""
    return fnmatchcase(name, pattern) if "*" in pattern else name == pattern
