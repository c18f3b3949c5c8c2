"""Find out which of a project's features turn on a mock, use a GPU, or reach some crates."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.host.platforms import Platform
from nox_native.model.crates import Graph
from nox_native.model.recipes import Mock, Recipe
from nox_native.project.cargo import Cargo
from nox_native.project.config import Config
from nox_native.project.selection import Selection

Member = dict[str, Any]
"""A workspace member, as `cargo metadata` describes it."""


def each_feature_alone(cargo: Cargo, crate_names: set[str], base: Selection) -> list[Selection]:
    """List selections for each member that can depend on one of these crates.

    They are the member's defaults, no features, and each of its features alone.
    """
    everything = base.plus("--workspace", "--all-features")
    dependents = set()
    for crate in cargo.graph(everything):
        if crate.name in crate_names:
            inverted = cargo.graph(everything.plus(f"--invert={crate.name}@{crate.version}"))
            dependents |= {dependent.name for dependent in inverted}

    selections = []
    for member in cargo.metadata()["packages"]:
        if member["name"] not in dependents:
            continue
        defaults = base.plus(f"--package={member['name']}@{member['version']}")
        bare = defaults.plus("--no-default-features")
        selections += [defaults, bare]
        selections += [bare.plus(f"--features={name}") for name in _effective_features(member)]
    return selections


def mock_features(cargo: Cargo, base: Selection, config: Config) -> list[str]:
    """Choose the features for the `mock` session."""
    if config.mock_features:
        return list(config.mock_features)

    def is_mocked(graph: Graph) -> bool:
        return any(recipe.is_mocked_in(graph) for recipe in config.recipes.values())

    if is_mocked(cargo.graph(base)):
        return []
    if features := _smallest_features(cargo, base, is_mocked):
        return features
    for recipe in config.recipes.values():
        if recipe.mock and (features := _mock_through_dependency(cargo, base, recipe.mock)):
            return features
    for member in _selected_members(cargo, base):
        features += [name for name in member["features"] if "mock" in name]
    if features:
        return features
    fix = 'add mock-features = ["NAME"] to the config'
    raise UsageError("no feature of this project selects a mock API", fix)


def gpu_features(cargo: Cargo, base: Selection, config: Config, host: Platform) -> list[str]:
    """Choose the features for the `gpu` session."""
    if config.gpu_features:
        return list(config.gpu_features)

    # One further provider is tried only where none of the main ones is within reach. All at once
    # would need a runtime that has them all.
    recipes = [recipe for recipe in config.recipes.values() if recipe.gpu_crates]
    main = [recipe for recipe in recipes if not (recipe.based_on or recipe.plugin)]
    further = [recipe for recipe in recipes if recipe not in main and recipe.sources_for(host)]
    for group in (main, *([recipe] for recipe in further)):
        uses_gpu = functools.partial(_runs_on_gpu, group)
        if uses_gpu(cargo.graph(base)):
            return []
        if features := _smallest_features(cargo, base, uses_gpu):
            return features
    fix = 'add gpu-features = ["NAME"] to the config'
    raise UsageError("no feature of this project uses a GPU", fix)


def _runs_on_gpu(recipes: list[Recipe], graph: Graph) -> bool:
    return any(recipe.runs_on_gpu(crate) for recipe in recipes for crate in graph)


def _mock_through_dependency(cargo: Cargo, base: Selection, mock: Mock) -> list[str]:
    """Turn on a direct dependency's own mock feature, as in `DEPENDENCY/mock`."""

    def uses_crate(graph: Graph) -> bool:
        return any(crate.name == mock.crate for crate in graph)

    for member in _selected_members(cargo, base):
        for dependency in member["dependencies"]:
            if dependency["name"] != mock.crate:
                continue
            feature = f"{dependency['rename'] or mock.crate}/{mock.feature}"
            if uses_crate(cargo.graph(base)):
                return [feature]
            return [*_smallest_features(cargo, base, uses_crate), feature]
    return []


def _effective_features(member: Member) -> dict[str, list[str]]:
    """Map a member's features to what they enable. An empty feature cannot change the graph."""
    features = member["features"].items()
    return {name: enables for name, enables in features if enables and name != "default"}


def _selected_members(cargo: Cargo, base: Selection) -> list[Member]:
    names = {crate.name for crate in cargo.graph(base.plus("--depth=0"))}
    return [member for member in cargo.metadata()["packages"] if member["name"] in names]


def _smallest_features(
    cargo: Cargo, base: Selection, is_enough: Callable[[Graph], bool]
) -> list[str]:
    """Find the features that are each enough alone, leaving out those that build on another."""
    declared: dict[str, list[str]] = {}
    for member in _selected_members(cargo, base):
        declared |= _effective_features(member)

    enough = []
    for name in declared:
        try:
            graph = cargo.graph(base.plus(f"--features={name}"))
        except NoxNativeError:
            continue  # a feature that cannot be resolved here is not the one
        if is_enough(graph):
            enough.append(name)

    # cargo invents a feature for each optional dependency. The project's code is more likely
    # to be gated on a feature that its authors wrote.
    written = [name for name in enough if declared[name] != [f"dep:{name}"]] or enough
    basic = [name for name in written if set(declared[name]).isdisjoint(written)]
    return basic or written
