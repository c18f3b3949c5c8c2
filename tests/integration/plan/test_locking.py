"""The lock, its modes, and tools of the project's own."""

import pytest
from support import Project
from support.archives import script, widget

LOCKED, OFFLINE = {"NOX_NATIVE_LOCKED": "1"}, {"NOX_NATIVE_OFFLINE": "1"}


def publish(server, name, version):
    server.wheel(name, version, {f"{name}-{version}.data/scripts/{name}": script(version)})


def lock_text(project):
    return (project.root / "nox-native.lock").read_text()


@pytest.fixture
def two(project, server):
    publish(server, "one", "1.0")
    publish(server, "two", "1.0")
    project.configure('[tools]\none = { pypi = "one" }\ntwo = { pypi = "two" }\n')
    project.nox("lock")
    publish(server, "one", "2.0")
    publish(server, "two", "2.0")
    return lambda **options: project.cli("exec", "sh", "-c", "one; two", **options).stdout.split()


def test_versions_stay_until_they_are_updated(project, two):
    project.nox("lock")
    assert two(env=LOCKED) == ["1.0", "1.0"]
    project.nox("lock", "two")
    assert two() == ["1.0", "2.0"]
    project.nox("lock", "--update")
    assert two() == ["2.0", "2.0"]
    assert lock_text(project).count("[[tool]]") == 8


def test_locked_mode_never_writes(project, two):
    before = lock_text(project)
    project.configure('[tools]\none = { pypi = "one", version = "2" }\ntwo = { pypi = "two" }\n')
    assert "out of date" in project.cli("setup", code=1, env=LOCKED).stderr
    assert "out of date" in project.cli("lock", code=1, env=LOCKED).stderr
    assert lock_text(project) == before
    assert two() == ["2.0", "1.0"] and "one-1.0" not in lock_text(project)
    (project.root / "nox-native.lock").unlink()
    assert "is missing" in project.cli("exec", "true", code=1, env=LOCKED).stderr


def test_offline_mode_makes_no_request(project, server, two):
    server.requests.clear()
    assert (
        "NOX_NATIVE_OFFLINE" in project.cli("setup", code=1, env=OFFLINE).stderr
        and not server.requests
    )
    project.cli("setup")
    server.requests.clear()
    assert two(env=OFFLINE) == ["1.0", "1.0"] and not server.requests


def test_the_local_file_never_changes_the_lock(project, two):
    before = lock_text(project)
    project.write("nox-native.local.toml", '[tools]\none = "2"\n')
    assert two() == two(env=LOCKED) == two(env=OFFLINE) == ["2.0", "1.0"]
    project.nox("lock")
    assert lock_text(project) == before


def test_a_conda_tool_brings_its_dependencies_and_learns_its_folder(project, server, home):
    server.conda("base", "1", {"share/text": "from base"})
    paths = [{"_path": "bin/top", "prefix_placeholder": "/opt/placeholder", "file_mode": "text"}]
    server.conda(
        "top", "3.1", {"bin/top": "#!/bin/sh\ncat /opt/placeholder/share/text"}, ["base"], paths
    )
    project.configure('[tools.top]\nconda = "top"')
    assert (
        project.cli("exec", "top", env={"NOX_NATIVE_CONDA_MIRROR": f"{server.url}/conda/"}).stdout
        == "from base"
    )
    assert [project.tools()["top"][key] for key in ("version", "license")] == ["3.1", "MIT"]


def test_one_lock_serves_a_mirror_in_a_folder(project, server, tmp_path):
    server.conda("top", "1", {"bin/top": script("top")})
    project.configure('[tools.top]\nconda = "top"')
    project.cli("lock")
    Project(tmp_path / "mirror").write(
        "conda-forge/noarch/top-1-0.conda", server.files["/conda/noarch/top-1-0.conda"]
    )
    server.requests.clear()
    env = {**LOCKED, "NOX_NATIVE_CONDA_MIRROR": (tmp_path / "mirror").as_uri()}
    assert project.cli("exec", "top", env=env).stdout == "top\n" and not server.requests


def test_a_changed_hash_is_a_new_tool(project, server):
    for says in ("old", "new"):
        project.configure(server.tool(widget(says)))
        assert project.cli("exec", "widget").stdout == f"{says}\n"
    assert lock_text(project).count("[[tool]]") == 4


@pytest.mark.parametrize(
    ("config", "code", "message"),
    [
        ('[tools.x]\npypi = "absent"', 1, "there is no release of x"),
        ('[tools.x]\nconda = "absent"', 1, "there is no release of x"),
        ('[tools.x]\nwindows-x86_64 = { pypi = "x" }', 2, "does not exist for linux-x86_64"),
        ('[tools]\nmsvc-runtime = "default"', 2, "only for windows-x86_64"),
    ],
)
def test_a_tool_that_is_not_there_is_named(project, server, config, code, message):
    project.configure(config)
    assert message in project.cli("setup", code=code).stderr


@pytest.mark.parametrize("text", ["version = 99\n", "<<<<<<< a\nversion = 1\n=======\n>>>>>>> b\n"])
def test_an_unreadable_lock_is_left_alone(project, server, text):
    project.configure(server.tool(widget()))
    project.write("nox-native.lock", text)
    assert (
        "nox-native.lock has" in project.cli("setup", code=2).stderr and lock_text(project) == text
    )
