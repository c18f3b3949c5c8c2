"""Remember what a toolchain changed in the environment, so that it can be undone.

Imported on a cache hit. The record travels in a variable, from an activated shell or an `exec` to
whatever runs inside it.
"""

import os
import sys

VARIABLE = "NOX_NATIVE_ACTIVE"
_VERSION = "1"
_ESCAPES = {"~": "~0", ";": "~1", ",": "~2", "\n": "~3", "\r": "~4"}

Step = list[str]
"""One change, in one of these forms:

    "path", NAME, FOLDER          a folder was added to a search path
    "set", NAME, OURS[, USERS]    a variable was set, and perhaps had a value before
    "unset", NAME, USERS          a variable was removed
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
        elif kind == "path" and now:
            ours = comparable(value, windows)
            kept = [
                folder for folder in now.split(separator) if comparable(folder, windows) != ours
            ]
            del result[name]
            if kept:
                result[name] = separator.join(kept)
    return result


def guess_steps(variables: dict[str, str], tools_folder: str, own_tools: list[str]) -> list[Step]:
    """Find other projects' folders in variables that were set with no record, as from JSON."""
    start = os.path.join(tools_folder, "")
    short_targets = os.path.join(os.path.dirname(tools_folder), "t", "")
    steps = []
    for name, value in variables.items():
        if name == "CARGO_TARGET_DIR" and value.startswith(short_targets):
            steps.append(["set", name, value])
        for item in value.split(os.pathsep) if start in value else ():
            folder_name = item.removeprefix(start).split(os.sep)[0]
            if item.startswith(start) and folder_name.rpartition("-")[0] not in own_tools:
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
