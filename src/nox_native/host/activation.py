"""Remember what a toolchain changed in the environment, so that it can be undone.

Imported on a cache hit. The record travels in a variable, from an activated shell or an `exec` to
whatever runs inside it.
"""

import os
import sys

VARIABLE = "NOX_NATIVE_ACTIVE"
_VERSION = "1"
_PRIME = 4294967291
_ESCAPES = {"~": "~0", ";": "~1", ",": "~2", "\n": "~3", "\r": "~4"}

Step = list[str]
"""One change, in one of these forms:

    "path", NAME, FOLDER          a folder was added to a search path
    "set", NAME, OURS[, USERS]    a variable was set, and perhaps had a value before
    "unset", NAME, USERS          a variable was removed
    "secret", NAME, CHECK         `[env]` set or removed it, so neither value is told
"""


def encode(project: str, steps: list[Step]) -> str:
    rows = [[_VERSION, project], *steps]
    return ";".join(",".join(_escape(field) for field in row) for row in rows)


def decode(variables: dict[str, str]) -> tuple[str, list[Step]]:
    """Return the project whose toolchain is active, and its steps. Others' text is ignored."""
    text = variables.get(VARIABLE, "")
    head, *steps = [[_unescape(field) for field in row.split(",")] for row in text.split(";")]
    if len(head) != 2 or head[0] != _VERSION:
        return "", []
    return head[1], [step for step in steps if len(step) >= 3]


def undo(steps: list[Step], variables: dict[str, str], *, windows: bool) -> dict[str, str]:
    """Return the variables without these steps. What the user has changed since then stays."""
    separator = ";" if windows else ":"
    result = dict(variables)
    for kind, name, value, *earlier in steps:
        now = result.get(name)
        if kind == "unset" and not now:  # GitHub's runner can only empty a variable
            result[name] = value
        elif kind == "set" and now == value:
            del result[name]
            if earlier:
                result[name] = earlier[0]
        elif kind == "secret" and now is not None and check_of(now) == value:
            del result[name]
        elif kind == "path" and now:
            ours = comparable(value, windows)
            kept = [
                folder for folder in now.split(separator) if comparable(folder, windows) != ours
            ]
            del result[name]
            if kept:
                result[name] = separator.join(kept)
    return result


def check_of(value: "str | None") -> str:
    """Make a number by which to tell whether a variable has kept its value."""
    return "" if value is None else str(int.from_bytes(ascii(value).encode()) % _PRIME)


def secrets_in(variables: dict[str, str]) -> list[str]:
    """Name the variables whose earlier values the record leaves out."""
    return [name for kind, name, *_ in decode(variables)[1] if kind == "secret"]


def guess_steps(
    variables: dict[str, str], tools_folder: str, short_targets: str, own_tools: list[str]
) -> list[Step]:
    """Find other projects' folders in variables that were set with no record, as from JSON.

    `own_tools` names this project's tools, or their folders.
    """
    start = os.path.join(tools_folder, "")
    steps = []
    for name, value in variables.items():
        if name == "CARGO_TARGET_DIR" and value.startswith(os.path.join(short_targets, "")):
            steps.append(["set", name, value])
        for item in value.split(os.pathsep) if start in value else ():
            folder_name = item.removeprefix(start).split(os.sep)[0]
            is_own = folder_name in own_tools or folder_name.rpartition("-")[0] in own_tools
            if item.startswith(start) and not is_own:
                steps.append(["path", name, item])
    return steps


def users_variables() -> dict[str, str]:
    """Return this process's variables as they would be with no toolchain active."""
    variables = dict(os.environ)
    _, steps = decode(variables)
    return undo(steps, variables, windows=sys.platform == "win32")


def comparable(folder: str, windows: bool) -> str:
    """Normalise an item of a search path, so that two spellings of it are equal."""
    if windows:
        folder = folder.strip('"').replace("\\", "/").lower()
    return folder.rstrip("/")


def _escape(text: str) -> str:
    for character, escaped in _ESCAPES.items():
        text = text.replace(character, escaped)
    return text


def _unescape(text: str) -> str:
    for character, escaped in reversed(_ESCAPES.items()):
        text = text.replace(escaped, character)
    return text
