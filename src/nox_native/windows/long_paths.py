"""Turn on long paths in git and in the registry, and undo that on request."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from nox_native.base import file_locks, files, limits
from nox_native.base.errors import NoxNativeError
from nox_native.model.findings import Check, Finding
from nox_native.windows.switches import Switch

VERSION = 1


class UndoRecord:
    """What each switch was before we first changed it. It is written before the change."""

    def __init__(self, home: Path) -> None:
        self.path = home / "undo.json"
        self.lock_path = home / "locks" / "undo"

    def read(self) -> dict[str, Any]:
        if not self.path.exists():
            return {}
        try:
            record = limits.read_json(self.path)
            if record["version"] > VERSION:
                problem = f"{self.path} was written by a newer nox-native"
                raise NoxNativeError(problem, "upgrade nox-native")
            return dict(record["before"])
        except (ValueError, KeyError, TypeError):
            fix = "delete it; earlier changes then stay as they are"
            raise NoxNativeError(f"{self.path} is damaged", fix) from None

    def write(self, before: dict[str, Any]) -> None:
        if not before:
            self.path.unlink(missing_ok=True)
            return
        text = json.dumps({"version": VERSION, "before": before}, indent=2)
        files.write_atomically(self.path, text + "\n")


def turn_on(switch: Switch, record: UndoRecord, *, dry_run: bool) -> Check:
    try:
        if switch.is_on():
            return Check(switch.name, "is on")
        if obstacle := switch.obstacle():
            return _needs_you(switch, f"is off, and {obstacle}", switch.on_value)
        before = switch.read()
        if not dry_run:
            _record_and_write(switch, before, record)
    except OSError as error:
        return _needs_you(switch, f"is off, and changing it failed: {error}", switch.on_value)
    evidence = f"{switch.command_to_write(switch.on_value)} (it was {_describe(before)})"
    return Check(switch.name, evidence, change="would do" if dry_run else "done")


def undo(switch: Switch, record: UndoRecord, *, dry_run: bool) -> Check:
    """Restore a switch, unless the user has changed it since we did."""
    recorded = record.read()
    if switch.name not in recorded:
        return Check(switch.name, "was not changed by nox-native")
    before = recorded[switch.name]
    if obstacle := switch.obstacle():
        return _needs_you(switch, f"could not be restored: {obstacle}", before)
    try:
        current = switch.read()
        if current == switch.on_value and not dry_run:
            switch.write(before)
    except OSError as error:
        return _needs_you(switch, f"could not be restored: {error}", before)

    if not dry_run:
        with file_locks.acquire(record.lock_path):
            recorded = record.read()
            recorded.pop(switch.name, None)
            record.write(recorded)
    if current != switch.on_value:
        return Check(switch.name, f"is {_describe(current)} now, and stays so")
    command = switch.command_to_write(before)
    return Check(switch.name, command, change="would do" if dry_run else "done")


def _record_and_write(switch: Switch, before: Any, record: UndoRecord) -> None:
    with file_locks.acquire(record.lock_path):
        recorded = record.read()
        record.write({switch.name: before, **recorded})  # an earlier entry is the true original
        try:
            switch.write(switch.on_value)
        except OSError:
            record.write(recorded)
            raise


def _needs_you(switch: Switch, problem: str, value: Any) -> Check:
    fix = switch.command_to_write(value)
    return Check.failed(switch.name, Finding("path-too-long", "warning", problem, fix))


def _describe(value: object) -> str:
    if value in (None, []):
        return "not set"
    return ", ".join(value) if isinstance(value, list) else str(value)
