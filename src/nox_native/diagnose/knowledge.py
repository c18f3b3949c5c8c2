"""Load the files in `data/`, which hold what we know of libraries, messages and versions."""

import functools
from pathlib import Path
from typing import Any

from nox_native.base.toml_files import read_shipped_toml

_FOLDER = Path(__file__).with_name("data")


@functools.cache
def load(name: str) -> dict[str, Any]:
    return read_shipped_toml(_FOLDER / f"{name}.toml")


def load_all(folder: str) -> list[dict[str, Any]]:
    return [load(f"{folder}/{path.stem}") for path in sorted((_FOLDER / folder).glob("*.toml"))]
