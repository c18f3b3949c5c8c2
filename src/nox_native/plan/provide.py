"""Decide who supplies a need. Only this does; docs/libraries.md describes the ladder."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from msgspec import Struct

from nox_native.base import settings
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.host import hardware, platforms, system_packages
from nox_native.model import conda_rules, versions
from nox_native.model.findings import Finding
from nox_native.model.lockfile import LockedTool
from nox_native.model.needs import Build, Need
from nox_native.model.provisions import (
    HostsCopy,
    LeftOut,
    Missing,
    NotOfferedError,
    Ours,
    Provision,
    UsersCopy,
)
from nox_native.model.targets import Target
from nox_native.plan import advice
from nox_native.plan.host import Host
from nox_native.plan.resolve import NotLockedError
from nox_native.project.config import Config
from nox_native.sources.errors import ClashError, NotPublishedError


class Policy(Struct, frozen=True):
    """What decides a provision, besides the need and the host."""

    config: Config
    hermetic: bool = False
    our_programs: Collection[str] = ()
    """Those that come with our compiler, if the build uses that. It sees no library of the host."""
    in_container: bool = False
    to_ship: bool = False
    every_feature: bool = False
    """If set, what only some feature needs may be skipped."""
    is_essential: Callable[[Need], bool] = lambda _: True
    """Whether a plain build has the need too. In a plan for every feature, answering runs cargo."""
    a_download_failed: bool = False
    """If set, the catalogue's packages are tried again only where they are essential."""
    lock: list[LockedTool] | None = None
    """What the project's lock file holds, if it has one."""
    further_targets: Collection[Target] = ()
    """Every `--target` but the first. Earlier releases locked nothing for these."""
    serves_other_targets: bool = True
    """False if the run is bound to a lock file from before their libraries were supplied."""


def provide(need: Need, host: Host, policy: Policy) -> Provision:
    """Climb the ladder. The first rung that applies wins."""
    package, setting = need.package, need.setting

    # 1. The configuration rules ours out, or the build runs elsewhere.
    if need.platform and not setting.applies_to(need.platform):
        return LeftOut(need)
    if setting.left_to_host:
        return LeftOut(need, left_to=f"the host, as {setting.file} says")
    if policy.in_container and package.catalogued and package.is_library:
        return LeftOut(need, left_to="the container: install it there in `before-all`")

    # 2. It names the user's copy.
    if setting.path:
        return UsersCopy(need)

    # 3. Ours is wanted, whatever the host has.
    if package.prefer == "ours" or need.is_asked_for_by_name or _sets_glibc(need):
        return _from_us(need, host, policy)
    if need.name in policy.our_programs and not package.is_compiler:
        return LeftOut(need)
    if policy.hermetic and not need.embeds_python:  # Python stays the host's
        return _left_to_users_tool(need, host, policy) or _from_us(need, host, policy)

    # 4. A variable of the user's points the crates at a copy.
    if named_by := host.users_choice(need):
        return UsersCopy(need, named_by)

    # 5. The host has a copy that suits the crates, and that the compiler can see.
    is_hidden = need.is_linked and policy.our_programs and host.is_native(need.target)
    is_shipped = package.is_library and policy.to_ship and not need.embeds_python
    is_unfit_to_ship = is_shipped and need.sources
    found = None if is_hidden or is_unfit_to_ship else host.find(need)
    if found and not found.flaw:
        return HostsCopy(need, found)

    # 6 and 7. Ours stands in, if we have one.
    flaw = found.flaw if found else ""
    return _left_to_users_tool(need, host, policy) or _from_us(need, host, policy, flaw)


def _sets_glibc(need: Need) -> bool:
    """Tell whether this is a compiler, and must see to the `glibc` setting."""
    return need.package.is_compiler and need.target.has_glibc and bool(need.setting.glibc)


