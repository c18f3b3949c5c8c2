"""Decide which of the user's compiler flags a hermetic build may get.

A flag is allowed if it cannot name a file outside the working folder, if it is known to hold only
text, or if it is known to name a path and that lies in the project. Any other is withheld, so no
spelling of a host's folder needs to be known.
"""

from __future__ import annotations

import os
import re
import sys

_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")
_ENCODED_SEPARATOR = "\x1f"
# These only hand what follows to another program, or to another part of the compiler.
_CARRIER = re.compile(r"(-C|--codegen=?|-Z|-X(linker|clang|preprocessor|assembler))\s*")
_CARRIED_LIST = re.compile(r"-W[lpa],|(pre-)?link[-_]args?=")

_NAMES_NO_FILE = re.compile(r"(?!.*\.\.)[\w+=,.:-]*")
_CHOOSES_LINKER = re.compile(r"-fuse-ld=|--ld-path=|linker=")
_HOLDS_TEXT = re.compile(
    r"-[DU].|--(check-)?cfg=|-f\w+-prefix-map=|--remap-path-prefix=|profile-generate="
    r"|/[A-Z]+(:[\w,.]+)?$"  # one of link.exe's, such as /STACK:8000000
)
_TAKES_TEXT = ("-D", "-U", "--cfg", "--check-cfg", "--remap-path-prefix")
_NAMES_A_PATH = re.compile(
    r"(?:-[ILFBT]|-i(?:system|quote|dirafter|nclude|macros|sysroot)|-LIBPATH:|-?-?[\w-]+=|@|(?!-))"
    r"(?:\w*=)?(.+)"
)
_BESIDE_THE_PROGRAM = re.compile(r"(-?-rpath=)?(\$\{?ORIGIN|@(loader|executable)_path)[^:]*")
_TAKES_NO_VALUE = re.compile(r"[^-].*|-[OgWfmlDUILFBT].+|-(g|s|w|pipe|pthread|static.*)|.*=.*")


def allowed_in_variable(name: str, value: str, project: str) -> str:
    is_encoded = name.startswith("CARGO_ENCODED_")
    words = value.split(_ENCODED_SEPARATOR) if is_encoded else _WORD.findall(value)
    kept = allowed(words, project)
    return value if kept == words else (_ENCODED_SEPARATOR if is_encoded else " ").join(kept)


def allowed(words: list[str], project: str) -> list[str]:
    """Keep the allowed words. An option and its value stay or go together."""
    arguments = _arguments_in(words)
    withheld: set[int] = set()
    previous, its_words = "", range(0)
    for argument, positions in arguments:
        if previous not in _TAKES_TEXT and not _is_allowed(argument, project):
            withheld.update(positions)
            is_option = argument.startswith("-") or _CHOOSES_LINKER.match(argument)
            if not (is_option or _TAKES_NO_VALUE.fullmatch(previous)):
                withheld.update(its_words)
        previous, its_words = argument, positions
    return [word for position, word in enumerate(words) if position not in withheld]


def _arguments_in(words: list[str]) -> list[tuple[str, range]]:
    """List what the compiler or linker finally gets, each with the words that it came in."""
    arguments = []
    start = 0
    for position, word in enumerate(words):
        if carried := _unwrapped(re.sub("[\"']", "", word)):
            arguments += [(argument, range(start, position + 1)) for argument in carried]
            start = position + 1
    return arguments


def _unwrapped(word: str) -> list[str]:
    if carrier := _CARRIER.match(word):
        return _unwrapped(word[carrier.end() :])
    if carrier := _CARRIED_LIST.match(word):
        rest = word[carrier.end() :]
        if carrier[0].endswith("arg="):
            return _unwrapped(rest)
        parts = rest.split(",") if carrier[0].endswith(",") else rest.split()
        return [argument for part in parts for argument in _unwrapped(part)]
    return [word] if word else []


def _is_allowed(argument: str, project: str) -> bool:
    if sys.platform == "win32" and argument.startswith("/"):
        argument = "-" + argument[1:]
    if _CHOOSES_LINKER.match(argument):
        return False
    if _NAMES_NO_FILE.fullmatch(argument) or _HOLDS_TEXT.match(argument):
        return True
    if _BESIDE_THE_PROGRAM.fullmatch(argument):
        return True
    named = _NAMES_A_PATH.fullmatch(argument)
    return named is not None and all(_is_in(path, project) for path in named[1].split(os.pathsep))


def _is_in(path: str, project: str) -> bool:
    inside = os.path.normcase(os.path.join(os.path.realpath(project), ""))
    real_path = os.path.normcase(os.path.realpath(os.path.join(project, path)))
    return not path.startswith(("~", "$")) and os.path.join(real_path, "").startswith(inside)
