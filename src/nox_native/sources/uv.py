"""The wheels that a wheel depends on. uv resolves them; it is needed only where no tested pin fits."""

from __future__ import annotations

import os
import subprocess
from fnmatch import fnmatchcase

from nox_native.base import settings
from nox_native.base.errors import NoxNativeError
from nox_native.host import platforms
from nox_native.model.lockfile import Want
from nox_native.plan import matching as needs
from nox_native.plan import pinning as locking
from nox_native.plan import planner as planning
from nox_native.project import config
from nox_native.sources.network import Network
from nox_native.sources.pypi import indexes
from nox_native.sources.resolve import resolve
from nox_native.store import folders as store

_LINUX = "manylinux_2_35"
_OLDEST_PYTHON = "3.11"


def dependencies(requirement: str, want: Want, network: Network) -> list[str]:
    """`NAME==VERSION` for each dependency, direct or not, that the source's patterns keep."""
    platform = want.platform
    target = f"{platform.arch}-{_LINUX}" if platform.system == "linux" else platform.triple
    env = {**os.environ, **uv_environment(network)}
    command = [
        _uv(),
        "pip",
        "compile",
        "-",
        "--quiet",
        "--no-header",
        "--no-annotate",
        "--no-config",
        "--no-cache",
    ]
    command += [
        "--only-binary=:all:",
        f"--python-platform={target}",
        f"--python-version={_OLDEST_PYTHON}",
    ]
    done = subprocess.run(
        command, input=requirement, env=env, capture_output=True, encoding="utf-8"
    )
    if done.returncode:
        raise NoxNativeError(
            f"the dependencies of {requirement} cannot be resolved for {platform.name}: {done.stderr.strip()}",
            f"choose another version of `{want.need.name}` under [tools]",
        )
    pins = [line for line in done.stdout.split() if "==" in line]
    return [
        pin
        for pin in pins
        if any(fnmatchcase(pin.partition("==")[0], each) for each in want.source.dependencies)
    ]


def uv_environment(network: Network) -> dict[str, str]:
    """The variables that give uv our index, proxy and certificates."""
    options, (first, *extra) = network.options, indexes(network)
    variables = {
        "UV_DEFAULT_INDEX": first,
        "UV_EXTRA_INDEX_URL": " ".join(extra),
        "UV_INSECURE_HOST": " ".join(options.trusted_hosts),
        "SSL_CERT_FILE": options.cert,
        "SSL_CLIENT_CERT": options.client_cert,
        "ALL_PROXY": options.proxy,
    }
    return {name: value for name, value in variables.items() if value}


def _uv() -> str:
    defaults, host = config.parse(), platforms.host()
    (want,) = locking.wants_on(host, needs.requested(defaults, "uv", "the lock"), defaults)
    tool = store.locate(settings.home(), want, resolve(want))
    planning.install([tool])
    return str(tool.root / "bin" / f"uv{host.exe}")
