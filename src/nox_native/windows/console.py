"""What starting a child takes on Windows, which has no pseudo-terminal to relay through."""

from __future__ import annotations

import os
import sys

from nox_native.base.errors import UsageError


def cargo_display() -> dict[str, str]:
    """The variables that keep cargo's colours and progress bar when its output reaches a console through a pipe."""
    try:
        width = os.get_terminal_size(sys.stderr.fileno()).columns
    except (OSError, ValueError):
        return {}
    from nox_native.windows import system

    system.enable_colours()
    colour = {} if os.environ.get("NO_COLOR") else {"CARGO_TERM_COLOR": "always"}
    return {
        **colour,
        "CARGO_TERM_PROGRESS_WHEN": "always",
        "CARGO_TERM_PROGRESS_WIDTH": str(max(width - 1, 20)),
    }


def command_line(command: list[str]) -> list[str] | str:
    """A batch file, as npm is, gets its arguments through cmd. Quote them for it, or refuse what it cannot be told."""
    if not command[0].lower().endswith((".bat", ".cmd")):
        return command
    for word in command:
        if any(special in word for special in '"%\r\n'):
            raise UsageError(
                f"{os.path.basename(command[0])} is a batch file, and cmd would not pass on {word!r} as text",
                "run the program behind it, or leave out quotes, percent signs and line breaks",
            )
    words = [
        word if word and all(c.isalnum() or c in "-_./\\:@" for c in word) else _quoted(word)
        for word in command
    ]
    shell = os.path.join(os.environ.get("SYSTEMROOT", "C:\\Windows"), "System32", "cmd.exe")
    return f'"{shell}" /d /v:off /s /c "{" ".join(words)}"'


def _quoted(word: str) -> str:
    closing_backslashes = word[len(word.rstrip("\\")) :]
    return f'"{word}{closing_backslashes}"'
