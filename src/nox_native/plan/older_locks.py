"""Keep a lock file working that an earlier release made, whose recipes knew less."""

from __future__ import annotations

from nox_native.base import settings
from nox_native.base.records import replace
from nox_native.model import catalogue_files, lockfile
from nox_native.model.needs import Need
from nox_native.project.discovery import Project

_FIRST_WITH_ANY_TARGET = 3


def older_revision(project: Project) -> int | None:
    """In a locked run, return the revision of the recipes that made the lock, if it is older."""
    revision = lockfile.read_revision(project.lock_path) if settings.locked() else None
    return revision if revision is not None and revision < catalogue_files.revision() else None


def as_its_lock_knows_it(project: Project) -> Project:
    """In a locked run, leave out the rules that are newer than the lock file."""
    revision = older_revision(project)
    if revision is None:
        return project
    shared = project.shared_config.as_of(revision)
    effective = project.config.as_of(revision) if project.has_local_config else shared
    return replace(project, config=effective, shared_config=shared)


def news_since_lock(known: list[Need], today: list[Need]) -> list[str]:
    """Name what a build would be given if its lock file were up to date."""
    versions_known = {(need.name, need.constraint) for need in known}
    messages = []
    for need in today:
        if shortfall := need.shortfall:
            news = f"{need.name} lacks {', '.join(shortfall.missing)} for {shortfall.crate}"
        elif (need.name, need.constraint) not in versions_known:
            news = f"{need.asked_by} can need {need.name} {need.constraint}".strip()
        else:
            continue
        messages.append(
            f"this nox-native knows that {news}, but the lock is older, "
            "so the build goes on as before; run `nox -s lock`, and commit the result"
        )
    return messages


def predates_targets(project: Project) -> bool:
    """Tell whether a run is bound to a lock file from before any target was served.

    What was installed from that has a stable Rust, only this machine's libraries, and only what
    rules about crates call for.
    """
    is_bound = settings.locked() or settings.offline()
    revision = lockfile.read_revision(project.lock_path) if is_bound else None
    return revision is not None and revision < _FIRST_WITH_ANY_TARGET
