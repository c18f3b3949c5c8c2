"""Which tools a crate graph calls for, and at which versions. Pure functions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from nox_native.base.errors import UsageError
from nox_native.host.platforms import Platform
from nox_native.model import versions
from nox_native.model.recipes import Recipe, Rule, Variables
from nox_native.project.cargo import Crate, Graph
from nox_native.project.config import Config, ToolSetting


@dataclass(frozen=True)
class Reason:
    who: str
    versions: str = ""
    why: str = ""
    env: Variables = field(default_factory=dict)
    links: str = ""
    """The DLLs that the crate links, as a pattern within the tool."""
    for_lack_of: dict[str, str] = field(default_factory=dict)
    """If set, the reason holds only on these systems, and only where the command given fails."""

    def __str__(self) -> str:
        return f"{self.who} needs {self.versions}" + (f" ({self.why})" if self.why else "")


@dataclass(frozen=True)
class Need:
    recipe: Recipe
    reasons: tuple[Reason, ...]
    setting: ToolSetting = field(default_factory=ToolSetting)

    @property
    def name(self) -> str:
        return self.recipe.name

    @property
    def constraint(self) -> str:
        return versions.both(
            versions.of_prefix(self.setting.version), *(each.versions for each in self.reasons)
        )

    @property
    def asked_by(self) -> str:
        return ", ".join(dict.fromkeys(reason.who for reason in self.reasons))

    def applies_to(self, platform: Platform) -> bool:
        return not self.setting.platforms or platform.name in self.setting.platforms

    def check(self) -> None:
        """Refuse a configured version, or a pair of crates, that no release can satisfy."""
        if versions.satisfiable(self.constraint):
            return
        limits = [reason for reason in self.reasons if reason.versions]
        chosen = versions.of_prefix(self.setting.version)
        for reason in limits:
            if not versions.satisfiable(versions.both(chosen, reason.versions)):
                raise UsageError(
                    f"{self.setting.file} asks for {self.name} {self.setting.version}, but {reason}",
                    f"remove the version of `{self.name}` from {self.setting.file}, and one that works is chosen",
                )
        raise UsageError(
            f"no one version of {self.name} suits this build: {'; '.join(map(str, limits))}",
            "update the older crate, or build the two apart",
        )


def requested(config: Config, name: str, who: str) -> Need:
    return Need(config.recipes[name], (Reason(who),), config.tools.get(name, ToolSetting()))


def of_graph(graph: Graph | None, config: Config) -> list[Need]:
    """The needs of one build. `graph` is None for a project with no Rust."""
    crates = _by_name(graph or ())
    needs = []
    for name, recipe in config.recipes.items():
        reasons = [
            reason
            for rule in recipe.rules
            for crate in crates.get(rule.crate, ())
            if not _is_excused(recipe, crate) and (reason := _reason(rule, crate))
        ]
        setting = config.tools.get(name)
        callable_by_crates = any(not rule.for_lack_of for rule in recipe.rules)
        if setting and (
            setting.always or graph is None or not (callable_by_crates or recipe.on_request)
        ):
            reasons.append(Reason(setting.file))
        if reasons:
            needs.append(Need(recipe, tuple(reasons), setting or ToolSetting()))
    names = {need.name for need in needs}
    for name, setting in config.tools.items():  # listing a replacement is what chooses it
        if name not in names and config.recipes[name].replaces in names:
            needs.append(requested(config, name, setting.file))
    return _with_replacements(needs)


def unsettled(graph: Graph, config: Config) -> set[str]:
    """The crates for which fewer features could call for another tool or version, not just for less."""
    crates = _by_name(graph)
    found = set()
    for recipe in config.recipes.values():
        for rule in recipe.rules:
            exact = rule.highest_feature and rule.versions.startswith("==")
            for crate in crates.get(rule.crate, ()):
                if _is_excused(recipe, crate) or (
                    (exact or recipe.replaces) and _reason(rule, crate)
                ):
                    found.add(crate.name)
    return found


def merge(needs: Iterable[Need], *, for_lock: bool = False) -> list[Need]:
    """Join the needs of several builds, as far as one version can serve them. A lock gives up no CUDA build for it."""
    merged: list[Need] = []
    for need in needs:
        for index, other in enumerate(merged):
            if other.name != need.name or (for_lock and _builds(other) != _builds(need)):
                continue
            if versions.satisfiable(versions.both(other.constraint, need.constraint)):
                reasons = (
                    *other.reasons,
                    *(reason for reason in need.reasons if reason not in other.reasons),
                )
                merged[index] = Need(need.recipe, reasons, need.setting)
                break
        else:
            merged.append(need)
    return merged


def _builds(need: Need) -> list[bool]:
    return [source.offers(need.constraint) for source in need.recipe.sources if source.cuda]


def _with_replacements(needs: list[Need]) -> list[Need]:
    """A tool that replaces another, as a GPU build does, takes over its reasons and its version."""
    by_name = {need.name: need for need in needs}
    for need in needs:
        if replaced := by_name.pop(need.recipe.replaces, None):
            setting = need.setting
            if replaced.setting.version and not setting.version:
                setting = replace(
                    setting, version=replaced.setting.version, file=replaced.setting.file
                )
            by_name[need.name] = Need(need.recipe, (*need.reasons, *replaced.reasons), setting)
    return list(by_name.values())


def _by_name(graph: Graph) -> dict[str, list[Crate]]:
    crates: dict[str, list[Crate]] = {}
    for crate in graph:
        crates.setdefault(crate.name, []).append(crate)
    return crates


def _has(crate: Crate, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(feature, pattern) for pattern in patterns for feature in crate.features)


def _is_excused(recipe: Recipe, crate: Crate) -> bool:
    return _has(crate, recipe.unless.get(crate.name, ()))


def _reason(rule: Rule, crate: Crate) -> Reason | None:
    if not versions.fits(crate.version, rule.crate_versions) or _has(crate, rule.unless_features):
        return None
    if rule.features and not _has(crate, rule.features):
        return None
    values = {}
    if stem := rule.highest_feature:
        numbers = [name[len(stem) :] for name in crate.features if name.startswith(stem)]
        if not (numbers := [number for number in numbers if number.isdigit()]):
            return None
        values["n"] = max(numbers, key=int)
    return Reason(
        str(crate),
        versions.fill(rule.versions, values),
        versions.fill(rule.why, values),
        rule.env,
        rule.links,
        rule.for_lack_of,
    )
