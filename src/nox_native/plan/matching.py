"""Match a crate graph against the recipes, to find which tools it requires at which versions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from nox_native.host.platforms import Platform
from nox_native.model import versions
from nox_native.model.crates import Crate, Graph, group_by_name
from nox_native.model.recipes import CrateRule, Recipe
from nox_native.model.requirements import PlatformRequirement, Reason, Requirement, ToolSetting
from nox_native.plan.runtime_builds import RuntimeBuilds
from nox_native.project.config import Config


def requirements_of(
    graph: Graph | None, config: Config, platform: Platform | None
) -> list[Requirement]:
    """List what one build requires. `graph` is None for a project with no Rust.

    `platform` is where the built programs run, or None to cover every platform.
    """
    crates = group_by_name(graph or ())
    requirements = []
    for name, recipe in config.recipes.items():
        reasons = _reasons_from_crates(recipe, crates)
        setting = config.tools.get(name)
        if setting and (setting.always or graph is None or _only_listing_installs(recipe)):
            reasons.append(Reason(setting.file))
        if reasons:
            requirements.append(Requirement(recipe, tuple(reasons), setting or ToolSetting()))

    # Listing a replacement, such as a GPU build, chooses it wherever the original is required.
    required = {requirement.name for requirement in requirements}
    for name, setting in config.tools.items():
        is_chosen = config.recipes[name].replaces in required and not setting.left_to_host
        if is_chosen and name not in required:
            requirements.append(config.require(name, setting.file))
    return _choose_runtime_builds(requirements, graph or (), config, platform)


def feature_sensitive_crates(graph: Graph, config: Config) -> set[str]:
    """Name the crates for which fewer features could require another tool or another version."""
    crates = group_by_name(graph)
    names: set[str] = set()
    for recipe in config.recipes.values():
        features = recipe.provider_features
        if features and features.wanted(graph, None):
            names.update(name for name in features.crates if name in crates)
        is_required = bool(_reasons_from_crates(recipe, crates))
        for rule in recipe.rules:
            feature_picks_version = rule.highest_feature and rule.versions.startswith("==")
            excludes_others = feature_picks_version or recipe.replaces
            for crate in crates.get(rule.crate, ()):
                is_hidden = not is_required and crate.has_any_feature(rule.unless_features)
                is_cancelled = is_hidden or recipe.is_cancelled_by(crate)
                if is_cancelled or (excludes_others and _match(rule, crate)):
                    names.add(crate.name)
    return names


def merge(requirements: Iterable[Requirement], *, for_lock: bool = False) -> list[Requirement]:
    """Join the requirements of several builds, wherever one version can satisfy both.

    With `for_lock`, two stay apart if joining them would rule out a CUDA build.
    """
    merged: list[Requirement] = []
    for new in requirements:
        for index, old in enumerate(merged):
            if _can_join(old, new, for_lock):
                added = [reason for reason in new.reasons if reason not in old.reasons]
                merged[index] = replace(new, reasons=(*old.reasons, *added))
                break
        else:
            merged.append(new)
    return merged


def every_build_on(
    platform: Platform, requirement: Requirement, config: Config
) -> list[PlatformRequirement]:
    """List every build of a tool that some machine of a platform might use.

    The tools that those builds require in turn are included.
    """
    setting = requirement.setting
    if setting.path or setting.left_to_host or not setting.applies_to(platform):
        return []
    builds = []
    for source in requirement.recipe.sources_for(platform, requirement.target):
        is_allowed = config.cuda in (0, source.cuda) and source.offers(requirement.constraint)
        if (source.cuda and not is_allowed) or not source.offers(requirement.reasons_constraint):
            continue
        builds.append(PlatformRequirement.of(requirement, platform, source))
        for name in source.requires:
            builds += every_build_on(platform, config.require(name, requirement.name), config)
    return builds


def _reasons_from_crates(recipe: Recipe, crates: dict[str, list[Crate]]) -> list[Reason]:
    reasons = []
    for rule in recipe.rules:
        if any(name in crates for name in rule.unless_crates):
            continue
        for crate in crates.get(rule.crate, ()):
            if not recipe.is_cancelled_by(crate) and (reason := _match(rule, crate)):
                reasons.append(reason)
    return reasons


def _only_listing_installs(recipe: Recipe) -> bool:
    """Tell whether no crate or session can be relied on to call for this tool."""
    if recipe.on_request or recipe.family != recipe.name:
        return False
    return all(rule.for_lack_of for rule in recipe.rules)


def _match(rule: CrateRule, crate: Crate) -> Reason | None:
    if not versions.fits(crate.version, rule.crate_versions):
        return None
    if crate.has_any_feature(rule.unless_features):
        return None
    if rule.features and not crate.has_any_feature(rule.features):
        return None
    placeholders = {}
    if rule.highest_feature:
        placeholders["n"] = _highest_number(crate, rule.highest_feature)
        if not placeholders["n"]:
            return None
    return Reason(
        who=str(crate),
        versions=versions.fill(rule.versions, placeholders),
        why=versions.fill(rule.why, placeholders),
        env=rule.env,
        links=rule.links,
        for_lack_of=rule.for_lack_of,
    )


def _highest_number(crate: Crate, prefix: str) -> str:
    """Return the highest N among the crate's features called `prefix` + N, or ""."""
    endings = [name.removeprefix(prefix) for name in crate.features if name.startswith(prefix)]
    return max((ending for ending in endings if ending.isdigit()), key=int, default="")


def _can_join(old: Requirement, new: Requirement, for_lock: bool) -> bool:
    if (old.name, old.shortfall, old.target) != (new.name, new.shortfall, new.target):
        return False
    if for_lock and _cuda_builds_on_offer(old) != _cuda_builds_on_offer(new):
        return False
    return versions.satisfiable(versions.all_of(old.constraint, new.constraint))


def _cuda_builds_on_offer(requirement: Requirement) -> list[bool]:
    sources = requirement.recipe.sources
    return [source.offers(requirement.constraint) for source in sources if source.cuda]


def _choose_runtime_builds(
    requirements: list[Requirement], graph: Graph, config: Config, platform: Platform | None
) -> list[Requirement]:
    """Swap each runtime for the build that has the providers that the graph asks for."""
    runtimes = {one.name for one in requirements if one.recipe.provider_features}
    others = _apply_replacements(
        [one for one in requirements if one.recipe.replaces not in runtimes]
    )
    chosen = []
    for requirement in others:
        if features := requirement.recipe.provider_features:
            builds = RuntimeBuilds(requirement, features, graph, config)
            chosen += builds.for_platform(platform) if platform else builds.for_lock()
        else:
            chosen.append(requirement)
    return chosen


def _apply_replacements(requirements: list[Requirement]) -> list[Requirement]:
    """Let a tool that replaces another take over that one's reasons and configured version.

    This serves a runtime that the user defines, and a lock that is older than its providers.
    """
    by_name = {requirement.name: requirement for requirement in requirements}
    for requirement in requirements:
        replaced = by_name.pop(requirement.recipe.replaces, None)
        if replaced is None:
            continue
        if replaced.setting.left_to_host or (
            replaced.setting.path and not replaced.recipe.user_defined
        ):
            by_name[requirement.name] = replaced
            continue
        setting = requirement.setting
        if replaced.setting.version and not setting.version:
            setting = replace(setting, version=replaced.setting.version, file=replaced.setting.file)
        reasons = (*requirement.reasons, *replaced.reasons)
        by_name[requirement.name] = Requirement(requirement.recipe, reasons, setting)
    return list(by_name.values())