def missing(need: Need, cause: NoxNativeError, policy: Policy, hosts_flaw: str) -> Missing:
    """Word a need that we cannot meet. The build goes on: a crate may know a way that we do not."""
    if need.part_of_rust:
        message = f"our own Rust lacks {need.part_of_rust}: {cause.message}"
        return Missing(need, cause, Finding("tool-missing", "error", message, cause.fix))
    is_for_older = isinstance(need, Build) and need.older_glibc and need.package.is_library
    if is_for_older and isinstance(cause, NotPublishedError) and policy.is_essential(need):
        raise _too_new_error(need, cause.message)
    lack = f"{need.name} (for {need.asked_by}) was not found on the host"
    code = "dev-package-missing" if need.package.is_library else "tool-missing"
    if need.package.is_compiler:
        lack = f"{need.name} is needed by {hosts_flaw or need.asked_by}"
        code = "cross-compiler-missing" if need.cross_triple else "compiler-missing"
    elif hosts_flaw:
        lack = f"the host's {hosts_flaw}"
    fix = _way_without_ours(need, policy)
    if cause.fix and not isinstance(cause, NotPublishedError):
        fix = f"{cause.fix}; or {fix}"
    is_essential = need.package.prefer == "host" and need.is_certain and policy.is_essential(need)
    message = f"{lack}, and we cannot supply it: {cause.message}"
    return Missing(need, cause, Finding(code, "error" if is_essential else "warning", message, fix))


def _way_without_ours(need: Need, policy: Policy) -> str:
    host = platforms.host()
    if need.package.is_library and need.target.platform != host:
        search_path = need.target.spell("PKG_CONFIG_PATH")
        return _vendoring(need) + f"name a copy that was built for {need.target} in {search_path}"
    if need.is_linked and policy.our_programs:
        return _vendoring(need) + advice.with_hosts_compiler(need, hermetic=policy.hermetic)
    if system_packages.are_installed(advice.host_packages([need], host.system)):
        return _vendoring(need) + advice.beside_installed_package(need)
    return advice.ways_out([need], host.system)


def _vendoring(need: Need) -> str:
    """Start a fix with the features that have each crate build the library itself."""
    features = [reason.vendored_by for reason in need.reasons if reason.vendored_by]
    if len(features) < len(need.reasons):
        return ""
    commands = [f"`cargo add {crate} --features {name}`" for crate, name in dict.fromkeys(features)]
    return f"have the crate build its own with {' and '.join(commands)}; or, "


def _too_new_error(need: Need, why: str) -> NoxNativeError:
    problem = f"{need.with_askers} cannot be had for glibc {need.setting.glibc}: {why}"
    return NoxNativeError(problem, f"{_vendoring(need)}raise `glibc` in the configuration")


def _left_to_users_tool(need: Need, host: Host, policy: Policy) -> LeftOut | None:
    """Step aside if a user's tool points builds at its own libraries, which ours would hide.

    What an archive holds is not known before it is installed. A conda tool needs no such care,
    since ours are solved to agree with it.
    """
    if not (need.package.catalogued and need.package.is_library):
        return None
    finders = conda_rules.read().env[host.platform.system].keys()
    for name, tool in policy.config.users_packages.items():
        for source in tool.sources_for(host.platform):
            if source.kind != "conda" and finders & source.exports.env.keys():
                way_in = f'for ours, write `{need.name} = "default"` under [tools]'
                return LeftOut(need, left_to=f"your tool {name}, which may have it; {way_in}")
    return None


def _from_us(need: Need, host: Host, policy: Policy, hosts_flaw: str = "") -> Provision:
    package, sources = need.package, need.sources
    if package.is_library and not (policy.serves_other_targets or host.is_native(need.target)):
        return LeftOut(need, left_to="the host, since the lock is older: run `nox -s lock`")
    if need.platform is None:
        problem = f"there is no {need.name} (for {need.asked_by}) for the target {need.target}"
        fix = _vendoring(need) + need.ways_out
        return _left_to_host(need, f"{problem}; the build goes on without it", fix)
    if sources and not any(source.offers(need.reasons_constraint) for source in sources):
        limits = "; ".join(str(reason) for reason in need.reasons if reason.versions)
        problem = f"we have no {need.name} for {need.platform.name} that suits this build: {limits}"
        fix = f"update that crate; or, {need.ways_out}"
        return _left_to_host(need, f"{problem}. It is left to the host", fix)
    if policy.every_feature and (why := _why_skip(need, policy)):
        return LeftOut(need, skipped=f"{need.name} (for {need.asked_by}) {why}")
    try:
        build = _choose_build(need, policy)
    except (NotOfferedError, ClashError) as error:
        return missing(need, error, policy, hosts_flaw)
    if _may_go_without(build, policy) and lock_lacks(build, policy.lock):
        return missing(need, NotLockedError(build), policy, hosts_flaw)
    return Ours(build, hosts_flaw)


def lock_lacks(build: Build, lock: Sequence[LockedTool] | None) -> bool:
    """Tell whether a locked run would fail for want of a build."""
    return settings.locked() and lock is not None and not build.find_in(lock)


