"""The everyday loop: cargo's other commands, a user's own sessions, `[env]` and shells."""

import sys

import pytest
from support import NOXFILE, program, run
from support.archives import widget

from nox_native.cli.main import COMMANDS
from nox_native.cli.sessions import SESSIONS

OWN_CLIPPY = "@nox.session(python=False)\ndef clippy(session):\n    print('my own')\n"


@pytest.fixture
def app(project, server):
    project.crate(main='fn main() { print!("{}", option_env!("GREETING").unwrap_or("none")); }\n')
    project.tools_table = server.tool(widget())
    project.configure(project.tools_table)
    return project


def task(project, body, options=""):
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    project.write(
        "noxfile.py", f"{NOXFILE}@nox_native.session({options})\ndef task(session):\n{lines}"
    )


def test_every_session_is_a_command():
    assert set(SESSIONS) < set(COMMANDS)


def test_cargos_other_commands(app, home):
    app.write("src/main.rs", "fn main(){let x = vec![1]; if x.len() == 0 {}}")
    app.nox("fmt", "--check", code=1)
    app.cli("fmt")
    app.cli("fmt", "--check")
    assert not (home / "tools").exists()
    assert "clippy::len_zero" in app.nox("clippy", "--", "-D", "warnings", code=1).stderr
    assert app.cli("clippy", "--", "-D", "warnings", code=101)
    said = app.nox("doc").stderr
    assert (app.root / "target/doc/app/index.html").exists() and "uv binary" not in said
    assert "test result: ok" in app.cli("bench").stdout


@pytest.mark.parametrize("noxfile", [OWN_CLIPPY + NOXFILE, NOXFILE + OWN_CLIPPY])
def test_a_new_session_gives_way_in_silence(project, noxfile):
    project.write("noxfile.py", "import nox\n" + noxfile)
    done = project.nox("clippy", env={"PYTHONWARNINGS": "error::FutureWarning"})
    assert done.stdout == "my own\n" and "arning" not in done.stderr


def test_a_task_finds_programs_and_variables(app):
    app.configure('[env]\nA = "config"\nB = "config"\nC = "config"\n' + app.tools_table)
    body = """\
session.env["B"] = "session"
session.run("widget")
session.run("sh", "-c", "echo $A $B $C", env={"C": "command"})
session.run("sh", "-c", "exit 3", success_codes=[3])
print(session.run("widget", silent=True).upper(), end="")"""
    task(app, body)
    assert app.nox("task").stdout == "widget 1.0\nconfig session command\nWIDGET 1.0\n"


@pytest.mark.parametrize("silent", ["", ", silent=True"])
def test_a_tasks_failure_is_explained(app, silent):
    message = "app: error while loading shared libraries: libonnxruntime.so.1: "
    message += "cannot open shared object file: No such file or directory"
    app.write("fail.sh", f"echo '{message}' >&2; exit 127")
    task(app, f'session.run("sh", "fail.sh"{silent})\nprint("went on")')
    done = app.nox("task", code=1)
    assert "nox-native recognises this failure" in done.stderr and done.stdout == ""


def test_a_task_gets_the_tools_of_its_features_and_of_its_commands(project, small_protoc):
    project.configure(small_protoc)
    project.crate(more='[dependencies]\nprost-build = { path = "../prost", optional = true }')
    project.write(
        "build.rs",
        'fn main() { println!("cargo:warning={:?}", option_env!("PROTOC_HOME").is_some()) }',
    )
    task(project, 'session.run("protoc")', 'features=["prost-build"]')
    assert project.nox("task").stdout == "ours\n"
    task(project, 'session.run("cargo", "check", "-F", "prost-build")')
    assert ": true" in project.nox("task").stderr
    task(project, "pass", 'features="absent"')
    assert "absent" in project.nox("task", code=1).stderr


def test_a_task_takes_noxs_options(app):
    app.write(
        "noxfile.py",
        "import nox, nox_native\n@nox_native.session(name='task', venv_backend='venv', venv_params=['--without-pip'])\n"
        "@nox.parametrize('word', ['a'])\n"
        "def other(session, word):\n    session.run('python', '-c', f'import sys; print({word!r}, sys.prefix)')\n",
    )
    assert app.nox("task").stdout.startswith(f"a {app.root}/.nox/")
    only_install = run([sys.executable, "-m", "nox", "--install-only"], cwd=app.root)
    assert only_install.stdout == ""


