"""Try out a program, and report any failure as text."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from nox_native.base import processes
from nox_native.host import programs


class Attempt(Struct, frozen=True):
    ok: bool
    output: str
    """What the program printed, or why it could not run."""

    @property
    def first_line(self) -> str:
        return self.output.strip().partition("\n")[0].strip()


class Workbench(Struct, frozen=True):
    """The environment, folder and time limit under which programs are tried."""

    env: dict[str, str]
    folder: Path
    timeout: float

    def run(self, command: Sequence[str], extra_env: dict[str, str] | None = None) -> Attempt:
        env = self.env | (extra_env or {})
        program = programs.find(command[0], env.get("PATH", ""))
        if program is None:
            return Attempt(False, f"there is no program called {command[0]}")
        try:
            finished = processes.capture_log(
                [program, *command[1:]], env=env, cwd=self.folder, timeout=self.timeout
            )
        except OSError as error:
            return Attempt(False, f"{program} did not start: {error.strerror}")
        if finished.ok:
            return Attempt(True, finished.output)
        if finished.code is None:
            return Attempt(False, f"{program} gave no answer within {self.timeout:g} s")
        ending = f"{program} ended with exit code {finished.code}"
        return Attempt(False, f"{finished.output}\n{ending}".strip())
