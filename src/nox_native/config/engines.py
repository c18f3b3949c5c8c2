"""The `[[engine-cache]]` and `[[engine]]` tables."""

from __future__ import annotations

from dataclasses import dataclass

from nox_native.tables import Table


@dataclass(frozen=True)
class EngineCache:
    dirs: tuple[str, ...]
    watch: tuple[str, ...]


@dataclass(frozen=True)
class Engine:
    model: str
    sm: tuple[int, ...]


def parse_engine_cache(table: Table) -> EngineCache:
    table.allow(("dirs", "watch"))
    return EngineCache(table.items("dirs", str), table.items("watch", str))


def parse_engine(table: Table) -> Engine:
    table.allow(("model", "sm"))
    return Engine(table.text("model"), table.items("sm", int))