def test_the_projects_variables_reach_commands_shells_and_plain_cargo(app):
    app.configure(
        """[env]
        GREETING = "it's {project} $HOME {x}"
        LEVEL = { default = 2 }
        GONE = false
        PATH = "{project}/scripts"
        """
    )
    greeting = f"it's {app.root} $HOME {{x}}"
    shell = {"GREETING": "stale", "GONE": "here"}
    env = app.env(env=shell)
    assert (env["GREETING"], env["LEVEL"], env["GONE"]) == (greeting, "2", None)
    assert env["PATH"].startswith(f"{app.root}/scripts:/")
    assert "LEVEL" not in app.env(env={"LEVEL": "5"})
    assert app.nox("run", env=shell).stdout == greeting
    opened = app.cli("shell", env={"SHELL": "bash"}, input='printf %s "$GREETING"; exit 4', code=4)
    assert opened.stdout == greeting

    assert "does not get GONE, PATH from [env]" in app.cli("cargo-config").stderr
    assert run(["cargo", "run"], cwd=app.root, env=shell).stdout == greeting
    app.write("nox-native.local.toml", '[env]\nGREETING = "mine"')
    assert app.cli("run").stdout == "mine"


@pytest.mark.skipif(sys.platform != "linux", reason="only there does the locale encode variables")
def test_a_variable_that_the_locale_cannot_encode_is_named_as_the_cause(app):
    app.configure('[env]\nGREETING = "gr\\u00fc\\u00df"')
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for command in (["exec", "--", "true"], ["run"]):
        assert "fix: use a UTF-8 locale" in app.cli(*command, env=ascii_only, code=1).stderr
    assert app.cli("run", env={**ascii_only, "PYTHONUTF8": "1"}).stdout == "gr\u00fc\u00df"


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ('PATH = "bin:$PATH"', "list only the folders to add"),
        ("A = true", "text in quotes"),
        ("A = 1.5", "text in quotes"),
        ('"A B" = "x"', "not a variable's name"),
        ('A = { value = "x" }', "default"),
        ('NOX_NATIVE_HOME = "x"', "belongs to the machine"),
        ('A = "{project}\\tests"', "control character"),
    ],
)
def test_a_variable_that_cannot_work_is_refused(project, line, says):
    project.configure(f"[env]\n{line}")
    assert says in project.cli("env", code=2).stderr


def test_a_variable_of_the_project_can_point_a_crate_at_a_library(project):
    project.crate("pq-sys", folder="pq", main=None, version="0.7.0")
    project.crate(more='[dependencies]\npq-sys = { path = "pq" }')
    project.configure('[env]\nPQ_LIB_DIR = "{project}/lib"')
    assert "your PQ_LIB_DIR" in project.cli("list", "--json").stdout


def test_list_says_when_nothing_is_needed(project):
    project.crate()
    assert project.cli("list").stdout == "this project needs no tools\n"


COMPLETE = {
    "bash": """source done; read -ra COMP_WORDS <<<"$LINE"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _nox_native; printf '%s\\n' "${COMPREPLY[@]}" """,
    "zsh": """compdef() { : }; compadd() { shift; print -l -- ${(M)@:#$words[CURRENT]*} }
        source ./done; words=(${=LINE}); CURRENT=$#words; _nox-native""",
    "fish": "source done; complete --do-complete $LINE",
    "powershell": """Get-Content -Raw done | Invoke-Expression
        (TabExpansion2 $env:LINE $env:LINE.Length).CompletionMatches.CompletionText""",
}


@pytest.mark.parametrize("shell", COMPLETE)
def test_completions(project, shell):
    project.write("done", project.cli("completions", shell).stdout)
    command = [program("pwsh" if shell == "powershell" else shell), "-c", COMPLETE[shell]]
    for line, expected in {
        "nox-native cli": "clippy",
        "nox-native prune --dry": "--dry-run",
    }.items():
        assert run(command, cwd=project.root, env={"LINE": line}).stdout.split() == [expected]
