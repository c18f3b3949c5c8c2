"""What a bundle does not carry, and what its user needs instead."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection

from nox_native.base.toml_files import Record, Table, read_shipped_toml
from nox_native.model import recipe_files


class LeftOutRule(Record, frozen=True):
    files: str
    install: str
    redistribute: str = ""


class ShippingRules(Record, frozen=True):
    """`toolchains/catalogue/common/shipping.toml`, which describes each field."""

    linked_into_programs: dict[str, tuple[str, ...]]
    nvidias: str
    usually_there: str
    left_out: tuple[LeftOutRule, ...]

    @property
    def redistributable(self) -> list[str]:
        """The names that `redistribute` may list."""
        return [rule.redistribute for rule in self.left_out if rule.redistribute]

    def is_nvidias(self, file: str) -> bool:
        return bool(re.fullmatch(self.nvidias, file, re.IGNORECASE))

    def that_leaves_out(self, file: str, redistribute: Collection[str]) -> LeftOutRule | None:
        for rule in self.left_out:
            if rule.redistribute not in redistribute and re.fullmatch(
                rule.files, file, re.IGNORECASE
            ):
                return rule
        return None


@functools.cache
def read() -> ShippingRules:
    path = recipe_files.FOLDER / "catalogue" / "common" / "shipping.toml"
    return Table(read_shipped_toml(path), path).convert(ShippingRules)
