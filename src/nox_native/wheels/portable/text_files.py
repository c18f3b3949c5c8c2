"""Additions to a wheel's text files that leave the rest of each as it was."""

from __future__ import annotations

import ast
import codecs
import re


def call_first(source: bytes, call: str) -> bytes:
    """A module that runs `call` before anything else, short of its docstring and `__future__` imports."""
    mark = codecs.BOM_UTF8 if source.startswith(codecs.BOM_UTF8) else b""
    body, lines = ast.parse(source).body, source[len(mark) :].splitlines(keepends=True)
    count = 0
    while count < len(body) and _must_stay_first(body[count], count):
        count += 1
    if count:
        at = body[count - 1].end_lineno or 0
        if body[count:] and body[count].lineno == at:  # more follows a semicolon
            line, column = lines[at - 1], body[count].col_offset
            lines[at - 1] = line[:column] + call.encode() + b"; " + line[column:]
            return mark + b"".join(lines)
    else:  # a comment may declare the encoding
        at = next(
            (index for index, line in enumerate(lines) if line.strip()[:1] not in (b"", b"#")),
            len(lines),
        )
    head = b"".join(lines[:at])
    gap = b"\n" if head and not head.endswith((b"\n", b"\r")) else b""
    return mark + head + gap + call.encode() + b"\n" + b"".join(lines[at:])


def _must_stay_first(node: ast.stmt, index: int) -> bool:
    if isinstance(node, ast.Expr):
        return (
            index == 0
            and isinstance(node.value, ast.Constant)
            and isinstance(node.value.value, str)
        )
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def with_requirements(metadata: bytes, requirements: list[str]) -> bytes:
    """New fields go straight after Version, since the last header may be followed by the description."""
    lines = metadata.splitlines(keepends=True)
    present = {
        line.strip()
        for line in lines[
            : next((at for at, each in enumerate(lines) if not each.strip(b"\r\n")), None)
        ]
    }
    fields = [f"Requires-Dist: {each}".encode() for each in requirements]
    at = next(index for index, line in enumerate(lines) if line.startswith(b"Version:"))
    lines[at] = b"\n".join(
        [lines[at].rstrip(), *(each for each in fields if each not in present), b""]
    )
    return b"".join(lines)


def with_scripts(entry_points: str, scripts: dict[str, str]) -> str:
    section = "[console_scripts]" + "".join(
        f"\n{name}={target}" for name, target in scripts.items()
    )
    text, found = re.subn(r"(?m)^\[console_scripts\]", lambda _: section, entry_points, count=1)
    return text if found else f"{section}\n{entry_points}"
