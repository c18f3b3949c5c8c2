"""Each file that we write in a project may be the user's, or a link to one of theirs."""

from pathlib import Path

import pytest


@pytest.fixture
def outside():
    folder = Path.home() / "elsewhere"
    folder.mkdir()
    return folder


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("nox-native.lock", "setup"),
        ("nox-native.lock", "lock"),
        (".cargo/nox-native.toml", "cargo-config"),
        (".cargo/config.toml", "cargo-config"),
        (".cargo/.gitignore", "cargo-config"),
        (".gitignore", "init"),
    ],
)
@pytest.mark.parametrize("exists", [False, True])
def test_no_link_out_of_the_project_is_written_through(project, outside, name, command, exists):
    project.crate()
    if exists:
        (outside / "file").write_text("version = 1\n")
    before = contents(outside)
    (project.root / ".cargo").mkdir()
    (project.root / name).symlink_to(outside / "file")
    done = project.cli(command, code=None)
    assert contents(outside) == before and (project.root / name).is_symlink()
    is_enough_as_it_is = command == "setup" and exists
    assert ("leads out of the project" in done.stderr) != is_enough_as_it_is


@pytest.mark.parametrize(
    ("name", "session", "arguments"),
    [
        (".cargo", None, ["cargo-config"]),
        ("dist", "wheel", []),
        ("built", "engines", []),
    ],
)
def test_nor_is_a_linked_folder(project, outside, name, session, arguments):
    project.crate()
    project.write("net.onnx", "")
    project.configure('[[engine]]\nmodel = "net.onnx"\nout = "built"')
    (project.root / name).symlink_to(outside)
    done = project.nox(session, code=1) if session else project.cli(*arguments, code=2)
    assert "leads out of the project" in done.stderr and not contents(outside)


@pytest.mark.parametrize("name", ["noxfile.py", "nox-native.toml"])
def test_init_follows_no_dangling_link(project, outside, name):
    (project.root / name).unlink(missing_ok=True)
    (project.root / name).symlink_to(outside / "file")
    project.cli("init", code=2)
    assert not contents(outside)


def test_a_link_inside_the_project_is_followed(project):
    project.configure("")
    (project.root / "nox-native.lock").symlink_to("locks/native.lock")
    project.cli("setup")
    assert "version = 2" in (project.root / "locks/native.lock").read_text()
    assert (project.root / "nox-native.lock").is_symlink()


def test_a_file_with_the_generated_ones_name_is_left_alone(project):
    project.crate()
    own = project.write(".cargo/nox-native.toml", '[tools]\ncmake = "3.31"\n')
    assert "is left alone" in project.cli("env").stderr
    assert "is left alone" in project.cli("cargo-config", code=2).stderr
    assert contents(own.parent) == {own.name: '[tools]\ncmake = "3.31"\n'}


def test_looking_leaves_a_linked_cargo_lock_as_it_was(project, outside):
    project.crate()
    (project.root / "Cargo.lock").symlink_to(outside / "Cargo.lock")
    project.cli("list")
    assert (project.root / "Cargo.lock").is_symlink() and not contents(outside)
