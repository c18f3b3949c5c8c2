"""Find a tool's newest release, and its addresses, in whichever kind of source it has.

Each index's client is imported only when it is needed, since rattler and pypi-simple are slow
to import.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

from nox_native.base import report, settings
from nox_native.base.errors import NoxNativeError
from nox_native.model.lockfile import Archive, LockedTool
from nox_native.model.recipes import Source
from nox_native.model.requirements import PlatformRequirement
from nox_native.sources.network import Network, network_for


def newest(requirement: PlatformRequirement, folder: Path, get_uv: Callable[[], str]) -> LockedTool:
    """Find the newest release that satisfies a requirement.

    `folder` decides which index settings apply. `get_uv` returns uv's path, and is called only
    if a wheel's dependencies must be resolved.
    """
    source = requirement.source
    stated_license = ""
    if source.kind == "url":
        version = requirement.setting.version
        archives = [_archive_at_url(requirement, folder)]
    elif settings.offline():
        raise NoxNativeError(
            f"{requirement} is neither in the lock nor a tested pin, and NOX_NATIVE_OFFLINE is set",
            "run `nox -s lock` with a network",
        )
    else:
        report.say(f"resolving {requirement}")
        network = network_for(folder)
        if source.kind == "conda":
            from nox_native.sources import conda

            version, archives, stated_license = conda.newest(requirement, network)
        else:
            from nox_native.sources import pypi, uv

            version, archives = pypi.newest(
                requirement,
                network,
                lambda specs: uv.dependencies(get_uv(), specs, requirement, network),
            )
    return LockedTool(
        name=requirement.name,
        version=version,
        platform=requirement.platform.name,
        cuda=source.cuda,
        source=source.kind,
        publisher=source.publisher or "unknown",
        license=source.license or stated_license or "unknown",
        definition=requirement.definition,
        archives=tuple(archives),
    )


def addresses(source: Source, archive: Archive, network: Network) -> Iterable[str]:
    """List where a locked archive can be downloaded from, best first."""
    if source.kind == "conda":
        from nox_native.sources import conda

        return conda.addresses(archive.file)
    if source.kind == "pypi":
        from nox_native.sources import pypi

        return pypi.addresses(archive, network)
    return source.specs


def _archive_at_url(requirement: PlatformRequirement, folder: Path) -> Archive:
    url = requirement.source.specs[0]
    return Archive(
        package=requirement.name,
        version=requirement.setting.version,
        file=requirement.file_name_in_url,
        size=0 if settings.offline() else network_for(folder).size_of(url),
        sha256=requirement.source.sha256,
    )
