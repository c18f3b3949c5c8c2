"""A program that links one of our tools starts by itself. Small local crates link the real libraries."""

import pytest
from support import run

pytestmark = pytest.mark.usefixtures("real_tools")

LINKS = """
fn main() {
    println!("cargo:rustc-link-search=native={}", std::env::var("VARIABLE").unwrap());
    println!("cargo:rustc-link-lib=LIBRARY");
}
"""
CALLS = """
extern "C" { fn FUNCTION(a: i32, b: i32) -> usize; }
pub fn works() -> bool { unsafe { FUNCTION(0, 0) != 0 } }
"""
CRATES = {
    "ort": ("2.0.0-rc.15", "ORT_LIB_PATH", "onnxruntime", "OrtGetApiBase"),
    "clang-sys": ("1.8.1", "LIBCLANG_PATH", "clang", "clang_createIndex"),
}


def link(project, crate="ort"):
    version, variable, library, function = CRATES[crate]
    project.crate(crate, '[lib]\nname = "native"\n', folder=crate, main=None, version=version)
    project.write(
        f"{crate}/build.rs", LINKS.replace("VARIABLE", variable).replace("LIBRARY", library)
    )
    project.write(f"{crate}/src/lib.rs", CALLS.replace("FUNCTION", function))
    main = 'fn main() { print!("{}", native::works()) }'
    project.crate(more=f'[dependencies]\n{crate} = {{ path = "{crate}" }}\n', main=main)
    project.configure('platforms = ["linux-x86_64"]')


def starts_by_itself(project):
    return run(["env", "-i", project.root / "target/debug/app"]).stdout == "true"


@pytest.mark.parametrize("crate", CRATES)
def test_after_a_session(project, crate):
    link(project, crate)
    project.nox("build")
    assert starts_by_itself(project)


def test_after_plain_cargo_and_a_session_then_rebuilds_nothing(project):
    link(project)
    project.cli("cargo-config")
    run(["cargo", "build"], cwd=project.root)
    assert starts_by_itself(project)
    assert "Compiling" not in project.nox("build").stderr


@pytest.mark.parametrize("named_in", ["variable", "config"])
def test_the_users_own_wrapper_still_runs(project, named_in):
    link(project)
    wrapper = project.write("my tools/it's $HOME", '#!/bin/sh\necho "$@" >>"$0.log"\nexec "$@"\n')
    wrapper.chmod(0o755)
    if named_in == "config":
        project.write(".cargo/config.toml", '[build]\nrustc-wrapper = "my tools/it\'s $HOME"\n')
    project.nox("build", env={"RUSTC_WRAPPER": wrapper if named_in == "variable" else None})
    assert starts_by_itself(project)
    assert "--crate-name app" in wrapper.with_name(f"{wrapper.name}.log").read_text()
