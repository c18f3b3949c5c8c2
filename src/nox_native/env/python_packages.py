"""Read the metadata of a tool's Python packages. The libraries for that are slow to import."""

from __future__ import annotations

from importlib.metadata import Distribution, distributions

from packaging.requirements import InvalidRequirement
from packaging.requirements import Requirement as Dependency
from packaging.utils import NormalizedName, canonicalize_name


def found_in(folders: list[str]) -> dict[NormalizedName, Distribution]:
    found = distributions(path=folders)
    return {canonicalize_name(one.name): one for one in found if "Name" in one.metadata}


def dependencies_of(package: Distribution) -> list[NormalizedName]:
    names = []
    for text in package.requires or ():
        try:
            dependency = Dependency(text)
        except InvalidRequirement:
            continue  # old packages have some that only old installers took
        if not dependency.marker or dependency.marker.evaluate({"extra": ""}):
            names.append(canonicalize_name(dependency.name))
    return names
