"""Work out from the manifests what a workspace's features ask of the crates outside it.

Two builds that ask the same of them give those crates the same features, so cargo needs to be
asked about only one. This only sorts builds into such groups: every graph still comes from cargo.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from nox_native.project.cargo import Cargo

Member = dict[str, Any]
"""A workspace member, as `cargo metadata` describes it."""
Dependency = dict[str, Any]

ITSELF = ""
DEV_DEPENDENCIES = "(dev)"


class Toggle(NamedTuple):
    """Something of a member that a build turns on."""

    member: str
    item: str
    """`ITSELF`, `DEV_DEPENDENCIES`, or anything that may stand in a list under `[features]`."""


class Ask(NamedTuple):
    """A dependency that is followed no further, and one feature of it or `ITSELF`."""

    crate: str
    origin: tuple[str | None, ...]
    for_build_script: bool
    condition: str | None
    feature: str


class Conditional(NamedTuple):
    """A step that is taken only if the build also turns on something else."""

    condition: Toggle
    step: Toggle | Ask


Step = Toggle | Ask | Conditional


class FeatureEffects:
    def __init__(self, cargo: Cargo, crate_names: set[str]) -> None:
        """Only the dependencies that can lead to one of `crate_names` count."""
        self._crate_names = crate_names
        self._leads_to_them = cargo.dependents_of(crate_names)
        self._members = {member["name"]: member for member in cargo.metadata["packages"]}
        self._next: dict[Toggle, list[Step]] = {}

    def of(self, toggles: Iterable[Toggle], *, assume_the_rest: bool = False) -> frozenset[Ask]:
        """Collect what some toggles ask. With `assume_the_rest`, every `Conditional` holds."""
        reached: set[Step] = set()
        waiting: dict[Toggle, list[Step]] = {}
        pending: list[Step] = list(toggles)
        while pending:
            step = pending.pop()
            if step in reached:
                continue
            reached.add(step)
            if isinstance(step, Toggle):
                pending += self._follow(step)
                pending += waiting.pop(step, ())
            elif isinstance(step, Conditional):
                holds = assume_the_rest or step.condition in reached
                (pending if holds else waiting.setdefault(step.condition, [])).append(step.step)
        return frozenset(step for step in reached if isinstance(step, Ask))

    def _follow(self, toggle: Toggle) -> list[Step]:
        if toggle not in self._next:
            self._next[toggle] = self._turned_on_by(*toggle)
        return self._next[toggle]

    def _turned_on_by(self, member: str, item: str) -> list[Step]:
        features = self._members[member]["features"]
        steps: list[Step] = []
        if item in (ITSELF, DEV_DEPENDENCIES):
            for dependency in self._dependencies(member):
                is_dev = dependency["kind"] == "dev"
                if not dependency["optional"] and is_dev == (item == DEV_DEPENDENCIES):
                    steps += self._use(dependency)
        elif item.startswith("dep:"):
            for dependency in self._dependencies(member, item.removeprefix("dep:")):
                if dependency["optional"]:
                    steps += self._use(dependency)
        elif "/" in item:
            steps += self._feature_of_dependency(member, item)
        else:
            steps += [Toggle(member, enabled) for enabled in features.get(item, ())]
        if member in self._crate_names and (item == ITSELF or item in features):
            steps.append(Ask(member, (), False, None, item))
        return steps

    def _feature_of_dependency(self, member: str, item: str) -> Iterator[Step]:
        """Follow `NAME/FEATURE`, or the weak `NAME?/FEATURE`."""
        written, _, feature = item.partition("/")
        name = written.removesuffix("?")
        for dependency in self._dependencies(member, name):
            activation = Toggle(member, f"dep:{name}")
            if dependency["optional"] and written == name:
                yield from (activation, Toggle(member, name))  # a feature may have that name too
            if not self._counts(dependency):
                continue
            step = self._step_to(dependency, feature)
            if dependency["optional"]:
                yield Conditional(activation, step)
            elif dependency["kind"] == "dev":
                yield Conditional(Toggle(member, DEV_DEPENDENCIES), step)
            else:
                yield step

    def _dependencies(self, member: str, name: str = "") -> list[Dependency]:
        """List a member's dependencies, or those of them that it calls `name`."""
        return [
            dependency
            for dependency in self._members[member]["dependencies"]
            if not name or name == (dependency["rename"] or dependency["name"])
        ]

    def _counts(self, dependency: Dependency) -> bool:
        return self._leads_to_them is None or dependency["name"] in self._leads_to_them

    def _use(self, dependency: Dependency) -> list[Step]:
        if not self._counts(dependency):
            return []
        default = ["default"] if dependency["uses_default_features"] else []
        items = (ITSELF, *default, *dependency["features"])
        return [self._step_to(dependency, item) for item in items]

    def _step_to(self, dependency: Dependency, item: str) -> Toggle | Ask:
        """Go on into a member, unless cargo may keep its features apart from the others'."""
        name, condition = dependency["name"], dependency["target"]
        for_build_script = dependency["kind"] == "build"
        member = self._members.get(name) if dependency.get("path") else None
        if member and not (condition or for_build_script or _is_macro(member)):
            return Toggle(name, item)
        origin = (dependency["source"], dependency.get("path"), dependency["req"])
        return Ask(name, origin, for_build_script, condition, item)


def _is_macro(member: Member) -> bool:
    return any("proc-macro" in target["kind"] for target in member["targets"])
