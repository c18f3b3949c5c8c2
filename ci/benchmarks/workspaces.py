"""Time our questions to cargo, in large projects and in one that has no Cargo.lock."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.against_pixi import TOOLS
from benchmarks.harness import Bench, Row, Side, wipe

_USES_TRTX = """
    [dependencies]
    trtx = { version = "0.8", optional = true }
    itoa = { version = "1", optional = true }
    [features]
    real = ["dep:trtx"]
    mock = ["real", "trtx/mock"]
"""


def first_command(bench: Bench) -> Iterator[Row]:
    """The first command writes nox-native.lock, which covers every feature. It installs nothing."""
    for name, files in (("200 features", _many_features(200)), ("300 members", _many_members(300))):
        project = bench.write(name.replace(" ", "-"), files)
        yield _first_command_in(bench, project, f"First command, {name}, and one `cargo tree`")


def _first_command_in(bench: Bench, project: Path, label: str) -> Row:
    def as_new() -> Path:
        wipe(bench.home)
        (project / "nox-native.lock").unlink(missing_ok=True)
        return project

    ours = Side([bench.ours, "exec", "--", "true"], as_new)
    cargo = Side(["cargo", "tree", "--workspace", "--all-features"], as_new)
    bench.run([*cargo.command, "--target=all"], project)  # resolves, and downloads the crates
    return bench.race(label, ours, cargo, repeat=2)


def without_cargo_lock(bench: Bench) -> Iterator[Row]:
    locked = bench.write("with-cargo-lock", TOOLS)
    bench.run(["cargo", "generate-lockfile"], locked)
    bench.run([bench.ours, "setup"], locked)
    unlocked = bench.new_checkout(locked)
    (unlocked / "Cargo.lock").unlink()
    for name in ("list", "doctor"):
        command = [bench.ours, name]
        sides = Side(command, lambda: unlocked), Side(command, lambda: locked)
        yield bench.race(f"`{name}` with no Cargo.lock, and with one", *sides, repeat=2)


def many_crates(bench: Bench) -> Iterator[Row]:
    costs = []
    for count in (5000, 500):
        project = bench.write(f"graph-{count}", _tree_of_crates(count, ""))
        bench.run(["cargo", "generate-lockfile"], project)
        bench.run([bench.ours, "lock"], project)
        runs = []
        for _ in range(3):
            wipe(bench.home)
            runs.append(bench.own_cost(project, "env", "--json"))
        costs.append([statistics.median(column) for column in zip(*runs, strict=True)])
    large, small = costs
    yield Row("Our own CPU time for 5,000 crates, and for 500", "ms", large[0], small[0])
    yield Row("Our own peak memory for 5,000 crates, and for 500", "MB", large[1], small[1])


def _package(name: str) -> str:
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n'


def _many_features(count: int) -> dict[str, str]:
    """A third of the features need trtx, a third another crate, and a third build on those."""
    features = []
    for number in range(count - 2):
        enables = ["real", "dep:itoa", f"f{number - 1}"][number % 3]
        features.append(f'f{number} = ["{enables}"]')
    return {"Cargo.toml": _package("app") + _USES_TRTX + "\n".join(features), "src/lib.rs": ""}


def _many_members(count: int) -> dict[str, str]:
    return _tree_of_crates(count, _USES_TRTX)


def _tree_of_crates(count: int, more: str) -> dict[str, str]:
    """Members that each depend on up to four others, and have `more` in their manifest."""
    files = {"Cargo.toml": '[workspace]\nmembers = ["c0"]\nresolver = "2"'}
    for index in range(count):
        children = range(4 * index + 1, min(4 * index + 5, count))
        tables = [f'[dependencies.c{child}]\npath = "../c{child}"' for child in children]
        files[f"c{index}/Cargo.toml"] = "\n".join([_package(f"c{index}"), more, *tables])
        files[f"c{index}/src/lib.rs"] = ""
    return files
