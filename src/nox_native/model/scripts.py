"""Small programs that nox-native hands to cargo and to build scripts."""

from __future__ import annotations

import io
import shlex
import sys
from pathlib import Path

from msgspec import Struct

from nox_native.model import recipe_files, versions


class Script(Struct, frozen=True):
    name: str
    text: str
    other_names: tuple[str, ...] = ()
    """Its folder has it under these names too. The text must differ whenever these do."""
    symlinks: tuple[tuple[str, str], ...] = ()
    """Further paths in its folder, each with its target. The same holds for these."""
    python: str = ""
    """If set, the text is Python, and the file is a program that runs it with this interpreter."""

    @property
    def content(self) -> bytes:
        """The file's bytes, with the line ends that its interpreter needs."""
        if self.python:
            return _windows_program(self) if self.name.endswith(".exe") else _unix_program(self)
        text = self.text.replace("\n", "\r\n") if self.name.endswith(".cmd") else self.text
        return text.encode(errors="surrogateescape")


def _unix_program(script: Script) -> bytes:
    """Make a file that both sh and Python read. A `#!` line could hold no space or long path."""
    start = f"#!/bin/sh\n''':'\nexec {shlex.quote(script.python)} -I -S \"$0\" \"$@\"\n'''\n"
    return (start + script.text).encode(errors="surrogateescape")


def _windows_program(script: Script) -> bytes:
    """Make what pip makes of an entry point. A batch file would garble some arguments."""
    import importlib.resources
    import zipfile

    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr(zipfile.ZipInfo("__main__.py"), script.text)
    launcher = importlib.resources.files("distlib").joinpath("t64.exe").read_bytes()
    return launcher + f'#!"{script.python}" -I -S\n'.encode() + archive.getvalue()


def lasting_python() -> str:
    """Name a Python for a script, which may outlive this virtual environment."""
    return str(getattr(sys, "_base_executable", sys.executable))


def calling_main(file: str, *arguments: object) -> str:
    """Make a script's text from one of our modules, with a call of its `main` at the end."""
    return f"{Path(file).read_text('utf-8')}\n\nmain({', '.join(map(ascii, arguments))})\n"


def shipped(name: str, values: dict[str, str] | None = None) -> Script:
    """Read a script from `toolchains/scripts/`. The caller must have quoted `values`."""
    template = (recipe_files.FOLDER / "scripts" / name).read_text("utf-8")
    return Script(name, versions.fill(template, values or {}))
