"""Find crates whose resolved versions cannot work together."""

from __future__ import annotations

from pathlib import Path

from nox_native.base.toml_files import read_shipped_toml
from nox_native.model import versions
from nox_native.model.crates import Crate, Graph, group_by_name
from nox_native.model.findings import Finding


def mismatches(graph: Graph) -> list[Finding]:
    crates = group_by_name(graph)
    findings = []
    for pair in read_shipped_toml(Path(__file__).with_name("crate_pairs.toml"))["pair"]:
        if not all(name in crates for name in pair["crates"]):
            continue
        older, newer = sorted((crates[name][0] for name in pair["crates"]), key=_patch)
        if _patch(older) == _patch(newer) or _patch(newer) < pair["since-patch"]:
            continue
        message = f"{newer} and {older} differ in their patch number, and {pair['why']}"
        matching = f"{newer.version.rpartition('.')[0]}.{_patch(older)}"
        fix = f"run `cargo update {newer.name} --precise {matching}`"
        findings.append(Finding("crate-mismatch", "warning", message, fix))
    return findings


def _patch(crate: Crate) -> int:
    return versions.parse(crate.version).micro
