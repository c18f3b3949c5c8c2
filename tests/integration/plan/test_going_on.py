"""What cannot be done is named, and stops nothing else."""

import json
import os
import shutil
import sys

import pytest
from support import REPOSITORY, Project, as_another_user, program, run
from support.archives import script, widget

LOCKED = {"NOX_NATIVE_LOCKED": "1"}


@pytest.fixture(params=["not published", "not served", "offline"])
def optional_protoc(request, project, server, small_protoc, monkeypatch):
    """A project with a widget, and a feature whose protoc cannot be had."""
    project.crate(more='[dependencies]\nprost-build = { path = "../prost", optional = true }')
    config = server.tool(widget())
    project.configure(
        config + '[tools.protoc]\npypi = "absent"'
        if request.param == "not published"
        else config + small_protoc
    )
    del server.files["/protoc.tgz"]
    if request.param == "offline":
        project.cli("exec", "true")
        monkeypatch.setenv("NOX_NATIVE_OFFLINE", "1")


def test_an_optional_features_tool_stops_only_that_feature(project, optional_protoc):
    project.cli("lock")
    for command, env in (("setup", {}), ("setup", LOCKED), ("cargo-config", {})):
        assert "not installed: protoc, which only some" in project.cli(command, env=env).stderr
    listing = project.cli("list")
    assert "protoc" in listing.stdout + listing.stderr and "widget" in listing.stdout
    findings = json.loads(project.cli("doctor", "--json").stdout)["findings"]
    assert [each["severity"] for each in findings if "protoc" in each["message"]] == ["warning"]
    assert project.cli("exec", "widget").stdout == "widget 1.0\n"

    project.cli("setup", "-F", "prost-build", code=1)
    project.crate(more='[dependencies]\nprost-build = { path = "../prost" }')
    assert "not installed" not in project.cli("setup", code=1).stderr


def test_a_plain_build_keeps_a_tool_of_which_a_feature_wants_too_much(project, server):
    project.crate("ort", "[features]\napi-99 = []", "../ort", None)
    project.crate(
        more='[features]\nnew = ["ort/api-99"]\n[dependencies]\nort = { path = "../ort" }'
    )
    done = project.cli("list", "--json")
    assert [tool["name"] for tool in json.loads(done.stdout)["tools"]] == ["onnxruntime"]
    assert "no release of onnxruntime >=1.99" in done.stderr


def test_doctor_goes_on_without_the_pinned_rust(project):
    program("rustup")
    project.crate()
    project.write("rust-toolchain.toml", '[toolchain]\nchannel = "1.61.0"')
    env = {"RUSTUP_TOOLCHAIN": None, "RUSTUP_AUTO_INSTALL": "1"}
    said = project.cli("doctor", code=1, env=env).stdout
    assert "rustup toolchain install 1.61.0" in said and "C++ compiler" in said


def test_a_read_only_toolchain_directory_serves_a_new_project(project, server, home, tmp_path):
    project.configure(server.tool(widget()))
    project.cli("setup")
    second = Project(tmp_path / "second")
    second.crate()
    second.configure((project.root / "nox-native.toml").read_text())
    run(["chmod", "-R", "a-w", home])
    command = [*as_another_user(), sys.executable, "-m", "nox_native"]
    try:
        assert run([*command, "exec", "widget"], cwd=second.root).stdout == "widget 1.0\n"
        for name in ("lock", "setup", "cargo-config", "prune"):
            run([*command, name], cwd=second.root)
    finally:
        run(["chmod", "-R", "u+w", home])
    assert (second.root / "nox-native.lock").exists()


@pytest.mark.parametrize(
    ("config", "env", "message"),
    [
        ('[tools.x]\nurl = "http://[::1/x"', {}, "is not one http"),
        ('[tools.x]\npypi = "x"', {"NOX_NATIVE_PYPI_INDEX": "http://[::1/x"}, "is not an address"),
        ("", {"NOX_NATIVE_HOME": os.fsdecode(b"~/caf\xe9")}, "not valid UTF-8"),
    ],
)
def test_odd_input_gets_a_message(project, server, config, env, message):
    project.crate()
    project.configure(server.tool(widget(), more='env = { AT = "{root}" }') + config)
    assert message in project.cli("cargo-config", env=env, code=2).stderr
    assert not (project.root / ".cargo").exists()


def test_a_new_recipe_fails_no_locked_run(project, server, tmp_path):
    later = tmp_path / "later/nox_native"
    shutil.copytree(REPOSITORY / "src/nox_native", later)
    shutil.copytree(REPOSITORY / "toolchains", later / "toolchains")
    server.wheel("gizmo", "1", {"gizmo-1.data/scripts/gizmo": script("gizmo")})
    recipe = (
        'bin = ["bin"]\n[[needed-by]]\ncrate = "gizmo-sys"\nsince = 99\n[[source]]\npypi = "gizmo"'
    )
    (later / "toolchains/gizmo.toml").write_text(recipe)
    upgraded = {"PYTHONPATH": later.parent}

    project.crate("gizmo-sys", folder="../gizmo", main=None)
    project.crate(more='[dependencies]\ngizmo-sys = { path = "../gizmo" }')
    project.cli("lock")
    lock = project.root / "nox-native.lock"
    before = lock.read_text()
    for command in (["setup"], ["exec", "true"], ["exec", "true"], ["list"]):
        assert "can need gizmo" in project.cli(*command, env=upgraded | LOCKED).stderr
    project.cli("lock", env=upgraded | LOCKED)
    assert lock.read_text() == before

    project.cli("lock", env=upgraded)
    done = project.cli("exec", "gizmo", env=upgraded | LOCKED)
    assert done.stdout == "gizmo\n" and "warning" not in done.stderr
    lock.write_text(lock.read_text().replace('name = "gizmo"', 'name = "other"'))
    assert "out of date" in project.cli("setup", env=upgraded | LOCKED, code=1).stderr
