"""Provide for needs among which may be a runtime that lacks an execution provider."""

from __future__ import annotations

from nox_native.base import settings
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.model.findings import Finding
from nox_native.model.needs import Need, ways_out
from nox_native.model.providers import Shortfall
from nox_native.model.provisions import LeftOut, Ours, Provision
from nox_native.plan.host import Host
from nox_native.plan.provide import Policy, provide


def provide_all(needs: list[Need], host: Host, policy: Policy) -> list[Provision]:
    """Take each need up the ladder, except a runtime whose providers can be had elsewhere."""
    needs = [need for need in needs if not _is_for_no_real_build(need, needs, policy)]
    provisions: list[Provision] = []
    kept = []
    for need in needs:
        left_out = need.shortfall and _left_to_others(need, need.shortfall, host, policy)
        if left_out:
            provisions.append(left_out)
        else:
            kept.append(need)
    dropped = {(one.need.package.family, one.need.target) for one in provisions}
    if policy.every_feature:  # other features may still use the runtime
        dropped -= {(need.package.family, need.target) for need in kept if not need.package.plugin}
    kept = [need for need in kept if (need.package.family, need.target) not in dropped]
    return [*provisions, *(provide(need, host, policy) for need in kept)]


def findings_on(provision: Provision) -> list[Finding]:
    """Say what a build lacks although it gets our runtime, or our plugin."""
    need = provision.need
    findings = []
    if need.shortfall and not isinstance(provision, LeftOut):
        lacks = f"{need.name} is used, which cannot run on {' or '.join(need.shortfall.missing)}"
        message = f"{_problem(need.shortfall)}. So {lacks}"
        findings.append(Finding("provider-missing", "warning", message, _ways_out(need)))
    plugin = need.package.plugin
    if plugin and isinstance(provision, Ours) and not need.setting.file:
        message = (
            f"{' and '.join(provision.need.source.providers)} comes as a plugin, at the path in "
            f"{plugin.variable}. A program that does not register it runs on the CPU"
        )
        fix = f'{plugin.how_to_register}; then write `{need.name} = "default"` under [tools]'
        findings.append(Finding("plugin-not-registered", "warning", message, fix))
    return findings


def _is_for_no_real_build(need: Need, needs: list[Need], policy: Policy) -> bool:
    """Tell whether only turning on several features at once asks for some providers together."""
    if not (policy.every_feature and need.shortfall):
        return False
    served: set[str] = set()
    for other in needs:
        if other.target == need.target and not other.shortfall:
            served |= other.package.providers_on(other.platform)
    return served.issuperset(need.shortfall.wanted)


def _left_to_others(need: Need, shortfall: Shortfall, host: Host, policy: Policy) -> LeftOut | None:
    runtime = policy.config.packages[need.package.family]
    variables = runtime.provider_features.users_variables if runtime.provider_features else ()
    problem = _problem(shortfall)
    if variable := "" if policy.hermetic else next(filter(host.variable, variables), ""):
        left_to = f"the one that your {variable} names"
    elif not shortfall.crate_can_download:
        return None
    elif policy.hermetic and not policy.every_feature:
        problem += ". The crate would download its own, which a hermetic build does not allow"
        raise UsageError(problem, _ways_out(need))
    elif settings.offline() and not policy.every_feature:
        problem += ". The crate would download its own, but NOX_NATIVE_OFFLINE is set"
        raise NoxNativeError(problem, f"build with a network; or, {ways_out(runtime.name)}")
    else:
        left_to = "the crate's own download, which the lock does not cover"
    fix = f"to accept that without this warning, write `{runtime.name} = false` under [tools]"
    message = f"{problem}. So {runtime.name} is left to {left_to}"
    return LeftOut(need, left_to, finding=Finding("tool-left-to-host", "warning", message, fix))


def _problem(shortfall: Shortfall) -> str:
    return f"{shortfall.crate} asks for {' and '.join(shortfall.wanted)}, and {shortfall.why}"


def _ways_out(need: Need) -> str:
    return f"ask for other providers; or, {ways_out(need.package.family)}"
