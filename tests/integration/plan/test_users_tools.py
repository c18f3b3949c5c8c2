"""Tools that projects list: crates, Python programs, and `add`. The packages are real."""

import os
import re
import tomllib

import pytest
from support.archives import widget

ONE_PLATFORM = 'platforms = ["linux-x86_64"]\n'


def locked(project, name):
    tools = tomllib.loads((project.root / "nox-native.lock").read_text())["tool"]
    return [tool for tool in tools if tool["name"] == name]


@pytest.mark.slow
def test_a_crate_is_built_once_at_its_locked_version(project, home):
    project.configure(ONE_PLATFORM + '[tools.echo]\ncargo = "toml-echo"\nversion = "0.3"')
    project.cli("lock")
    assert locked(project, "echo")[0]["version"].startswith("0.3.")

    lock = project.root / "nox-native.lock"
    good = lock.read_text()
    archives = tomllib.loads(good)["archive"]
    (sha256,) = [one["sha256"] for one in archives if one["package"] == "toml-echo"]
    lock.write_text(good.replace(sha256, "0" * 64))
    assert "than the lock" in project.cli("setup", code=1).stderr
    lock.write_text(good)

    assert "building echo" in project.cli("exec", "toml-echo", "--help", code=None).stderr
    again = project.cli("exec", "sh", "-c", "command -v toml-echo", env={"NOX_NATIVE_OFFLINE": 1})
    assert again.stdout.startswith(f"{home}/tools/echo-") and again.stderr == ""


@pytest.mark.slow
@pytest.mark.long
def test_cbindgen_writes_a_header(project, real_tools):
    project.crate(main=None)
    project.write("src/lib.rs", '#[no_mangle]\npub extern "C" fn answer() -> i32 { 42 }')
    project.configure(ONE_PLATFORM + 'hermetic = true\n[tools.cbindgen]\ncargo = "cbindgen"')
    assert "int32_t answer(void);" in project.cli("exec", "cbindgen", "--lang=c").stdout


@pytest.mark.parametrize("source", ["pypi", pytest.param("conda", marks=pytest.mark.slow)])
def test_mkdocs_runs_and_hides_no_python(project, real_tools, source):
    project.configure(ONE_PLATFORM + f'[tools.mkdocs]\n{source} = "mkdocs"')
    project.write("mkdocs.yml", "site_name: it's mine")
    project.write("docs/index.md", "# Hello")
    done = project.cli("exec", "sh", "-c", "mkdocs build -q && command -v python3")
    assert "Hello" in (project.root / "site/index.html").read_text()
    assert not done.stdout.startswith(str(real_tools)) and "warning" not in done.stderr
    if source == "pypi":
        files = locked(project, "mkdocs")[0]["archives"]
        assert {"cp311", "cp313"} <= set(re.findall(r"cp3\d+", " ".join(files)))


def test_a_script_that_waits_for_its_python_runs(project, real_tools):
    project.configure(ONE_PLATFORM + '[tools.jp]\npypi = "jmespath"')
    assert project.cli("exec", "jp.py", "a", input='{"a": 1}').stdout == "1\n"


def test_a_program_that_an_earlier_release_locked_alone_is_named(project, real_tools):
    project.configure(ONE_PLATFORM + '[tools.mkdocs]\npypi = "mkdocs"')
    project.cli("lock")
    lock = project.root / "nox-native.lock"
    lock.write_text(re.sub(r'  "(?!mkdocs-\d).*\.whl",\n', "", lock.read_text()))
    said = project.cli("exec", "true", env={"NOX_NATIVE_LOCKED": 1}).stderr
    assert "run `nox -s lock -- mkdocs`" in said
    project.cli("lock", "mkdocs")
    assert "mkdocs, version" in project.cli("exec", "mkdocs", "--version").stdout


def test_maturin_is_there_for_a_command_that_names_it(project, real_tools):
    project.crate()
    project.configure(ONE_PLATFORM)
    assert project.cli("exec", "sh", "-c", "maturin --version").stdout.startswith("maturin 1.")
    project.cli("exec", "sh", "-c", "! command -v maturin")
    project.write("mine/maturin", "#!/bin/sh\necho mine").chmod(0o755)
    path = f"{project.root}/mine:{os.environ['PATH']}"
    assert project.cli("exec", "maturin", "--version", env={"PATH": path}).stdout == "mine\n"


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("nox-native.toml", f"# mine\r\n{ONE_PLATFORM[:-1]}\r\n[tools]\r\nprotoc = '33' # old\r\n"),
        ("pyproject.toml", f"[tool.nox-native] # mine\n{ONE_PLATFORM}[tool.other]\na = 1\n"),
        ("pyproject.toml", f"[tool] # mine\nnox-native = {{ {ONE_PLATFORM[:-1]} }}"),
        ("pyproject.toml", f"[tool] # mine\nnox-native.{ONE_PLATFORM}"),
        ("pyproject.toml", f"[tool] # mine\nnox-native.{ONE_PLATFORM}nox-native.cuda = 13"),
        (
            "pyproject.toml",
            "[tool.nox-native.env] # mine\n[project]\n[[tool.nox-native.engine-cache]]\ndirs = 'a'",
        ),
    ],
)
def test_add_writes_the_entry_and_locks_it(project, file, text):
    path = project.write(file, text)
    project.cli("add", "protoc", "cmake@4")
    assert "# mine" in path.read_text() and (b"\r\n" in path.read_bytes()) == ("\r" in text)
    tools = project.tools(env={"NOX_NATIVE_LOCKED": 1})
    assert (tools["protoc"]["version"], tools["cmake"]["version"]) == ("33.5", "4.5.1")


def test_add_finds_where_a_name_comes_from(project, real_tools):
    project.configure(ONE_PLATFORM)
    project.cli("add", "cargo-nextest")
    project.cli("add", "--cargo", "cbindgen@0.28")
    assert locked(project, "cargo-nextest")[0]["source"] == "conda"
    assert locked(project, "cbindgen")[0]["version"] == "0.28.0"


def test_a_failed_add_changes_nothing(project, server):
    before = project.configure(server.tool(widget())).read_bytes()
    assert "absent" in project.cli("add", "--pypi", "absent", code=1).stderr
    assert "cannot be 'latest'" in project.cli("add", "protoc@latest", code=2).stderr
    assert (project.root / "nox-native.toml").read_bytes() == before
