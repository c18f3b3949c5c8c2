"""What every check of a project works from."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from msgspec import Struct

from nox_native.diagnose.gpu_setup import GpuSetup
from nox_native.diagnose.probes.commands import Workbench
from nox_native.env import edits, variables
from nox_native.env.edits import Changes
from nox_native.model import recipe_files
from nox_native.model.packages import Probe
from nox_native.model.tool import Tool
from nox_native.plan.plans import Plan
from nox_native.store import folders, scripts


class CheckContext(Struct, frozen=True):
    plan: Plan
    """What is checked. It may cover every feature."""
    build: Plan
    """What a build with the same flags uses."""
    stated_gpus: GpuSetup | None
    providers: tuple[str, ...]
    timeout: float
    scratch: Path
    """A temporary folder."""

    def is_required(self, tool: Tool) -> bool:
        """Tell whether the build needs a tool, and not just some other feature."""
        return any(required.root == tool.root for required in self.build.tools)

    @property
    def output_folder(self) -> Path:
        """Where cargo puts a debug build's programs."""
        if self.plan.target_folder is None:
            return self.plan.project.root
        return Path(self.plan.target_folder.path, "debug")

    def changes(self, tool: Tool | None = None) -> Changes:
        """Return what a session sets, with `tool` in place of any other version of it."""
        return edits.apply(
            variables.edits_for(self.plan, self._tools_with(tool)),
            dict(os.environ),
            str(folders.tools_folder()),
            str(self.plan.project.root),
            windows=self.plan.host.windows,
        )

    def workbench(self, tool: Tool | None = None) -> Workbench:
        """Set up a session's variables, with copies of its scripts. No build may have run yet."""
        env = edits.merge(dict(os.environ), self.changes(tool))
        for script in variables.scripts_for(self.plan, self._tools_with(tool)):
            copy = tempfile.mkdtemp(dir=self.scratch)
            scripts.write(script, Path(copy, script.name))
            usual = str(scripts.path_of(script).parent)
            env = {name: value.replace(usual, copy) for name, value in env.items()}
        return Workbench(env, self.plan.project.working_folder, self.timeout)

    def _tools_with(self, tool: Tool | None) -> list[Tool]:
        if tool is None:
            return list(self.plan.tools)
        return [*(other for other in self.plan.tools if other.name != tool.name), tool]


def probe_for(tool: Tool) -> Probe | None:
    """Find the probe whose variable a tool sets. A user's own tool can get one that way too."""
    for package in recipe_files.shipped().values():
        if package.probe and package.probe.variable in tool.exports.env:
            return package.probe
    return None
