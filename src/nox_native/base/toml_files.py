"""Read TOML that people edit, with errors that name the file, the key and the fix."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import msgspec
import tomli
from msgspec import Struct

from nox_native.base import limits
from nox_native.base.errors import UsageError

_T = TypeVar("_T")
_ESCAPE_LETTERS = {"\b": "b", "\t": "t", "\n": "n", "\f": "f", "\r": "r"}
_TYPE_NAMES = {
    str: "text in quotes",
    bool: "true or false",
    int: "a whole number",
    list: "a list",
    dict: "a table",
}


def read_text(path: Path) -> str:
    """Read a text file in UTF-8, or in UTF-16 as Notepad and PowerShell may save it."""
    return _decode(limits.read_bytes(path), path)


def _decode(data: bytes, path: Path) -> str:
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path} is not UTF-8 text (line {line})", "save it as UTF-8") from None


def read_toml(path: Path, fix: str = "") -> dict[str, Any]:
    """Parse a TOML file. `fix` replaces the usual advice for one that is invalid."""
    return parse_toml(limits.read_bytes(path), path, fix)


def parse_toml(content: bytes, path: Path, fix: str) -> dict[str, Any]:
    text = re.sub(r"\r\n?", "\n", _decode(content, path))
    limits.check_toml(text, path)
    try:
        values = tomli.loads(text)
    except RecursionError:
        raise limits.too_deep(path) from None
    except tomli.TOMLDecodeError as error:
        problem = f"is not valid TOML: {error}"
    else:
        limits.check_depth(values, path)
        return values
    usual_fix = "correct that line"
    if re.search(r"^(<{7}|>{7}) ", text, re.MULTILINE):
        problem = "has merge conflict markers"
        usual_fix = "finish the merge"
    elif "Unescaped '\\'" in problem or re.search(r'"[A-Za-z]:\\[^\\]', text):
        usual_fix = "write Windows paths with forward slashes, or in 'single quotes'"
    raise UsageError(f"{path} {problem}", fix or usual_fix)


def read_shipped_toml(path: Path) -> dict[str, Any]:
    """Parse a file that comes with nox-native."""
    return tomli.loads(path.read_text("utf-8"))


def read_foreign_toml(path: Path) -> dict[str, Any]:
    """Parse another program's file, or return {}. That program reports its own broken files."""
    try:
        return read_toml(path)
    except (OSError, UsageError):
        return {}


def dig(values: object, *keys: str, default: _T) -> _T:
    """Follow keys into another program's tables. A value of the wrong type counts as absent."""
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values if isinstance(values, type(default)) else default


def toml_value(value: object) -> str:
    """Format text, a number or a list as TOML."""
    # JSON's syntax is the same, except that TOML also escapes the DEL character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def suggest(word: str, known: Iterable[str]) -> str:
    """Word the fix for a misspelt name: the closest known one, or else all of them."""
    import difflib

    choices = sorted(known)
    closest = difflib.get_close_matches(word.lower().replace("_", "-"), choices, n=1)
    if closest:
        return f"did you mean `{closest[0]}`?"
    return f"use one of: {', '.join(choices)}"


class Record(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    """A table of a file that people do not type, or that we ship. Its fields are its keys."""


class Table:
    """A TOML table that checks each value's type as it is read."""

    def __init__(self, values: dict[str, Any], file: object, prefix: str = "") -> None:
        self.values = values
        self.file = file
        self.prefix = prefix

    def fail(self, key: str, problem: str, fix: str) -> NoReturn:
        """Raise an error about one key, or about the table itself if `key` is empty."""
        full_key = (self.prefix + key).rstrip(".")
        raise UsageError(f"{self.file}: `{full_key}` {problem}", fix)

    def allow_only(self, keys: Iterable[str]) -> None:
        known = set(keys)
        for key in self.values:
            if key not in known:
                self.fail(key, "is not a known key", suggest(key, known))

    def get(self, key: str, default: _T) -> _T:
        """Read an optional value, which must have the type of `default`."""
        value: _T = self.values.get(key, default)
        if type(value) is not type(default):
            self.fail(key, f"cannot be {value!r}", f"write it as {_TYPE_NAMES[type(default)]}")
        return value

    def convert(self, kind: type[_T], **parsed: object) -> _T:
        """Read the whole table into a record. `parsed` replaces or adds keys."""
        try:
            return msgspec.convert(self.values | parsed, kind)
        except msgspec.ValidationError as error:
            where = f"{self.file}: `{self.prefix.rstrip('.')}`" if self.prefix else self.file
            raise UsageError(f"{where} is not valid: {error}", "correct it") from None

    def required_text(self, key: str) -> str:
        value = self.get(key, "")
        if not value:
            self.fail(key, "is missing", f'add {key} = "..."')
        return value

    def path(self, key: str) -> str:
        """Read an optional path."""
        return self.check_path(key, self.get(key, ""))

    def paths(self, key: str) -> tuple[str, ...]:
        return tuple(self.check_path(key, path) for path in self.list_of(key, str))

    def check_path(self, key: str, path: str) -> str:
        """Refuse a path in which TOML has taken a Windows backslash for an escape."""
        if "\0" in path:
            self.fail(key, "holds a NUL, which no path can", "remove it")
        for character, letter in _ESCAPE_LETTERS.items():
            if character in path:
                meant = path.translate({ord(c): f"\\{name}" for c, name in _ESCAPE_LETTERS.items()})
                forward = meant.replace("\\", "/")
                self.fail(
                    key,
                    f"holds a control character: in double quotes, TOML reads \\{letter} as one",
                    f"write \"{forward}\", or '{meant}' in single quotes",
                )
        return path

    def list_of(self, key: str, item_type: type[_T]) -> tuple[_T, ...]:
        """Read a list. A lone value counts as a list of one."""
        if key not in self.values:
            return ()
        value = self.values[key]
        items = value if isinstance(value, list) else [value]
        if any(type(item) is not item_type for item in items):
            fix = f"write it as a list, each item {_TYPE_NAMES[item_type]}"
            self.fail(key, f"cannot be {value!r}", fix)
        return tuple(items)

    def choices(self, key: str, known: Iterable[str]) -> tuple[str, ...]:
        """Read a list whose items must all be among `known`."""
        items = self.list_of(key, str)
        for item in items:
            if item not in known:
                self.fail(key, f"has the unknown value {item!r}", suggest(item, known))
        return items

    def table(self, key: str) -> Table:
        return Table(self.get(key, {}), self.file, f"{self.prefix}{key}.")

    def tables(self, key: str) -> list[Table]:
        prefix = f"{self.prefix}{key}."
        return [Table(values, self.file, prefix) for values in self.list_of(key, dict)]

    def text_by_key(self, key: str) -> dict[str, str]:
        """Read a table whose values are all text."""
        table = self.table(key)
        return {name: table.get(name, "") for name in table.values}

    def lists_by_key(self, key: str) -> dict[str, tuple[str, ...]]:
        """Read a table whose values are all lists of text."""
        table = self.table(key)
        return {name: table.list_of(name, str) for name in table.values}
