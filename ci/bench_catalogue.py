"""Time a warm command in a project that needs many of the host's libraries, against one with none.

The crates and the host's pkg-config files are empty stand-ins, since nothing is built.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

from benchmarks import turns

from nox_native.model import catalogue_files

ROUNDS = 101
LIBRARIES = 30


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def make_project(root: Path, crates: list[str]) -> Path:
    manifest = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\n'
    for name in crates:
        write(root / name / "Cargo.toml", manifest.format(name))
        write(root / name / "src/lib.rs", "")
    dependencies = "".join(f'{name} = {{ path = "../{name}" }}\n' for name in crates)
    write(root / "app/Cargo.toml", manifest.format("app") + dependencies)
    write(root / "app/src/lib.rs", "")
    return root / "app"


def install_stand_ins(folder: Path) -> list[str]:
    """Give the host some libraries, and return a crate that needs each."""
    entries = catalogue_files.entries().values()
    rules_per_crate = Counter(rule.crate for entry in entries for rule in entry.rules)
    crates = []
    for entry in entries:
        rule = entry.rules[0]
        is_plain = not (rule.features or rule.crate_versions or rule.versions)
        is_only_need = rules_per_crate[rule.crate] == 1
        if entry.signs.modules and is_plain and is_only_need:
            module = entry.signs.modules[0].partition("|")[0]
            write(folder / f"{module}.pc", "Name: x\nDescription: x\nVersion: 1\n")
            crates.append(rule.crate)
    return crates[:LIBRARIES]


def seconds(project: Path, env: dict[str, str]) -> float:
    program = Path(sys.executable).with_name("nox-native")
    started = time.perf_counter()
    subprocess.run([program, "exec", "--", "true"], cwd=project, env=env, check=True)
    return time.perf_counter() - started


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        crates = install_stand_ins(root / "pc")
        env = {**os.environ, "NOX_NATIVE_HOME": f"{root}/home", "PKG_CONFIG_PATH": f"{root}/pc"}
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        projects = [
            make_project(root / "native", crates),
            make_project(root / "plain", [f"plain-{name}" for name in crates]),
        ]
        measures = [partial(seconds, project, env) for project in projects]
        native, plain = turns.medians(measures, ROUNDS)
    print(f"{len(crates)} libraries: {native * 1000:.1f} ms; none: {plain * 1000:.1f} ms")
    print(f"ratio {native / plain:.2f}")


if __name__ == "__main__":
    main()
