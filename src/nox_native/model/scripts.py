"""Small programs that nox-native hands to cargo and to build scripts."""

from __future__ import annotations

from dataclasses import dataclass

from nox_native.model import recipe_files, versions


@dataclass(frozen=True)
class Script:
    name: str
    text: str
    other_names: tuple[str, ...] = ()
    """Its folder has it under these names too. The text must differ whenever these do."""
    symlinks: tuple[tuple[str, str], ...] = ()
    """Further paths in its folder, each with its target. The same holds for these."""

    @property
    def content(self) -> bytes:
        """The file's bytes, with the line ends that its interpreter needs."""
        text = self.text.replace("\n", "\r\n") if self.name.endswith(".cmd") else self.text
        return text.encode(errors="surrogateescape")


def shipped(name: str, values: dict[str, str] | None = None) -> Script:
    """Read a script from `toolchains/scripts/`. The caller must have quoted `values`."""
    template = (recipe_files.FOLDER / "scripts" / name).read_text("utf-8")
    return Script(name, versions.fill(template, values or {}))
