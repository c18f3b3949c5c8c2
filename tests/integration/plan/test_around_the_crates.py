"""What lies around the crate graph gets its tools too, from a channel on loopback."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from support import Project, program, run
from support.catalogue import publish
from support.rust_server import HOST

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's loader and linker")
PASSES_ON = '#!/bin/sh\necho {name} >>"$RAN"\nexec {command} "$@"\n'


@pytest.fixture
def lacking(tmp_path, monkeypatch):
    """Take some programs off PATH."""

    def hide(*names):
        folder = tmp_path / "path"
        folder.mkdir()
        for each in os.environ["PATH"].split(":"):
            for path in Path(each).glob("*"):
                if path.name not in names and not os.path.lexists(folder / path.name):
                    (folder / path.name).symlink_to(path)
        monkeypatch.setenv("PATH", str(folder))

    monkeypatch.setenv("RAN", str(tmp_path / "ran"))
    return hide


@pytest.fixture
def with_mold(project, server, lacking):
    """The channel's mold notes that it ran, and leaves the work to this machine's linker."""
    linker = PASSES_ON.format(name="mold", command=program("ld"))
    server.conda("mold", "2.40", {"bin/mold": linker, "bin/ld.mold": linker})
    lacking("mold", "ld.mold")
    project.crate()
    project.configure('platforms = ["linux-x86_64"]')
    return '[build]\nrustflags = ["-C", "link-arg=-fuse-ld=mold"]\n'


def locked_names(project):
    return re.findall(r'(?m)^name = "(.*)"', (project.root / "nox-native.lock").read_text())


def test_the_linker_that_the_project_names_is_supplied_and_locked(project, with_mold, tmp_path):
    project.write(".cargo/config.toml", with_mold)
    project.cli("lock")
    project.cli("build", env={"NOX_NATIVE_LOCKED": 1})
    assert (tmp_path / "ran").read_text() == "mold\n"
    assert project.tools()["mold"]["needed_by"] == [".cargo/config.toml"]


def test_a_linker_of_this_machines_config_stays_out_of_the_lock_file(project, with_mold, tmp_path):
    Project(tmp_path).write(".cargo/config.toml", with_mold)
    project.cli("lock")
    refused = project.cli("build", env={"NOX_NATIVE_LOCKED": 1}, code=None)
    assert refused.returncode and "`nox-native add mold`" in refused.stderr
    project.cli("build")
    assert "mold" in (tmp_path / "ran").read_text()
    assert "mold" not in locked_names(project)


def test_a_wrapper_that_the_host_lacks_does_not_stop_the_plan(project, server, lacking, tmp_path):
    server.conda("ccache", "4.0", {"bin/ccache": PASSES_ON.format(name="ccache", command="")})
    lacking("ccache")
    project.crate()
    project.write(".cargo/config.toml", '[build]\nrustc-wrapper = "ccache"')
    project.cli("build")
    assert "ccache" in (tmp_path / "ran").read_text()


def test_the_advice_on_an_unknown_runner_works_when_followed(project, server, tmp_path):
    server.conda("flasher", "1.0", {"bin/flasher": "#!/bin/sh\necho flashed\n"})
    project.crate()
    project.configure('platforms = ["linux-x86_64"]')
    project.write(".cargo/config.toml", f'[target.{HOST}]\nrunner = "flasher --chip x"')
    for said in (project.cli("doctor").stdout, project.cli("exec", "flasher", code=127).stderr):
        assert "`nox-native add flasher`" in said
    project.cli("add", "flasher")
    assert project.cli("run").stdout == "flashed\n"
    assert project.cli("doctor").stdout.splitlines()[-1] == "no problem found"


OPENS = """
extern "C" { fn dlopen(name: *const std::ffi::c_char, flags: i32) -> *mut std::ffi::c_void; }
fn main() { print!("{}", unsafe { !dlopen(c"libwayland-server.so.0".as_ptr(), 2).is_null() }); }
"""


def test_a_library_that_is_only_opened_is_the_hosts_or_else_ours(
    project, server, library, tmp_path
):
    files = library("wayland_server", "1.23", soname="libwayland-server.so.0")
    publish(server, "wayland", "1.23", files)
    project.crate("wayland-sys", "[features]\nserver = []\ndlopen = []", "../sys", main=None)
    dependency = 'wayland-sys = { path = "../sys", features = ["server", "dlopen"] }'
    project.crate(more=f"[dependencies]\n{dependency}", main=OPENS)

    has_it = {"LD_LIBRARY_PATH": tmp_path / "built/1.23"}  # with no header or pkg-config file
    listed = json.loads(project.cli("list", "--json", env=has_it).stdout)
    assert [one["name"] for one in listed["from_host"]] == ["wayland"]

    project.configure('[tools]\nwayland = "default"')
    project.cli("build")
    assert run(["env", "-i", project.root / "target/debug/app"]).stdout == "true"


def test_an_edit_to_the_projects_build_script_brings_its_library(project, server, host, library):
    publish(server, "chafa", "1.18", library("chafa", "1.18"))
    call = "unsafe { std::ffi::CStr::from_ptr(chafa_version()) }"
    declare = 'extern "C" { fn chafa_version() -> *const std::ffi::c_char; }'
    project.crate(main=f'{declare} fn main() {{ print!("{{:?}}", {call}); }}')
    project.cli("run", code=101)
    project.write("build.rs", 'fn main() { println!("cargo:rustc-link-lib=chafa"); }')
    assert project.cli("run").stdout == '"1.18"'


def test_a_projects_files_call_for_a_tool_but_not_in_a_plain_build(project, server, lacking):
    server.conda("tauri", "2.0", {"bin/cargo-tauri": "#!/bin/sh\necho from us\n"})
    lacking("cargo-tauri")
    project.crate()
    project.write("tauri.conf.json", '{ "build": { "frontendDist": "../dist" } }')
    assert "tauri" not in project.cli("build").stderr
    assert project.cli("exec", "--", "cargo", "tauri", "info").stdout == "from us\n"


def test_kernels_get_a_compute_capability_only_where_no_gpu_answers(project, lacking, tmp_path):
    lacking("nvidia-smi")
    project.crate("bindgen_cuda", folder="../builder", main=None)
    project.crate(more='[build-dependencies]\nbindgen_cuda = { path = "../builder" }')
    project.configure("[tools]\nnvcc = false")
    show = ("exec", "--", "sh", "-c", "printf %s $CUDA_COMPUTE_CAP")
    without = project.cli(*show)
    assert without.stdout == "75" and "compute capability 7.5" in without.stderr
    assert project.cli(*show, env={"CUDA_COMPUTE_CAP": 89}).stdout == "89"
    (tmp_path / "path/nvidia-smi").symlink_to(shutil.which("true"))
    assert project.cli(*show).stdout == ""


@pytest.mark.parametrize("noxfile", [None, "import nox\n"])
def test_init_finds_a_crate_in_a_subfolder_and_its_next_step_works(project, noxfile):
    project.crate(folder="src-tauri", main='fn main() { print!("found"); }')
    (project.root / "noxfile.py").unlink()
    if noxfile:
        project.write("noxfile.py", noxfile)
    assert "src-tauri" in project.cli("build", code=2).stderr
    name, *arguments = shlex.split(project.cli("init").stderr.rpartition("next: ")[2])
    run([sys.executable, "-m", name.replace("-", "_"), *arguments], cwd=project.root)
    assert project.cli("run").stdout == "found"


def test_a_project_that_is_set_up_without_rust_is_told_of_its_crate(project):
    project.crate(folder="native")
    project.configure("")
    assert 'write `manifest = "native"`' in project.cli("setup").stderr
