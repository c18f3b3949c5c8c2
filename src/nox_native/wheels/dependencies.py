"""Work out which of the makers' wheels a wheel depends on, at versions as free as can be."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

import packaging.requirements
from msgspec import Struct
from packaging.utils import canonicalize_name

from nox_native.base.errors import UsageError
from nox_native.model import versions
from nox_native.model.tool import Tool

# The distributions of one family install into the same folders, so only one build can be there.
_FAMILIES = (
    r"onnxruntime(-(gpu|directml|windowsml|webgpu|openvino|qnn|trt-rtx))?",
    r"onnxruntime-ep-nv-tensorrt-rtx(-cu\d+)?",
    r"tensorrt-rtx(-cu\d+(-libs|-bindings)?)?",
)


class Dependency(Struct, frozen=True):
    package: str
    constraint: str
    why: str

    @property
    def is_exact(self) -> bool:
        return re.fullmatch(r"==[^*,]+", self.constraint) is not None

    def __str__(self) -> str:
        return self.package + self.constraint


def needed_for(tool: Tool) -> list[Dependency]:
    """List the wheels that hold a tool's libraries, with the versions that a build can use."""
    source = tool.need.source
    named = {canonicalize_name(versions.name_in(spec)) for spec in source.specs}
    is_linked = any(reason.links for reason in tool.need.reasons)
    needed = []
    for package, version in _locked_packages(tool).items():
        if package not in named:  # a library's file name holds its major version, and no more
            major = version.partition(".")[0]
            needed.append(Dependency(package, f"=={major}.*", f"{tool.name} loads it"))
        elif is_linked:
            why = "it is linked, and its symbols carry their version"
            needed.append(Dependency(package, f"=={version}", why))
        elif tool.package.interchangeable:
            constraint = versions.all_of(source.limit, tool.need.reasons_constraint)
            why = f"those releases suit {tool.need.asked_by}"
            needed.append(Dependency(package, versions.simplified(constraint), why))
        else:
            needed.append(Dependency(package, f"=={version}", "the build suits only that release"))
    return needed


def to_add(tool: Tool, declared: Iterable[str], file: Path | None) -> list[Dependency]:
    """List what the project's own dependencies do not ensure. One that conflicts is refused."""
    needed = needed_for(tool)
    ensured = set()
    for text in declared:
        try:
            own = packaging.requirements.Requirement(text)
        except packaging.requirements.InvalidRequirement:
            problem = f"{file} depends on {text!r}, which is not a requirement"
            raise UsageError(problem, "correct it") from None
        if own.marker and not own.marker.evaluate():
            continue
        name, constraint = canonicalize_name(own.name), str(own.specifier)
        for dependency in needed:
            if not _is_same_family(name, dependency.package):
                continue
            overlaps = versions.satisfiable(versions.all_of(constraint, dependency.constraint))
            if own.url or not (overlaps and _is_same_build(name, dependency.package)):
                raise UsageError(
                    f"{file} depends on {text}, but the wheel needs {dependency}, since {dependency.why}",
                    f"remove that dependency, and the wheel gets one that works; or set `{tool.name}` under [tools]",
                )
            always_applies = name == dependency.package and not own.marker
            if always_applies and versions.implies(constraint, dependency.constraint):
                ensured.add(dependency)
    return [dependency for dependency in needed if dependency not in ensured]


def _is_same_family(name: str, package: str) -> bool:
    if name == package:
        return True
    return any(re.fullmatch(family, name) and re.fullmatch(family, package) for family in _FAMILIES)


def _is_same_build(name: str, package: str) -> bool:
    # NVIDIA splits one build into tensorrt-rtx, its -cu13, and that one's -libs and -bindings.
    if package.startswith("tensorrt-rtx"):
        return package.startswith(name.removesuffix("-bindings"))
    return name == package


def _locked_packages(tool: Tool) -> dict[str, str]:
    """Map each of a tool's packages to its version, leaving out Python bindings."""
    bindings = {canonicalize_name(name) for name in tool.need.source.per_python}
    versions: dict[str, str] = {}
    for archive in tool.locked.archives if tool.locked else ():
        package = canonicalize_name(archive.package)
        if package not in bindings:
            versions[package] = archive.version
    return versions
