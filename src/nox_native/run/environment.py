"""An installed toolchain, and all that running a command in it takes. Imported on a cache hit."""

import os
import sys

from nox_native.env import edits as edit_types
from nox_native.env.edits import Changes, Edit
from nox_native.host import activation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from nox_native.engine_cache.inputs import CacheInputs
    from nox_native.windows.beside import DllPlacement


class Environment:
    def __init__(  # dataclasses is slow to import
        self,
        *,
        project_root: str,
        working_folder: str,
        tools_folder: str,
        short_targets_folder: str,
        folder_names: list[str],
        tools: dict[str, str],
        programs: dict[str, str],
        projects_tools: list[str],
        usage_locks: list[str],
        edits: list[Edit],
        scripts: list[str],
        cargo_arguments: list[str],
        dll_placement: "DllPlacement | None",
        engine_caches: "CacheInputs | None",
        warnings: list[str],
        variables_read: dict[str, str],
        programs_found: dict[str, str],
    ) -> None:
        self.project_root = project_root
        self.working_folder = working_folder
        self.tools_folder = tools_folder
        """The folder that holds every installed tool."""
        self.short_targets_folder = short_targets_folder
        self.folder_names = folder_names
        """The names of the folders in `tools_folder` that this environment uses."""
        self.tools = tools
        """Each tool's folder, by the tool's name."""
        self.programs = programs
        """The main program of each tool that has one, by the tool's name."""
        self.projects_tools = projects_tools
        """The name of every tool that any of the project's features may use."""
        self.usage_locks = usage_locks
        """The files to hold a shared lock on, so that `prune` leaves these tools alone."""
        self.edits = edits
        self.scripts = scripts
        """The files of ours, outside any tool, that the edits name."""
        self.cargo_arguments = cargo_arguments
        """What the configuration adds to a cargo command."""
        self.dll_placement = dll_placement
        self.engine_caches = engine_caches
        self.warnings = warnings
        """What could not be done. Every run says it again."""
        self.variables_read = variables_read
        """Those of the user's variables that this environment depends on."""
        self.programs_found = programs_found
        """Where each program that it depends on was on the user's PATH, or ""."""

    def changes(self) -> Changes:
        """Return the variables that differ from this process's."""
        return self._changes_to(dict(os.environ))

    def variables(self) -> dict[str, str]:
        """Return the whole environment of a command."""
        inherited = dict(os.environ)
        return edit_types.merge(inherited, self._changes_to(inherited))

    def _changes_to(self, inherited: dict[str, str]) -> Changes:
        if activation.VARIABLE not in inherited:
            own = [*self.projects_tools, *self.folder_names]
            steps = activation.guess_steps(
                inherited, self.tools_folder, self.short_targets_folder, own
            )
            if steps:
                inherited = {**inherited, activation.VARIABLE: activation.encode("", steps)}
        windows = sys.platform == "win32"
        return edit_types.apply(
            self.edits,
            inherited,
            self.tools_folder,
            self.project_root,
            windows=windows,
            in_use=self.folder_names,
        )

    def to_record(self) -> "dict[str, Any]":
        """Turn this into plain values, which marshal can store."""
        return {**vars(self), "edits": [edit_types.to_record(edit) for edit in self.edits]}

    @staticmethod
    def from_record(record: "dict[str, Any]") -> "Environment":
        fields = dict(record)
        fields["edits"] = [edit_types.from_record(*edit) for edit in record["edits"]]
        return Environment(**fields)
