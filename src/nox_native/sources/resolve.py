"""Turn a want into a lock entry: the tested pin if one fits, else the newest release that does."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from nox_native.base import report, settings
from nox_native.base.errors import NoxNativeError
from nox_native.model import lockfile, versions
from nox_native.model.lockfile import Archive, Entry, Want

if TYPE_CHECKING:
    from nox_native.sources.network import Network


class NotPublishedError(NoxNativeError):
    """The source has no fitting release for this platform."""

    def __init__(self, want: Want, available: Iterable[str] = (), detail: str = "") -> None:
        newest = sorted(set(available), key=versions.parse)[-6:]
        limits = [str(reason) for reason in want.need.reasons if reason.versions]
        notes = [*limits, detail or (f"the newest there are {', '.join(newest)}" if newest else "")]
        fix = "choose a version that exists under [tools], or check the index or mirror"
        if want.need.recipe.own_sdk:
            fix = f'name your own copy in nox-native.local.toml: [tools] {want.need.name} = {{ path = "..." }}'
        super().__init__("; ".join(filter(None, [f"there is no release of {want}", *notes])), fix)


def resolve(want: Want) -> Entry:
    return lockfile.tested_pin(want) or newest(want)


def newest(want: Want) -> Entry:
    source = want.source
    if source.kind == "url":
        version, archives, license_name = want.need.setting.version, _addressed(want), ""
    elif settings.offline():
        raise NoxNativeError(
            f"{want} is neither in the lock nor a tested pin, and NOX_NATIVE_OFFLINE is set",
            "run `nox -s lock` with a network",
        )
    else:
        report.say(f"resolving {want}")
        if source.kind == "conda":
            from nox_native.sources.conda import resolve as from_registry
        else:
            from nox_native.sources.pypi import resolve as from_registry
        version, archives, license_name = from_registry(want, _network())
    return Entry(
        name=want.need.name,
        version=version,
        platform=want.platform.name,
        cuda=source.cuda,
        source=source.kind,
        publisher=source.publisher or "unknown",
        license=source.license or license_name or "unknown",
        definition=want.definition,
        archives=archives,
    )


def _network() -> Network:
    from nox_native.sources.network import network

    return network()


def _addressed(want: Want) -> tuple[Archive, ...]:
    from urllib.parse import unquote, urlsplit

    url = want.source.specs[0]
    file = re.sub(r"[\\:\x00-\x1f\x7f]", "_", unquote(urlsplit(url).path).rpartition("/")[2]).strip(
        "."
    )
    size = 0 if settings.offline() else _network().size_of(url)
    return (
        Archive(
            want.need.name,
            want.need.setting.version,
            file or want.need.name,
            size,
            want.source.sha256,
        ),
    )
