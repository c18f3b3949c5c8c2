"""The two settings outside our directory that `setup-windows` changes, and the record that undoes them."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Protocol

from nox_native.base import files
from nox_native.base import mutex as locks
from nox_native.base.errors import NoxNativeError
from nox_native.host import programs
from nox_native.windows import system
from nox_native.windows.verdicts import Item

VERSION = 1


class Setting(Protocol):
    name: str
    wanted: Any

    def read(self) -> Any: ...
    def is_on(self) -> bool: ...
    def obstacle(self) -> str:
        """Why we cannot write it, if that is known beforehand."""

    def write(self, value: Any) -> None: ...
    def command(self, value: Any) -> str:
        """How the user can write it."""


class GitSetting:
    """cargo's own git library reads this too."""

    name = "git core.longpaths"
    wanted: Any = ["true"]  # noqa: RUF012

    def __init__(self) -> None:
        self.git = programs.find("git", os.environ.get("PATH", ""))

    def _config(self, *arguments: str, fine: tuple[int, ...] = (0,)) -> list[str]:
        if self.git is None:
            return []
        command = [self.git, "config", *arguments]
        done = subprocess.run(
            command, cwd=tempfile.gettempdir(), stdin=subprocess.DEVNULL, capture_output=True
        )
        if done.returncode not in fine:
            raise OSError(done.stderr.decode(errors="replace").strip())
        return done.stdout.decode(errors="replace").splitlines()

    def read(self) -> list[str]:
        return self._config("--global", "--get-all", "core.longpaths", fine=(0, 1))

    def is_on(self) -> bool:
        values = [
            self._config(scope, "--includes", "--bool", "core.longpaths", fine=(0, 1, 128))
            for scope in _SCOPES
        ]
        return next(filter(None, values), None) == ["true"]

    def obstacle(self) -> str:
        return "" if self.git else "git is not installed"

    def write(self, value: list[str]) -> None:
        if not value:
            self._config("--global", "--unset-all", "core.longpaths", fine=(0, 5))
        for index, each in enumerate(value):
            self._config("--global", "--add" if index else "--replace-all", "core.longpaths", each)

    def command(self, value: list[str]) -> str:
        if self.git is None:
            return "winget install -e --id Git.Git (then run this again in a new terminal)"
        return f"git config --global {f'core.longpaths {value[-1]}' if value else '--unset core.longpaths'}"


class RegistrySetting:
    name = "LongPathsEnabled"
    wanted: Any = 1

    def read(self) -> int | None:
        value = system.read_machine_value(system.FILE_SYSTEM_KEY, self.name)
        return value if isinstance(value, int) else None

    def is_on(self) -> bool:
        return self.read() == 1

    def obstacle(self) -> str:
        return "" if system.is_elevated() else "it takes an administrator's terminal"

    def write(self, value: int | None) -> None:
        system.write_machine_number(system.FILE_SYSTEM_KEY, self.name, value)

    def command(self, value: int | None) -> str:
        where = f'"HKLM\\{system.FILE_SYSTEM_KEY}" /v {self.name}'
        return (
            f"reg delete {where} /f"
            if value is None
            else f"reg add {where} /t REG_DWORD /d {value} /f"
        )


_SCOPES = ("--global", "--system")


class UndoRecord:
    """What each setting was before we first changed it. It is written before the change."""

    def __init__(self, home: Path) -> None:
        self.path = home / "undo.json"
        self.lock_path = home / "locks" / "undo"

    def read(self) -> dict[str, Any]:
        if not self.path.exists():
            return {}
        try:
            record = json.loads(self.path.read_bytes())
            if record["version"] > VERSION:
                raise NoxNativeError(
                    f"{self.path} was written by a newer nox-native", "upgrade nox-native"
                )
            return dict(record["before"])
        except (ValueError, KeyError, TypeError):
            raise NoxNativeError(
                f"{self.path} is damaged", "delete it; earlier changes then stay as they are"
            ) from None

    def write(self, before: dict[str, Any]) -> None:
        if before:
            files.write_atomically(
                self.path, json.dumps({"version": VERSION, "before": before}, indent=2) + "\n"
            )
        else:
            self.path.unlink(missing_ok=True)


def turn_on(setting: Setting, record: UndoRecord, *, dry_run: bool) -> Item:
    def needs_you(why: str) -> Item:
        return Item(
            "needs you", setting.name, f"is off, and {why}", setting.command(setting.wanted)
        )

    try:
        if setting.is_on():
            return Item("already fine", setting.name, "is on")
        if setting.obstacle():
            return needs_you(setting.obstacle())
        before = setting.read()
        change = f"{setting.command(setting.wanted)} (it was {_shown(before)})"
        if dry_run:
            return Item("would do", setting.name, change)
        with locks.lock(record.lock_path):
            recorded = record.read()
            record.write({setting.name: before, **recorded})
            try:
                setting.write(setting.wanted)
            except OSError:
                record.write(recorded)
                raise
    except OSError as error:
        return needs_you(f"changing it failed: {error}")
    return Item("done", setting.name, change)


def undo(setting: Setting, record: UndoRecord, *, dry_run: bool) -> Item:
    recorded = record.read()
    if setting.name not in recorded:
        return Item("already fine", setting.name, "was not changed by nox-native")
    before = recorded[setting.name]
    try:
        if obstacle := setting.obstacle():
            raise OSError(obstacle)
        if setting.read() != setting.wanted:
            item = Item(
                "already fine", setting.name, f"is {_shown(setting.read())} now, and stays so"
            )
        else:
            item = Item("would do" if dry_run else "done", setting.name, setting.command(before))
            if not dry_run:
                setting.write(before)
    except OSError as error:
        return Item(
            "needs you", setting.name, f"could not be restored: {error}", setting.command(before)
        )
    if not dry_run:
        with locks.lock(record.lock_path):
            record.write(
                {name: value for name, value in record.read().items() if name != setting.name}
            )
    return item


def _shown(value: object) -> str:
    return (
        "not set"
        if value in (None, [])
        else ", ".join(value)
        if isinstance(value, list)
        else str(value)
    )
