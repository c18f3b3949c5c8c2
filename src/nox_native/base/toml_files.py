"""Read TOML that people edit, with errors that name the file, the key and the fix."""

from __future__ import annotations

import codecs
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from nox_native.base.errors import UsageError

_T = TypeVar("_T")
_KINDS = {
    str: "text in quotes",
    bool: "true or false",
    int: "a whole number",
    list: "a list",
    dict: "a table",
}


def read_text(path: Path) -> str:
    """A file's text, as Notepad or PowerShell may have saved it."""
    data = path.read_bytes()
    try:
        return data.decode(
            "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
        )
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path} is not UTF-8 text (line {line})", "save it as UTF-8") from None


def read_toml(path: Path, fix: str = "") -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(re.sub(r"\r\n?", "\n", text))
    except tomllib.TOMLDecodeError as error:
        if re.search(r"^(<{7}|>{7}) ", text, re.MULTILINE):
            raise UsageError(
                f"{path} has merge conflict markers", fix or "finish the merge"
            ) from None
        if re.search(r'"[A-Za-z]:\\[^\\]', text):
            fix = fix or "write Windows paths with forward slashes, or in 'single quotes'"
        raise UsageError(f"{path} is not valid TOML: {error}", fix or "correct that line") from None


def toml_value(value: object) -> str:
    """Text or a number as TOML writes it, which is as JSON does but for one character."""
    import json

    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def suggest(word: str, known: Iterable[str]) -> str:
    import difflib

    choices = sorted(known)
    close = difflib.get_close_matches(word.lower().replace("_", "-"), choices, n=1)
    return f"did you mean `{close[0]}`?" if close else f"use one of: {', '.join(choices)}"


class Table:
    """A TOML table whose values are checked as they are taken."""

    def __init__(self, values: dict[str, Any], file: object, prefix: str = "") -> None:
        self.values = values
        self.file = file
        self.prefix = prefix

    def fail(self, key: str, problem: str, fix: str) -> NoReturn:
        raise UsageError(f"{self.file}: `{(self.prefix + key).rstrip('.')}` {problem}", fix)

    def allow(self, keys: Iterable[str]) -> None:
        known = set(keys)
        for key in self.values:
            if key not in known:
                self.fail(key, "is not a known key", suggest(key, known))

    def get(self, key: str, default: _T) -> _T:
        value: _T = self.values.get(key, default)
        if type(value) is not type(default):
            self.fail(key, f"cannot be {value!r}", f"write it as {_KINDS[type(default)]}")
        return value

    def text(self, key: str) -> str:
        """A value that must be there."""
        value = self.get(key, "")
        if not value:
            self.fail(key, "is missing", f'add {key} = "..."')
        return value

    def items(self, key: str, kind: type[_T]) -> tuple[_T, ...]:
        """A list of one kind. A lone value counts as a list of one."""
        value = self.values.get(key, [])
        values = value if isinstance(value, list) else [value]
        if any(type(each) is not kind for each in values):
            self.fail(key, f"cannot be {value!r}", f"write it as a list, each item {_KINDS[kind]}")
        return tuple(values)

    def choices(self, key: str, known: Iterable[str]) -> tuple[str, ...]:
        values = self.items(key, str)
        for value in values:
            if value not in known:
                self.fail(key, f"has the unknown value {value!r}", suggest(value, known))
        return values

    def table(self, key: str) -> Table:
        return Table(self.get(key, {}), self.file, f"{self.prefix}{key}.")

    def tables(self, key: str) -> list[Table]:
        return [Table(each, self.file, f"{self.prefix}{key}.") for each in self.items(key, dict)]
