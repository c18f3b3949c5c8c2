"""Pick the platform and the build of each needed tool, for this machine."""

from __future__ import annotations

import functools
import os
import subprocess
from dataclasses import dataclass, field, replace

from nox_native.base import report
from nox_native.base.errors import UsageError
from nox_native.host import programs
from nox_native.host.platforms import Platform
from nox_native.model import lockfile, versions
from nox_native.model.lockfile import Want
from nox_native.model.recipes import Source
from nox_native.plan import matching as needs
from nox_native.plan.matching import Need, Reason
from nox_native.project.config import Config
from nox_native.project.discovery import Project


@dataclass
class Chooser:
    project: Project
    config: Config
    host: Platform
    target: Platform | str
    """Where the built programs run; a bare triple if we have nothing for it."""
    every_feature: bool
    """Then what only some feature needs, and cannot or should not be had, is left out instead of refused."""
    left_out: list[str] = field(default_factory=list)

    def wants(self, found: list[Need]) -> list[Want]:
        pending, wants = needs.merge(found), []
        while pending:
            if want := self._want(pending.pop(0)):
                wants.append(want)
                taken = {each.need.name for each in wants} | {each.name for each in pending}
                required = [
                    name
                    for name in want.source.requires
                    if name not in taken and want.platform == self.host
                ]
                pending += [needs.requested(self.config, name, want.need.name) for name in required]
        return wants

    def _want(self, need: Need) -> Want | None:
        platform = self.target if need.recipe.runtime else self.host
        if isinstance(platform, str):
            report.warn(
                f"there is no {need.name} for the target {platform}; the build goes on without it"
            )
            return None
        need = replace(need, reasons=tuple(filter(self._holds_here, need.reasons)))
        if not (need.reasons and need.applies_to(platform)):
            return None
        sources = need.recipe.sources_for(platform)
        if not sources and all(reason.for_lack_of for reason in need.reasons):
            return None  # it only stands in for something of the host's
        if self.every_feature and (why := _why_not_unasked(need, sources)):
            self.left_out.append(f"{need.name} (for {need.asked_by}) {why}")
            return None
        need.check()
        if not sources:
            where = ", ".join(
                dict.fromkeys(name for source in need.recipe.sources for name in source.platforms)
            )
            raise UsageError(
                f"{need.name} does not exist for {platform.name} (only for {where}), but {need.asked_by} needs it",
                f"build without it, or limit it with `platforms` under [tools.{need.name}]",
            )
        wants = [Want(need, platform, source) for source in sources]
        return self._cuda_build(wants) if sources[0].cuda and not need.setting.path else wants[0]

    def _holds_here(self, reason: Reason) -> bool:
        probe = reason.for_lack_of.get(self.host.system)
        return not reason.for_lack_of or bool(probe and not _succeeds(probe))

    def _cuda_build(self, builds: list[Want]) -> Want:
        """The configured build, else the newest that the driver runs, preferring one that is locked or pinned."""
        need = builds[0].need
        builds = sorted(builds, key=lambda want: -want.source.cuda)
        fitting = [want for want in builds if want.source.offers(need.constraint)] or builds
        only = f"{need.name} {need.constraint}".strip()
        only += f" (for {need.asked_by}) exists for {builds[0].platform.name} only with CUDA {fitting[0].source.cuda}"
        if self.config.cuda:
            for want in fitting:
                if want.source.cuda == self.config.cuda:
                    return want
            raise UsageError(
                f"the config asks for CUDA {self.config.cuda}, but {only}", "remove `cuda` from it"
            )
        from nox_native.host import hardware

        driver = hardware.detect()
        usable = [want for want in fitting if driver is None or want.source.cuda <= driver.cuda]
        if driver and not usable and len(fitting) < len(builds):
            raise UsageError(
                f"{only}, but driver {driver.version} runs CUDA {driver.cuda} at most",
                f"update the driver, or ask for an older version; to build anyway, set cuda = {fitting[0].source.cuda}",
            )
        usable = (
            usable or fitting[-1:]
        )  # it still builds; `doctor` and `gpu` say that the driver is too old
        entries = (lockfile.read(self.project.lock_path) or []) if len(usable) > 1 else []
        return next(
            (want for want in usable if want.find(entries) or lockfile.tested_pin(want)), usable[0]
        )


@functools.cache
def _succeeds(command: str) -> bool:
    name, *arguments = command.split()
    program = programs.find(name, os.environ.get("PATH", ""))
    return (
        program is not None
        and subprocess.run([program, *arguments], capture_output=True).returncode == 0
    )


def _why_not_unasked(need: Need, sources: list[Source]) -> str:
    if not versions.satisfiable(
        replace(need, setting=replace(need.setting, version="")).constraint
    ):
        return "has a version that depends on the features; it is installed when a build needs it"
    if need.setting.always or all(reason.who == need.setting.file for reason in need.reasons):
        return ""
    if not sources:
        return "does not exist for this platform"
    return (
        "is a download of about a gigabyte; name its feature to get it" if need.recipe.large else ""
    )
