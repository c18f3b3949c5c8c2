"""Only the user's own cargo commands write Cargo.lock."""

import os

import pytest
from support import program, run

from nox_native.project.cargo import Cargo
from nox_native.project.selection import Selection

WORKSPACE = """
[workspace]
members = ["crates/*"]
exclude = ["crates/left-out"]
resolver = "2"
[workspace.package]
version = "3.0.0"
[workspace.dependencies]
outside = { path = "../else where/outside" }
unused = { path = "../not-there" }
[patch.crates-io]
itoa = { path = "../itoa" }
"""
APP = """default-run = "tool"
links = "app"
[[bin]]
name = "tool"
[[test]]
name = "all"
[dependencies]
outside.workspace = true
itoa = "1"
ryu = "1"
left-out = { path = "../left-out", optional = true }
"""


@pytest.mark.parametrize("command", [["list"], ["doctor"], ["lock"], ["setup"], ["exec", "true"]])
@pytest.mark.parametrize("state", ["missing", "stale"])
def test_a_later_locked_build_still_fails(project, small_protoc, command, state):
    project.configure(small_protoc)
    project.crate()
    lock = project.root / "Cargo.lock"
    if state == "stale":
        run(["cargo", "generate-lockfile"], cwd=project.root)
    before = lock.exists() and (lock.read_bytes(), lock.stat().st_mtime_ns)
    project.crate(more='[dependencies]\nprost-build = { path = "../prost" }')
    done = project.cli(*command, code=None)
    assert "protoc" in done.stdout + done.stderr
    assert before == (lock.exists() and (lock.read_bytes(), lock.stat().st_mtime_ns))
    run(["cargo", "check", "--locked"], cwd=project.root, code=101)


def test_the_scratch_copy_gives_the_graph_of_the_real_workspace(project):
    project.write("Cargo.toml", WORKSPACE)
    project.write(".cargo/config.toml", '[patch.crates-io]\nryu = { path = "crates/ryu" }')
    project.crate("app", APP, "crates/app")
    for source in ("build.rs", "src/bin/tool.rs", "tests/all.rs"):
        project.write(f"crates/app/{source}", "fn main() {}")
    project.crate("ryu", "", "crates/ryu", main=None, version="1.99.0")
    project.crate("left-out", "", "crates/left-out", main=None)
    project.crate("itoa", "", "../itoa", main=None, version="1.99.0")
    project.write("crates/core/Cargo.toml", '[package]\nname = "c"\nversion.workspace = true')
    project.write("crates/core/src/lib.rs", "")
    back = f"[dependencies]\nc = {{ path = '{project.root / 'crates/core'}' }}"
    project.crate("outside", back, "../else where/outside", main=None)

    def graph():
        manifest = project.root / "crates/app/Cargo.toml"
        cargo = Cargo(program("cargo"), manifest, project.root, dict(os.environ), ("--offline",))
        return cargo.graph(Selection(["--workspace", "--all-features"])), cargo.locked_packages()

    from_scratch = graph()
    assert not list(project.root.rglob("Cargo.lock"))
    run(["cargo", "generate-lockfile", "--offline"], cwd=project.root)
    assert from_scratch == graph()
    assert {crate.name for crate in from_scratch[0]} == {
        "app",
        "c",
        "itoa",
        "left-out",
        "outside",
        "ryu",
    }


def test_a_stale_lock_keeps_its_versions(project):
    project.crate(more='[dependencies]\nitoa = "=1.0.1"')
    run(["cargo", "generate-lockfile"], cwd=project.root)
    project.crate("more", folder="../more", main=None)
    project.crate(more='[dependencies]\nitoa = "1"\nmore = { path = "../more" }')
    cargo = Cargo(program("cargo"), project.root / "Cargo.toml", project.root, dict(os.environ))
    assert [str(crate) for crate in cargo.graph(Selection())][1:] == ["itoa 1.0.1", "more 0.1.0"]


def test_an_error_names_the_projects_own_files(project):
    project.crate(more='[dependencies]\ngone = { path = "../gone" }')
    said = project.cli("list", code=1).stderr
    assert str(project.root.parent / "gone") in said and "package" + os.sep not in said


@pytest.mark.parametrize("name", ["app", "examples"])
def test_the_scratch_copy_keeps_an_excluded_crate_out_of_the_workspace(project, name):
    project.crate("inner", "[features]\nmock = []", "inner", main=None)
    more = 'readme = "a.md"\n[dependencies]\ninner.path = "inner"\n[workspace]\nexclude = ["inner"]'
    project.crate(name, more + '\n[[bin]]\nname = "tool"\npath = "src/main.rs"')
    cargo = Cargo(program("cargo"), project.root / "Cargo.toml", project.root, dict(os.environ))
    graph = cargo.graph(Selection(["--workspace", "--all-features"]))
    assert [(crate.name, crate.features) for crate in graph] == [(name, set()), ("inner", set())]
