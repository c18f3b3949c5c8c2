"""Find a tool's newest release, and its addresses, in whichever kind of source it has.

Each client is imported only when it is needed. requests and rattler take longer to import
than a whole run that downloads nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from nox_native.base import report, settings
from nox_native.base.errors import NoxNativeError
from nox_native.model.lockfile import Archive, LockedTool
from nox_native.model.recipes import Source
from nox_native.model.requirements import PlatformRequirement

if TYPE_CHECKING:
    from nox_native.sources.network import Network


@dataclass(frozen=True)
class Indexes:
    """The indexes that one project's settings lead to."""

    folder: Path
    """Decides which of pip's and uv's settings apply."""
    cache: Path
    get_uv: Callable[[], str]
    """Returns uv's path. It is called only if a wheel's dependencies must be resolved."""
    get_cargo: Callable[[], str]
    """The same for cargo, and a tool that it builds."""

    def newest(self, requirement: PlatformRequirement) -> LockedTool:
        """Find the newest release that satisfies a requirement."""
        if requirement.source.kind == "url":
            archive = _archive_at_url(requirement, self.folder)
            return requirement.locked_as(requirement.setting.version, [archive])
        network = self._network_for([requirement])
        if requirement.source.kind == "cargo":
            from nox_native.sources import crates

            name, version = requirement.source.specs[0], requirement.setting.version
            archive = crates.newest(self.get_cargo(), name, version, self.folder)
            return requirement.locked_as(archive.version, [archive])
        if requirement.source.kind == "conda":
            from nox_native.sources import conda, package_lists

            lists = package_lists.for_platform(requirement.platform, network, self.cache)
            return requirement.locked_as(*conda.newest(requirement, lists))

        from nox_native.sources import pypi, uv

        version, archives = pypi.newest(
            requirement,
            network,
            lambda specs: uv.dependencies(self.get_uv(), specs, requirement, network),
        )
        return requirement.locked_as(version, archives)

    def together(
        self, group: list[PlatformRequirement], preferred: Collection[Archive]
    ) -> list[LockedTool]:
        """Solve conda tools of one platform together, keeping `preferred` packages if possible."""
        network = self._network_for(group)
        from nox_native.sources import conda_groups, package_lists

        lists = package_lists.for_platform(group[0].platform, network, self.cache)
        return conda_groups.solve(group, preferred, lists)

    def _network_for(self, requirements: list[PlatformRequirement]) -> Network:
        if settings.offline():
            raise NoxNativeError(
                f"{requirements[0]} is neither in the lock nor a tested pin, and NOX_NATIVE_OFFLINE is set",
                "run `nox -s lock` with a network",
            )
        report.say_once(*(f"resolving {requirement}" for requirement in requirements))
        return _network(self.folder)


def addresses(source: Source, archive: Archive, network: Network) -> Iterable[str]:
    """List where a locked archive can be downloaded from, best first."""
    if source.kind == "conda":
        from nox_native.sources import package_lists

        return package_lists.addresses(archive.file)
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
        size=0 if settings.offline() else _network(folder).size_of(url),
        sha256=requirement.source.sha256,
    )


def _network(folder: Path) -> Network:
    from nox_native.sources.network import network_for

    return network_for(folder)
