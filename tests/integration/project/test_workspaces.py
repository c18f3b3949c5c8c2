"""Which workspace a crate belongs to, against cargo's own answer."""

import json
import random
from pathlib import Path

import pytest
from support import Project, run

from nox_native.project.workspaces import workspace_root

FOLDERS = [".", "a", "a/b", "a/b/c", "d", "target/package/e"]
SPELLINGS = ["[workspace]\n{}", "[ workspace ]\n{}", '["workspace"]\n{}', "workspace = {{\n{},\n}}"]
DECOYS = ["", "description = '''\n[workspace]\n'''\n", "[package.metadata]\nworkspace.x = 1\n"]


def random_tree(project, generator):
    for index, folder in enumerate(FOLDERS):
        text = f'[package]\nname = "c{index}"\nversion = "0.1.0"\n'
        role = generator.choice(["root", "root", "crate", "crate", "crate", "pointer"])
        if role == "pointer" and folder in ("a", "a/b"):
            text += f'workspace = "{"../" * len(folder.split("/"))}d"\n'
        text += generator.choice(DECOYS)
        if role == "root":
            others = ["a", "a/b", "b", "b/c", "c", "d", "a/*", "../a", "../a/b"]
            existing = [name for name in others if (project.root / folder / name).is_dir()]
            spelling = generator.choice(SPELLINGS)
            keys = [
                f"{key} = {generator.sample(existing, generator.randint(0, min(2, len(existing))))}"
                for key in ("members", "exclude")
            ]
            text = spelling.format((", " if "=" in spelling else "\n").join(keys)) + "\n" + text
        project.write(f"{folder}/Cargo.toml", text)


@pytest.mark.slow
@pytest.mark.long
def test_it_agrees_with_cargo(tmp_path):
    project, generator, compared = Project(tmp_path), random.Random(1), []
    for folder in FOLDERS:
        project.write(f"{folder}/src/lib.rs", "")
        project.write(f"{folder}/Cargo.lock", "")
    for _ in range(60):
        random_tree(project, generator)
        for folder in FOLDERS:
            command = ["cargo", "metadata", "--no-deps", "--format-version=1"]
            cargo = run(command, cwd=tmp_path / folder, code=None)
            if cargo.returncode == 0:
                theirs = Path(json.loads(cargo.stdout)["workspace_root"])
                assert workspace_root(tmp_path / folder / "Cargo.toml") == theirs
                compared.append(theirs != tmp_path / folder)
    assert compared.count(True) > 10 and compared.count(False) > 10


def test_a_stray_lock_hides_nothing_and_an_excluded_crate_stands_alone(project, small_protoc):
    project.write("Cargo.toml", '[workspace]\nmembers = ["member"]\nexclude = ["apart"]')
    project.configure(small_protoc + "always = true")
    project.crate("member", folder="member")
    project.write("member/Cargo.lock", "")
    project.crate("apart", folder="apart")
    assert "PROTOC_HOME" not in project.env(cwd=project.root / "apart")
    assert [path.parent.name for path in project.root.rglob("nox-native.lock")] == ["apart"]
    assert "PROTOC_HOME" in project.env(cwd=project.root / "member")
    assert not (project.root / "member/nox-native.lock").exists()
