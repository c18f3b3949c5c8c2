"""A checkout borrows another's result only where a run from scratch would give the same."""

import json
import os
import shutil

import pytest
from support import Project

VERBOSE = {"NOX_NATIVE_VERBOSE": "1"}
NEEDS_PROTOC = '[dependencies]\nprost-build = { path = "../prost" }'


@pytest.fixture
def first(tmp_path, small_protoc):
    """A workspace in which only the feature `gen` needs protoc."""
    project = Project(tmp_path / "first" / "app")
    project.configure(small_protoc)
    optional = NEEDS_PROTOC.replace('"../prost"', '"prost", optional = true')
    text = f'{optional}\n[features]\ngen = ["prost-build"]\n[workspace]\nmembers = ["crates/*"]'
    project.crate(more=f'{text}\nexclude = ["prost"]')
    project.crate("prost-build", folder="prost", main=None)
    project.crate("member", folder="crates/member")
    return project


def copy_of(project):
    return Project(shutil.copytree(project.root.parent, project.root.parents[1] / "second") / "app")


def answer(project):
    done = project.cli("env", "--json", "--workspace", env=VERBOSE, code=None)
    return done.stdout and json.loads(done.stdout), done.stderr


def settle(project):
    said = [answer(project)[1] for _ in range(2)]
    assert "using the saved result" in said[-1], said


def test_a_new_checkout_runs_no_cargo(first):
    settle(first)
    second = copy_of(first)
    _, said = answer(second)
    assert "borrowing" in said and "running" not in said
    assert "using the saved result" in answer(second)[1]


def test_a_borrowed_result_follows_the_new_checkout(first):
    settle(first)
    second = copy_of(first)
    assert "borrowing" in answer(second)[1]
    shutil.rmtree(first.root)
    assert "using the saved result" in answer(second)[1]
    second.write("nox-native.local.toml", "[tools.protoc]\nalways = true")
    assert "PROTOC_HOME" in answer(second)[0]["env"]


def add_member(project):
    project.crate("new", NEEDS_PROTOC.replace("../", "../../"), "crates/new")


def edit_member(project):
    project.crate(
        "member", '[dependencies]\napp = { path = "../..", features = ["gen"] }', "crates/member"
    )


def use_neighbour(project, features="[]"):
    text = '[dependencies]\nprost-build = { path = "../app/prost", optional = true }'
    text += f"\n[features]\ndefault = {features}"
    project.crate("near", text, "../near", None)
    project.crate("member", '[dependencies]\nnear = { path = "../../../near" }', "crates/member")


def include_config(project, flags="[]"):
    text = NEEDS_PROTOC.replace("[dep", "[target.'cfg(gen)'.dep").replace("../", "../../")
    project.crate("member", text, "crates/member")
    project.write(".cargo/config.toml", 'include = ["../../more.toml"]')
    project.write("../more.toml", f"[build]\nrustflags = {flags}")


def configure(text):
    def edit(project):
        project.configure((project.root / "nox-native.toml").read_text() + text)

    return edit


def write(name, text):
    return lambda project: project.write(name, text)


def nothing(_):
    pass


GEN = '[build]\nrustflags = "--cfg=gen"'
CASES = {
    "a new member": (nothing, add_member),
    "a member's manifest": (nothing, edit_member),
    "the local file": (nothing, write("nox-native.local.toml", "[tools.protoc]\nalways = true")),
    "cargo's config above": (
        lambda project: (include_config(project), shutil.rmtree(project.root / ".cargo")),
        write("../.cargo/config.toml", GEN),
    ),
    "a crate beside it": (use_neighbour, lambda one: use_neighbour(one, '["prost-build"]')),
    "a config beside it": (include_config, lambda one: include_config(one, '["--cfg=gen"]')),
    "its path in a variable": (configure('[env]\nDATA = "{project}/data"'), nothing),
    "a tool beside it": (
        lambda project: (
            configure('[tools.nasm]\npath = "../own"\nalways = true')(project),
            project.write("../own/bin/nasm", "").chmod(0o755),
        ),
        nothing,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_checkout_that_differs_gets_its_own_answer(first, home, case):
    before_the_copy, in_the_copy = CASES[case]
    before_the_copy(first)
    settle(first)
    second = copy_of(first)
    in_the_copy(second)
    original, found = answer(first)[0], answer(second)[0]
    shutil.rmtree(home / "warm")
    assert found == answer(second)[0] and found and found != original


def test_a_new_checkouts_setup_says_the_same_and_the_next_starts_from_scratch(first):
    first.cli("setup")
    said = first.cli("setup").stderr
    second = copy_of(first)
    assert second.cli("setup").stderr == said == "ready: protoc\n"
    assert "cargo tree" in second.cli("setup", env=VERBOSE).stderr
    shutil.move(second.root.parent, third := second.root.parents[1] / "third")
    assert "cargo tree" not in Project(third / "app").cli("setup", env=VERBOSE).stderr


def test_a_new_checkouts_setup_still_repairs(first, home):
    first.cli("setup")
    (program,) = home.glob("tools/*/bin/protoc")
    before = program.read_bytes()
    program.write_bytes(before[::-1])
    assert "repairing protoc" in copy_of(first).cli("setup").stderr
    assert program.read_bytes() == before and os.access(program, os.X_OK)
