"""Choose the build of a runtime, and its plugins, that have the providers that a graph asks for."""

from __future__ import annotations

from msgspec import Struct

from nox_native.base.records import replace
from nox_native.host.platforms import Platform
from nox_native.model import lockfile, versions
from nox_native.model.crates import Graph
from nox_native.model.needs import Need, ToolSetting
from nox_native.model.packages import Package
from nox_native.model.providers import ProviderFeatures, Shortfall
from nox_native.model.rules import Reason
from nox_native.project.config import Config


def choose_builds(needs: list[Need], graph: Graph, config: Config, *, for_lock: bool) -> list[Need]:
    """Swap each runtime among one machine's needs for the build that has the wanted providers."""
    by_name = {need.name: need for need in needs}
    # Listing a replacement, such as a GPU build, chooses it wherever the original is needed.
    for name, setting in config.tools.items():
        original = by_name.get(config.packages[name].replaces)
        if original and name not in by_name and not setting.left_to_host:
            by_name[name] = _beside(original, config.packages[name], setting.file, config)
    with_providers = {name for name, need in by_name.items() if need.package.provider_features}
    needs = [need for need in by_name.values() if need.package.replaces not in with_providers]

    chosen = []
    for need in _apply_replacements(needs):
        features = need.package.provider_features
        if features is None or need.platform is None or not need.setting.is_for_us:
            chosen.append(need)
            continue
        builds = _RuntimeBuilds(need, features, graph, config)
        chosen += builds.for_lock() if for_lock else builds.for_platform(need.platform)
    return chosen


def _beside(need: Need, package: Package, who: str, config: Config) -> Need:
    """Make the need for another package on the same machine."""
    return replace(
        need, package=package, reasons=(Reason(who),), setting=config.setting(package.name)
    )


def _apply_replacements(needs: list[Need]) -> list[Need]:
    """Let a tool that replaces another take over that one's reasons and configured version.

    This serves a runtime that the user defines, and a lock file that is older than its providers.
    """
    by_name = {need.name: need for need in needs}
    for need in needs:
        replaced = by_name.pop(need.package.replaces, None)
        if replaced is None:
            continue
        theirs, setting = replaced.setting, need.setting
        if theirs.left_to_host or (theirs.path and not replaced.package.user_defined):
            by_name[need.name] = replaced
            continue
        if theirs.version and not setting.version:
            setting = replace(setting, version=theirs.version, file=theirs.file)
        by_name[need.name] = replace(
            need, reasons=(*need.reasons, *replaced.reasons), setting=setting
        )
    return list(by_name.values())


