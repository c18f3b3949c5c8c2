"""The features that a project declares, and which of them mean "mock" and "GPU"."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.project.cargo import Cargo, Graph
from nox_native.project.selection import Selection

_MOCKS = frozenset({"mock", "mock_runtime"})


def one_by_one(cargo: Cargo, crates: set[str], base: Selection) -> list[Selection]:
    """For each member that can depend on one of `crates`: its defaults, and each of its features alone."""
    inverted = base.plus("--workspace", "--all-features")
    users = {
        user.name
        for crate in {each for each in cargo.graph(inverted) if each.name in crates}
        for user in cargo.graph(inverted.plus(f"--invert={crate.name}@{crate.version}"))
    }
    selections = []
    for member in cargo.metadata()["packages"]:
        if member["name"] in users:
            package = base.plus(f"--package={member['name']}@{member['version']}")
            alone = [
                package.plus("--no-default-features", f"--features={name}")
                for name in _declared(member)
            ]
            selections += [package, package.plus("--no-default-features"), *alone]
    return selections


def mock_features(cargo: Cargo, base: Selection) -> list[str]:
    """The features that build against trtx's mock API, else those with "mock" in their names."""
    if _is_mock(cargo.graph(base)):
        return []
    if found := _smallest(cargo, base, _is_mock):
        return found
    real = [] if _uses_trtx(cargo.graph(base)) else _smallest(cargo, base, _uses_trtx)
    for member in _selected(cargo, base):
        for dependency in member["dependencies"]:
            if dependency["name"] == "trtx":
                return [*real, f"{dependency['rename'] or 'trtx'}/mock"]
    if named := [
        name for member in _selected(cargo, base) for name in member["features"] if "mock" in name
    ]:
        return named
    raise UsageError(
        "no feature of this project selects a mock API",
        'add mock-features = ["NAME"] to the config',
    )


def gpu_features(cargo: Cargo, base: Selection) -> list[str]:
    """The features that reach the real TensorRT-RTX or ONNX Runtime's CUDA provider."""
    if uses_gpu(cargo.graph(base)):
        return []
    if found := _smallest(cargo, base, uses_gpu):
        return found
    raise UsageError(
        "no feature of this project uses a GPU", 'add gpu-features = ["NAME"] to the config'
    )


def uses_gpu(graph: Graph) -> bool:
    cuda = any(crate.name == "ort" and "cuda" in crate.features for crate in graph)
    return cuda or any(crate.name == "trtx" and not crate.features & _MOCKS for crate in graph)


def _uses_trtx(graph: Graph) -> bool:
    return any(crate.name == "trtx" for crate in graph)


def _is_mock(graph: Graph) -> bool:
    return any(crate.name == "trtx" and "mock" in crate.features for crate in graph)


def _declared(member: dict[str, Any]) -> list[str]:
    """A member's features that enable something. An empty one cannot change the graph."""
    return [name for name, enables in member["features"].items() if enables and name != "default"]


def _selected(cargo: Cargo, base: Selection) -> list[dict[str, Any]]:
    roots = {crate.name for crate in cargo.graph(base.plus("--depth=0"))}
    return [member for member in cargo.metadata()["packages"] if member["name"] in roots]


def _smallest(cargo: Cargo, base: Selection, wanted: Callable[[Graph], bool]) -> list[str]:
    """The features that are enough on their own, less those that only add to another such feature."""
    declared = {
        name: member["features"][name]
        for member in _selected(cargo, base)
        for name in _declared(member)
    }
    enough = []
    for name in declared:
        try:
            if wanted(cargo.graph(base.plus(f"--features={name}"))):
                enough.append(name)
        except NoxNativeError:
            continue  # a feature that cannot be resolved here is not the one
    # cargo makes up a feature for each optional dependency; the project's code is gated on one of its own.
    named = [name for name in enough if declared[name] != [f"dep:{name}"]] or enough
    return [name for name in named if not set(declared[name]) & set(named)] or named
