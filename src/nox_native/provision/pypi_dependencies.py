"""The wheels that a wheel depends on. uv resolves them; it is needed only where no tested pin fits."""

from __future__ import annotations

import os
import subprocess
from fnmatch import fnmatchcase

from nox_native import config, planning, platforms, settings
from nox_native.errors import NoxNativeError
from nox_native.provision import locking, needs, store
from nox_native.provision.lockfile import Want
from nox_native.provision.network import Network
from nox_native.provision.resolve import resolve

_LINUX = "manylinux_2_35"
_OLDEST_PYTHON = "3.11"


def dependencies(requirement: str, want: Want, indexes: list[str], network: Network) -> list[str]:
    """`NAME==VERSION` for each dependency, direct or not, that the source's patterns keep."""
    platform, options = want.platform, network.options
    target = f"{platform.arch}-{_LINUX}" if platform.system == "linux" else platform.triple
    env = {**os.environ, "UV_DEFAULT_INDEX": indexes[0], "UV_EXTRA_INDEX_URL": " ".join(indexes[1:])}
    env |= {"SSL_CERT_FILE": options.cert} if options.cert else {}
    env |= {"ALL_PROXY": options.proxy} if options.proxy else {}
    command = [_uv(), "pip", "compile", "-", "--quiet", "--no-header", "--no-annotate", "--no-config", "--no-cache"]
    command += ["--only-binary=:all:", f"--python-platform={target}", f"--python-version={_OLDEST_PYTHON}"]
    done = subprocess.run(command, input=requirement, env=env, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise NoxNativeError(
            f"the dependencies of {requirement} cannot be resolved for {platform.name}: {done.stderr.strip()}",
            f"choose another version of `{want.need.name}` under [tools]",
        )
    pins = [line for line in done.stdout.split() if "==" in line]
    return [pin for pin in pins if any(fnmatchcase(pin.partition("==")[0], each) for each in want.source.dependencies)]


def _uv() -> str:
    defaults, host = config.parse(), platforms.host()
    (want,) = locking.wants_on(host, needs.requested(defaults, "uv", "the lock"), defaults)
    tool = store.locate(settings.home(), want, resolve(want))
    planning.install([tool])
    return str(tool.root / "bin" / f"uv{host.exe}")
