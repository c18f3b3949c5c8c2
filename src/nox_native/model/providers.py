"""Which execution providers a crate's features ask of a runtime, and who can supply them."""

from __future__ import annotations

from msgspec import Struct

from nox_native.base.toml_files import Record
from nox_native.host.platforms import Platform
from nox_native.model import versions
from nox_native.model.crates import Crate, Graph


class CrateDownload(Record, frozen=True):
    """A build of the runtime that the crate can download for itself."""

    platforms: tuple[str, ...]
    providers: tuple[str, ...]
    crate_versions: str = ""


class ProviderFeatures(Record, frozen=True):
    """A recipe's `[provider-features]` table. Each provider is named after its feature."""

    crates: tuple[str, ...]
    platforms: dict[str, tuple[str, ...]]
    """For each provider, where it can exist."""
    users_variables: tuple[str, ...]
    """With one of these, the user gives the crate a runtime of their own."""
    download_features: tuple[str, ...]
    no_download_features: tuple[str, ...]
    strict_versions: str
    """These versions find no download if a feature names another platform's provider."""
    lax_features: tuple[str, ...]
    """These features make them look past that."""
    downloads: tuple[CrateDownload, ...]
    since: int

    def crate_in(self, graph: Graph) -> Crate | None:
        """Return the first of our crates that a graph has, with the features of them all."""
        found = [crate for name in self.crates for crate in graph if crate.name == name]
        if not found:
            return None
        features = frozenset[str]().union(*(crate.features for crate in found))
        return Crate(found[0].name, found[0].version, features)

    def wanted(self, graph: Graph, platform: Platform | None) -> list[str]:
        """List the providers that a build asks for and that can exist on a platform, or on any."""
        crate = self.crate_in(graph)
        names = [name for name in self.platforms if crate and name in crate.features]
        return [name for name in names if platform is None or platform.name in self.platforms[name]]

    def crate_can_download(self, graph: Graph, platform: Platform) -> bool:
        """Tell whether the crate, left to itself, downloads a build with the wanted providers."""
        crate = self.crate_in(graph)
        if crate is None or not crate.has_any_feature(self.download_features):
            return False
        if crate.has_any_feature(self.no_download_features):
            return False
        is_strict = versions.fits(crate.version, self.strict_versions)
        is_strict = is_strict and not crate.has_any_feature(self.lax_features)
        wanted = set(self.wanted(graph, None if is_strict else platform))
        return any(
            platform.name in download.platforms
            and versions.fits(crate.version, download.crate_versions)
            and wanted <= set(download.providers)
            for download in self.downloads
        )


class Shortfall(Struct, frozen=True):
    """Providers that a build asks for, and that our closest build of the runtime lacks."""

    crate: str
    wanted: tuple[str, ...]
    missing: tuple[str, ...]
    why: str
    crate_can_download: bool
