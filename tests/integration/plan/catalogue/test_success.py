"""`lock` and `setup` succeed only if they did what they say."""

import pytest

LOCKED = {"NOX_NATIVE_LOCKED": "1"}
DOWN = {"PIP_RETRIES": "0"}


@pytest.fixture
def stale(app):
    """Its lock was made before the crate that needs dav1d was added."""
    manifest = (app.root / "Cargo.toml").read_text()
    app.configure('platforms = ["linux-x86_64"]')
    app.write("Cargo.toml", manifest.replace(app.dependencies, ""))
    app.cli("lock")
    app.write("Cargo.toml", manifest)
    return app


def lock_of(project):
    return (project.root / "nox-native.lock").read_text()


def test_lock_fails_while_the_mirror_is_down(stale, server):
    for arguments in ([], ["--update"]):
        before = lock_of(stale)
        server.faults = [503] * 100
        said = stale.cli("lock", *arguments, env=DOWN, code=1).stderr
        assert "dav1d for linux-x86_64 cannot be locked" in said and lock_of(stale) == before
        server.faults = []
        assert stale.cli("lock", *arguments).stderr.endswith("is up to date\n")


@pytest.mark.parametrize("command", ["lock", "setup"])
@pytest.mark.parametrize("offline", ["0", "1"])
def test_a_locked_check_fails_until_the_lock_has_the_library(stale, command, offline):
    before, env = lock_of(stale), LOCKED | {"NOX_NATIVE_OFFLINE": offline}
    assert "nox -s lock" in stale.cli(command, env=env, code=1).stderr
    assert lock_of(stale) == before
    stale.cli("setup")
    stale.cli(command, env=env)


def test_what_cannot_be_had_is_named(stale, server):
    server.files["/conda/noarch/repodata.json"] = b'{"packages": {}}'
    for env in ({}, LOCKED):
        assert "but for what cannot be had: dav1d" in stale.cli("lock", env=env).stderr
    assert "the build lacks dav1d" in stale.cli("setup", code=1).stderr
    stale.configure('platforms = ["linux-x86_64"]\n[tools]\ndav1d = false')
    stale.cli("setup")
