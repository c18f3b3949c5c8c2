"""Choose archives from Rust's release server, or from the mirror that rustup is told of."""

from __future__ import annotations

import functools
import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from nox_native.base import limits
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.base.records import replace
from nox_native.base.toml_files import dig, parse_toml
from nox_native.model import rust_channels
from nox_native.model.lockfile import Archive, LockedTool
from nox_native.model.needs import Build
from nox_native.model.packages import RUST_SERVER
from nox_native.sources.errors import NotFoundError
from nox_native.sources.network import Network, without_secrets

_DEFAULT_SERVER = "https://static.rust-lang.org"
_PUBLISHER = "The Rust Project"
_ESSENTIAL = ("rustc", "cargo", "rust-std")
SOURCE = "rust-src"
"""The standard library's source, without which an editor resolves none of its names."""
_FOR_SESSIONS = ("clippy", "rustfmt", SOURCE)  # a nightly may lack them
_COMPRESSIONS = ("zst_", "xz_", "")  # best first
# Many networks block this server, and whatever conda-forge has must not wait for it.
_SECONDS_TO_ANSWER = 5
_RETRIES = 1
_CHECK_SERVER = "check RUSTUP_DIST_SERVER, and any proxy or login page in the way"


def address(file: str) -> str:
    server = os.environ.get("RUSTUP_DIST_SERVER") or _DEFAULT_SERVER
    return f"{server.rstrip('/')}/dist/{file}"


def newest(build: Build, network: Network) -> LockedTool:
    """Lock the compiler, cargo and this platform's standard library."""
    name = build.setting.channel or build.release or "stable"
    manifest, host = _first_manifest([name], network), build.platform.triple
    archives = [manifest.archive(package, host) for package in _ESSENTIAL]
    archives += [manifest.archive(one, host) for one in _FOR_SESSIONS if manifest.has(one, host)]
    tool = build.locked_as(manifest.version, [_with_size(one, network) for one in archives])
    return replace(tool, source=RUST_SERVER, publisher=_PUBLISHER)


def part_of(rust: LockedTool, build: Build, network: Network) -> Archive:
    """Find a standard library or component of the very release that is locked."""
    names = [rust.version, build.release]
    if rust.channel:
        date = rust.archives[0].file.rpartition("/")[0]
        names = [f"{rust_channels.split(rust.channel)[0]}-{date}", rust.channel]
    manifest, host = _first_manifest(list(filter(None, names)), network), build.platform.triple
    is_same = manifest.version == rust.version
    if rust.channel:  # every nightly of six weeks has the same version
        is_same = manifest.archive("rustc", host).sha256 in (one.sha256 for one in rust.archives)
    if not is_same:
        problem = f"{manifest.url} is no longer about the locked Rust {rust.version}"
        raise NoxNativeError(problem, f"run `nox -s lock -- {build.name}`")
    if build.component:
        return _with_size(manifest.archive(build.component, host), network)
    return _with_size(manifest.archive("rust-std", build.cross_triple), network)


def _with_size(archive: Archive, network: Network) -> Archive:
    return replace(archive, size=network.size_of(address(archive.file)))


class _Manifest(Struct, frozen=True):
    url: str
    values: dict[str, Any]

    @property
    def version(self) -> str:
        return dig(self.values, "pkg", "rust", "version", default="").partition(" ")[0]

    def has(self, component: str, triple: str) -> bool:
        return dig(self._table(component, triple), "available", default=False)

    def archive(self, component: str, triple: str) -> Archive:
        if not self.has(component, triple):
            raise NotFoundError(
                f"Rust {self.version} has no {component} for {triple}",
                "check that name, or choose a release that has it",
            )
        table = self._table(component, triple)
        kind = next((one for one in _COMPRESSIONS if f"{one}url" in table), "")
        path = urlsplit(dig(table, f"{kind}url", default="")).path
        fields = {
            "package": f"{component}-{triple}" if component == "rust-std" else component,
            "version": self.version,
            "file": path.rpartition("/dist/")[2],
            "size": 0,
            "sha256": table.get(f"{kind}hash"),
        }
        try:
            return msgspec.convert(fields, Archive)
        except msgspec.ValidationError as error:
            problem = f"{self.url} has no usable entry for {component}: {error}"
            raise NoxNativeError(problem, _CHECK_SERVER) from None

    def _table(self, component: str, triple: str) -> dict[str, Any]:
        package = dig(self.values, "renames", component, "to", default=component)
        tables = dig(self.values, "pkg", package, "target", default=dict[str, Any]())
        return dig(tables, triple if triple in tables else "*", default={})


def _first_manifest(names: list[str], network: Network) -> _Manifest:
    """Fetch the manifest of the first of some names for one release that the server knows."""
    channel, date = rust_channels.split(names[0])
    outcome = _fetch_once(address(f"{date}/channel-rust-{channel}.toml".lstrip("/")), network)
    if isinstance(outcome, NotFoundError) and names[1:]:
        return _first_manifest(names[1:], network)
    if isinstance(outcome, NoxNativeError):
        raise outcome
    return outcome


@functools.cache
def _fetch_once(url: str, network: Network) -> _Manifest | NoxNativeError:
    """Return a failure too, so that a dead server is waited for only once."""
    shown, impatient = without_secrets(url), _impatient(network)

    def fetch() -> bytes:
        with impatient.request(url) as response:
            return b"".join(limits.within(limits.TEXT_BYTES, response.iter_content(1 << 20), shown))

    try:
        manifest = _Manifest(shown, parse_toml(impatient.retry(url, fetch), Path("manifest"), ""))
    except UsageError:
        manifest = _Manifest(shown, {})
    except NoxNativeError as error:
        return error
    if not rust_channels.is_version(manifest.version):
        return NoxNativeError(f"{shown} is not the manifest of a Rust release", _CHECK_SERVER)
    return manifest


@functools.cache
def _impatient(network: Network) -> Network:
    settings = network.settings
    timeout = min(settings.timeout, _SECONDS_TO_ANSWER)
    return Network(replace(settings, timeout=timeout, retries=min(settings.retries, _RETRIES)))
