"""Keep the lock in step with the project, and answer wants from it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from nox_native.base import mutex as locks
from nox_native.base import report, settings
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.host.platforms import PLATFORMS, Platform, host
from nox_native.model import lockfile, versions
from nox_native.model.lockfile import Entry, Want
from nox_native.plan import matching as needs
from nox_native.plan import survey
from nox_native.plan.matching import Need, Reason
from nox_native.project.cargo import Cargo
from nox_native.project.cargo_settings import pinned_channel
from nox_native.project.config import Config
from nox_native.project.discovery import Project
from nox_native.project.selection import Selection
from nox_native.sources.resolve import NotPublishedError, resolve


def on_request(project: Project, config: Config, name: str) -> Need:
    """A tool that a session or the machine asks for, rather than a crate."""
    need = needs.requested(
        config, name, "this machine, which has no cargo" if name == "rust" else "the session"
    )
    channel = pinned_channel(project.root) if name == "rust" and not need.setting.version else ""
    if re.fullmatch(r"\d+(\.\d+)+", channel):
        return replace(need, reasons=(Reason("rust-toolchain.toml", versions.of_prefix(channel)),))
    return need


def wants_on(platform: Platform, need: Need, config: Config) -> list[Want]:
    """Every build of a tool that a machine of this platform might use, and the tools that those require."""
    if need.setting.path or not need.applies_to(platform):
        return []
    wants = []
    for source in need.recipe.sources_for(platform):
        if not source.cuda or (config.cuda in (0, source.cuda) and source.offers(need.constraint)):
            wants.append(Want(need, platform, source))
            for name in source.requires:
                wants += wants_on(platform, needs.requested(config, name, need.name), config)
    return wants


def answer(
    project: Project,
    wanted: list[Want],
    shared: list[Want],
    cargo: Cargo | None,
    *,
    read_only: bool = False,
) -> list[Entry]:
    """An entry for each of `wanted`, extending the lock with whichever of `shared` it lacks.

    `shared` is the same run as the committed configuration alone would have it. What only the local file asks for
    is remembered in the toolchain directory, never in the lock.
    """
    entries = lockfile.read(project.lock_path)
    missing = [want for want in shared if not want.find(entries or ())]
    if entries is None or missing:
        if settings.locked():
            problem = "is missing" if entries is None else f"is out of date: it has no {missing[0]}"
            raise NoxNativeError(
                f"{project.lock_path} {problem}, and NOX_NATIVE_LOCKED is set",
                "run `nox -s lock` without that variable, and commit the result",
            )
        if not read_only:
            entries = _extend(project, missing, cargo)
    return [want.find(entries or ()) or _unlocked(project, want, read_only) for want in wanted]


def relock(project: Project, cargo: Cargo | None, update: Iterable[str] = ()) -> list[Entry]:
    """Cover every feature and platform. Entries that still fit stay, short of `update`; unneeded ones go."""
    names = set(update)
    with _writing(project):
        before = lockfile.read(project.lock_path)
        kept = [entry for entry in before or () if entry.name not in names]
        entries: list[Entry] = []
        for want in _wants_of_project(project, _needs_of_project(project, cargo, strict=True)):
            try:
                entries.append(want.find(entries) or want.find(kept) or resolve(want))
            except NotPublishedError as error:
                if (
                    want.platform == host()
                    and not want.need.recipe.on_request
                    and not want.source.cuda
                ):
                    raise
                report.warn(f"left out of the lock: {error.message}")
        # A tool that a later release adds for its sessions must not outdate the lock.
        added = [
            each
            for each in entries
            if each not in (before or ()) and not project.shared.recipes[each.name].on_request
        ]
        if settings.locked() and (before is None or added):
            raise NoxNativeError(
                f"{project.lock_path} is missing or out of date, and NOX_NATIVE_LOCKED is set",
                "run `nox -s lock` without that variable, and commit the result",
            )
        if not settings.locked():
            lockfile.write(project.lock_path, entries)
    return list(dict.fromkeys(entries))


def _extend(project: Project, missing: list[Want], cargo: Cargo | None) -> list[Entry]:
    """Add what this run lacks, which must succeed, and then as much as can be had for other features and platforms."""
    try:
        wider = _needs_of_project(project, cargo, strict=False)
    except NoxNativeError as error:
        report.warn(
            f"the lock covers only this build's features until you run `nox -s lock`: {error.message}"
        )
        wider = []
    others = _wants_of_project(
        project, needs.merge([*wider, *(want.need for want in missing)], for_lock=True)
    )
    with _writing(project):
        entries = [
            entry
            for entry in lockfile.read(project.lock_path) or ()
            if not _is_outdated(entry, project)
        ]
        # A pin that suits every feature spares a second version, so those go first.
        for want in others:
            if not want.find(entries) and (pin := lockfile.tested_pin(want)):
                entries.append(pin)
        for want in missing:
            if not want.find(entries):
                entries.append(resolve(want))
        for want in others:
            if not want.find(entries) and not want.need.recipe.on_request:
                try:
                    entries.append(resolve(want))
                except NoxNativeError as error:
                    report.warn(f"left out of the lock: {error.message}")
        lockfile.write(project.lock_path, entries)
    report.say(f"wrote {project.lock_path}")
    return lockfile.read(project.lock_path) or []


def _is_outdated(entry: Entry, project: Project) -> bool:
    """Whether the configuration now rules this entry out."""
    config, platform = project.shared, PLATFORMS.get(entry.platform)
    if platform is None or entry.name not in config.recipes:
        return bool(entry.definition)
    need = needs.requested(config, entry.name, "")
    return not any(
        Want(need, platform, source).accepts(entry) for source in need.recipe.sources_for(platform)
    )


def _needs_of_project(project: Project, cargo: Cargo | None, *, strict: bool) -> list[Need]:
    config = project.shared
    graphs = (
        survey.graphs_of_every_feature(cargo, Selection(["--target=all"]), config)
        if cargo
        else None
    )
    found = []
    for need in survey.needs_of(graphs, config, for_lock=True):
        if versions.satisfiable(need.constraint):
            found.append(need)
            continue
        # Crates of different platforms or features may never meet in one build; the configured version meets them all.
        for reason in need.reasons:
            part = replace(need, reasons=(reason,))
            if strict:
                part.check()
            if versions.satisfiable(part.constraint):
                found.append(part)
    for name, recipe in config.recipes.items():
        if recipe.on_request and (project.manifest or (name == "sccache" and config.sccache)):
            found.append(on_request(project, config, name))
    if (
        config.engines or "tensorrt-rtx" in config.tools
    ):  # `engines` needs it, whatever the crates do
        found.append(needs.requested(config, "tensorrt-rtx", "the engines session"))
    return needs.merge(found, for_lock=True)


def _wants_of_project(project: Project, found: list[Need]) -> list[Want]:
    platforms = [PLATFORMS[name] for name in project.shared.platforms]
    return [
        want
        for need in found
        for platform in platforms
        for want in wants_on(platform, need, project.shared)
    ]


def _unlocked(project: Project, want: Want, read_only: bool) -> Entry:
    path = settings.home() / "local" / f"{_digest(project.root)}.lock"
    try:
        entries = lockfile.read(path) or []
    except UsageError:
        entries = []
    entry = want.find(entries)
    if entry is None:
        entry = resolve(want)
        if not read_only:
            lockfile.write(path, [*entries, entry])
    return entry


def _writing(project: Project) -> locks.Lock:
    return locks.lock(settings.home() / "locks" / f"{_digest(project.root)}.project")


def _digest(root: Path) -> str:
    return hashlib.sha256(bytes(root)).hexdigest()[:16]
