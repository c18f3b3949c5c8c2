"""Tell from a file's name which product and version it belongs to."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass

from nox_native.diagnose.knowledge import table


@dataclass(frozen=True)
class Known:
    role: str = ""
    """Empty for a library that we do not know."""
    product: str = ""
    version: str = ""
    fix: str = ""
    """How to get it."""

    @property
    def title(self) -> str:
        return f"{self.product} {self.version}".strip()


@functools.cache
def identify(name: str) -> Known:
    for family in table("libraries")["family"]:
        for pattern in family["names"]:
            if match := re.fullmatch(pattern, name, re.IGNORECASE):
                number = next(filter(None, match.groups()), family.get("unnumbered", "")).replace(
                    "_", "."
                )
                version = family["versions"].get(number, "") if "versions" in family else number
                fix = (
                    family["get"] + " and put its folder on the loader's path"
                    if "get" in family
                    else ""
                )
                title = f"{family['product']} {version}".strip()
                return Known(
                    family["role"],
                    family["product"],
                    version,
                    family.get("fix", fix).format(title=title),
                )
    return Known()


def described(name: str) -> str:
    """The name, with its product where we know it: "nvinfer.dll (TensorRT 8)"."""
    title = identify(name).title
    return f"{name} ({title})" if title else name
