"""Show how the cost of a set-up grows with a project's libraries and targets."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.against_pixi import LIBRARIES, PACKAGE, TEN_CRATES
from benchmarks.harness import Bench, Row, Side, disk, wipe
from benchmarks.mirror import Mirror

_TARGETS = ("aarch64-unknown-linux-gnu", "aarch64-apple-darwin", "wasm32-unknown-unknown")
_NO_LIMIT = 1e6  # megabits a second


def libraries(bench: Bench) -> Iterator[Row]:
    steps = [TEN_CRATES[: count + 1] for count in range(len(TEN_CRATES))]
    with Mirror(_NO_LIMIT) as mirror:
        one_at_a_time = _cost_of(bench, mirror, "one-at-a-time", steps)
        at_once = _cost_of(bench, mirror, "at-once", steps[-1:])
        mirror.shutdown()
    for what, ours, other in zip(("download", "disk"), one_at_a_time, at_once, strict=True):
        yield Row(f"Ten libraries one at a time, and at once: {what}", "MB", ours, other)


def _cost_of(
    bench: Bench, mirror: Mirror, name: str, steps: Sequence[Sequence[str]]
) -> tuple[float, float]:
    """Set a new project up once for each list of crates. Returns the download and the disk."""
    wipe(bench.home)
    mirror.bytes_sent = 0
    for crates in steps:
        manifest = "\n".join([PACKAGE, "[dependencies]", *crates])
        project = bench.write(name, {**LIBRARIES, "Cargo.toml": manifest})
        bench.run(["cargo", "fetch"], project)
        bench.run([bench.ours, "lock"], project)
        bench.run([bench.ours, "setup"], project, mirror.variables(bench.scratch))
    return mirror.bytes_sent / 1e6, disk(bench.home / "tools", bench.home / "packages")


def targets(bench: Bench) -> Iterator[Row]:
    three, one = (_project_for(bench, _TARGETS[:count]) for count in (3, 1))

    def cold(project: Path) -> Side:
        def on_a_new_machine() -> Path:
            wipe(bench.home)
            return project

        return Side([bench.ours, "setup"], on_a_new_machine)

    def disk_for(project: Path) -> float:
        bench.run([bench.ours, "setup"], cold(project).prepare())
        return disk(bench.home)

    yield bench.race("Three targets, and one: cold set-up", cold(three), cold(one))
    yield Row("Three targets, and one: disk", "MB", disk_for(three), disk_for(one))


def _project_for(bench: Bench, triples: Sequence[str]) -> Path:
    config = f"""
        platforms = ["linux-x86_64"]
        hermetic = true
        targets = {json.dumps(triples)}
        tools = {{ rust = "1.93.1" }}
    """
    manifest = f'{PACKAGE}[dependencies]\nzstd = "0.13"'
    files = {"Cargo.toml": manifest, "src/main.rs": "fn main() {}", "nox-native.toml": config}
    project = bench.write(f"{len(triples)}-targets", files)
    bench.run(["cargo", "fetch"], project)
    bench.run([bench.ours, "lock"], project)
    return project
