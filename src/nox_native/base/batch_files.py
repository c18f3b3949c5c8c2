"""Build the command line that starts a Windows batch file, such as npm.cmd."""

from __future__ import annotations

import os

from nox_native.base.errors import UsageError

_CANNOT_BE_QUOTED = '"%\r\n'
_NEEDS_NO_QUOTES = "-_./\\:@"


def command_line(command: list[str]) -> list[str] | str:
    """Quote a batch file's arguments for cmd. Any other command is returned as it is."""
    if not command[0].lower().endswith((".bat", ".cmd")):
        return command
    for word in command:
        if any(special in word for special in _CANNOT_BE_QUOTED):
            name = os.path.basename(command[0])
            raise UsageError(
                f"{name} is a batch file, and cmd would not pass on {word!r} as text",
                "run the program behind it, or leave out quotes, percent signs and line breaks",
            )
    line = " ".join(_quote(word) for word in command)
    shell = os.path.join(os.environ.get("SYSTEMROOT", "C:\\Windows"), "System32", "cmd.exe")
    return f'"{shell}" /d /v:off /s /c "{line}"'


def _quote(word: str) -> str:
    if word and all(letter.isalnum() or letter in _NEEDS_NO_QUOTES for letter in word):
        return word
    # Backslashes just before the closing quote must be doubled, or they would escape it.
    closing_backslashes = word[len(word.rstrip("\\")) :]
    return f'"{word}{closing_backslashes}"'
