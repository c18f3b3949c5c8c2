"""Where something failed, which decides what is good advice."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TypeAlias

from msgspec import Struct

from nox_native.host import programs
from nox_native.model.packages import GCC, RUST

Advice: TypeAlias = "str | Mapping[str, Advice]"
"""A text, or several under the keys that `Setting.choose` tries."""


class Setting(Struct, frozen=True):
    system: str
    """Of the machine that ran the command."""
    target: str = ""
    """The Rust target, in a cross build only."""
    in_session: bool = False
    """The command had our toolchain, so it is no use to recommend that."""
    our_tools: frozenset[str] = frozenset()
    """Those that the session had, as far as we know."""

    @property
    def has_our_compiler(self) -> bool:
        """If so, the host's libraries cannot be linked."""
        return GCC in self.our_tools

    @property
    def lacks_rustup(self) -> bool:
        if not self.in_session:
            return False  # the log may be from anywhere
        search_path = os.pathsep.join([os.environ.get("PATH", ""), f"{programs.cargo_home()}/bin"])
        return RUST in self.our_tools or not programs.find("rustup", search_path)

    def choose(self, advice: Advice) -> str:
        """Pick the text that fits best. Empty if none does."""
        if isinstance(advice, str):
            return advice
        keys = ["cross"] if self.target else []
        keys += ["our-compiler"] if self.has_our_compiler else []
        keys += ["no-rustup"] if "no-rustup" in advice and self.lacks_rustup else []
        keys += ["session"] if self.in_session else []
        for key in (*keys, self.system, "other"):
            if text := self.choose(advice.get(key, "")):
                return text
        return ""
