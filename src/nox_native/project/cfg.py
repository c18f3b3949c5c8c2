"""Evaluate the `cfg(...)` conditions of manifests and of cargo's config."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Collection

_TOKEN = re.compile(r'"[^"]*"|\w+|\S')


def holds(condition: str, cfg: Collection[str]) -> bool:
    """Evaluate a condition against the lines of `rustc --print cfg`. A malformed one is false."""
    tokens = deque(_TOKEN.findall(condition))
    try:
        return _evaluate(tokens, cfg) and not tokens
    except (IndexError, ValueError, RecursionError):
        return False


def _evaluate(tokens: deque[str], cfg: Collection[str]) -> bool:
    name = tokens.popleft()
    if tokens and tokens[0] == "=":
        return name + tokens.popleft() + tokens.popleft() in cfg
    if not tokens or tokens[0] != "(":
        return name == "true" or name in cfg

    tokens.popleft()
    values = []
    while tokens[0] != ")":
        values.append(_evaluate(tokens, cfg))
        if tokens[0] != ")" and tokens.popleft() != ",":
            raise ValueError("a comma is missing")
    tokens.popleft()
    if name in ("all", "any"):
        return all(values) if name == "all" else any(values)
    if name not in ("cfg", "not") or len(values) != 1:
        raise ValueError(f"{name} is no operator on these")
    return values[0] if name == "cfg" else not values[0]
