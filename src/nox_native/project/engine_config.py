"""The `[[engine-cache]]` and `[[engine]]` tables."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from nox_native.base.toml_files import Table

ShapeRange = tuple[tuple[int, ...], ...]
"""The smallest, the usual and the largest shape of one input."""

SHAPE_FIX = (
    "write one shape, as 1x3x224x224, or MIN:OPT:MAX, as 1x3x224x224:4x3x224x224:8x3x224x224"
)
SM_FIX = "write compute capabilities times ten, as 75 for 7.5"


@dataclass(frozen=True)
class EngineCache:
    dirs: tuple[str, ...]
    watch: tuple[str, ...] = ()
    crates: tuple[str, ...] = ()
    """Crates that shape the engines, beyond those that we know."""


@dataclass(frozen=True)
class Engine:
    model: str
    sm: tuple[int, ...] = ()
    out: str = ""
    shapes: dict[str, ShapeRange] = field(default_factory=dict)


def parse_engine_cache(table: Table) -> EngineCache:
    table.allow(("dirs", "watch", "crates"))
    dirs, watch = _paths(table, "dirs"), _paths(table, "watch")
    if not dirs:
        table.fail("dirs", "is missing", 'add dirs = ["{user-cache}/myapp/engines"]')
    for folder in dirs:
        if re.search(r"[{}*?]", re.sub(r"^\{user-cache\}(/|$)", "", folder)):
            table.fail(
                "dirs",
                f"cannot hold {folder!r}",
                "name one folder; only a leading {user-cache} is filled in",
            )
    for pattern in watch:
        if re.search(r"^[/~]|^[A-Za-z]:|[{}]|[^/]\*\*|\*\*[^/]", pattern):
            table.fail(
                "watch",
                f"cannot hold {pattern!r}",
                'write a pattern relative to the project, as "src/**/*.rs"',
            )
    return EngineCache(dirs, watch, table.items("crates", str))


def parse_engine(table: Table) -> Engine:
    table.allow(("model", "sm", "out", "shapes"))
    given, shapes = table.table("shapes"), {}
    for name in given.values:
        try:
            shapes[name] = parse_shape_range(given.get(name, ""))
        except ValueError as error:
            given.fail(name, str(error), SHAPE_FIX)
    try:
        sm = parse_sm(",".join(map(str, table.items("sm", int))))
    except ValueError as error:
        table.fail("sm", str(error), SM_FIX)
    return Engine(
        _path(table, "model", table.text("model")),
        sm,
        _path(table, "out", table.get("out", "")),
        shapes,
    )


def parse_sm(text: str) -> tuple[int, ...]:
    """`75,8.9 sm_120` as sorted numbers. Which of them exist is for TensorRT-RTX to say."""
    found = set()
    for word in text.replace(",", " ").split():
        match = re.fullmatch(r"(?:sm_?)?([2-9]|1[0-9])\.?([0-9])", word, re.IGNORECASE)
        if not match:
            raise ValueError(f"has {word!r}, which is no compute capability")
        found.add(int(match[1] + match[2]))
    return tuple(sorted(found))


def parse_shape_range(text: str) -> ShapeRange:
    parts = text.strip().split(":")
    if len(parts) not in (1, 3) or not all(
        re.fullmatch(r"[0-9]{1,9}(x[0-9]{1,9})*", part) for part in parts
    ):
        raise ValueError(f"cannot be {text!r}")
    shapes = tuple(tuple(map(int, part.split("x"))) for part in (parts * 3)[:3])
    if len(set(map(len, shapes))) > 1:
        raise ValueError(f"has shapes of different ranks in {text!r}")
    if not all(least <= usual <= most for least, usual, most in zip(*shapes, strict=True)):
        raise ValueError(f"does not go from the smallest shape to the largest in {text!r}")
    return shapes


def _paths(table: Table, key: str) -> tuple[str, ...]:
    paths = table.items(key, str)
    if not all(path.strip() for path in paths):
        table.fail(key, "has an empty item", "remove it")
    return tuple(_path(table, key, path) for path in paths)


def _path(table: Table, key: str, path: str) -> str:
    if "\0" in path:
        table.fail(key, "holds a NUL, which no path can", "remove it")
    return path.replace("\\", "/")
