"""Put a Rust together: from conda-forge where that has the parts, else from Rust's own server.

conda-forge repackages the official builds, so parts of one release go together whatever their
origin. The lock file's entry for a part names the whole Rust's archives too.
"""

from __future__ import annotations

from pathlib import Path

from msgspec import Struct
from rattler import RepoDataRecord

from nox_native.base import report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.base.records import replace
from nox_native.model import versions
from nox_native.model.lockfile import Archive, LockedTool
from nox_native.model.needs import Build, ToolSetting
from nox_native.sources import conda, package_lists, rust_server
from nox_native.sources.errors import NotPublishedError
from nox_native.sources.network import Network


class RustReleases(Struct, frozen=True):
    network: Network
    cache: Path

    def newest(self, build: Build) -> LockedTool:
        """Find the newest Rust that satisfies a build, with no further part."""
        lack = ""
        if not build.setting.channel:
            try:
                return self._from_conda(build)
            except NotPublishedError as error:
                lack = f"{error.message.replace('there is', 'conda-forge has', 1)}; and "
        try:
            return rust_server.newest(build, self.network)
        except UsageError:
            raise
        except NoxNativeError as error:
            example = f'{build.name} = "{build.package.tested[0]}"'
            fix = f"{error.fix}; or install rustup, or choose another release with `{example}` under [tools]"
            raise NotPublishedError(build).saying(f"{lack}{error.message}", fix) from None

    def parts(self, parts: list[Build], rust: LockedTool) -> list[LockedTool]:
        """Lock some parts for a Rust. If it is not pinned, another that has them may serve."""
        try:
            return [_entry(part, rust, self._archives_of(part, rust)) for part in parts]
        except NotPublishedError as error:
            other = None if parts[0].is_pinned else self._release_with(parts)
            if other is None:
                raise
            report.warn_once(
                f"{error.message}. So this build gets Rust {other.version}, for which conda-forge "
                f"has it; to try {rust.version} again, run `nox -s lock -- {rust.name}`"
            )
        return [_entry(part, other, self._archives_of(part, other)) for part in parts]

    def _archives_of(self, part: Build, rust: LockedTool) -> list[Archive]:
        own = [archive.package for archive in rust.archives]
        own += part.source.components if rust.source == part.source.kind else ()
        if part.component in own:
            return []
        if not rust.channel and (record := self._on_conda(part).get(rust.version)):
            return [conda.archive_of(record)]
        try:
            return [rust_server.part_of(rust, part, self.network)]
        except UsageError:
            raise
        except NoxNativeError as error:
            problem = f"there is no {part.part_of_rust} for Rust {rust.version}: {error.message}"
            raise NotPublishedError(part).saying(problem, error.fix) from None

    def _from_conda(self, build: Build) -> LockedTool:
        lists = package_lists.for_platform(build.platform, self.network, self.cache)
        rust = conda.newest(build, lists)
        source = self._on_conda(replace(build, component=rust_server.SOURCE)).get(rust.version)
        return (
            replace(rust, archives=(*rust.archives, conda.archive_of(source))) if source else rust
        )

    def _on_conda(self, part: Build) -> dict[str, RepoDataRecord]:
        """Find a part's package for each release. The builds called `win_` have another layout."""
        lists = package_lists.for_every_platform(self.network, self.cache)
        records = conda.matching(part.part_of_rust, lists)
        return {str(one.version): one for one in records if "-win_" not in one.file_name}

    def _release_with(self, parts: list[Build]) -> LockedTool | None:
        """Find the newest Rust of which conda-forge has every part."""
        lacking = [part for part in parts if part.component not in part.source.components]
        releases = set.intersection(*(set(self._on_conda(part)) for part in lacking))
        for release in sorted(releases, key=versions.parse, reverse=True):
            if not parts[0].fits(release):
                continue
            try:
                return self._from_conda(replace(parts[0].whole_rust, setting=ToolSetting(release)))
            except NotPublishedError:
                continue
        return None


def _entry(part: Build, rust: LockedTool, archives: list[Archive]) -> LockedTool:
    both = (*rust.archives, *archives)
    return replace(rust, target=part.cross_triple, component=part.component, archives=both)
