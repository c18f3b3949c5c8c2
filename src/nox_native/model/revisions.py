"""Tell which of the recipes' rules a lock's author knew of.

A later release may call for a tool that an unchanged project's lock lacks. So each lock states
the revision of the recipes that made it, and a locked run uses the recipes as they were then.
"""

from __future__ import annotations

import functools
from dataclasses import replace

from nox_native.base.toml_files import read_shipped_toml
from nox_native.model import recipe_files
from nox_native.model.recipes import CrateRule, Recipe

FIRST = 1


@functools.cache
def current() -> int:
    names = [name for recipe in recipe_files.shipped().values() for name in rule_names(recipe)]
    return max((_revision_of(name) for name in names), default=FIRST)


def rule_names(recipe: Recipe) -> list[str]:
    """Name each way in which a recipe calls for a tool, as `revisions.toml` lists them."""
    names = [_name_of_rule(recipe, rule) for rule in recipe.rules]
    for source in recipe.sources:
        names += [_name_of_dependency(recipe, name) for name in source.requires]
        names += [_name_of_provider(recipe, name) for name in source.providers]
    if recipe.provider_features:
        names.append(_name_of_provider_features(recipe))
    return list(dict.fromkeys(names))


def as_of(recipe: Recipe, revision: int) -> Recipe:
    """Return a recipe without the rules that came after a revision."""

    def is_known(name: str) -> bool:
        return _revision_of(name) <= revision

    rules = [rule for rule in recipe.rules if is_known(_name_of_rule(recipe, rule))]
    sources = []
    for source in recipe.sources:
        requires = [name for name in source.requires if is_known(_name_of_dependency(recipe, name))]
        providers = [name for name in source.providers if is_known(_name_of_provider(recipe, name))]
        sources.append(replace(source, requires=tuple(requires), providers=tuple(providers)))
    features = recipe.provider_features if is_known(_name_of_provider_features(recipe)) else None
    return replace(recipe, rules=tuple(rules), sources=tuple(sources), provider_features=features)


def _name_of_rule(recipe: Recipe, rule: CrateRule) -> str:
    words = [recipe.name, rule.versions, "for", rule.crate, rule.crate_versions, *rule.features]
    return " ".join(word for word in words if word)


def _name_of_dependency(recipe: Recipe, required: str) -> str:
    return f"{required} for the tool {recipe.name}"


def _name_of_provider(recipe: Recipe, provider: str) -> str:
    return f"{recipe.name} for the provider {provider}"


def _name_of_provider_features(recipe: Recipe) -> str:
    return f"a build of {recipe.name} for each provider"


def _revision_of(name: str) -> int:
    """Look a rule up. One that is not listed yet belongs to the next revision."""
    return listed().get(name) or max(listed().values()) + 1


@functools.cache
def listed() -> dict[str, int]:
    revisions = read_shipped_toml(recipe_files.FOLDER / "history" / "revisions.toml")
    return {name: int(number) for number, names in revisions.items() for name in names}
