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
    project_root: str
    working_folder: str
    tools_folder: str
    """The folder that holds every installed tool."""
    tools: dict[str, str]
    """Each tool's folder, by the tool's name."""
    programs: dict[str, str]
    """The main program of each tool that has one, by the tool's name."""
    projects_tools: list[str]
    """The name of every tool that any of the project's features may use."""
    usage_locks: list[str]
    """The files to hold a shared lock on, so that `prune` leaves these tools alone."""
    edits: list[Edit]
    scripts: list[str]
    """The files of ours, outside any tool, that the edits name."""
    cargo_arguments: list[str]
    """What the configuration adds to a cargo command."""
    dll_placement: "DllPlacement | None"
    engine_caches: "CacheInputs | None"
    warnings: list[str]
    """What could not be done. Every run says it again."""
    variables_read: dict[str, str]
    """Those of the user's variables that this environment depends on."""
    programs_found: dict[str, str]
    """Where each program that it depends on was on the user's PATH, or ""."""

    def __init__(self, **fields: object) -> None:  # dataclasses is slow to import
        if fields.keys() != Environment.__annotations__.keys():
            raise TypeError("these are not the fields of an environment")
        vars(self).update(fields)

    def changes(self) -> Changes:
        """Return the variables that differ from this process's."""
        return self._changes_to(dict(os.environ))

    def variables(self) -> dict[str, str]:
        """Return the whole environment of a command."""
        inherited = dict(os.environ)
        return edit_types.merge(inherited, self._changes_to(inherited))

    def _changes_to(self, inherited: dict[str, str]) -> Changes:
        if activation.VARIABLE not in inherited:
            steps = activation.guess_steps(inherited, self.tools_folder, self.projects_tools)
            if steps:
                inherited = {**inherited, activation.VARIABLE: activation.encode("", steps)}
        windows = sys.platform == "win32"
        return edit_types.apply(
            self.edits, inherited, self.tools_folder, self.project_root, windows=windows
        )

    def to_record(self) -> "dict[str, Any]":
        """Turn this into plain values, which marshal can store."""
        return {**vars(self), "edits": [edit_types.to_record(edit) for edit in self.edits]}

    @staticmethod
    def from_record(record: "dict[str, Any]") -> "Environment":
        fields = dict(record)
        fields["edits"] = [edit_types.from_record(*edit) for edit in record["edits"]]
        return Environment(**fields)
