"""Have uv list the wheels that a wheel depends on. Needed only where no tested pin fits."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase

from nox_native.base import processes
from nox_native.base.errors import NoxNativeError
from nox_native.model.needs import Build
from nox_native.sources.network import Network
from nox_native.sources.pypi import indexes

_NEWEST_LINUX = "manylinux_2_35"
_OLDEST_PYTHON = "3.11"


def dependencies(uv: str, specs: list[str], build: Build, network: Network) -> list[str]:
    """Return `NAME==VERSION` for each dependency, direct or not. A recipe may keep only some."""
    platform = build.platform
    target = f"{platform.arch}-{_NEWEST_LINUX}" if platform.system == "linux" else platform.triple
    command = [
        *(uv, "pip", "compile", "-", "--quiet", "--no-header", "--no-annotate"),
        *("--no-config", "--no-cache", "--only-binary=:all:"),
        *(f"--python-platform={target}", f"--python-version={_OLDEST_PYTHON}"),
    ]
    resolved = processes.capture(command, stdin="\n".join(specs), env=environment(network))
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


def environment(network: Network) -> dict[str, str]:
    """Make the environment in which uv uses our index, proxy and certificates."""
    main_index, *extra_indexes = indexes(network)
    variables = {
        "UV_DEFAULT_INDEX": main_index,
        "UV_EXTRA_INDEX_URL": " ".join(extra_indexes),
        "UV_INSECURE_HOST": " ".join(network.settings.trusted_hosts),
        "SSL_CERT_FILE": network.settings.cert,
        "SSL_CLIENT_CERT": network.settings.client_cert,
        "ALL_PROXY": network.settings.proxy,
    }
    return os.environ | {name: value for name, value in variables.items() if value}
