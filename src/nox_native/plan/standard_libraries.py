"""Check that the host's Rust has the standard library of each target that a build is for."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from nox_native.model.findings import Finding
from nox_native.model.packages import RUST
from nox_native.model.targets import Target
from nox_native.plan.host import Host
from nox_native.project import rust_toolchain
from nox_native.project.cargo import Cargo
from nox_native.project.selection import Selection


class StandardLibrary(Struct, frozen=True):
    target: Target
    folder: Path

    @property
    def rustups_words(self) -> list[str]:
        """The arguments with which rustup would add it. Empty if that does not manage this Rust."""
        toolchains = Path(os.path.realpath(rust_toolchain.rustup_home() / "toolchains"))
        real_folder = Path(os.path.realpath(self.folder))
        if not real_folder.is_relative_to(toolchains):
            return []
        toolchain = real_folder.relative_to(toolchains).parts[0]
        return ["target", "add", "--toolchain", toolchain, self.target.triple]

    @property
    def finding(self) -> Finding:
        how = "install it as you installed Rust"
        if self.rustups_words:
            how = f"run `rustup {' '.join(self.rustups_words)}`"
        fix = f"{how}, or write `{RUST} = {{ always = true }}` under [tools]"
        return Finding(
            "tool-missing", "warning", f"Rust has no standard library for {self.target}", fix
        )


def lacking(
    cargo: Cargo, targets: Iterable[Target], selection: Selection, host: Host
) -> list[StandardLibrary]:
    in_flags = any(flag.startswith("build-std") for flag in selection.values("-Z"))
    if in_flags or host.cargo_settings.get("unstable", "build-std"):
        return []
    libraries = []
    for target in dict.fromkeys(targets):
        if target.is_custom or target.triple == host.platform.triple:
            continue
        # An unknown target gets no answer, and cargo's own message.
        folder = cargo.library_folder(target.triple)
        if folder and not host.exists(folder):
            libraries.append(StandardLibrary(target, folder))
    return libraries
