"""NOX_NATIVE_VERBOSE=1 shows commands, downloads, and why the cached environment was not used."""

import pytest
from support import program
from support.archives import widget


@pytest.fixture
def app(project, server):
    project.configure(server.tool(widget(), more="always = true"))
    project.crate()
    return project


def details(project, **env):
    done = project.cli("exec", "widget", env={"NOX_NATIVE_VERBOSE": "1", **env})
    assert done.stdout == "widget 1.0\n"
    return done.stderr


def test_each_command_and_download_is_shown(app, server):
    shown = details(app)
    assert f"verbose: GET {server.url}/widget-1.0.tar.gz\n" in shown
    assert "cargo tree --prefix=indent" in shown
    assert shown.endswith("/bin/widget\n")


def test_it_says_why_the_cached_environment_is_not_used(app, home):
    assert "not used: there is none for this folder and these flags" in details(app)
    assert "using the cached environment" in details(app)
    app.crate(version="0.2.0")
    assert f"not used: {app.root / 'Cargo.toml'} has changed" in details(app)
    assert "not used: RUSTFLAGS changed" in details(app, RUSTFLAGS="-Copt-level=1")
    for saved in home.glob("warm/*"):
        saved.write_bytes(b"\xff")
    assert "is damaged" in details(app)


def test_it_shows_no_credential(app, server):
    config = (app.root / "nox-native.toml").read_text()
    app.configure(config.replace("http://", "http://me:hunter2@").replace(".gz", ".gz?key=sesame"))
    shown = details(app)
    assert "GET" in shown and "hunter2" not in shown and "sesame" not in shown


def test_without_it_a_warm_run_is_silent(app):
    details(app)
    assert app.cli("exec", "widget").stderr == ""


def test_a_slow_step_says_what_it_waits_for(app, monkeypatch):
    slow = app.write("bin/cc", f'#!/bin/sh\nsleep 2\nexec {program("cc")} "$@"\n')
    slow.chmod(0o755)
    monkeypatch.setenv("PATH", str(slow.parent), prepend=":")
    assert "waiting for cc\n" in app.cli("exec", "widget").stderr
