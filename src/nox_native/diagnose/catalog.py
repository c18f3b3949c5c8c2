"""Tell from a library's file name which product and version it belongs to."""

from __future__ import annotations

import functools
import re
from typing import Any

from msgspec import Struct

from nox_native.diagnose import knowledge


class KnownLibrary(Struct, frozen=True):
    role: str = ""
    """Empty for a library that we do not know."""
    product: str = ""
    version: str = ""
    fix: str = ""
    """How to get it."""
    fix_in_session: str = ""
    """For a program that had our toolchain already, where `fix` would recommend that."""
    lookalikes: tuple[str, ...] = ()
    """How the names of files start that users mistake for it."""
    provider_file: str = ""
    """The name, without prefix or ending, of a provider that it loads from its own folder."""

    @property
    def title(self) -> str:
        return f"{self.product} {self.version}".strip()


@functools.cache
def identify(name: str) -> KnownLibrary:
    for family in knowledge.load("libraries")["family"]:
        for pattern in family["names"]:
            if match := re.fullmatch(pattern, name, re.IGNORECASE):
                return _member_of(family, match)
    return KnownLibrary()


def with_product(name: str) -> str:
    """Add the product to a file's name, as in "nvinfer.dll (TensorRT 8)"."""
    title = identify(name).title
    return f"{name} ({title})" if title else name


def _member_of(family: dict[str, Any], match: re.Match[str]) -> KnownLibrary:
    numbers_in_name = [group.replace("_", ".") for group in match.groups() if group]
    version = numbers_in_name[0] if numbers_in_name else family.get("unnumbered", "")
    if "versions" in family:
        version = family["versions"].get(version, "")
    fix = family.get("fix", "")
    if "get" in family:
        fix = f"{family['get']} and put its folder on the loader's path"
    return KnownLibrary(
        role=family["role"],
        product=family["product"],
        version=version,
        fix=fix.format(title=f"{family['product']} {version}".strip()),
        fix_in_session=family.get("fix-in-session", ""),
        lookalikes=tuple(family.get("lookalikes", ())),
        provider_file=family.get("provider-file", ""),
    )
