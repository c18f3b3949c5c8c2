"""Find out which of a project's features turn on a mock, use a GPU, or reach some crates."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator

from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.host.platforms import Platform
from nox_native.model.crates import Graph
from nox_native.model.packages import Mock, Package
from nox_native.project.cargo import Cargo
from nox_native.project.config import Config
from nox_native.project.feature_effects import (
    DEV_DEPENDENCIES,
    ITSELF,
    FeatureEffects,
    Member,
    Toggle,
)
from nox_native.project.selection import Selection


def each_feature_alone(cargo: Cargo, crate_names: set[str], base: Selection) -> list[Selection]:
    """List one build for each way in which the members can use these crates.

    The builds are chosen from each member's defaults, no features, and each of its features alone,
    with and without dev-dependencies. What `--all-features` shows is left out.
    """
    effects = FeatureEffects(cargo, crate_names)
    members = cargo.metadata["packages"]
    everything = [
        Toggle(member["name"], item)
        for member in members
        for item in (ITSELF, DEV_DEPENDENCIES, *member["features"])
    ]
    covered = {effects.of([]), effects.of(everything)}

    selections = []
    for member in members:
        name = member["name"]
        for flags, items in _builds_of(member, base.dev):
            asks = effects.of(Toggle(name, item) for item in items)
            if asks not in covered:
                covered.add(asks)
                selected = base.plus(f"--package={name}@{member['version']}", *flags)
                selections.append(Selection(selected.flags, dev=DEV_DEPENDENCIES in items))
    return selections


def _builds_of(member: Member, dev: bool | None) -> Iterator[tuple[list[str], list[str]]]:
    """Yield the flags of each build of a member, and the items that it turns on."""
    bare = "--no-default-features"
    builds: list[tuple[list[str], list[str]]] = [([], ["default"]), ([bare], [])]
    builds += [([bare, f"--features={name}"], [name]) for name in _effective_features(member)]
    has_dev_dependencies = any(one["kind"] == "dev" for one in member["dependencies"])
    for flags, features in builds:
        if not (dev and has_dev_dependencies):
            yield flags, [ITSELF, *features]
        if has_dev_dependencies and dev is not False:
            yield flags, [ITSELF, DEV_DEPENDENCIES, *features]


def mock_features(cargo: Cargo, base: Selection, config: Config) -> list[str]:
    """Choose the features for the `mock` session."""
    if config.mock_features:
        return list(config.mock_features)

    def is_mocked(graph: Graph) -> bool:
        return any(package.is_mocked_in(graph) for package in config.packages.values())

    if is_mocked(cargo.graph(base)):
        return []
    mocks = {package.mock.crate for package in config.packages.values() if package.mock}
    if features := _smallest_features(cargo, base, mocks, is_mocked):
        return features
    for package in config.packages.values():
        if package.mock and (features := _mock_through_dependency(cargo, base, package.mock)):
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
    packages = [package for package in config.packages.values() if package.gpu_crates]
    main = [package for package in packages if not (package.based_on or package.plugin)]
    further = [package for package in packages if package not in main and package.sources_for(host)]
    for group in (main, *([package] for package in further)):
        uses_gpu = functools.partial(_runs_on_gpu, group)
        if uses_gpu(cargo.graph(base)):
            return []
        gpu_crates = {name for package in group for name in package.gpu_crates}
        if features := _smallest_features(cargo, base, gpu_crates, uses_gpu):
            return features
    fix = 'add gpu-features = ["NAME"] to the config'
    raise UsageError("no feature of this project uses a GPU", fix)


def _runs_on_gpu(packages: list[Package], graph: Graph) -> bool:
    return any(package.runs_on_gpu(crate) for package in packages for crate in graph)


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
            return [*_smallest_features(cargo, base, {mock.crate}, uses_crate), feature]
    return []


def _effective_features(member: Member) -> dict[str, list[str]]:
    """Map a member's features to what they enable. An empty feature cannot change the graph."""
    features = member["features"].items()
    return {name: enables for name, enables in features if enables and name != "default"}


def _selected_members(cargo: Cargo, base: Selection) -> list[Member]:
    names = {crate.name for crate in cargo.graph(base.plus("--depth=0"))}
    return [member for member in cargo.metadata["packages"] if member["name"] in names]


def _smallest_features(
    cargo: Cargo, base: Selection, crate_names: set[str], is_enough: Callable[[Graph], bool]
) -> list[str]:
    """Find the features that are each enough alone, leaving out those that build on another.

    `is_enough` may look only at `crate_names`, and must not hold for `base`.
    """
    members = _selected_members(cargo, base)
    declared: dict[str, list[str]] = {}
    for member in members:
        declared |= _effective_features(member)

    effects = FeatureEffects(cargo, crate_names)
    nothing = effects.of([])
    verdicts = {(nothing, nothing): False}
    enough = []
    for name in declared:
        toggles = [Toggle(member["name"], name) for member in members]
        asks = (effects.of(toggles), effects.of(toggles, assume_the_rest=True))
        if asks not in verdicts:
            try:
                verdicts[asks] = is_enough(cargo.graph(base.plus(f"--features={name}")))
            except NoxNativeError:
                continue  # a feature that cannot be resolved here is not the one
        if verdicts[asks]:
            enough.append(name)

    # cargo invents a feature for each optional dependency. The project's code is more likely
    # to be gated on a feature that its authors wrote.
    written = [name for name in enough if declared[name] != [f"dep:{name}"]] or enough
    basic = [name for name in written if set(declared[name]).isdisjoint(written)]
    return basic or written
