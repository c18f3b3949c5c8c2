"""Nothing of the user's machine reaches a hermetic build, here with the host's own compilers."""

import os
import shutil
from pathlib import Path

import pytest
from support import run
from support.archives import widget

CONFIG = "hermetic = true\n[tools]\nrust = false\ngcc = false\n"
PRINT = """
fn main() {
    let seen = [option_env!("CPATH"), option_env!("CFLAGS")].map(Option::unwrap_or_default);
    print!("{} {}", cfg!(mine), seen.join(" "));
}"""
PANICS_IN_STD = """
fn main() {
    let mut set = std::collections::BTreeSet::new();
    std::env::args().for_each(|word| print!("{}", set.insert(word)));
}"""


@pytest.fixture
def needs_the_host(project, tmp_path):
    """A program that links only if the linker is given the returned folder."""
    (tmp_path / "host").mkdir()
    run(["cc", "-xc", "-c", "-", "-o", "f.o"], cwd=tmp_path, input="int f(void) { return 7; }")
    run(["ar", "rc", "host/libhostonly.a", "f.o"], cwd=tmp_path)
    project.crate(
        main='#[link(name = "hostonly")] extern "C" { fn f(); } fn main() { unsafe { f() } }'
    )
    project.configure(CONFIG)
    return tmp_path / "host"


def test_only_the_project_may_name_a_hosts_folder(project, needs_the_host):
    flags = f"-Clink-arg=-L -Clink-arg={needs_the_host}"
    said = project.cli("build", env={"RUSTFLAGS": flags}, code=101).stderr
    assert "RUSTFLAGS loses the flags" in said and "-lhostonly" in said
    project.configure(f'{CONFIG}[env]\nRUSTFLAGS = "{flags}"')
    project.cli("build")


def test_a_cargo_config_outside_the_project_is_held_to_the_same(project, server, needs_the_host):
    outside = f"""
    build.rustflags = ["-L", "{needs_the_host}", "--cfg", "mine"]
    env.CPATH = {{ value = "/host/include", force = true }}
    env.CFLAGS = "-O1 -I/host/include"
    """
    project.write("../.cargo/config.toml", outside)
    assert "-lhostonly" in project.cli("build", code=101).stderr

    project.crate(main=PRINT)
    assert project.cli("run").stdout == "true  -O1"
    project.configure(CONFIG + server.tool(widget(), more='env = { CPATH = "{root}" }'))
    assert "/host" not in project.cli("run").stdout


@pytest.mark.slow
def test_the_bytes_do_not_depend_on_rust_src(project, tmp_path):
    project.crate(main=PANICS_IN_STD)
    project.configure(CONFIG)
    sysroot = run(["rustc", "--print", "sysroot"]).stdout.strip()
    toolchain = tmp_path / "toolchain"
    no_extras = shutil.ignore_patterns("share", "src")
    shutil.copytree(sysroot, toolchain, symlinks=True, ignore=no_extras)
    env = {"PATH": f"{toolchain / 'bin'}:{os.environ['PATH']}"}

    def built(**more):
        shutil.rmtree(project.root / "target", ignore_errors=True)
        project.cli("build", "--release", env=env | more)
        return (project.root / "target/release/app").read_bytes()

    without = built()
    sources = toolchain / "lib/rustlib/src/rust"
    for folder in (sources, tmp_path / "elsewhere"):  # rustc only looks for this one file
        Path(folder, "library/std/src").mkdir(parents=True)
        Path(folder, "library/std/src/lib.rs").touch()
    assert bytes(toolchain) in built(NOX_NATIVE_HERMETIC="0")
    assert built() == without
    shutil.rmtree(sources)
    sources.symlink_to(tmp_path / "elsewhere")
    assert built() == without
