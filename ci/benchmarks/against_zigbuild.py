"""Compare a cross build of a crate with C against cargo-zigbuild's. Both use the same Rust."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Row, Side, wipe

_TARGETS = ("aarch64-unknown-linux-gnu", "aarch64-apple-darwin")
_PACKAGES = "cargo-zigbuild==0.24.1 ziglang==0.16.0"
_CRATE = {
    "Cargo.toml": '[package]\nname = "app"\nedition = "2021"\n[dependencies]\nzstd = "0.13"',
    "src/main.rs": 'fn main() { dbg!(zstd::encode_all(&b"abc"[..], 3).unwrap()); }',
}


def cross_builds(bench: Bench) -> Iterator[Row]:
    theirs, their_cache = bench.scratch / "zigbuild", bench.scratch / "zigbuild-cache"
    bench.run([sys.executable, "-m", "venv", str(theirs)], bench.scratch)
    path = os.pathsep.join([_rust_with_targets(bench), str(theirs / "bin"), os.environ["PATH"]])
    env = {"PATH": path, "XDG_CACHE_HOME": str(their_cache), "RUSTUP_HOME": str(bench.scratch)}
    project = bench.write("cross", _CRATE)
    bench.run(["cargo", "fetch"], project, env)
    bench.run([bench.ours, "lock", *(f"--target={one}" for one in _TARGETS)], project, env)

    def without(*folders: Path) -> Path:
        wipe(*folders)
        return project

    def after_an_edit() -> Path:
        with (project / "src/main.rs").open("a") as source:
            source.write("// edited\n")
        return without()

    def on_a_new_machine() -> Path:
        bench.run([str(theirs / "bin/pip"), "uninstall", "-y", *_PACKAGES.split()], project)
        return without(their_cache, project / "theirs")

    for target in _TARGETS:
        ours = [bench.ours, "exec", "cargo", "build", f"--target={target}", "--target-dir=ours"]
        zigbuild = f"cargo zigbuild --target={target} --target-dir=theirs"
        yield bench.race(
            f"{target}, first",
            Side(ours, lambda: without(bench.home, project / "ours"), env),
            Side(["sh", "-c", f"pip install -q {_PACKAGES} && {zigbuild}"], on_a_new_machine, env),
        )
        yield bench.race(
            f"{target}, after `cargo clean`",
            Side(ours, lambda: without(project / "ours"), env),
            Side(zigbuild.split(), lambda: without(project / "theirs"), env),
        )
        yield bench.race(
            f"{target}, after an edit",
            Side(ours, after_an_edit, env),
            Side(zigbuild.split(), after_an_edit, env),
            repeat=3,
        )
        yield bench.race(
            f"{target}, nothing changed",
            Side(ours, without, env),
            Side(zigbuild.split(), without, env),
            repeat=5,
        )


def _rust_with_targets(bench: Bench) -> str:
    """Install a Rust apart from the toolchain directory that is timed, and return its folder."""
    config = (
        f'targets = {json.dumps(_TARGETS)}\n[tools]\nrust = {{ version = "1.93.1", always = true }}'
    )
    project = bench.write("rust", {**_CRATE, "nox-native.toml": config})
    elsewhere = {"NOX_NATIVE_HOME": str(bench.scratch / "rust-home")}
    said = bench.run([bench.ours, "exec", "sh", "-c", "command -v cargo"], project, elsewhere)
    as_the_hosts = bench.scratch / "rust-bin"  # nox-native passes over its own folders on PATH
    as_the_hosts.mkdir()
    for name in ("cargo", "rustc"):
        (as_the_hosts / name).symlink_to(Path(said.strip()).with_name(name))
    return str(as_the_hosts)
