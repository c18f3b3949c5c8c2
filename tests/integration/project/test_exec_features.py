"""`exec` prepares for the features of its command, however that is spelt."""

import os
import shlex

import pytest
from support import program, run

ALIASES = """
[alias]
go = "run -q"
generate = ["r", "-q", "--features", "gen"]
again = "generate"
xtask = "run -q --"
"""
SAYS = '#!/bin/sh\nif [ -n "$PROTOC_HOME" ]; then echo true; else echo false; fi\n'


@pytest.fixture
def project(project, small_protoc, monkeypatch):
    """Its program, and the other programs in bin/, print whether they were given the tool."""
    project.crate(
        more='[features]\ngen = ["dep:prost-build"]\n'
        '[dependencies]\nprost-build = { path = "../prost", optional = true }',
        main='fn main() { println!("{}", std::env::var("PROTOC_HOME").is_ok()) }',
    )
    project.configure(small_protoc)
    project.write(".cargo/config.toml", ALIASES)
    for name in ("cargo-other", "maturin"):
        project.write(f"bin/{name}", SAYS).chmod(0o755)
    monkeypatch.setenv("PATH", str(project.root / "bin"), prepend=os.pathsep)
    return project


def has_tool(project, line, **options):
    return project.cli("exec", "--", *shlex.split(line), **options).stdout == "true\n"


def test_every_spelling(project):
    with_tool = [
        *("cargo r -F gen", "cargo -q run -Fgen", "cargo --color never --offline r --all-features"),
        *("cargo go --features gen", "cargo generate", "cargo again", "env A=1 cargo r -F gen"),
        *("cargo other run -F gen", "cargo-other other -F gen", "maturin develop -r -F gen"),
        "cargo other -p 8080 -max_len=9 -F gen",
    ]
    without = [
        "cargo r",
        "cargo go",
        "cargo xtask -F gen",
        "cargo other -- -F gen",
        "maturin build",
    ]
    assert [line for line in with_tool + without if has_tool(project, line)] == with_tool


def test_a_toolchain_answers_for_its_own_command(project):
    toolchain = run([program("rustup"), "show", "active-toolchain"]).stdout.split()[0]
    project.write("rust-toolchain.toml", '[toolchain]\nchannel = "absent"')
    assert has_tool(project, f"cargo +{toolchain} run -F gen")


def test_a_changed_alias_is_noticed(project):
    assert not has_tool(project, "cargo go")
    assert has_tool(project, "cargo go", env={"CARGO_ALIAS_GO": "run -F gen"})
    project.write(".cargo/config.toml", '[alias]\ngo = "run -F gen"')
    assert has_tool(project, "cargo go")


def test_maturins_own_features_count(project):
    assert not has_tool(project, "maturin develop")
    project.write("pyproject.toml", '[tool.maturin]\nfeatures = ["gen"]')
    assert has_tool(project, "maturin develop")


def test_features_that_cannot_be_prepared_for_are_named_every_time(project):
    for _ in ("cold", "warm"):
        done = project.cli("exec", "cargo", "other", "-F", "nope")
        assert done.stdout == "false\n" and "does not accept --features=nope" in done.stderr


def test_a_stale_engine_cache_does_not_survive_another_spelling(project):
    config = '[[engine-cache]]\ndirs = ["engines"]\ncrates = ["prost-build"]\n'
    project.configure(config + (project.root / "nox-native.toml").read_text())
    assert has_tool(project, "cargo other -F gen")
    engine = project.write("engines/one", "")
    project.crate("prost-build", folder="../prost", main=None, version="0.2.0")
    assert has_tool(project, "cargo other -F gen") and not engine.exists()


def test_a_feature_whose_crates_cannot_be_had_is_not_dropped(project, tmp_path):
    project.crate(more='[dependencies]\nitoa = { version = "1", optional = true }')
    run(["cargo", "generate-lockfile"], cwd=project.root)
    no_crates = {"CARGO_HOME": tmp_path / "empty", "CARGO_NET_OFFLINE": "true"}
    said = project.cli("exec", "cargo", "other", "-F", "itoa", env=no_crates, code=1).stderr
    assert "cargo could not read" in said
