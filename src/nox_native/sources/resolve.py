"""Find a tool's newest release, and its addresses, in whichever kind of source it has.

Each client is imported only when it is needed. requests and rattler take longer to import
than a whole run that downloads nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from nox_native.base import patience, report, settings
from nox_native.base.errors import NoxNativeError
from nox_native.base.records import replace
from nox_native.host.platforms import PLATFORMS
from nox_native.model import lockfile
from nox_native.model.lockfile import Archive, LockedTool
from nox_native.model.needs import Build
from nox_native.model.packages import CONDA_ENDINGS, RUST_SERVER, Source

if TYPE_CHECKING:
    from nox_native.sources.network import Network


class Indexes(Struct, frozen=True):
    """The indexes that one project's settings lead to."""

    folder: Path
    """Decides which of pip's and uv's settings apply."""
    cache: Path
    get_uv: Callable[[], str]
    """Returns uv's path, or "" to do without. Called only to resolve a wheel's dependencies."""
    get_cargo: Callable[[], str]
    """The same for cargo, and a tool that it builds."""

    def newest(self, build: Build) -> LockedTool:
        """Find the newest release that satisfies a build."""
        if build.source.kind == "url":
            archive = _archive_at_url(build, self.folder)
            return build.locked_as(build.setting.version, [archive])
        network = self._network_for([build])
        if build.source.kind == "cargo":
            from nox_native.sources import crates

            name, version = build.source.specs[0], build.release
            if not (cargo := self.get_cargo()):
                return build.locked_as(version, [])
            archive = crates.newest(cargo, name, version, self.folder)
            return build.locked_as(archive.version, [archive])
        if RUST_SERVER in build.source.kinds:
            from nox_native.sources.rust import RustReleases

            return RustReleases(network, self.cache).newest(build)
        if build.source.kind == "conda":
            from nox_native.sources import conda, package_lists

            lists = package_lists.for_platform(build.platform, network, self.cache)
            return conda.newest(build, lists)

        from nox_native.sources import pypi, uv

        def dependencies_of(specs: list[str], python: str) -> list[str]:
            program = self.get_uv()
            return uv.dependencies(program, specs, python, build, network) if program else []

        return build.locked_as(*pypi.newest(build, network, dependencies_of))

    def described(self, tools: list[LockedTool]) -> list[LockedTool]:
        """Fill in the licence and the dependencies of each archive, as far as they can be had."""
        known = {one: one for tool in tools for one in tool.archives if one.is_described}
        for tool in tools:
            known |= {one: one for pin in lockfile.read_pins(tool.name) for one in pin.archives}
            try:
                for archive in (one for one in tool.archives if one not in known):
                    known[archive] = self._described(archive, tool)
            except NoxNativeError as error:
                report.warn_once(
                    f"the lock has no licence or dependencies for {tool.name}: {error.message}"
                )
        return [
            replace(tool, archives=tuple(known.get(one, one) for one in tool.archives))
            for tool in tools
        ]

    def _described(self, archive: Archive, tool: LockedTool) -> Archive:
        is_conda = tool.source == "conda" and archive.file.endswith(CONDA_ENDINGS)
        if not is_conda and tool.source != "pypi":  # nothing more is stated than of the whole tool
            return replace(archive, license=tool.license, depends=())
        if settings.offline():
            raise NoxNativeError("NOX_NATIVE_OFFLINE is set")
        network = _network(self.folder)
        if tool.source == "pypi":
            from nox_native.sources import pypi, wheel_metadata

            with patience.announce_if_slow(f"reading the licences of {tool.name}"):
                url = next(pypi.addresses(archive, network))
                others = [one.package for one in tool.archives]
                return wheel_metadata.described(archive, url, others, network)

        from nox_native.sources import conda, package_lists

        record = conda.record_of(
            archive, package_lists.for_platform(PLATFORMS[tool.platform], network, self.cache)
        )
        if record is None:
            raise NoxNativeError(f"the channel no longer lists {archive.file}")
        found = conda.archive_of(record)
        return replace(archive, license=found.license, depends=found.depends)

    def together(self, group: list[Build], preferred: Collection[Archive]) -> list[LockedTool]:
        """Solve conda tools of one platform together, keeping `preferred` packages if possible."""
        network = self._network_for(group)
        from nox_native.sources import conda_groups, package_lists

        lists = package_lists.for_platform(group[0].platform, network, self.cache)
        return conda_groups.GroupSolver(group, preferred, lists).solve()

    def parts_of_rust(self, parts: list[Build], rust: LockedTool) -> list[LockedTool]:
        """Find standard libraries and components for a Rust that has its version."""
        network = self._network_for(parts)
        from nox_native.sources.rust import RustReleases

        return RustReleases(network, self.cache).parts(parts, rust)

    def _network_for(self, builds: list[Build]) -> Network:
        if settings.offline():
            raise NoxNativeError(
                f"{builds[0]} is neither in the lock nor a tested pin, and NOX_NATIVE_OFFLINE is set",
                "run `nox -s lock` with a network",
            )
        report.say_once(*(f"resolving {build}" for build in builds))
        return _network(self.folder)


def addresses(source: Source, archive: Archive, network: Network) -> Iterable[str]:
    """List where a locked archive can be downloaded from, best first."""
    if source.kind_of(archive.file) == RUST_SERVER:
        from nox_native.sources import rust_server

        return [rust_server.address(archive.file)]
    if source.kind == "conda":
        from nox_native.sources import package_lists

        return package_lists.addresses(archive.file)
    if source.kind == "pypi":
        from nox_native.sources import pypi

        return pypi.addresses(archive, network)
    return source.specs


def _archive_at_url(build: Build, folder: Path) -> Archive:
    url = build.source.specs[0]
    return Archive(
        package=build.name,
        version=build.setting.version,
        file=build.file_name_in_url,
        size=0 if settings.offline() else _network(folder).size_of(url),
        sha256=build.source.sha256,
    )


def _network(folder: Path) -> Network:
    from nox_native.sources.network import network_for

    return network_for(folder)
