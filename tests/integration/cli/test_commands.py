"""The two front ends, and the Python API."""

import os
import pty
import subprocess
import sys

import pytest
from support import NOXFILE, copy_example, program, run
from support.archives import widget


@pytest.fixture
def project(project, server):
    project.configure(server.tool(widget()))
    return project


def test_exec_is_transparent(project):
    done = project.cli(
        "exec",
        "--",
        "sh",
        "-c",
        'cat; printf "[%s]" "$@"; exit 7',
        "sh",
        "a b",
        "--",
        "-F",
        input="in",
        code=7,
    )
    assert done.stdout == "in[a b][--][-F]"
    assert project.cli("exec", "sh", "-c", "yes | head -1").stderr == ""
    assert "no program called absent" in project.cli("exec", "absent", code=127).stderr
    assert "did you mean `exec`" in project.cli("exce", code=2).stderr


def test_the_warm_path_imports_next_to_nothing(project):
    project.cli("exec", "true")
    said = run(
        [sys.executable, "-X", "importtime", "-m", "nox_native", "exec", "true"], cwd=project.root
    ).stderr
    ours = {
        line.split("|")[2].strip() for line in said[said.index(" nox_native") :].splitlines()[1:]
    }
    assert "nox_native.run.cache" in ours
    assert not ours & {
        "requests",
        "rich",
        "rattler",
        "nox",
        "subprocess",
        "json",
        "re",
        "typing",
        "nox_native.run.pipeline",
    }


def test_a_damaged_saved_result_is_worked_out_again(project, home):
    project.cli("exec", "true")
    next(home.glob("warm/*")).write_bytes(b"\xff damaged")
    assert project.cli("exec", "widget").stdout == "widget 1.0\n"


def test_a_session_keeps_the_streams_apart_and_fails_with_its_command(project):
    done = project.nox("exec", "sh", "-c", "widget; echo oops >&2; exit 3", code=1)
    assert (
        done.stdout == "widget 1.0\n" and "oops" in done.stderr and "recognises" not in done.stderr
    )


def test_a_file_that_the_noxfile_leaves_open_is_still_written(project):
    leaves_open = """
import nox
log = open("log.txt", "w")
@nox.session(python=False)
def note(session):
    log.write("kept")
    session.notify("setup")
"""
    project.write("noxfile.py", NOXFILE + leaves_open)
    project.nox("note")
    assert (project.root / "log.txt").read_text() == "kept"


def test_a_session_keeps_cargos_colours_on_a_terminal(project):
    project.crate(main="fn main() { mistake }")
    ours, theirs = pty.openpty()
    command, env = (
        [sys.executable, "-m", "nox", "-s", "build"],
        {**os.environ, "TERM": "xterm", "CI": ""},
    )
    with subprocess.Popen(command, cwd=project.root, env=env, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):
            while True:
                shown += terminal.read(4096)
    assert b"\x1b[91merror[E0425]" in shown and b"\r\r\n" not in shown


def test_a_bare_nox_runs_none_of_ours(project):
    project.write(
        "noxfile.py",
        NOXFILE + "import nox\n@nox.session(python=False)\ndef mine(session): print('mine')",
    )
    done = run([sys.executable, "-m", "nox"], cwd=project.root)
    assert done.stdout == "mine\n" and done.stderr.count("Running session") == 1


def test_ours_live_beside_a_projects_own(project):
    own = """
import nox, nox_native
@nox.session(python=False)
def build(session):
    tools = nox_native.toolchain(features=[])
    session.run(tools.which("widget"), env=tools.env)
"""
    project.write("noxfile.py", own + "nox_native.register()")
    clash = subprocess.run(
        [sys.executable, "-m", "nox", "-l"], cwd=project.root, capture_output=True, text=True
    )
    assert clash.returncode and 'register(prefix="native-")' in clash.stderr
    project.write("noxfile.py", own + "nox_native.register(only=['build', 'exec'], prefix='n-')")
    assert (
        "widget 1.0" in project.nox("build").stdout
        and "widget 1.0" in project.nox("n-exec", "widget").stdout
    )
    project.nox("n-setup", code=3)


def test_init_overwrites_nothing(project):
    (project.root / "noxfile.py").unlink()
    project.write(".gitignore", "mine")
    project.cli("init")
    assert (project.root / "noxfile.py").read_text() == NOXFILE
    project.write("noxfile.py", "# mine\n")
    assert "Add at its end" in project.cli("init").stderr
    assert (project.root / "noxfile.py").read_text() == "# mine\n"
    assert (project.root / ".gitignore").read_text() == "mine\nnox-native.local.toml\n"


def test_cargo_config_keeps_the_users_settings_and_stays_fresh(project, server, home):
    project.crate(main='fn main() { print!("{} {}", env!("WIDGET"), env!("MINE")) }')
    own = project.write(".cargo/config.toml", '# mine\n[env]\nMINE = "kept"\n')
    for value in ("first", "second"):
        project.configure(
            server.tool(widget(), more=f'env = {{ WIDGET = "{value}", AT = "{{root}}" }}')
        )
        project.cli(*(["cargo-config"] if value == "first" else ["exec", "true"]))
        assert (
            run(["cargo", "run", "-q"], cwd=project.root, env={"WIDGET": "stale"}).stdout
            == f"{value} kept"
        )
    project.cli("cargo-config")
    assert (
        own.read_text()
        == 'include = [{ path = "nox-native.toml", optional = true }]\n# mine\n[env]\nMINE = "kept"\n'
    )
    project.write(".gitignore", "target\n")
    assert "plain cargo uses it" in project.cli("prune", "--older-than", "0").stdout
    run(["sh", "-c", '"$0" init -q && "$0" add -A', program("git")], cwd=project.root)
    run(["git", "grep", "--cached", "-F", home], cwd=project.root, code=1)


def test_the_cmake_example_builds_through_exec(tmp_path, real_tools, monkeypatch):
    for name in ("NOX_NATIVE_PYPI_INDEX", "NOX_NATIVE_CONDA_MIRROR"):
        monkeypatch.delenv(name, raising=False)
    example = copy_example(tmp_path / "cmake", "cmake")
    example.nox("exec", "cmake", "-G", "Ninja", "-B", "build", env={"NOX_NATIVE_LOCKED": "1"})
    example.nox("exec", "cmake", "--build", "build")
    assert run([example.root / "build/greeting"]).stdout == "built with CMake 3.31.6 and Ninja\n"


@pytest.mark.parametrize(
    "name",
    [
        *("nox-native.toml", "nox-native.local.toml", "pyproject.toml", "nox-native.lock"),
        *("Cargo.toml", ".cargo/config.toml", "rust-toolchain.toml"),
    ],
)
def test_a_huge_file_is_refused_unread(project, name):
    project.crate()
    os.truncate(project.write(name, ""), 50_000_000_000)  # which takes no space
    said = project.cli("exec", "true", code=2).stderr
    assert f"{name} is larger than 16.0 MB" in said and len(said.splitlines()) == 2
