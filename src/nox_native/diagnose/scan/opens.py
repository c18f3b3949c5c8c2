"""List the libraries that a file is known to open by name, which no import table shows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from nox_native.binaries.binary import Binary, Import
from nox_native.binaries.constants import search_constants
from nox_native.diagnose import knowledge
from nox_native.diagnose.catalog import identify
from nox_native.diagnose.scan.loaders.loader import Loader


def opened_by_name(binary: Binary, loader: Loader, *, is_root: bool) -> Iterator[Import]:
    imported = {loader.comparable(wanted.file_name) for wanted in binary.imports}
    for row in knowledge.load("libraries")["opens"]:
        if not _applies(row, binary, is_root):
            continue
        if chosen := loader.env.get(row.get("variable", "")):  # the user has named the file
            if loader.comparable(chosen) not in imported:
                yield Import(chosen, "opened by name")
            continue
        for name in row.get(binary.system, ()):
            if loader.comparable(name) in imported:
                continue
            is_beside = row.get("beside") and (binary.path.parent / name).is_file()
            path = loader.beside(name) if is_beside else name
            yield Import(path, "opened by name", optional=row.get("optional", False))


def _applies(row: dict[str, Any], binary: Binary, is_root: bool) -> bool:
    """Tell whether an `[[opens]]` row of libraries.toml is about this file."""
    if "marker" in row:
        is_users_file = is_root and not identify(binary.path.name).role
        if not (is_users_file and search_constants(binary, row["marker"])):
            return False
    elif not re.fullmatch(row["opener"], binary.path.name, re.IGNORECASE):
        return False
    imports = [identify(wanted.name) for wanted in binary.imports]
    if any(known.role == row.get("unless-imports") for known in imports):
        return False
    cuda_versions = {known.version for known in imports if known.role == "cuda"}
    return "cuda" not in row or row["cuda"] in cuda_versions
