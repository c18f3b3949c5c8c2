"""cargo's config files, ours and the user's, never give a build another environment."""

import os
import shutil

import pytest
from support import Project, run
from support.archives import script, widget

PRINT = 'fn main() { print!("{}", std::env::var("NAME").unwrap_or("unset".into())) }'
RUN_BOTH = """
fn main() {
    let said = |name| std::process::Command::new(name).output().unwrap().stdout;
    std::fs::write("said", [said("capnp"), said("mine")].concat()).unwrap();
    println!("cargo:rerun-if-env-changed=AGAIN");
}"""


def plain_cargo(project, **options):
    return run(["cargo", "run"], cwd=project.root, **options)


def test_build_scripts_get_our_programs_and_todays_path(project, server):
    server.conda("capnproto", "1.2", {"bin/capnp": script("ours")})
    project.crate()
    project.write("build.rs", "fn main() {}")
    project.configure("[tools]\ncapnp = { always = true }")
    shells = {}
    for name in ("old", "new"):
        for program in ("mine", "capnp"):
            project.write(f"{name}/{program}", script(name)).chmod(0o755)
        shells[name] = {"PATH": f"{project.root / name}:{os.environ['PATH']}", "AGAIN": name}
    project.write("build.rs", RUN_BOTH)
    project.cli("build", env=shells["old"])  # this build script cannot serve plain cargo
    project.cli("cargo-config", env=shells["old"])

    plain_cargo(project, env=shells["new"])
    assert (project.root / "said").read_text() == "ours\nnew\n"
    assert "Compiling" not in project.cli("build", env=shells["new"]).stderr
    project.cli("build", env=shells["old"])
    assert (project.root / "said").read_text() == "ours\nold\n"


@pytest.fixture
def outer(project, server):
    """A project whose generated config forces NAME, and names a wrapper that fails."""
    project.crate(main=PRINT, more="[workspace]")
    project.configure(server.tool(widget(), more="library = true") + '[env]\nNAME = "outer"')
    project.cli("cargo-config")
    return project


def break_wrappers(home):
    for wrapper in home.glob("scripts/*/*"):
        if wrapper.is_file():
            wrapper.write_text("#!/bin/sh\nexit 1")


@pytest.mark.parametrize(
    ("config", "shell", "expected"),
    [('[env]\nNAME = "inner"', None, "inner"), ("", "mine", "mine"), ("", None, "")],
)
def test_a_project_in_a_subfolder_gets_nothing_of_it(outer, home, config, shell, expected):
    inner = Project(outer.root / "inner")
    inner.crate(main=PRINT, more="[workspace]")
    inner.configure(config)
    break_wrappers(home)
    assert inner.cli("run", env={"NAME": shell}).stdout == expected
    assert not (inner.root / ".cargo").exists()


def test_a_worktree_gets_a_generated_config_of_its_own(outer, home):
    worktree = Project(outer.root / "worktree")
    worktree.crate(main=PRINT, more="[workspace]")
    worktree.configure('[env]\nNAME = { default = "worktree" }')
    shutil.copy(outer.root / ".cargo/config.toml", worktree.write(".cargo/config.toml", ""))
    break_wrappers(home)
    assert worktree.cli("run").stdout == plain_cargo(worktree).stdout == "worktree"
    assert plain_cargo(worktree, env={"NAME": "mine"}).stdout == "mine"


def test_a_commands_own_variable_wins_over_the_generated_config(outer):
    assert outer.cli("exec", "env", "NAME=mine", "cargo", "run").stdout == "mine"


def test_the_users_entry_of_one_of_our_names_does_not_break_cargo(project):
    project.crate(main=PRINT)
    project.configure('[env]\nNAME = "ours"')
    project.write(".cargo/config.toml", '[env]\nNAME = "theirs"')
    assert "wins over our value" in project.cli("cargo-config").stderr
    assert (plain_cargo(project).stdout, project.cli("run").stdout) == ("theirs", "ours")


def test_a_forced_search_path_is_added_to(project, server):
    project.crate(main=PRINT.replace("NAME", "CPATH"))
    project.configure(server.tool(widget(), more='env = { CPATH = "{root}" }'))
    project.write(".cargo/config.toml", '[env]\nCPATH = { value = "/mine", force = true }')
    ours, theirs = project.cli("run").stdout.split(":")
    assert "/tools/widget-" in ours and theirs == "/mine"


def test_of_two_config_files_only_cargos_counts(project, server):
    project.crate()
    project.configure(server.tool(widget(), more='env = { CPATH = "{root}" }'))
    project.write(".cargo/config.toml", '[env]\nCPATH = "/ignored"')
    assert project.env()["CPATH"].endswith(":/ignored")
    project.write(".cargo/config", "")
    assert "/ignored" not in project.env()["CPATH"]


@pytest.mark.parametrize("in_file", [False, True])
def test_a_wrapper_on_the_command_line_still_runs(project, server, in_file):
    project.crate()
    project.configure(server.tool(widget(), more="library = true"))
    project.write("bin/wrapper", '#!/bin/sh\necho "$*" >>"$0.log"; exec "$@"').chmod(0o755)
    option = 'build.rustc-wrapper = "bin/wrapper"'
    if in_file:
        option = project.write("extra/config.toml", option)
    project.cli("build", "--config", option, env={"CARGO_BUILD_RUSTC_WRAPPER": "false"})
    assert "/tools/widget-" in (project.root / "bin/wrapper.log").read_text()


@pytest.mark.parametrize(
    ("config", "arguments"),
    [
        ('[env]\nCARGO_BUILD_TARGET = "wasm32-wasip1"', []),
        ("", ['--config=build.target="wasm32-wasip1"']),
    ],
)
def test_every_way_to_choose_a_target_is_planned(app, config, arguments):
    app.configure(config)
    seen = app.cli("exec", *arguments, "--", "env").stdout
    assert "tools/libraries-" not in seen  # this machine's cannot serve that target
