"""The makers' wheels that a wheel depends on, at the lock's versions."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from nox_native.base.errors import UsageError
from nox_native.store.folders import Tool

# Distributions that install into the same folders, so that only one build of each family can be there.
_FAMILIES = (
    r"onnxruntime(-(gpu|directml|openvino|qnn))?",
    r"tensorrt-rtx(-cu\d+(-libs|-bindings)?)?",
)


def of(tool: Tool) -> list[str]:
    return [f"{name}=={version}" for name, version in _locked(tool).items()]


def check(tool: Tool, written: Iterable[str], file: Path) -> None:
    """Refuse a dependency of the project's own that cannot be installed beside the locked ones."""
    locked = _locked(tool)
    for text in written:
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            raise UsageError(
                f"{file} depends on {text!r}, which is not a requirement", "correct it"
            ) from None
        if requirement.marker and not requirement.marker.evaluate():
            continue
        name = canonicalize_name(requirement.name)
        for package, version in locked.items():
            related = name == package or any(
                re.fullmatch(f, name) and re.fullmatch(f, package) for f in _FAMILIES
            )
            fits = requirement.specifier.contains(version, prereleases=True) and not requirement.url
            if related and not (fits and _same_build(name, package)):
                raise UsageError(
                    f"{file} depends on {text}, but the lock has {package} {version}, which the wheel is built for",
                    f"remove that dependency, since the wheel gets the locked one; or set `{tool.name}` under [tools]",
                )


def _same_build(name: str, package: str) -> bool:
    """NVIDIA splits one build into parts: tensorrt-rtx, its -cu13, and that one's -libs and -bindings."""
    if package.startswith("tensorrt-rtx"):
        return package.startswith(name.removesuffix("-bindings"))
    return name == package


def _locked(tool: Tool) -> dict[str, str]:
    bindings = set(map(canonicalize_name, tool.want.source.per_python))
    pairs = (
        (canonicalize_name(each.package), each.version)
        for each in (tool.entry.archives if tool.entry else ())
    )
    return {name: version for name, version in pairs if name not in bindings}
