"""The libraries that a file is known to open by name, which no import table lists."""

from __future__ import annotations

import re
from collections.abc import Iterator

from nox_native.diagnose.binaries.constants import search_constants
from nox_native.diagnose.binaries.reader import Binary, Import
from nox_native.diagnose.catalog import identify
from nox_native.diagnose.knowledge import table
from nox_native.diagnose.scan.search_order import Machine


def opened_by_name(binary: Binary, machine: Machine, *, root: bool) -> Iterator[Import]:
    imported = {machine.key(each.name): identify(each.name) for each in binary.imports}
    for row in table("libraries")["opens"]:
        if "marker" in row:
            applies = (
                root
                and not identify(binary.path.name).role
                and bool(search_constants(binary, row["marker"]))
            )
        else:
            applies = bool(re.fullmatch(row["opener"], binary.path.name, re.IGNORECASE))
        if not applies or any(each.role == row.get("unless-imports") for each in imported.values()):
            continue
        if "cuda" in row and not any(
            each.role == "cuda" and each.version == row["cuda"] for each in imported.values()
        ):
            continue
        stated = machine.env.get(row["variable"]) if "variable" in row else None
        for name in [stated] if stated else row.get(binary.system, ()):
            if machine.key(name) in imported:
                continue
            beside = (
                row.get("beside")
                and binary.system == "linux"
                and (binary.path.parent / name).is_file()
            )
            where = f"$ORIGIN/{name}" if beside and not stated else name
            yield Import(
                where, "opened by name", optional=row.get("optional", False) and not stated
            )
