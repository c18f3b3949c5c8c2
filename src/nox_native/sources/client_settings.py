"""The index, proxy and certificates that pip or uv is set to use."""

from __future__ import annotations

import configparser
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from nox_native.base.errors import UsageError
from nox_native.base.toml_files import read_text
from nox_native.project.cargo_settings import lenient_toml


@dataclass(frozen=True)
class ClientSettings:
    index: str
    """Empty for the client library's default."""
    extra_indexes: tuple[str, ...]
    proxy: str
    cert: str
    client_cert: str
    trusted_hosts: tuple[str, ...]
    timeout: float
    retries: int


def read() -> ClientSettings:
    env = os.environ
    pip = _pip_options()
    ours = env.get("NOX_NATIVE_PYPI_INDEX", "")
    from_variables = (
        env.get("PIP_INDEX_URL") or env.get("UV_DEFAULT_INDEX") or env.get("UV_INDEX_URL")
    )
    extras = f"{pip.get('extra-index-url', '')} {env.get('UV_EXTRA_INDEX_URL', '')}".split()
    try:
        timeout = float(
            env.get("NOX_NATIVE_TIMEOUT") or pip.get("timeout") or pip.get("default-timeout") or 15
        )
        retries = int(pip.get("retries") or 5)
    except ValueError as error:
        raise UsageError(
            f"a timeout or retry count is not a number: {error}", "correct it"
        ) from None
    return ClientSettings(
        index=ours or from_variables or pip.get("index-url") or _uv_index(),
        extra_indexes=() if ours else tuple(extras),
        proxy=pip.get("proxy", ""),
        cert=os.path.expanduser(pip.get("cert", "")),
        client_cert=os.path.expanduser(pip.get("client-cert", "")),
        trusted_hosts=tuple(pip.get("trusted-host", "").split()),
        timeout=max(timeout, 0.1),
        retries=max(retries, 0),
    )


def _pip_options() -> dict[str, str]:
    """pip's options as `pip install` sees them: files from the most general on, then variables."""
    parser = configparser.RawConfigParser(strict=False)
    for path in _pip_files():
        if path.is_file():
            try:
                parser.read_string(read_text(path))
            except configparser.Error:  # its text could quote a password
                raise UsageError(
                    f"{path} is not a valid pip configuration", "see `pip config list`"
                ) from None
    pairs = [
        pair
        for section in ("global", "install")
        if parser.has_section(section)
        for pair in parser.items(section)
    ]
    pairs += [
        (name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_") and value
    ]
    return {name.lower().replace("_", "-"): value.strip() for name, value in pairs}


def _pip_files() -> list[Path]:
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []
    windows = sys.platform == "win32"
    name = "pip.ini" if windows else "pip.conf"
    site = platformdirs.site_config_dir("pip", appauthor=False, multipath=True).split(os.pathsep)
    user = [Path.home() / ("pip" if windows else ".pip"), Path.home() / ".config" / "pip"]
    user.append(platformdirs.user_config_path("pip", appauthor=False, roaming=True))
    folders: list[str | Path] = [
        *site,
        *([] if windows else ["/etc"]),
        *([] if chosen and os.path.exists(chosen) else user),
        sys.prefix,
    ]
    return [*(Path(folder, name) for folder in folders), *([Path(chosen)] if chosen else [])]


def _uv_index() -> str:
    user = (
        os.environ.get("APPDATA" if sys.platform == "win32" else "XDG_CONFIG_HOME")
        or Path.home() / ".config"
    )
    tables = [
        lenient_toml(Path(os.environ.get("UV_CONFIG_FILE") or "uv.toml")),
        lenient_toml(Path("pyproject.toml")).get("tool", {}).get("uv", {}),
        lenient_toml(Path(user, "uv", "uv.toml")),
        lenient_toml(Path("/etc/uv/uv.toml")),
    ]
    for table in tables:
        defaults = [index.get("url") for index in table.get("index", []) if index.get("default")]
        for url in (*defaults, table.get("index-url"), table.get("pip", {}).get("index-url")):
            if url:
                return str(url)
    return ""
