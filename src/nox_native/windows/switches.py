"""The two settings outside our own directory that `setup-windows` changes."""

from __future__ import annotations

import tempfile
from typing import Any, Protocol

from nox_native.base import processes
from nox_native.host import programs, registry
from nox_native.windows import system

# Exit codes of `git config`.
_NO_SUCH_KEY = 1
_NOTHING_TO_UNSET = 5
_UNREADABLE = 128


class Switch(Protocol):
    name: str
    """Also the key in the undo record."""
    on_value: Any

    def read(self) -> Any: ...

    def write(self, value: Any) -> None: ...

    def is_on(self) -> bool: ...

    def obstacle(self) -> str:
        """Say why we cannot write it, if that is known beforehand."""

    def command_to_write(self, value: Any) -> str:
        """Spell the command with which the user can write it."""


class GitSwitch:
    """`core.longpaths` in the user's git config, which cargo's own git library reads too."""

    name = "git core.longpaths"

    def __init__(self) -> None:
        self.on_value: Any = ["true"]  # a list, since git allows a key to be repeated
        self._git = programs.find("git")

    def read(self) -> list[str]:
        return self._config("--global", "--get-all", "core.longpaths", allow=(_NO_SUCH_KEY,))

    def write(self, value: list[str]) -> None:
        if not value:
            self._config("--global", "--unset-all", "core.longpaths", allow=(_NOTHING_TO_UNSET,))
            return
        first, *others = value
        self._config("--global", "--replace-all", "core.longpaths", first)
        for other in others:
            self._config("--global", "--add", "core.longpaths", other)

    def is_on(self) -> bool:
        for scope in ("--global", "--system"):
            question = (scope, "--includes", "--bool", "core.longpaths")
            if answer := self._config(*question, allow=(_NO_SUCH_KEY, _UNREADABLE)):
                return answer == ["true"]
        return False

    def obstacle(self) -> str:
        return "" if self._git else "git is not installed"

    def command_to_write(self, value: list[str]) -> str:
        if self._git is None:
            return "winget install -e --id Git.Git (then run this again in a new terminal)"
        if not value:
            return "git config --global --unset core.longpaths"
        return f"git config --global core.longpaths {value[-1]}"

    def _config(self, *arguments: str, allow: tuple[int, ...] = ()) -> list[str]:
        if self._git is None:
            return []
        # Run outside any repository, whose own config could get in the way.
        git = processes.capture([self._git, "config", *arguments], cwd=tempfile.gettempdir())
        if not git.ok and git.code not in allow:
            raise OSError(git.errors.strip())
        return git.output.splitlines()


class RegistrySwitch:
    """Windows' own `LongPathsEnabled`."""

    name = "LongPathsEnabled"
    on_value: Any = 1

    def read(self) -> int | None:
        value = registry.read_machine_value(system.FILE_SYSTEM_KEY, self.name)
        return value if isinstance(value, int) else None

    def write(self, value: int | None) -> None:
        registry.write_machine_number(system.FILE_SYSTEM_KEY, self.name, value)

    def is_on(self) -> bool:
        return self.read() == 1

    def obstacle(self) -> str:
        return "" if system.is_elevated() else "it takes an administrator's terminal"

    def command_to_write(self, value: int | None) -> str:
        location = f'"HKLM\\{system.FILE_SYSTEM_KEY}" /v {self.name}'
        if value is None:
            return f"reg delete {location} /f"
        return f"reg add {location} /t REG_DWORD /d {value} /f"
