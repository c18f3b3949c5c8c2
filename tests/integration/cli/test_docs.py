"""The manual's commands run, its configuration parses, and its links lead somewhere."""

import json
import os
import re
import runpy
import shutil
import sys
import tomllib
from pathlib import Path

import jsonschema
import pytest
from support import CACHE, REPOSITORY, Project, copy_example, run

from nox_native.base.toml_files import Table
from nox_native.cli.main import COMMANDS
from nox_native.cli.sessions import SESSIONS
from nox_native.model import recipe_files
from nox_native.model.user_recipes import DEFINITION_KEYS
from nox_native.project import config

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])
CONTRIBUTOR_SESSIONS = re.findall(
    r"@nox.session.*\ndef (\w+)", (REPOSITORY / "noxfile.py").read_text()
)
SCHEMA = json.loads((REPOSITORY / "docs/config.schema.json").read_text())
QUICK_START = (REPOSITORY / "docs/quickstart.md").read_text().split("## Moving a Makefile over")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(text, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


@pytest.mark.slow
def test_the_quick_start_runs(tmp_path, real_tools):
    project = copy_example(tmp_path / "app")
    (project.root / "noxfile.py").unlink()
    env = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "CARGO_TARGET_DIR": CACHE / "target",
    }
    page, _ = QUICK_START
    said = run(["bash", "-euc", "".join(blocks(page, "sh"))], cwd=project.root, env=env).stdout
    assert "test result: ok" in said and "/libonnxruntime.so.1.29.0\n" in said
    project.write("noxfile.py", blocks(page, "python")[0])
    assert "native-build" in run(["nox", "--list"], cwd=project.root, env=env).stdout


@pytest.mark.slow
@pytest.mark.long
def test_the_moved_makefile_runs(tmp_path, real_tools):
    _, page = QUICK_START
    project = Project(shutil.copytree(REPOSITORY / "tests/projects/greeter", tmp_path / "app"))
    project.configure('platforms = ["linux-x86_64"]\n' + blocks(page, "toml")[0])
    project.write("nox-native.local.toml", "[tools]\nrust = { always = true }")  # for LLVM's tools
    project.write("noxfile.py", blocks(page, "python")[0])
    project.write("mkdocs.yml", "site_name: greeter")
    project.write("docs/index.md", "# Greeter")
    project.write("test_it.py", "import greeter\ndef test_it(): assert greeter.greet() == 'hello'")
    env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "VIRTUAL_ENV": None}
    done = run(["bash", "-euc", "".join(blocks(page, "sh"))], cwd=project.root, env=env)

    assert (project.root / "site/index.html").exists()
    assert "1 test run: 1 passed" in done.stderr
    assert re.search(r"(?m)^TOTAL .* 100\.00%", done.stdout)
    assert f"cpu conforms in {project.root}/conformance, on v22." in done.stdout
    assert " 1 passed in " in done.stdout and done.stdout.endswith("hello\n")


@each_page
def test_commands_and_their_flags_exist(page, capsys):
    text = page.read_text()
    used = [(SESSIONS, *found) for found in re.findall(r"\bnox -s ([a-z-]+)([^`\n|]*)", text)]
    used += [
        (COMMANDS, *found)
        for found in re.findall(r"(?m)(?:^|\$ |`|\()nox-native ([a-z-]+)([^`\n|]*)", text)
    ]
    for known, name, rest in used:
        if known is COMMANDS and name not in known and f"`nox-native {name}" not in text:
            continue  # a sentence that starts with the project's name
        if known is SESSIONS and name in (
            *CONTRIBUTOR_SESSIONS,
            *re.findall(r'name="(.*?)"', text),
        ):
            continue
        command = known[name]
        passes_flags_on = ("exec", "mock", "gpu", "fmt", "wheel", "cibuildwheel")
        if command.module != "commands.cargo" and name not in passes_flags_on:
            assert command.call(["--help"]) == 0
            offered = capsys.readouterr().out
            assert all(flag in offered for flag in re.findall(r" (--[a-z-]+)", rest)), (name, rest)


@each_page
def test_configuration_examples_parse(page):
    for block in blocks(page.read_text(), "toml"):
        values = tomllib.loads(block)
        if "needed-by" in values:
            assert recipe_files.parse_recipe("example", Table(values, page)).sources
        elif (
            values := values.get("tool", {}).get("nox-native")
            if {"tool", "project", "build-system"} & set(values)
            else values
        ):
            jsonschema.validate(values, SCHEMA)
            assert config.parse(Table(values, page))


def test_the_schema_has_exactly_the_readers_keys():
    assert runpy.run_path(str(REPOSITORY / "ci/config_schema.py"))["schema"]() == SCHEMA
    tool = SCHEMA["properties"]["tools"]["additionalProperties"]["anyOf"][1]
    assert set(SCHEMA["properties"]) == set(config.KEYS)
    assert set(tool["properties"]) == {*config.TOOL_KEYS, *DEFINITION_KEYS}


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]
