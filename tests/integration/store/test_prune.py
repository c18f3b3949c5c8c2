"""What `prune` frees, and what it must keep."""

import errno
import os
import shutil
import sys
import time

import pytest
from support import as_another_user, run
from support.archives import widget

from nox_native.base import files
from nox_native.store import cargo_configs


@pytest.fixture
def project(project, server):
    project.configure(server.tool(widget(), more='env = { WIDGET_HOME = "{root}" }'))
    return project


def prune(home):
    return run([sys.executable, "-m", "nox_native", "prune", "--older-than", "0"], cwd=home).stdout


def test_prune_frees_only_what_is_old_and_idle(project, home):
    with project.start("exec", "sh", "-c", "echo started; read line; widget") as build:
        assert build.stdout.readline() == "started\n"
        assert "a running command holds it" in project.cli("prune", "--older-than", "0").stdout
        assert build.communicate("\n")[0] == "widget 1.0\n"
    assert project.cli("prune").stdout == ""
    os.utime(next(home.glob("locks/*.use")), (0, time.time() - 31 * 86400))
    assert "would remove widget" in project.cli("prune", "--dry-run").stdout and list(
        home.glob("tools/*")
    )
    assert "removed widget" in project.cli("prune").stdout and not list(home.glob("tools/*"))
    assert project.cli("exec", "widget").stdout == "widget 1.0\n"


def test_another_users_run_holds_a_tool_too(project, home):
    project.cli("setup")
    next(home.glob("locks/*.use")).chmod(0o444)  # as a umask of 022 leaves it for others
    command = ["exec", "sh", "-c", "echo started; read line; widget"]
    with project.start(*command, wrapper=as_another_user()) as build:
        assert build.stdout.readline() == "started\n"
        assert "a running command holds it" in prune(home)
        assert build.communicate("\n")[0] == "widget 1.0\n"


def test_a_checkout_keeps_its_tools_when_it_moves_but_not_when_it_goes(project, home, tmp_path):
    project.crate()
    project.cli("cargo-config")
    project.root = project.root.rename(tmp_path / "moved")
    assert "plain cargo uses it (in a checkout that has moved)" in prune(home)
    project.cli("setup")
    shutil.rmtree(project.root)
    assert "removed widget" in prune(home)
    assert not list(home.glob("cargo-configs/links/*"))


def test_on_another_disk_a_missing_checkout_may_have_moved(project, home, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EXDEV, "another disk")

    project.crate()
    project.cli("cargo-config")
    shutil.rmtree(home / "cargo-configs")
    with monkeypatch.context() as patch:
        patch.setattr(os, "link", refuse)
        cargo_configs.register(project.root / ".cargo/nox-native.toml")
    shutil.rmtree(project.root)
    os.unlink(prune(home).partition("if it is gone, delete ")[2].removesuffix(")\n"))
    assert "removed widget" in prune(home)


def test_files_may_vanish_while_they_are_measured(tmp_path, monkeypatch):
    def walk_then_delete(path, real=os.walk):
        listing = list(real(path))
        (tmp_path / "goes").unlink()
        return listing

    (tmp_path / "goes").write_text("12345")
    (tmp_path / "stays").write_text("123")
    size = files.tree_size(tmp_path)
    monkeypatch.setattr(os, "walk", walk_then_delete)
    assert files.tree_size(tmp_path) == size - 5
