"""Each shell's script, run by that shell."""

import json
import os
import random
import sys
from pathlib import Path

import pytest
from support import program, run
from support.archives import widget

from nox_native.env import shells
from nox_native.env.edits import PrependPath, UnsetVariable

DUMP = "import json, os; print(json.dumps(dict(os.environ)))"
PIECES = [
    *"'\"`$\\!%^&|<>(){}[]*?~#;= \t\n’“é日😀",
    "$(touch pwned)",
    "`touch pwned`",
    "$env:HOME",
    "a",
]
RUNNERS = {
    "sh": ["dash", "-c", '. ./script; . ./script; "$PYTHON" -c "$DUMP"'],
    "bash": ["bash", "-euc", '. ./script; . ./script; "$PYTHON" -c "$DUMP"'],
    "zsh": ["zsh", "-fc", '. ./script; . ./script; "$PYTHON" -c "$DUMP"'],
    "fish": ["fish", "--no-config", "-c", "source script; source script; $PYTHON -c $DUMP"],
    "powershell": [
        "pwsh",
        "-NoProfile",
        "-c",
        "1, 2 | % { Get-Content script | iex }; & $env:PYTHON -c $env:DUMP",
    ],
}


def activated(shell, text, folder):
    (folder / "script").write_text(text)
    name, *arguments = RUNNERS[shell]
    env = {
        "PYTHON": sys.executable,
        "DUMP": DUMP,
        "STALE": "1",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
    }
    done = run([program(name), *arguments], cwd=folder, env=env)
    assert not (folder / "pwned").exists()
    return json.loads(done.stdout)


@pytest.mark.parametrize("shell", RUNNERS)
def test_any_value_stays_text(shell, tmp_path):
    generator = random.Random(7)
    values = {
        f"V{index}": "".join(generator.choices(PIECES, k=generator.randint(1, 8)))
        for index in range(300)
    }
    folders = ["/" + value.replace(":", "") for value in list(values.values())[:20]]
    edits = [PrependPath("PATH", folders), UnsetVariable("STALE"), UnsetVariable("NEVER_SET")]
    seen = activated(
        shell, shells.script(shell, edits, {**values, "PATH": ""}, {}, windows=False), tmp_path
    )
    assert {name: seen[name] for name in values} == values and "STALE" not in seen
    assert (
        seen["PATH"].startswith(":".join(folders) + ":")
        and seen["PATH"].count(":".join(folders)) == 1
    )


@pytest.fixture
def odd(project, server, monkeypatch, tmp_path):
    monkeypatch.setenv("NOX_NATIVE_HOME", str(tmp_path / 'it\'s "my" $HOME é'))
    project.configure(
        server.tool(widget(), more='lib = ["share"]\nenv = { WIDGET_HOME = "{root}" }')
    )
    return project


@pytest.mark.parametrize("shell", RUNNERS)
def test_a_script_gives_what_json_says(odd, shell):
    expected = odd.env()
    seen = activated(shell, odd.cli("env", "--shell", shell).stdout, odd.root)
    assert (
        seen["PATH"].split(":")[0]
        == expected.pop("PATH").split(":")[0]
        == expected["WIDGET_HOME"] + "/bin"
    )
    assert {name: seen[name] for name in expected} == expected


def test_githubs_files_are_appended_to(odd):
    files = {name: odd.write(name, "earlier\n") for name in ("GITHUB_ENV", "GITHUB_PATH")}
    odd.cli("env", "--shell", "github", env=files)
    root = odd.env()["WIDGET_HOME"]
    assert files["GITHUB_PATH"].read_text() == f"earlier\n{root}/bin\n"
    assert f"\nWIDGET_HOME={root}\n" in files["GITHUB_ENV"].read_text()


def test_a_variable_that_github_cannot_unset_is_never_emptied():
    edits = [UnsetVariable("TENSORRT_SDK_DIR"), UnsetVariable("TENSORRT_LIB_DIR")]
    changes = {"TENSORRT_SDK_DIR": None, "PROTOC": "protoc"}
    assert shells.github(edits, changes) == ("PROTOC=protoc\n", "")
    assert shells.cannot_unset_in_github(edits, changes) == ["TENSORRT_SDK_DIR"]


def test_git_bash_gets_its_own_style_for_path_only(tmp_path):
    changes = {"PATH": "", "PROTOC": r"C:\Zoë's tools\protoc.exe"}
    text = shells.script(
        "git-bash", [PrependPath("PATH", [r"C:\Zoë's tools"])], changes, {}, windows=True
    )
    seen = activated("bash", text, tmp_path)
    assert (seen["PATH"], seen["PROTOC"]) == (
        "/c/Zoë's tools:" + os.environ["PATH"],
        changes["PROTOC"],
    )


STARTUP_FILES = {
    "bash": ".bashrc",
    "dash": ".shinit",
    "zsh": ".zshrc",
    "fish": ".config/fish/config.fish",
    "pwsh": ".config/powershell/profile.ps1",
}
ON_A_TERMINAL = "import pty, sys; pty.spawn(sys.argv[1:])"


@pytest.mark.parametrize("shell", STARTUP_FILES)
def test_the_toolchain_wins_over_start_up_files(odd, shell):
    old = odd.write("old/widget", "#!/bin/sh\necho widget old")
    old.chmod(0o755)
    report = odd.write("report", '#!/bin/sh\necho "$(widget) $FROM_STARTUP $WIDGET_HOME" >"$0.txt"')
    report.chmod(0o755)
    settings = {"PATH": f"{old.parent}:/usr/bin:/bin", "WIDGET_HOME": "/old", "FROM_STARTUP": "yes"}
    startup = Path.home() / STARTUP_FILES[shell]
    startup.parent.mkdir(parents=True, exist_ok=True)
    syntax = "sh" if shell == "dash" else shell
    startup.write_text(shells.script(syntax, [], settings, {}, windows=False) + "cd /\n")

    env = {"SHELL": program(shell), "ENV": startup, "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    command = [sys.executable, "-m", "nox_native", "shell"]
    if shell != "pwsh":  # which would wait for the terminal to answer its questions
        command = [sys.executable, "-c", ON_A_TERMINAL, *command]
    run(command, cwd=odd.root, env=env | {"TERM": "dumb"}, input=f"{report}; exit\n", timeout=60)
    said = (odd.root / "report.txt").read_text()
    assert said == f"widget 1.0 yes {odd.env()['WIDGET_HOME']}\n"
