"""What `[env]` sets, replaces or unsets may be a secret."""

import os
import stat
import sys

import pytest
from support import Project, program, run

SHELL = {"REPLACED": "hunter1", "UNSET": "hunter2"}
CONFIG = '[env]\nREPLACED = "dummy"\nUNSET = false'
ACTIVATE = {
    "dash": 'eval "$($PYTHON -m nox_native env --shell sh)"',
    "zsh": 'eval "$($PYTHON -m nox_native env --shell zsh)"',
    "fish": "$PYTHON -m nox_native env --shell fish | source",
    "pwsh": "& $env:PYTHON -m nox_native env --shell pwsh | Invoke-Expression",
}


def readable_by_others(*folders):
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    paths = [path for path in paths if path.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH)]
    return [path for path in paths if b"hunter" in path.read_bytes()]


def test_a_local_value_reaches_no_file_that_others_can_read(project, home):
    project.crate(main='fn main() { print!("{}", env!("TOKEN")) }')
    project.cli("cargo-config")  # this file is open to all, as long as it holds no secret
    project.write("nox-native.local.toml", '[env]\nTOKEN = "hunter1"').chmod(0o600)
    project.cli("exec", "true", env={"RUSTFLAGS": "--cfg hunter2"})
    assert readable_by_others(project.root, home) == []

    for path in (*home.glob("warm/*"), project.root / ".cargo/nox-native.toml"):
        path.chmod(0o644)  # as an earlier release left them
    project.cli("exec", "true")
    assert readable_by_others(project.root, home) == []
    assert run(["cargo", "run"], cwd=project.root).stdout == "hunter1"


@pytest.mark.parametrize("hermetic", ["", "hermetic = true\n"])
def test_no_command_gets_a_displaced_value(project, hermetic):
    project.configure(f'{hermetic}{CONFIG}\nOPENSSL_DIR = false\nMINE = "hunter3"')
    nested = ["exec", sys.executable, "-m", "nox_native", "exec", "env", "-u", "MINE"]
    seen = project.cli(*nested, env=SHELL | {"OPENSSL_DIR": "hunter4"}).stdout
    assert "REPLACED=dummy" in seen and "hunter" not in seen


def test_nor_do_later_steps_on_github(project):
    project.configure(CONFIG)
    files = {name: project.write(name, "") for name in ("GITHUB_ENV", "GITHUB_PATH")}
    project.cli("env", "--shell", "github", env=SHELL | files)
    written = files["GITHUB_ENV"].read_text()
    assert "hunter" not in written and {"REPLACED=dummy", "UNSET="} <= set(written.splitlines())


@pytest.mark.parametrize("shell", ACTIVATE)
def test_an_activated_shell_keeps_it_to_itself_until_the_next_project(tmp_path, shell):
    Project(tmp_path / "a").configure(CONFIG + '\nONLY_OURS = "1"')
    Project(tmp_path / "b").configure("")
    activate, env = ACTIVATE[shell], program("env")
    script = f"cd a; {activate}; {activate}; {env}; echo NEXT; cd ../b; {activate}; {env}"
    variables = {**SHELL, "PYTHON": sys.executable, "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    done = run([program(shell), "-c", script], cwd=tmp_path, env=variables)
    in_first, in_second = done.stdout.split(f"NEXT{os.linesep}")
    assert "REPLACED=dummy" in in_first and "hunter" not in in_first
    assert {"REPLACED=hunter1", "UNSET=hunter2"} <= set(in_second.splitlines())
    assert "ONLY_OURS" not in in_second
