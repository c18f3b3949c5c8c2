"""Work out, for each machine of a build, what its programs link and how they find that."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from nox_native.model import conda_rules
from nox_native.model.targets import Target
from nox_native.model.tool import Tool
from nox_native.plan.plans import Plan
from nox_native.store import library_records


class Linkage(Struct, frozen=True):
    target: Target
    libraries: tuple[Tool, ...]
    """The tools that any crate may link, the user's copies first."""
    rpaths_on_request: tuple[Path, ...]
    """A program gets one of these as its rpath if a crate has named it to the linker."""
    copy_beside: tuple[Path, ...]
    """The DLLs that must lie beside programs."""

    @property
    def link_dirs(self) -> list[Path]:
        """Every program is linked against these, and gets them as its rpath."""
        return list(dict.fromkeys(prefix_of(tool) / "lib" for tool in self.libraries))


def of_each_machine(plan: Plan, tools: Sequence[Tool]) -> list[Linkage]:
    """The last one is this machine's, which build scripts and proc-macros are linked for."""
    machines = [*plan.foreign_targets, Target.native(plan.host)]
    return [of_machine(plan, machine, tools) for machine in machines]


def of_this_machine(plan: Plan) -> Linkage:
    return of_machine(plan, Target.native(plan.host), plan.tools)


def prefix_of(tool: Tool) -> Path:
    """Return the folder with a library's `lib` and `include`."""
    is_from_conda = tool.locked and tool.locked.source == "conda"
    return tool.root / "Library" if is_from_conda and tool.need.platform.windows else tool.root


def data_variables(tool: Tool) -> dict[str, str]:
    """List the variables that the libraries of an installed conda tool need to find their data."""
    if not (tool.locked and tool.locked.source == "conda" and library_records.may_be_linked(tool)):
        return {}
    rules = conda_rules.read()
    paths = library_data(tool) if tool.need.platform.windows else {}
    for cache in rules.caches_of(tool.locked):
        file = tool.root / cache.file
        if cache.variable and file.exists():
            paths[cache.variable] = file if cache.plugins else file.parent
    return {name: str(path) for name, path in paths.items() if path.exists()}


def library_data(tool: Tool) -> dict[str, Path]:
    """Find the data that an installed conda tool holds, by the variable that can name it."""
    found = {}
    for name, data in conda_rules.read().library_data.items():
        for folder in (tool.root, prefix_of(tool)):
            if data.path and (folder / data.path).exists():
                found[name] = folder / data.path
    return found


def asked_for(tool: Tool) -> list[Path] | None:
    """List the files in a conda tool's `lib` that are not of a library which only came along.

    Returns None for any other tool, all of which is meant.
    """
    record = library_records.read(tool.root)
    if record is None:
        return None
    named = conda_rules.read().parts_of(
        name for part in tool.parts for name in part.package.conda_names
    )
    return sorted(
        path for path in (tool.root / "lib").glob("lib*") if record.owner_of(path.name) in named
    )


def of_machine(plan: Plan, machine: Target, tools: Sequence[Tool]) -> Linkage:
    its_tools = [tool for tool in tools if tool.need.target == machine]
    libraries = [tool for tool in its_tools if library_records.may_be_linked(tool)]
    libraries.sort(key=lambda tool: tool.own_copy is None)

    rpaths = []
    for tool in its_tools if plan.machine.is_native(machine) and not plan.host.windows else ():
        for pattern in _linked_dlls(tool):
            folder = tool.exports.lib[0] if tool.exports.lib else Path(pattern).parent
            rpaths.append(tool.root / folder)
        # Its `env` may lead a crate to a tool that was not taken for a library.
        is_undecided = tool.exports.library is None and tool not in libraries
        if tool.is_users_conda_tool and tool.exports.env and is_undecided:
            rpaths.append(tool.root / "lib")
    for copy in plan.from_host:
        if copy.found.rpath and copy.need.target == machine:
            rpaths.append(Path(copy.found.rpath))

    dlls: dict[str, Path] = {}  # of two with one name, the later tool's wins
    for tool in its_tools if machine.system == "windows" else ():
        for pattern in (*tool.exports.beside_programs, *_linked_dlls(tool)):
            dlls |= {dll.name.lower(): dll for dll in sorted(tool.root.glob(pattern))}
    return Linkage(machine, tuple(libraries), tuple(dict.fromkeys(rpaths)), tuple(dlls.values()))


def _linked_dlls(tool: Tool) -> list[str]:
    return [reason.links for reason in tool.need.reasons if reason.links]
