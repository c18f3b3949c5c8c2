"""A cached environment must always be the one that a run from scratch would give."""

import json
import os
import random
import shutil
import signal

import pytest
from support import Project, program
from support.archives import script, tar, widget

from nox_native.cli.main import main
from nox_native.host import platforms

TRIPLE = platforms.host().triple.upper().replace("-", "_")
FLAG_VARIABLES = [
    *("RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS"),
    *("CARGO_BUILD_RUSTFLAGS", f"CARGO_TARGET_{TRIPLE}_RUSTFLAGS"),
]


class Editor:
    """Each `edit_` method turns on or off one way in which a workspace comes to need a tool."""

    def __init__(self, project, config, monkeypatch):
        self.project, self.config, self.patch = project, config, monkeypatch
        self.prost = f'prost-build = {{ path = "{project.root.parent}/prost" }}'
        optional = self.prost.replace(" }", ", optional = true }")
        project.crate("helper", f"[dependencies]\n{optional}", "../helper", None)
        project.crate("far", "[dependencies]\nhelper.workspace = true", "../other/far", None)
        project.crate("cmake", folder="../cmake", main=None)
        app = f"""
            [features]
            gen = ["helper/prost-build"]
            [dependencies]
            helper = {{ path = "../../../../helper" }}
            far = {{ path = "../../../../other/far" }}
            cmake = {{ path = "../../../../cmake" }}
            [target.'cfg(gen)'.dependencies]
            {self.prost}
        """
        project.crate("app", app, "crates/x/app")
        project.write("Cargo.toml", '[workspace]\nresolver = "2"\nmembers = ["crates/*/*"]')
        monkeypatch.setenv("PATH", str(project.root.parent / "bin"), prepend=os.pathsep)
        self.edits = [getattr(self, name) for name in dir(self) if name.startswith("edit_")]
        for edit in self.edits:
            edit(False, random.Random(0))

    def file(self, name, text, present):
        path = self.project.write(name, text)
        if not present:
            path.unlink()

    def edit_member(self, on, generator):
        for folder in self.project.root.glob("crates/*/new"):
            shutil.rmtree(folder)
        if on:
            folder = f"crates/{generator.choice('xyz')}/new"
            self.project.crate("new", f"[dependencies]\n{self.prost}", folder)

    def edit_other_workspace(self, on, _):
        helper = f'helper = {{ path = "../helper", features = {["prost-build"] if on else []} }}'
        text = f'[workspace]\nmembers = ["far"]\n[workspace.dependencies]\n{helper}'
        self.project.write("../other/Cargo.toml", text)

    def edit_variable(self, on, generator):
        for name in FLAG_VARIABLES:
            self.patch.delenv(name, raising=False)
        if on:
            self.patch.setenv(generator.choice(FLAG_VARIABLES), "--cfg=gen")

    def edit_cargo_config(self, on, _):
        self.file("../.cargo/config.toml", '[build]\nrustflags = "--cfg=gen"', on)

    def edit_config(self, on, _):
        self.project.configure(("features = ['gen']\n" if on else "") + self.config)

    def edit_local_config(self, on, _):
        self.file("nox-native.local.toml", "[tools.protoc]\nalways = true", on)

    def edit_host(self, on, _):
        self.project.write("../bin/make", f"#!/bin/sh\nexit {int(on)}\n").chmod(0o755)

    def edit_lock(self, on, _):
        if on:
            (self.project.root / "nox-native.lock").unlink(missing_ok=True)


@pytest.mark.parametrize(
    "seed",
    [1, *(pytest.param(seed, marks=[pytest.mark.slow, pytest.mark.long]) for seed in range(2, 8))],
)
def test_after_any_edits_the_warm_and_the_cold_answer_are_equal(
    seed, project, server, small_protoc, home, monkeypatch, capfd
):
    config = small_protoc
    for name in ("cmake", "ninja"):
        config += server.tool(tar({f"bin/{name}": script(name)}), name, f"{name}.tgz")
    editor, generator = Editor(project, config, monkeypatch), random.Random(seed)
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("NOX_NATIVE_VERBOSE", "1")

    def answer():
        assert main(["env", "--json"]) == 0, capfd.readouterr().err
        printed = capfd.readouterr()
        return json.loads(printed.out), "using the cached environment" in printed.err

    answers, turned_on = set(), []
    for _ in range(30):
        assert any(answer()[1] for _ in range(3)), "the result is never saved"
        if turned_on and generator.random() < 0.7:  # or most edits would be hidden by earlier ones
            turned_on.pop(generator.randrange(len(turned_on)))(False, generator)
        else:
            turned_on.append(generator.choice(editor.edits))
            turned_on[-1](True, generator)
        warm, _ = answer()
        assert (project.root / "nox-native.lock").exists()
        shutil.rmtree(home / "warm")
        assert (warm, False) == answer(), [edit.__name__ for edit in turned_on]
        answers.add(str(warm))
    assert len(answers) > 1


@pytest.mark.parametrize("name", ["nox-native.local.toml", "nox-native.lock"])
def test_a_file_that_is_deleted_during_an_install_is_missed(project, server, name):
    project.configure(server.tool(widget()))
    project.cli("lock")
    project.write("nox-native.local.toml", '[tools.widget]\nenv = { LOCAL = "1" }')
    server.faults = ["stall"]
    with project.start("env") as first:
        assert server.stalled.wait(60)
        first.send_signal(signal.SIGSTOP)
        (project.root / name).unlink()
        server.closing.set()
        first.send_signal(signal.SIGCONT)
        assert "LOCAL" in first.communicate()[0]
    assert ("LOCAL" in project.env()) == (name == "nox-native.lock")
    assert (project.root / "nox-native.lock").exists()


def test_setup_renews_the_projects_results_and_no_others(project, tmp_path):
    def is_warm(checkout):
        said = checkout.cli("exec", "true", env={"NOX_NATIVE_VERBOSE": "1"}).stderr
        return "using the cached environment" in said

    checkouts = [project, Project(tmp_path / "other")]
    for checkout in checkouts:
        checkout.configure("")
        assert [is_warm(checkout), is_warm(checkout)] == [False, True]
    project.cli("setup")
    assert [is_warm(checkout) for checkout in checkouts] == [False, True]


def test_a_compiler_that_worked_is_tried_again_only_if_it_changes(project, tmp_path, monkeypatch):
    log, wrapper = tmp_path / "trials", tmp_path / "bin/cc"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\necho >> "{log}"\nexec "{program("cc")}" "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", str(wrapper.parent), prepend=os.pathsep)

    def trials_after_an_edit(version):
        project.crate(version=version)
        project.cli("exec", "true")
        return len(log.read_text())

    assert [trials_after_an_edit(f"0.{minor}.0") for minor in (1, 2, 3)] == [1, 1, 1]
    wrapper.write_text(wrapper.read_text() + "\n")
    assert trials_after_an_edit("0.4.0") == 2
    project.cli("setup")
    assert len(log.read_text()) == 3
