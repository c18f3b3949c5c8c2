"""Read `rust-toolchain.toml`, in which a project tells rustup which Rust it wants."""

from __future__ import annotations

import os
import re
from pathlib import Path

from msgspec import Struct

from nox_native.base.errors import UsageError
from nox_native.base.toml_files import Table, read_text, read_toml
from nox_native.host.platforms import Platform
from nox_native.model import rust_channels


class RustPin(Struct, frozen=True):
    file: Path
    channel: str = ""
    path: str = ""
    """The folder of a toolchain that rustup does not manage."""
    components: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()

    @property
    def version(self) -> str:
        """The stable release that the channel names by its number, or ""."""
        name = rust_channels.without_host(self.channel)
        return name if re.fullmatch(r"[\d.]+", name) else ""

    @property
    def other_release(self) -> str:
        """The beta, nightly or date that the channel names, or ""."""
        name = rust_channels.without_host(self.channel)
        return name if rust_channels.is_channel(name) else ""

    def rustups_cargo(self, host: Platform) -> Path | None:
        """Say where rustup keeps this toolchain's cargo, if a version or a date fixes it."""
        channel = self.channel.removesuffix(f"-{host.triple}")
        if not re.fullmatch(r"\d+\.\d+(\.\d+)?|[a-z]+-\d{4}-\d\d-\d\d", channel):
            return None
        return rustup_home() / f"toolchains/{channel}-{host.triple}/bin/cargo{host.exe}"


def rustup_home() -> Path:
    return Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")


def places(start: Path) -> list[Path]:
    """List the files that rustup looks for, nearest first."""
    names = ("rust-toolchain", "rust-toolchain.toml")
    return [folder / name for folder in (start, *start.parents) for name in names]


def read(start: Path) -> RustPin | None:
    """Read the file that applies in a folder, if there is one. A broken one is an error."""
    for path in places(start):
        if path.is_file():
            return _parse(path)
    return None


def read_if_valid(start: Path) -> RustPin | None:
    """Like `read`, for a machine whose rustup will report a broken file itself."""
    try:
        return read(start)
    except UsageError:
        return None


def _parse(path: Path) -> RustPin:
    text = read_text(path).strip()
    if re.fullmatch(r"[\w.-]+", text):  # the old format holds only the channel
        return RustPin(path, text)
    top = Table(read_toml(path), path)
    if not isinstance(top.values.get("toolchain"), dict):
        fix = 'write [toolchain] on one line, and channel = "VERSION" on the next'
        raise UsageError(f"{path} has no [toolchain] table", fix)
    table = top.table("toolchain")
    if isinstance(table.values.get("channel"), float):
        table.fail("channel", "is a number, which cannot tell 1.9 from 1.90", "put it in quotes")
    if "channel" not in table.values:  # rustup ignores an unknown key, but this may be that one
        table.allow_only(("channel", "path", "components", "targets", "profile"))
    components = table.list_of("components", str)
    for name in (*components, *table.list_of("targets", str)):
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise UsageError(
                f"{path} lists {name!r}, which is no component or target", "correct it"
            )
    return RustPin(
        file=path,
        channel=table.get("channel", ""),
        path=table.get("path", ""),
        components=tuple(dict.fromkeys(name.removesuffix("-preview") for name in components)),
        targets=table.list_of("targets", str),
    )
