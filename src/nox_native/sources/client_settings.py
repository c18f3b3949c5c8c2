"""Read the index, proxy and certificates that pip or uv is set to use."""

from __future__ import annotations

import configparser
import functools
import os
import sys
from pathlib import Path

import platformdirs
from msgspec import Struct

from nox_native.base.errors import UsageError
from nox_native.base.toml_files import read_text
from nox_native.sources import index_settings
from nox_native.sources.index_settings import IndexSettings

_DEFAULT_TIMEOUT = 15
_DEFAULT_RETRIES = 5


class ClientSettings(Struct, frozen=True, dict=True):
    folder: Path
    pip: dict[str, str]
    proxy: str
    cert: str
    client_cert: str
    trusted_hosts: tuple[str, ...]
    timeout: float
    retries: int

    @functools.cached_property
    def indexes(self) -> IndexSettings:
        return index_settings.read(self.folder, self.pip)


def read(folder: Path) -> ClientSettings:
    """Read the settings that apply in `folder`."""
    pip = _pip_options()
    try:
        timeout = float(
            os.environ.get("NOX_NATIVE_TIMEOUT")
            or pip.get("timeout")
            or pip.get("default-timeout")
            or _DEFAULT_TIMEOUT
        )
        retries = int(pip.get("retries") or _DEFAULT_RETRIES)
    except ValueError as error:
        problem = f"a timeout or retry count is not a number: {error}"
        raise UsageError(problem, "correct it") from None
    return ClientSettings(
        folder=folder,
        pip=pip,
        proxy=pip.get("proxy", ""),
        cert=os.path.expanduser(pip.get("cert", "")),
        client_cert=os.path.expanduser(pip.get("client-cert", "")),
        trusted_hosts=tuple(pip.get("trusted-host", "").split()),
        timeout=max(timeout, 0.1),
        retries=max(retries, 0),
    )


def _pip_options() -> dict[str, str]:
    """Collect pip's options as `pip install` does: its files first, then its variables."""
    parser = configparser.RawConfigParser(strict=False)
    for path in _pip_files():
        if not path.is_file():
            continue
        try:
            parser.read_string(read_text(path))
        except configparser.Error:  # its message could quote a password
            problem = f"{path} is not a valid pip configuration"
            raise UsageError(problem, "see `pip config list`") from None

    options: list[tuple[str, str]] = []
    for section in ("global", "install"):
        if parser.has_section(section):
            options += parser.items(section)
    for name, value in os.environ.items():
        if name.startswith("PIP_") and value:
            options.append((name.removeprefix("PIP_"), value))
    return {name.lower().replace("_", "-"): value.strip() for name, value in options}


def _pip_files() -> list[Path]:
    """List the files that pip reads, weakest first."""
    chosen = os.environ.get("PIP_CONFIG_FILE", "")
    if chosen == os.devnull:
        return []
    windows = sys.platform == "win32"
    site_folders = platformdirs.site_config_dir("pip", appauthor=False, multipath=True)
    folders = [Path(folder) for folder in site_folders.split(os.pathsep)]
    if not windows:
        folders.append(Path("/etc"))
    if not os.path.exists(chosen):  # a chosen file replaces the user's own
        folders.append(Path.home() / ("pip" if windows else ".pip"))
        folders.append(Path.home() / ".config" / "pip")
        folders.append(platformdirs.user_config_path("pip", appauthor=False, roaming=True))
    folders.append(Path(sys.prefix))

    paths = [folder / ("pip.ini" if windows else "pip.conf") for folder in folders]
    if chosen:
        paths.append(Path(chosen))
    return paths
