"""What `prune` frees, and what it must keep."""

import errno
import os
import shutil
import subprocess
import sys
import time

import pytest
from support import as_another_user, run
from support.archives import widget

from nox_native.base import files
from nox_native.store import cargo_configs


@pytest.fixture
def project(project, server, request):
    if "app" not in request.fixturenames:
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


def test_the_users_files_in_a_shared_folder_stay(project, home):
    names = [
        *("work/thesis-202401151230/draft.txt", "tools/llvm-3b5b5c1ec4a3/notes.txt"),
        *("packages/app-202401151230/app.deb", "warm/readings.csv", "warm/20240115"),
        *("package-lists/mine.txt", "uv-cache/CACHEDIR.TAG", "cargo-configs/links/1"),
    ]
    mine = [project.write(home / name, "precious") for name in names]
    project.cli("exec", "true")
    (ours,) = set(home.glob("warm/*")) - set(mine)
    assert [line.split("-")[0] for line in prune(home).splitlines()] == ["removed widget"]
    assert [path.read_text() for path in mine] == ["precious"] * len(mine) and not ours.exists()


@pytest.mark.parametrize("how", ["--root", "CARGO_INSTALL_ROOT", "by hand, onto PATH"])
def test_an_installed_program_keeps_its_libraries(app, home, tmp_path, monkeypatch, how):
    root, install = tmp_path / "my programs", ["exec", "cargo", "install", "--debug", "--path=."]
    if how == "--root":
        app.cli(*install, how, root)
    elif how == "CARGO_INSTALL_ROOT":
        app.cli(*install, env={how: root})
    else:
        app.cli("build")
        shutil.copy(app.root / "target/debug/app", app.write(root / "bin/app", ""))
        monkeypatch.setenv("PATH", str(root / "bin"), prepend=":")
    assert f"{root}/bin/app needs it" in prune(home)
    assert run([root / "bin/app"]).stdout == "1.5"
    (root / "bin/app").unlink()
    assert "removed libraries" in prune(home)


def test_so_does_a_running_one(app, home):
    app.write("src/main.rs", 'fn main() { println!("{}", dav1d_sys::version()); loop {} }')
    app.cli("build")
    with subprocess.Popen([app.root / "target/debug/app"], stdout=subprocess.PIPE) as running:
        running.stdout.readline()
        said = prune(home)
        running.kill()
    assert f"process {running.pid} has loaded it" in said