def _may_go_without(build: Build, policy: Policy) -> bool:
    """Tell whether a locked run goes on without a tool, as releases that did not lock it did."""
    if build.package.catalogued:
        return False  # that shows only once its whole group has been looked for
    is_wanted = build.package.prefer == "ours" or policy.hermetic or build.is_asked_for_by_name
    is_wanted = is_wanted or _sets_glibc(build)
    return not is_wanted or build.target in policy.further_targets


def _left_to_host(need: Need, message: str, fix: str) -> LeftOut:
    return LeftOut(need, "the host", finding=Finding("tool-left-to-host", "warning", message, fix))


def _why_skip(need: Need, policy: Policy) -> str:
    """Say why preparing for every feature should pass over a need, or return ""."""
    if not versions.satisfiable(need.reasons_constraint) and not policy.is_essential(need):
        return "has a version that depends on the features; it is installed when a build needs it"
    if need.setting.always or need.askers == [need.setting.file]:
        return ""
    if not need.sources and need.package.prefer == "ours":
        return "does not exist for this platform"
    if need.package.large and not policy.is_essential(need):
        return "is a large download; name its feature to get it"
    return ""


def _choose_build(need: Need, policy: Policy) -> Build:
    """Choose the source. Where the build cannot go on without one, the error is a usage error."""
    is_stand_in = need.package.prefer == "host"
    try:
        need.check_satisfiable()
    except UsageError as error:
        if is_stand_in and not versions.satisfiable(need.reasons_constraint):
            raise ClashError(error.message, error.fix) from None
        raise
    if need.why_ours_is_useless:
        raise NotOfferedError(f"on Windows {need.why_ours_is_useless}")
    builds = [need.from_source(source) for source in need.sources]
    if not builds:
        raise _no_source_error(need)
    needed, floor = builds[0].source.glibc, need.setting.glibc
    problem = f"conda-forge's build needs glibc {needed}"
    if floor and need.target.has_glibc and versions.numbers(needed) > versions.numbers(floor):
        raise (
            _too_new_error(need, problem) if policy.is_essential(need) else NotOfferedError(problem)
        )
    if need.platform == platforms.host() and not platforms.has_glibc(needed):
        raise NotOfferedError(problem)
    if policy.a_download_failed and need.package.catalogued and not policy.is_essential(need):
        raise NotOfferedError("a download failed")
    if not builds[0].source.cuda:
        return builds[0]
    try:
        return _choose_cuda_build(builds, policy)
    except UsageError as error:
        raise need.unavailable(error) from None


def _no_source_error(need: Need) -> NoxNativeError:
    assert need.platform
    if need.package.catalogued:
        return NotOfferedError("conda-forge does not have it")
    if need.package.prefer == "host":
        return NotOfferedError(f"we have none for {need.platform.name}")
    names = dict.fromkeys(name for source in need.package.sources for name in source.platforms)
    problem = f"{need.name} does not exist for {need.platform.name}"
    return UsageError(
        f"{problem} (only for {', '.join(names)}), but {need.asked_by} needs it",
        f"limit it with `platforms` under [tools.{need.name}]; or, {need.ways_out}",
    )


def _choose_cuda_build(builds: list[Build], policy: Policy) -> Build:
    """Take the configured build, or else the newest that the driver runs."""
    builds = sorted(builds, key=lambda build: build.source.cuda, reverse=True)
    fitting = [build for build in builds if build.source.offers(build.constraint)] or builds
    newest = fitting[0]
    only_with = f"{newest.with_askers} exists for {newest.platform.name} only with CUDA {newest.source.cuda}"
    if configured := policy.config.cuda:
        for build in fitting:
            if build.source.cuda == configured:
                return build
        problem = f"the config asks for CUDA {configured}, but {only_with}"
        raise UsageError(problem, "remove `cuda` from it")

    driver = hardware.detect()
    usable = [build for build in fitting if not driver or build.source.cuda <= driver.cuda]
    if driver and not usable:
        if len(fitting) == len(builds):
            return fitting[-1]  # it still builds; `doctor` and `gpu` report the old driver
        raise UsageError(
            f"{only_with}, but driver {driver.version} runs CUDA {driver.cuda} at most",
            "update the driver, or ask for an older version; "
            f"to build anyway, set cuda = {newest.source.cuda}",
        )
    # Prefer one that needs no look-up. The catalogue's share a folder, so they must choose alike.
    for build in () if newest.package.catalogued else usable:
        if build.find_in(policy.lock or ()) or build.tested_pin():
            return build
    return usable[0]
