"""Read from the text of a build script which libraries and programs it names.

This is no parser: a name in a branch that this build does not take counts too.
"""

from __future__ import annotations

import itertools
import os
import re
from pathlib import Path

from msgspec import Struct

from nox_native.base import limits

_COMMENT = re.compile(r"(?m)^\s*//.*")
_NAME = r'"([\w.+-]{1,60})"'
_MODULE = re.compile(rf"(?:\.probe|\.find|probe_library|find_library|get_variable)\(\s*{_NAME}")
_LIBRARY = re.compile(r'rustc-link-lib=(?:dylib=)?([\w.+-]{1,60})"')
_OWN_FOLDER = re.compile(r"rustc-link-search=(?!(?:\w+=)?/(?:usr|lib|opt/homebrew))")
_PROGRAM = re.compile(rf"Command::new\(\s*{_NAME}")
_C_ENDINGS = (".c", ".cc", ".cpp", ".cxx")
_NOT_COMPILED = ("target", "tests", "examples")
_FEWEST_FILES_OF_A_LIBRARY = 3  # fewer are glue for someone else's
_MOST_FOLDERS_SEARCHED = 500


class BuildScript(Struct, frozen=True):
    modules: tuple[str, ...] = ()
    """Those that it asks pkg-config for by name."""
    libraries: tuple[str, ...] = ()
    """Those that it has the linker look for."""
    programs: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    """Every string that could be a name."""
    names_a_folder: bool = False
    """It tells the linker where to look, and that is no usual folder of the system's."""


def files_of(main: Path, crate_folder: Path) -> list[Path]:
    """List a script's files. One in a folder of its own may have modules beside it."""
    has_own_folder = main.parent not in (crate_folder, crate_folder / "src")
    return sorted({main, *main.parent.glob("*.rs")}) if has_own_folder else [main]


def read(files: list[Path]) -> BuildScript:
    texts = [limits.read_bytes(path).decode(errors="replace") for path in files if path.is_file()]
    text = _COMMENT.sub("", "\n".join(texts))

    def found(pattern: str | re.Pattern[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(re.findall(pattern, text)))

    modules = found(_MODULE) if "pkg_config" in text else ()
    return BuildScript(
        modules, found(_LIBRARY), found(_PROGRAM), found(_NAME), bool(_OWN_FOLDER.search(text))
    )


def read_helper(files: list[Path]) -> BuildScript:
    """Read a library for build scripts. Only what it asks pkg-config for is likely to happen."""
    return BuildScript(modules=read(files).modules)


def has_library_source(crate_folder: Path) -> bool:
    """Tell whether a crate carries the C or C++ of a library, and so can build its own."""
    count = 0
    for _, folders, files in itertools.islice(os.walk(crate_folder), _MOST_FOLDERS_SEARCHED):
        folders[:] = sorted(one for one in folders if one not in _NOT_COMPILED and one[0] != ".")
        count += sum(name.endswith(_C_ENDINGS) for name in files)
        if count >= _FEWEST_FILES_OF_A_LIBRARY:
            return True
    return False
