"""Choose the build of a runtime, and its plugins, that have the providers that a graph asks for."""

from __future__ import annotations

from dataclasses import dataclass, replace

from nox_native.host.platforms import Platform
from nox_native.model import lockfile, versions
from nox_native.model.crates import Graph
from nox_native.model.providers import ProviderFeatures, Shortfall
from nox_native.model.recipes import Recipe
from nox_native.model.requirements import Reason, Requirement, ToolSetting
from nox_native.project.config import Config


@dataclass(frozen=True)
class RuntimeBuilds:
    """The builds of one runtime, as one graph requires it."""

    plain: Requirement
    """The requirement for the build that the others replace."""
    features: ProviderFeatures
    graph: Graph
    config: Config

    def for_platform(self, platform: Platform) -> list[Requirement]:
        """Choose one build, followed by its plugins. If none has every provider, say so."""
        if self.plain.setting.path or self.plain.setting.left_to_host:
            return [self.plain]
        wanted = self.features.wanted(self.graph, platform)
        choices = [
            self._with_plugins(build, wanted, platform)
            for build in self._builds()
            if _is_usable(build, platform) or build is self.plain
        ]
        best = min(choices, key=lambda choice: _loss(wanted, choice, platform))
        missing = _missing(wanted, best, platform)
        if not missing:
            return best
        # A build that the user has listed is their choice, whatever it lacks.
        is_listed = best[0].recipe.replaces and best[0].name in self.config.tools
        shortfall = Shortfall(
            crate=str(self.features.crate_in(self.graph)),
            wanted=tuple(wanted),
            missing=tuple(missing),
            why=self._why_none_has(wanted, missing, platform),
            crate_can_download=not is_listed
            and self.features.crate_can_download(self.graph, platform),
        )
        return [replace(best[0], shortfall=shortfall), *best[1:]]

    def for_lock(self) -> list[Requirement]:
        """List each build and plugin that any platform, with any part of the features, may get."""
        if self.plain.setting.path or self.plain.setting.left_to_host:
            return [self.plain]
        wanted = self.features.wanted(self.graph, None)
        needed = []
        for build in self._builds():
            is_listed = build.name in self.config.tools
            may_be_chosen = build is self.plain or is_listed or self._adds_any(build.recipe, wanted)
            if may_be_chosen and _has_release(build):
                needed += self._with_plugins(build, wanted, None)
        return needed

    def _builds(self) -> list[Requirement]:
        """List the builds, best first: the user's choice, the plain one, then the smaller ones."""
        recipes = self.config.recipes.values()
        others = [
            self._in_place_of_plain(one) for one in recipes if one.replaces == self.plain.name
        ]
        others.sort(key=lambda build: (build.recipe.large, len(build.recipe.providers_on(None))))
        listed = [one for one in others if one.name in self.config.tools]
        listed = [one for one in listed if not one.setting.left_to_host]
        return [*listed, self.plain, *(one for one in others if one not in listed)]

    def _in_place_of_plain(self, recipe: Recipe) -> Requirement:
        """Let a build take over the plain one's reasons, and a configured version that it has."""
        setting = self.config.tools.get(recipe.name, ToolSetting())
        build = Requirement(recipe, self.plain.reasons, setting)
        for name in (recipe.name, recipe.based_on, recipe.replaces):
            other = self.config.tools.get(name)
            if other and other.version:
                pinned = replace(setting, version=other.version, file=other.file)
                is_own = name == recipe.name
                if (
                    is_own
                    or not recipe.only_tested
                    or _has_tested_release(replace(build, setting=pinned))
                ):
                    return replace(build, setting=pinned)
        return build

    def _adds_any(self, recipe: Recipe, wanted: list[str]) -> bool:
        """Tell whether a build has a wanted provider that the one it is based on lacks."""
        base = self.config.recipes[recipe.based_on or recipe.replaces]
        return bool(set(wanted) & recipe.providers_on(None) - base.providers_on(None))

    def _with_plugins(
        self, build: Requirement, wanted: list[str], platform: Platform | None
    ) -> list[Requirement]:
        crate = self.features.crate_in(self.graph)
        plugins = []
        for recipe in self._family():
            plugin = recipe.plugin
            if not (crate and plugin and recipe.providers_on(platform) & set(wanted)):
                continue
            floor = Reason(recipe.name, plugin.runtime_versions, "it is a plugin")
            with_floor = replace(build, reasons=(*build.reasons, floor))
            fits = versions.fits(crate.version, plugin.crate_versions)
            if fits and versions.satisfiable(with_floor.constraint):
                build = with_floor
                plugins.append(self.config.require(recipe.name, str(crate)))
        return [build, *plugins]

    def _family(self) -> list[Recipe]:
        return [one for one in self.config.recipes.values() if one.family == self.plain.name]

    def _why_none_has(self, wanted: list[str], missing: list[str], platform: Platform) -> str:
        for recipe in self._family():
            if not recipe.providers_on(platform) & set(missing):
                continue
            if plugin := recipe.plugin:
                return (
                    f"{recipe.name} needs {plugin.runtime} {plugin.runtime_versions}, "
                    f"and {self.features.crates[0]} {plugin.crate_versions}"
                )
            if not _has_release(self._in_place_of_plain(recipe)):
                limits = [str(reason) for reason in self.plain.reasons if reason.versions]
                return (
                    f"we know {recipe.name} only up to {recipe.tested[0]}, but {'; '.join(limits)}"
                )
        what = " and ".join(wanted)
        return f"no maker's wheel for {platform.name} has {what}{' together' if wanted[1:] else ''}"


def _missing(wanted: list[str], choice: list[Requirement], platform: Platform) -> list[str]:
    build = choice[0]
    if build.setting.path or build.recipe.user_defined:
        return []  # only `doctor` can tell what the user's own build has
    present = set[str]().union(*(part.recipe.providers_on(platform) for part in choice))
    return [name for name in wanted if name not in present]


def _loss(wanted: list[str], choice: list[Requirement], platform: Platform) -> list[int]:
    """Rank a choice: by how many providers it lacks, and then by how early the recipe has them."""
    missing = _missing(wanted, choice, platform)
    return [len(missing), *(name in missing for name in wanted)]


def _is_usable(build: Requirement, platform: Platform) -> bool:
    exists = bool(build.recipe.sources_for(platform) or build.setting.path)
    return exists and build.setting.applies_to(platform) and _has_release(build)


def _has_release(build: Requirement) -> bool:
    """Tell whether to count on a release that fits. For a listed build, the index is asked."""
    is_listed = bool(build.setting.file)
    return not build.recipe.only_tested or is_listed or _has_tested_release(build)


def _has_tested_release(build: Requirement) -> bool:
    pins = lockfile.read_pins(build.name)
    return any(versions.fits(pin.version, build.constraint) for pin in pins)
