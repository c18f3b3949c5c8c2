"""What every check of a project works from."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nox_native.diagnose.compatibility import Graphics
from nox_native.host import programs
from nox_native.model.edits import apply
from nox_native.plan.planner import Plan
from nox_native.run import pipeline
from nox_native.store import folders as store
from nox_native.store.folders import Tool
from nox_native.windows.linking import target_choice


@dataclass(frozen=True)
class Ran:
    ok: bool
    output: str
    """What the program printed, or why it could not run."""

    @property
    def first_line(self) -> str:
        return self.output.strip().partition("\n")[0].strip()


@dataclass(frozen=True)
class Setting:
    plan: Plan
    """What is checked."""
    build: Plan
    """What a build with the same flags uses."""
    graphics: Graphics | None
    providers: tuple[str, ...]
    timeout: float

    def required(self, tool: Tool) -> bool:
        """False for a tool that only other features need."""
        return any(each.root == tool.root for each in self.build.tools)

    @property
    def output_folder(self) -> Path:
        """Where cargo puts a debug build's programs."""
        if self.plan.cargo is None:
            return self.plan.project.root
        return Path(target_choice(self.plan, self.plan.cargo).directory, "debug")

    def changes(self, tool: Tool | None = None) -> dict[str, str | None]:
        """The variables that a session sets; with `tool` in place of any other version of it."""
        tools = [each for each in self.plan.tools if not tool or each.name != tool.name]
        edits = pipeline.edits_of(replace(self.plan, tools=(*tools, *([tool] if tool else []))))
        return apply(
            edits,
            dict(os.environ),
            str(store.tools_folder(self.plan.home)),
            windows=self.plan.host.windows,
        )

    def env(self, tool: Tool | None = None) -> dict[str, str]:
        return {
            name: value
            for name, value in {**os.environ, **self.changes(tool)}.items()
            if value is not None
        }

    def run(self, command: Sequence[str], env: dict[str, str]) -> Ran:
        program = programs.find(command[0], env.get("PATH", ""))
        if program is None:
            return Ran(False, f"there is no program called {command[0]}")
        with (
            tempfile.TemporaryFile() as log
        ):  # not a pipe, which a grandchild could hold open past the time limit
            try:
                code = subprocess.call(
                    [program, *command[1:]],
                    env=env,
                    timeout=self.timeout,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
            except subprocess.TimeoutExpired:
                return Ran(False, f"{program} gave no answer within {self.timeout:g} s")
            except OSError as error:
                return Ran(False, f"{program} did not start: {error.strerror}")
            log.seek(0)
            output = log.read(1 << 20).decode(errors="replace")
        return Ran(
            code == 0,
            output if code == 0 else f"{output}\n{program} ended with exit code {code}".strip(),
        )
