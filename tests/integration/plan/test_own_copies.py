"""`false` and `path` under [tools], which every tool accepts."""

import shutil
from pathlib import Path

import pytest
from support import program, run
from support.archives import script, tar

from nox_native.host import platforms
from nox_native.model import recipe_files

HOST = platforms.host()
RECIPES = recipe_files.shipped()
# An SDK's version is read from its files, which test_graph.py covers.
WITH_A_MAIN_FILE = [
    name for name, recipe in RECIPES.items() if recipe.sources_like(HOST) and not recipe.own_sdk
]
OFFLINE = {"NOX_NATIVE_OFFLINE": 1}


def main_file(name):
    return RECIPES[name].sources_like(HOST)[0].exports.provides[0]


def needs_everything(project):
    crates = {"ort": "2.0.0-rc.15", "bindgen": "0.72.0", "prost-build": "0.14.0", "cmake": "0.1.50"}
    for name, version in crates.items():
        project.crate(name, folder=name, main=None, version=version)
    lines = [f'{name} = {{ path = "{name}" }}\n' for name in crates]
    project.crate(more="[dependencies]\n" + "".join(lines))


def test_with_every_tool_false_nothing_is_set_or_installed(project, home):
    needs_everything(project)
    project.configure("[tools]\n" + "".join(f"{name} = false\n" for name in RECIPES))
    assert set(project.env(env=OFFLINE)) <= {"PATH", "CARGO_NET_OFFLINE"}
    assert not (home / "tools").exists()


@pytest.mark.parametrize("name", WITH_A_MAIN_FILE)
def test_every_tool_is_found_at_a_path(project, tmp_path, name):
    file = tmp_path / "my copy" / main_file(name).format(exe="")
    file.parent.mkdir(parents=True)
    file.touch()
    for path in (tmp_path / "my copy", file):
        project.configure(f"[tools]\n{name} = {{ path = '{path}', always = true }}\n")
        assert Path(project.tools(env=OFFLINE)[name]["path"]) in file.parents

    file.unlink()
    project.configure(f"[tools]\n{name} = {{ path = '{tmp_path / 'my copy'}', always = true }}\n")
    said = project.cli("list", env=OFFLINE, code=2).stderr
    assert "does not hold" in said and f"remove the `path` of `{name}`" in said


def test_an_archive_with_a_top_folder(project):
    project.write("protoc.tar.gz", tar({"protoc-30/bin/protoc": script("mine")}))
    project.configure('[tools]\nprotoc = { path = "protoc.tar.gz", always = true }\n')
    assert run([project.env(env=OFFLINE)["PROTOC"]]).stdout == "mine\n"


def test_a_distributions_libclang_keeps_its_own_headers(project, tmp_path):
    library = tmp_path / "usr/lib/x86_64-linux-gnu/libclang-14.so.1"
    library.parent.mkdir(parents=True)
    library.touch()
    needs_everything(project)
    others = "onnxruntime = false\nprotoc = false\ncmake = false\nninja = false\n"
    project.configure(f"[tools]\n{others}llvm = {{ path = '{tmp_path / 'usr'}' }}\n")
    env = project.env(env=OFFLINE)
    assert env["LIBCLANG_PATH"] == str(library)
    assert not {"CLANG_PATH", "BINDGEN_EXTRA_CLANG_ARGS"} & set(env)


def test_rust_at_a_path_builds_with_no_other(project, tmp_path):
    sysroot = run(["rustc", "--print=sysroot"]).stdout.strip()
    project.crate(main='fn main() { print!("{}", env!("CARGO")) }')
    project.configure(f"[tools]\nrust = {{ path = '{sysroot}' }}\n")
    assert project.nox("run", env=OFFLINE).stdout == f"{sysroot}/bin/cargo"

    project.configure("[tools]\nrust = false\n")
    no_cargo = {"PATH": Path(program("sh")).parent, "CARGO_HOME": tmp_path}
    if not shutil.which("cargo", path=no_cargo["PATH"]):
        assert "remove `rust = false`" in project.cli("env", env=no_cargo, code=2).stderr
