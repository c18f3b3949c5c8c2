"""Tools share search paths with each other and the user; projects share nothing."""

import json
import os
import sys

import pytest
from support import Project, program, run
from support.archives import widget

DUMP = [sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))"]
ACTIVATE = {
    "bash": ("-c", 'eval "$($PYTHON -m nox_native env --shell bash)"'),
    "zsh": ("-fc", 'eval "$($PYTHON -m nox_native env --shell zsh)"'),
    "fish": ("-Nc", "$PYTHON -m nox_native env --shell fish | source"),
    "pwsh": ("-c", "& $env:PYTHON -m nox_native env --shell pwsh | Invoke-Expression"),
}


def tool(server, name, variables):
    more = f'lib = ["share"]\nenv = {{ {variables} }}'
    return server.tool(widget(name, padding=1), name, f"{name}.tgz", more=more)


def names(search_path):
    return [
        folder.partition("/tools/")[2].partition("-")[0] or folder
        for folder in search_path.split(":")
    ]


@pytest.mark.parametrize("name", ["PKG_CONFIG_PATH", "CMAKE_PREFIX_PATH", "PERL5LIB"])
def test_tools_and_the_user_add_up(project, server, name):
    project.configure(
        tool(server, "one", f'{name} = "{{root}}/a:{{root}}/b"')
        + tool(server, "two", f'{name} = "{{root}}"')
    )
    assert names(project.env(env={name: "/mine"})[name]) == ["one", "one", "two", "/mine"]


def test_plain_cargo_and_its_own_config_keep_their_values(project, server):
    project.crate(main='fn main() { print!("{}", std::env::var("CPATH").unwrap()) }')
    project.configure(tool(server, "one", 'CPATH = "{root}"'))
    assert "this shell sets CPATH" in project.cli("cargo-config", env={"CPATH": "/mine"}).stderr
    for inherited, expected in ((None, ["one"]), ("/mine", ["/mine"])):
        said = run(["cargo", "run", "-q"], cwd=project.root, env={"CPATH": inherited}).stdout
        assert names(said) == expected
    project.write(".cargo/config.toml", '[env]\nCPATH = { value = "include", relative = true }')
    assert names(project.nox("run").stdout) == ["one", str(project.root / "include")]


@pytest.fixture
def two_projects(tmp_path, server):
    first, second = Project(tmp_path / "a"), Project(tmp_path / "b")
    variables = (
        'ONE_HOME = "{root}", MODE = "a", GONE = false, PERL5LIB = "{root}", CPATH = "{root}"'
    )
    first.configure(tool(server, "one", variables))
    second.configure(server.tool(widget(), more='env = { PERL5LIB = "{root}" }'))
    return first, second


USERS = {"MODE": "mine", "GONE": "mine", "PERL5LIB": "/x:/y", "CPATH": "/x:/y"}


def check_only_the_second_is_active(seen):
    assert [name for name, value in seen.items() if "tools/one-" in value] == []
    assert [seen[name] for name in ("MODE", "GONE", "CPATH")] == ["mine", "mine", "/x:/y"]
    assert names(seen["PERL5LIB"]) == ["widget", "/x", "/y"]
    assert names(seen["PATH"])[0] == "widget" and os.environ["PATH"] in seen["PATH"]


@pytest.mark.parametrize("shell", ACTIVATE)
def test_activating_a_project_ends_the_one_before(two_projects, shell):
    flag, activate = ACTIVATE[shell]
    script = f"cd a; {activate}; cd ../b; {activate}; {activate}; sh -c '$PYTHON dump.py'"
    two_projects[1].write("dump.py", DUMP[2])
    env = {**USERS, "PYTHON": sys.executable, "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    done = run([program(shell), flag, script], cwd=two_projects[0].root.parent, env=env)
    check_only_the_second_is_active(json.loads(done.stdout))


def test_so_does_a_command_inside_another_projects(two_projects):
    inner = ["env", "-C", "../b", sys.executable, "-m", "nox_native", "exec", *DUMP]
    check_only_the_second_is_active(
        json.loads(two_projects[0].cli("exec", *inner, env=USERS).stdout)
    )


def test_variables_from_json_lose_the_other_projects_tools(two_projects):
    first, second = two_projects
    said = second.cli("exec", *DUMP, env=first.env(env=USERS)).stdout
    assert "tools/one-" not in said and json.loads(said)["CPATH"] == "/x:/y"


def test_a_users_variable_may_lead_into_this_projects_libraries(app):
    lib = app.env()["LIBRARY_PATH"].split(":")[0]
    mine = {"MY_DATA": f"{lib}/data", "PKG_CONFIG_PATH": f"{lib}/more"}
    seen = json.loads(app.cli("exec", *DUMP, env=mine).stdout)
    assert seen["MY_DATA"] == mine["MY_DATA"]
    assert seen["PKG_CONFIG_PATH"].endswith(":" + mine["PKG_CONFIG_PATH"])
