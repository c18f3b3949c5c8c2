"""Read the `[[engine-cache]]` and `[[engine]]` tables."""

from __future__ import annotations

import re

from msgspec import Struct

from nox_native.base.toml_files import Table

ShapeRange = tuple[tuple[int, ...], ...]
"""The smallest, the usual and the largest shape of one input."""

_SHAPE = r"[0-9]{1,9}(x[0-9]{1,9})*"
SHAPE_FIX = (
    "write one shape, as 1x3x224x224, or MIN:OPT:MAX, as 1x3x224x224:4x3x224x224:8x3x224x224"
)
SM_FIX = "write compute capabilities times ten, as 75 for 7.5, or `current` alone"
CURRENT_GPU = 1
"""Stands for this machine's GPU in a list of compute capabilities, as in TensorRT-RTX."""


class CacheSetting(Struct, frozen=True):
    dirs: tuple[str, ...]
    watch: tuple[str, ...] = ()
    crates: tuple[str, ...] = ()
    """Crates that shape the engines, beyond those that we know."""


class EngineSetting(Struct, frozen=True):
    model: str
    sm: tuple[int, ...] = ()
    out: str = ""
    shapes: dict[str, ShapeRange] = {}


def parse_cache_setting(table: Table) -> CacheSetting:
    table.allow_only(("dirs", "watch", "crates"))
    dirs = _paths(table, "dirs")
    watch = _paths(table, "watch")
    if not dirs:
        table.fail("dirs", "is missing", 'add dirs = ["{user-cache}/myapp/engines"]')
    for folder in dirs:
        after_placeholder = re.sub(r"^\{user-cache\}(/|$)", "", folder)
        if re.search(r"[{}*?]", after_placeholder):
            table.fail(
                "dirs",
                f"cannot hold {folder!r}",
                "name one folder; only a leading {user-cache} is filled in",
            )
    for pattern in watch:
        is_absolute = re.match(r"[/~]|[A-Za-z]:", pattern)
        is_malformed = re.search(r"[{}]|[^/]\*\*|\*\*[^/]", pattern)  # `**` must stand alone
        if is_absolute or is_malformed:
            table.fail(
                "watch",
                f"cannot hold {pattern!r}",
                'write a pattern relative to the project, as "src/**/*.rs"',
            )
    return CacheSetting(dirs, watch, table.list_of("crates", str))


def parse_engine_setting(table: Table) -> EngineSetting:
    table.allow_only(("model", "sm", "out", "shapes"))
    given = table.table("shapes")
    shapes = {}
    for name in given.values:
        try:
            shapes[name] = parse_shape_range(given.get(name, ""))
        except ValueError as error:
            given.fail(name, str(error), SHAPE_FIX)
    written = table.values.get("sm", [])
    try:
        sm = parse_sm(",".join(map(str, written)) if isinstance(written, list) else str(written))
    except ValueError as error:
        table.fail("sm", str(error), SM_FIX)
    model = table.check_path("model", table.required_text("model"))
    return EngineSetting(model.replace("\\", "/"), sm, table.path("out").replace("\\", "/"), shapes)


def parse_sm(text: str) -> tuple[int, ...]:
    """Parse compute capabilities, as in `75,8.9 sm_120`. The builder checks which ones exist."""
    if text.strip().lower() == "current":
        return (CURRENT_GPU,)
    found = set()
    for word in text.replace(",", " ").split():
        match = re.fullmatch(r"(?:sm_?)?([2-9]|1[0-9])\.?([0-9])", word, re.IGNORECASE)
        if not match:
            raise ValueError(f"has {word!r}, which is no compute capability")
        found.add(int(match[1] + match[2]))
    return tuple(sorted(found))


def parse_shape_range(text: str) -> ShapeRange:
    """Parse `1x3x8x8` or `MIN:OPT:MAX`. One shape stands for all three."""
    parts = text.strip().split(":")
    if len(parts) == 1:
        parts *= 3
    if len(parts) != 3 or not all(re.fullmatch(_SHAPE, part) for part in parts):
        raise ValueError(f"cannot be {text!r}")
    shapes = []
    for part in parts:
        shapes.append(tuple(int(size) for size in part.split("x")))
    if len({len(shape) for shape in shapes}) > 1:
        raise ValueError(f"has shapes of different ranks in {text!r}")
    for smallest, usual, largest in zip(*shapes, strict=True):
        if not smallest <= usual <= largest:
            raise ValueError(f"does not go from the smallest shape to the largest in {text!r}")
    return tuple(shapes)


def _paths(table: Table, key: str) -> tuple[str, ...]:
    paths = table.paths(key)
    if not all(path.strip() for path in paths):
        table.fail(key, "has an empty item", "remove it")
    return tuple(path.replace("\\", "/") for path in paths)
