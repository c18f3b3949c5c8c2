"""Run uv on the indexes that we would ask ourselves."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote, urlsplit

import tomlkit
from packaging.utils import canonicalize_name

from nox_native.base import processes
from nox_native.base.errors import NoxNativeError
from nox_native.model import versions
from nox_native.model.needs import Build
from nox_native.sources.index_pages import DEFAULT_INDEX
from nox_native.sources.network import Network

# The file that we write stands for these.
_INDEX_VARIABLES = (
    *("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"),
    *("UV_INDEX_STRATEGY", "UV_FIND_LINKS", "UV_NO_CONFIG"),
)
_NEWEST_LINUX = "manylinux_2_35"


def dependencies(
    uv: str, specs: list[str], python: str, build: Build, network: Network
) -> list[str]:
    """Return `NAME==VERSION` for each dependency, direct or not. A recipe may keep only some."""
    platform = build.platform
    target = f"{platform.arch}-{_NEWEST_LINUX}" if platform.system == "linux" else platform.triple
    command = [
        *(uv, "pip", "compile", "-", "--quiet", "--no-header", "--no-annotate"),
        *("--no-cache", "--only-binary=:all:"),
        *(f"--python-platform={target}", f"--python-version={python}"),
    ]
    with environment(network, specs) as env:
        resolved = processes.capture(command, stdin="\n".join(specs), env=env)
    if not resolved.ok:
        problem = f"the dependencies of {', '.join(specs)} cannot be resolved for {platform.name}"
        raise NoxNativeError(
            f"{problem}: {resolved.errors.strip()}",
            f"choose another version of `{build.name}` under [tools]",
        )
    kept = build.source.dependencies or ("*",)
    pins = []
    for pin in resolved.output.split():
        name, equals, _ = pin.partition("==")
        if equals and any(fnmatchcase(name, pattern) for pattern in kept):
            pins.append(pin)
    return pins


@contextlib.contextmanager
def environment(network: Network, requirements: Iterable[str]) -> Iterator[dict[str, str]]:
    """Make the environment in which uv uses our indexes, proxy and certificates, and no others.

    uv cannot be told to keep an index to one package, so a pinned one of `requirements` goes first.
    """
    settings = network.settings.indexes
    names = [canonicalize_name(versions.name_in(text)) for text in requirements]
    pinned = [settings.pinned[name] for name in names if name in settings.pinned]
    pools = list(dict.fromkeys([*pinned, *settings.pools]))
    # Where uv does not pool them, pip's extra indexes go before its main one.
    indexes = list(dict.fromkeys(index for pool in pools for index in reversed(pool)))

    variables = {
        "UV_FIND_LINKS": ",".join(one.url.replace(",", "%2C") for one in settings.find_links),
        "UV_INSECURE_HOST": " ".join(network.settings.trusted_hosts),
        "SSL_CERT_FILE": network.settings.cert,
        "SSL_CLIENT_CERT": network.settings.client_cert,
        "ALL_PROXY": network.settings.proxy,
    }
    tables = []
    for number, index in enumerate(indexes):
        parts = urlsplit(index.url or DEFAULT_INDEX)
        variables[f"UV_INDEX_N{number}_USERNAME"] = unquote(parts.username or "")
        variables[f"UV_INDEX_N{number}_PASSWORD"] = unquote(parts.password or "")
        table = {
            "name": f"n{number}",
            "url": parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(),
            "format": "flat" if index.is_flat else "simple",
            "default": index == indexes[-1],
            "ignore-error-codes": list(index.ignored_statuses),
        }
        tables.append(table)
    strategy = "unsafe-best-match" if len(pools) == 1 else "first-index"
    config = {"no-index": not indexes, "index-strategy": strategy, "index": tables}

    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "uv.toml")
        path.write_text(tomlkit.dumps(config), "utf-8")
        variables["UV_CONFIG_FILE"] = str(path)
        env = {name: value for name, value in os.environ.items() if name not in _INDEX_VARIABLES}
        yield env | {name: value for name, value in variables.items() if value}
