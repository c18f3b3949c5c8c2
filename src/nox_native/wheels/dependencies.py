"""List the makers' wheels that a wheel depends on, at the lock's versions."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

import packaging.requirements
from packaging.utils import canonicalize_name

from nox_native.base.errors import UsageError
from nox_native.model.tool import Tool

# The distributions of one family install into the same folders, so only one build can be there.
_FAMILIES = (
    r"onnxruntime(-(gpu|directml|windowsml|webgpu|openvino|qnn|trt-rtx))?",
    r"onnxruntime-ep-nv-tensorrt-rtx(-cu\d+)?",
    r"tensorrt-rtx(-cu\d+(-libs|-bindings)?)?",
)


def pins_of(tool: Tool) -> list[str]:
    return [f"{package}=={version}" for package, version in _locked_packages(tool).items()]


def check_declared(tool: Tool, declared: Iterable[str], file: Path) -> None:
    """Refuse a dependency of the project's own that cannot be installed beside the locked ones."""
    for text in declared:
        try:
            dependency = packaging.requirements.Requirement(text)
        except packaging.requirements.InvalidRequirement:
            problem = f"{file} depends on {text!r}, which is not a requirement"
            raise UsageError(problem, "correct it") from None
        if dependency.marker and not dependency.marker.evaluate():
            continue
        name = canonicalize_name(dependency.name)
        for package, version in _locked_packages(tool).items():
            allows_version = dependency.specifier.contains(version, prereleases=True)
            agrees = allows_version and not dependency.url and _is_same_build(name, package)
            if _is_same_family(name, package) and not agrees:
                raise UsageError(
                    f"{file} depends on {text}, but the lock has {package} {version}, which the wheel is built for",
                    f"remove that dependency, since the wheel gets the locked one; or set `{tool.name}` under [tools]",
                )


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
    bindings = {canonicalize_name(name) for name in tool.requirement.source.per_python}
    versions: dict[str, str] = {}
    for archive in tool.locked.archives if tool.locked else ():
        package = canonicalize_name(archive.package)
        if package not in bindings:
            versions[package] = archive.version
    return versions
