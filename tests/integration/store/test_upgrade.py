"""The libraries that a release installed, used by this nox-native."""

import pytest
from support import releases, run
from support.catalogue import publish, sys_crate

SEALED = {"NOX_NATIVE_LOCKED": "1", "NOX_NATIVE_OFFLINE": "1"}

pytestmark = pytest.mark.slow


@pytest.fixture
def installed(app, server, library):
    """A project that the release has set up for every feature, so in one folder with x264 too."""
    publish(server, "x264", "164", library("x264", "164"))
    server.conda("capnproto", "1.2", {"bin/capnp": "#!/bin/sh\necho our capnp"})
    optional = sys_crate(app, "x264-sys", "x264").replace(" }", ", optional = true }")
    app.write("Cargo.toml", (app.root / "Cargo.toml").read_text() + optional)
    app.configure('platforms = ["linux-x86_64"]\n[tools]\ncapnp = "default"')
    app.cli("setup", env=releases.variables_for("0dba88b"))
    run(["cargo", "generate-lockfile"], cwd=app.root)
    server.requests.clear()
    return app


def test_a_locked_offline_project_builds_with_the_store_read_only(installed, server, home):
    lock = (installed.root / "nox-native.lock").read_bytes()
    assert b"version = 1" in lock
    for features in ([], ["--features=x264-sys"]):
        assert releases.run_read_only(installed, home, "run", *features, env=SEALED) == "1.5"
    assert releases.run_read_only(installed, home, "exec", "capnp", env=SEALED) == "our capnp\n"
    assert installed.cli("setup", env=SEALED).stderr.startswith("ready: ")
    assert (installed.root / "nox-native.lock").read_bytes() == lock and server.requests == []

    # With a network, only the build that had borrowed a bigger folder gets one of its own.
    installed.cli("setup")
    assert server.requests == []
    installed.cli("exec", "pkg-config", "--exists", "x264", code=1)


def test_a_moved_folder_is_installed_anew(installed, home, tmp_path):
    moved = {"NOX_NATIVE_HOME": home.rename(tmp_path / "moved")}
    assert "repairing dav1d" in installed.cli("setup", env=moved).stderr
    flags = installed.cli(
        "exec", "-Fx264-sys", "pkg-config", "--variable=prefix", "dav1d", env=moved
    ).stdout
    assert str(tmp_path / "moved") in flags