class _RuntimeBuilds(Struct, frozen=True):
    """The builds of one runtime, as one graph needs it."""

    plain: Need
    """The need for the build that the others replace."""
    features: ProviderFeatures
    graph: Graph
    config: Config

    def for_platform(self, platform: Platform) -> list[Need]:
        """Choose one build, followed by its plugins. If none has every provider, say so."""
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
        is_listed = best[0].package.replaces and best[0].name in self.config.tools
        shortfall = Shortfall(
            crate=str(self.features.crate_in(self.graph)),
            wanted=tuple(wanted),
            missing=tuple(missing),
            why=self._why_none_has(wanted, missing, platform),
            crate_can_download=not is_listed
            and self.features.crate_can_download(self.graph, platform),
        )
        return [replace(best[0], shortfall=shortfall), *best[1:]]

    def for_lock(self) -> list[Need]:
        """List each build and plugin that any platform, with any part of the features, may get."""
        wanted = self.features.wanted(self.graph, None)
        needed = []
        for build in self._builds():
            is_listed = build.name in self.config.tools
            may_be_chosen = (
                build is self.plain or is_listed or self._adds_any(build.package, wanted)
            )
            if may_be_chosen and _has_release(build):
                needed += self._with_plugins(build, wanted, None)
        return needed

    def _builds(self) -> list[Need]:
        """List the builds, best first: the user's choice, the plain one, then the smaller ones."""
        packages = self.config.packages.values()
        others = [
            self._in_place_of_plain(one) for one in packages if one.replaces == self.plain.name
        ]
        others.sort(key=lambda build: (build.package.large, len(build.package.providers_on(None))))
        listed = [one for one in others if one.name in self.config.tools]
        listed = [one for one in listed if not one.setting.left_to_host]
        return [*listed, self.plain, *(one for one in others if one not in listed)]

    def _in_place_of_plain(self, package: Package) -> Need:
        """Let a build take over the plain one's reasons, and a configured version that it has."""
        setting = self.config.tools.get(package.name, ToolSetting())
        build = replace(self.plain, package=package, setting=setting)
        for name in (package.name, package.based_on, package.replaces):
            other = self.config.tools.get(name)
            if other and other.version:
                pinned = replace(setting, version=other.version, file=other.file)
                takes_any = name == package.name or not package.only_tested
                if takes_any or _has_tested_release(replace(build, setting=pinned)):
                    return replace(build, setting=pinned)
        return build

    def _adds_any(self, package: Package, wanted: list[str]) -> bool:
        """Tell whether a build has a wanted provider that the one it is based on lacks."""
        base = self.config.packages[package.based_on or package.replaces]
        return bool(set(wanted) & package.providers_on(None) - base.providers_on(None))

    def _with_plugins(
        self, build: Need, wanted: list[str], platform: Platform | None
    ) -> list[Need]:
        crate = self.features.crate_in(self.graph)
        plugins = []
        for package in self._family():
            plugin = package.plugin
            if not (crate and plugin and package.providers_on(platform) & set(wanted)):
                continue
            floor = Reason(package.name, plugin.runtime_versions, "it is a plugin")
            with_floor = replace(build, reasons=(*build.reasons, floor))
            fits = versions.fits(crate.version, plugin.crate_versions)
            if fits and versions.satisfiable(with_floor.constraint):
                build = with_floor
                plugins.append(_beside(self.plain, package, str(crate), self.config))
        return [build, *plugins]

    def _family(self) -> list[Package]:
        return [one for one in self.config.packages.values() if one.family == self.plain.name]

    def _why_none_has(self, wanted: list[str], missing: list[str], platform: Platform) -> str:
        for package in self._family():
            if not package.providers_on(platform) & set(missing):
                continue
            if plugin := package.plugin:
                return (
                    f"{package.name} needs {plugin.runtime} {plugin.runtime_versions}, "
                    f"and {self.features.crates[0]} {plugin.crate_versions}"
                )
            if not _has_release(self._in_place_of_plain(package)):
                limits = [str(reason) for reason in self.plain.reasons if reason.versions]
                return f"we know {package.name} only up to {package.tested[0]}, but {'; '.join(limits)}"
        what = " and ".join(wanted)
        return f"no maker's wheel for {platform.name} has {what}{' together' if wanted[1:] else ''}"


def _missing(wanted: list[str], choice: list[Need], platform: Platform) -> list[str]:
    build = choice[0]
    if build.setting.path or build.package.user_defined:
        return []  # only `doctor` can tell what the user's own build has
    present = set[str]().union(*(part.package.providers_on(platform) for part in choice))
    return [name for name in wanted if name not in present]


def _loss(wanted: list[str], choice: list[Need], platform: Platform) -> list[int]:
    """Rank a choice: by how many providers it lacks, and then by how early the recipe has them."""
    missing = _missing(wanted, choice, platform)
    return [len(missing), *(name in missing for name in wanted)]


def _is_usable(build: Need, platform: Platform) -> bool:
    exists = bool(build.package.sources_for(platform) or build.setting.path)
    return exists and build.setting.applies_to(platform) and _has_release(build)


def _has_release(build: Need) -> bool:
    """Tell whether to count on a release that fits. For a listed build, the index is asked."""
    is_listed = bool(build.setting.file)
    return not build.package.only_tested or is_listed or _has_tested_release(build)


def _has_tested_release(build: Need) -> bool:
    pins = lockfile.read_pins(build.name)
    return any(versions.fits(pin.version, build.constraint) for pin in pins)
