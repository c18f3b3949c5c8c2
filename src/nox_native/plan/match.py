"""Match crate graphs against the packages' rules, to find what each machine of a build needs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from nox_native.base.records import replace
from nox_native.host.platforms import Platform
from nox_native.model import catalogue_files, versions
from nox_native.model.crates import Crate, Graph, TargetGraph, group_by_name
from nox_native.model.needs import Need, ToolSetting
from nox_native.model.packages import PKG_CONFIG, RUST, SYSTEM_DEPS, Package, Role
from nox_native.model.rules import Reason, Rule
from nox_native.model.targets import Target
from nox_native.plan import runtimes, unknown_crates
from nox_native.plan.cues import Cue
from nox_native.project.config import Config
from nox_native.project.native_crates import Manifests


class Matcher(Struct, frozen=True):
    config: Config
    manifests: Manifests
    host: Platform
    """Where cargo runs."""
    has_crates: bool = True
    """False for a project with no Rust, which gets whatever it lists."""
    for_lock: bool = False
    """List every build of a runtime that some part of the features may get."""
    cues: Sequence[Cue] = ()
    """What calls for a program apart from the crates."""
    sessions_tools: tuple[str, ...] = ()
    reads_scripts: bool = True
    """False if the run is bound to a lock file from before build scripts were read."""

    def needs_of(self, graphs: Iterable[TargetGraph]) -> list[Need]:
        """List what some builds need. A package comes twice if no one version suits them all."""
        needs = []
        for graph in graphs:
            needs += self._needs_of_build(graph)
        return merge(needs, for_lock=self.for_lock)

    def need_for_pkg_config(self, graph: Graph, libraries: list[Need]) -> list[Need]:
        """Call for pkg-config, if crates must find these libraries or others with it.

        Most crates that run it carry their own copy of the library, and are no reason.
        """
        package = self.config.packages[PKG_CONFIG]
        if self._is_done_by_users_tool(package) or all(one.name != PKG_CONFIG for one in graph):
            return []
        if any(need.name == PKG_CONFIG for need in libraries):
            return []
        askers = [
            need.name for need in libraries if need.package.entry and need.package.signs.modules
        ]
        askers += [name for name, tool in self.config.users_packages.items() if tool.conda_names]
        if self.host.system == "linux":  # elsewhere, most crates have another way
            unknown = unknown_crates.among(graph, self.config, self.manifests)
            askers += [str(one.crate) for one in unknown if one.uses_pkg_config]
        reasons = [Reason(who, is_certain=False) for who in askers]
        return [self._need(package, Target.native(self.host), reasons)] if reasons else []

    def _needs_of_build(self, graph: TargetGraph) -> list[Need]:
        crates_by_machine = graph.by_machine(self.host)
        target = next(iter(crates_by_machine))
        reasons: dict[Target, dict[str, list[Reason]]] = {one: {} for one in crates_by_machine}
        reads_declarations = any(crate.name == SYSTEM_DEPS for crate in graph.crates)
        called_for = set()
        for package, reason in self.cues:
            called_for.add(package.name)
            reasons[Target.native(self.host)].setdefault(package.name, []).append(reason)
        for machine, crates in crates_by_machine.items():
            for package, reason, systems in self._asks_of(crates, machine, reads_declarations):
                called_for.add(package.name)
                if not systems or (machine.system or self.host.system) in systems:
                    by_name = reasons[self._machine_for(package, machine)]
                    by_name.setdefault(package.name, []).append(reason)
        for name, setting in self.config.tools.items():
            package = self.config.packages[name]
            if self._listing_calls_for(package, setting, is_called_for=name in called_for):
                by_name = reasons[self._machine_for(package, target)]
                by_name.setdefault(name, []).append(Reason(setting.file))

        needs = []
        for machine, by_name in reasons.items():
            its_needs = []
            for name, package in self.config.packages.items():
                if name in by_name and not self._is_done_by_users_tool(package):
                    its_needs.append(self._need(package, machine, by_name[name]))
            crates = crates_by_machine[machine]
            needs += runtimes.choose_builds(its_needs, crates, self.config, for_lock=self.for_lock)
        return needs

    def _machine_for(self, package: Package, crates_machine: Target) -> Target:
        """A program runs on the build machine. A library goes with its crate."""
        return Target.native(self.host) if package.role is Role.PROGRAM else crates_machine

    def _need(self, package: Package, target: Target, reasons: list[Reason]) -> Need:
        setting = self.config.setting(package.name)
        return Need(package, target, target.platform, tuple(dict.fromkeys(reasons)), setting)

    def _asks_of(
        self, graph: Graph, machine: Target, reads_declarations: bool
    ) -> Iterator[tuple[Package, Reason, tuple[str, ...]]]:
        """Yield each package that a crate calls for, why, and on which systems."""
        names = {crate.name for crate in graph}
        tools = {*self.sessions_tools, *(package.name for package, _ in self.cues)}
        tools |= {name for name, setting in self.config.tools.items() if not setting.left_to_host}
        for crate in graph:
            rules = self.config.rules_about(crate)
            matched = set()
            for package, rule in rules:
                if rule.holds_beside(tools) and (reason := _reason(package, rule, crate, names)):
                    matched.add(package.name)
                    yield package, reason, rule.systems
            # On other systems a script mostly takes another way than the one that it names.
            if self.reads_scripts and not rules and machine.has_glibc and machine.platform:
                for package, reason in unknown_crates.named_by_script(
                    crate, self.config, self.manifests
                ):
                    yield package, reason, ()
            if not reads_declarations:
                continue
            # Beside rules, the manifest only adds versions: it knows nothing of `vendored`.
            for package, reason in self._declared_by(crate, machine):
                if package.name in matched or not any(known.entry for known, _ in rules):
                    yield package, reason, ()

    def _declared_by(self, crate: Crate, machine: Target) -> Iterator[tuple[Package, Reason]]:
        """Yield the libraries of the catalogue under `[package.metadata.system-deps]`."""
        for library in self.manifests.declared_by(crate, machine):
            package = catalogue_files.entry_with_module(library.module)
            if package and package.entry and not self._is_done_by_users_tool(package):
                limits = "" if package.entry.own_numbering else library.versions
                reason = Reason(str(crate), limits, host_versions=library.versions)
                yield package, replace(reason, module=library.module)

    def _listing_calls_for(
        self, package: Package, setting: ToolSetting, *, is_called_for: bool
    ) -> bool:
        """Tell whether an entry under [tools] is itself a reason, and not just a setting."""
        if package.is_compiler or (package.name == RUST and self.has_crates):
            return False  # `plan.compilers` and `plan.rust` ask for these
        if setting.always:
            return True
        if package.prefer == "host" and not package.on_request:
            return not (is_called_for or setting.left_to_host)
        if not self.has_crates:
            return True
        if package.on_request or package.family != package.name:
            return False
        # If each rule depends on the machine, no crate surely does.
        return all(rule.unless_program or rule.unless_visual_studio for rule in package.rules)

    def _is_done_by_users_tool(self, package: Package) -> bool:
        """Tell whether the project defines a tool that does the job of a catalogue entry."""
        entry = catalogue_files.entries().get(package.name)
        if entry is None or (package.user_defined and package.name != PKG_CONFIG):
            return False
        for name, tool in self.config.users_packages.items():
            packages = {versions.name_in(spec) for one in tool.sources for spec in one.specs}
            if name == entry.name or packages.intersection(entry.conda_names[:1]):
                return True
            if set(tool.variables) & set(entry.signs.variables):
                return True
        return False


def feature_sensitive_crates(graph: Graph, config: Config) -> set[str]:
    """Name the crates for which fewer features could need another package or another version."""
    crates = group_by_name(graph)
    rules = [(crate, *pair) for crate in graph for pair in config.rules_about(crate)]
    needed = {one.name for crate, one, rule in rules if _reason(one, rule, crate, crates)}
    names: set[str] = set()
    for crate, package, rule in rules:
        features = package.provider_features
        if features and features.wanted(graph, None):
            names.update(name for name in features.crates if name in crates)
        is_needed_anyway = package.name in needed and package.prefer == "ours"
        is_hidden = crate.has_any_feature(rule.unless_features) and not is_needed_anyway
        excludes_others = rule.features_pick_the_version or package.replaces
        hides_others = excludes_others and rule.reason_for(crate)
        if is_hidden or hides_others or package.is_cancelled_by(crate):
            names.add(crate.name)
    return names


def merge(needs: Iterable[Need], *, for_lock: bool = False) -> list[Need]:
    """Join the needs of several builds, wherever one version can satisfy both.

    With `for_lock`, two stay apart if joining them would rule out a CUDA build.
    """
    merged: list[Need] = []
    for new in needs:
        for index, old in enumerate(merged):
            if _can_join(old, new, for_lock):
                reasons = tuple(dict.fromkeys(old.reasons + new.reasons))
                merged[index] = replace(new, reasons=reasons)
                break
        else:
            merged.append(new)
    return merged


def _reason(package: Package, rule: Rule, crate: Crate, names: Iterable[str]) -> Reason | None:
    """Apply a rule to a crate. `names` are those of all crates for the same machine."""
    if package.is_cancelled_by(crate) or any(name in names for name in rule.unless_crates):
        return None
    return rule.reason_for(crate)


def _can_join(old: Need, new: Need, for_lock: bool) -> bool:
    if (old.name, old.target, old.shortfall) != (new.name, new.target, new.shortfall):
        return False
    if old.reasons == new.reasons:
        return True
    if for_lock and _cuda_builds_on_offer(old) != _cuda_builds_on_offer(new):
        return False
    return versions.satisfiable(versions.all_of(old.constraint, new.constraint))


def _cuda_builds_on_offer(need: Need) -> list[bool]:
    return [source.offers(need.constraint) for source in need.package.sources if source.cuda]
