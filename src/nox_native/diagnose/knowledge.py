"""The data files that hold what we know of libraries, messages and versions."""

import functools
import tomllib
from pathlib import Path
from typing import Any


@functools.cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads(
        (Path(__file__).with_name("data") / f"{name}.toml").read_text(encoding="utf-8")
    )
