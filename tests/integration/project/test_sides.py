"""Which machine each crate is compiled for, against what real cargo does."""

import os

from support import program

from nox_native.model.targets import Side
from nox_native.project.cargo import Cargo
from nox_native.project.selection import Selection


def sides(project, *flags):
    cargo = Cargo(program("cargo"), project.root / "Cargo.toml", project.root, dict(os.environ))
    found = {}
    for crate in cargo.graph(Selection(flags)):
        found.setdefault(crate.name, set()).add(crate.side)
    return found


def depend(*names, table="dependencies"):
    return f"[{table}]\n" + "".join(f'{name} = {{ path = "../{name}" }}\n' for name in names)


def test_a_side_is_carried_through_what_cargo_prints_only_once(project):
    crates = {
        "shared": depend("below-shared") + depend("shareds-builder", table="build-dependencies"),
        "macros": "[lib]\nproc-macro = true\n" + depend("parser"),
        "by-system": depend("windows-only", table="target.'cfg(windows)'.dependencies"),
        **dict.fromkeys(
            ("below-shared", "shareds-builder", "parser", "windows-only", "tester"), ""
        ),
    }
    for name, more in crates.items():
        project.crate(name, more, f"../{name}", main=None)
    more = depend("shared", "macros", "by-system") + depend("tester", table="dev-dependencies")
    project.crate(more=more + depend("shared", "by-system", table="build-dependencies"))

    both, build, target = {Side.BUILD, Side.TARGET}, {Side.BUILD}, {Side.TARGET}
    expected = {
        **dict.fromkeys(("app", "tester"), target),
        **dict.fromkeys(("shared", "below-shared", "by-system"), both),
        **dict.fromkeys(("macros", "parser", "shareds-builder"), build),
    }
    assert sides(project, "--target=x86_64-unknown-linux-gnu") == expected
    assert sides(project, "--target=x86_64-pc-windows-msvc") == {**expected, "windows-only": target}
