"""Add to a wheel's text files, leaving the rest of each as it was."""

from __future__ import annotations

import ast
import codecs
import itertools
import re


def call_first(source: bytes, call: str) -> bytes:
    """Make a module run `call` first, after only its docstring and `__future__` imports."""
    byte_order_mark = codecs.BOM_UTF8 if source.startswith(codecs.BOM_UTF8) else b""
    lines = source[len(byte_order_mark) :].splitlines(keepends=True)
    prologue, rest = _split_prologue(ast.parse(source).body)

    if not prologue:  # stay below the opening comments, one of which may declare the encoding
        position = len(list(itertools.takewhile(_is_blank_or_comment, lines)))
    else:
        position = prologue[-1].end_lineno or 0
        if rest and rest[0].lineno == position:  # the next statement follows a semicolon
            line, column = lines[position - 1], rest[0].col_offset
            lines[position - 1] = line[:column] + call.encode() + b"; " + line[column:]
            return byte_order_mark + b"".join(lines)

    head = b"".join(lines[:position])
    if head and not head.endswith((b"\n", b"\r")):
        head += b"\n"
    return byte_order_mark + head + call.encode() + b"\n" + b"".join(lines[position:])


def _split_prologue(body: list[ast.stmt]) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """Split a module's statements into those that must stay first, and the rest."""
    count = 1 if body and _is_docstring(body[0]) else 0
    while count < len(body) and _is_future_import(body[count]):
        count += 1
    return body[:count], body[count:]


def _is_docstring(node: ast.stmt) -> bool:
    if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        return False
    return isinstance(node.value.value, str)


def _is_future_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def _is_blank_or_comment(line: bytes) -> bool:
    return not line.strip() or line.strip().startswith(b"#")


def with_requirements(metadata: bytes, requirements: list[str]) -> bytes:
    """Add Requires-Dist fields to a METADATA file."""
    lines = metadata.splitlines(keepends=True)
    headers = itertools.takewhile(lambda line: line.strip(b"\r\n"), lines)
    present = {header.strip() for header in headers}
    fields = [f"Requires-Dist: {requirement}".encode() for requirement in requirements]
    added = b"".join(field + b"\n" for field in fields if field not in present)
    # Insert after Version, since the description may follow straight on the last header.
    position = next(index for index, line in enumerate(lines) if line.startswith(b"Version:"))
    lines[position] = lines[position].rstrip() + b"\n" + added
    return b"".join(lines)


def with_scripts(entry_points: str, scripts: dict[str, str]) -> str:
    """Add console scripts to an entry_points.txt."""
    section = "[console_scripts]"
    for name, target in scripts.items():
        section += f"\n{name}={target}"
    text, found = re.subn(r"(?m)^\[console_scripts\]", lambda _: section, entry_points, count=1)
    return text if found else f"{section}\n{entry_points}"
