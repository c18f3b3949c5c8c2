"""Check that Rust has the standard library of each target that a build is for."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from nox_native.model.findings import Finding
from nox_native.model.needs import Build
from nox_native.model.packages import RUST
from nox_native.model.provisions import Ours, Provision
from nox_native.model.targets import Target
from nox_native.plan import advice, rust
from nox_native.plan.host import Host
from nox_native.project import rust_toolchain
from nox_native.project.cargo import Cargo
from nox_native.project.discovery import Project

_CODE = "tool-missing"


def lacking(
    project: Project,
    cargo: Cargo | None,
    provisions: Iterable[Provision],
    targets: Iterable[Target],
    host: Host,
) -> list[Finding]:
    """Report each target for which this build's Rust has no standard library."""
    triples = [target.triple for target in targets if target.triple != host.platform.triple]
    for provision in provisions:
        if isinstance(provision, Ours) and provision.need.name == RUST:
            return _lacking_in_ours(project, provision.need, triples)
    return _lacking_in_hosts(cargo, triples, host) if cargo else []


def _lacking_in_ours(project: Project, ours: Build, triples: list[str]) -> list[Finding]:
    findings = []
    for triple in triples:
        if triple == ours.cross_triple:
            continue
        if not ours.package.sources_for(ours.platform, triple):
            fix = f"{rust.how_to_use_rustup(project)}; then run `rustup target add {triple}`"
        elif ours.cross_triple:
            fix = "build for one target at a time"
        else:
            fix = f"the lock lacks it, and NOX_NATIVE_LOCKED is set: {advice.how_to_lock(triple)}"
        message = f"our own Rust has no standard library for {triple}"
        findings.append(Finding(_CODE, "warning", message, fix))
    return findings


def _lacking_in_hosts(cargo: Cargo, triples: list[str], host: Host) -> list[Finding]:
    if host.cargo_settings.get("unstable", "build-std"):
        return []
    findings = []
    for triple in (triple for triple in triples if not triple.endswith(".json")):
        # An unknown target gets no answer, and cargo's own message.
        folder = cargo.ask_rustc("--print=target-libdir", f"--target={triple}").strip()
        if folder and not host.exists(Path(folder)):
            message = f"Rust has no standard library for {triple}"
            findings.append(Finding(_CODE, "warning", message, _how_to_add(triple, Path(folder))))
    return findings


def _how_to_add(triple: str, folder: Path) -> str:
    toolchains = Path(os.path.realpath(rust_toolchain.rustup_home() / "toolchains"))
    real_folder = Path(os.path.realpath(folder))
    if real_folder.is_relative_to(toolchains):
        toolchain = real_folder.relative_to(toolchains).parts[0]
        return f"run `rustup target add --toolchain {toolchain} {triple}`"
    return (
        f"install it as you installed Rust, or write `{RUST} = {{ always = true }}` under [tools]"
    )
