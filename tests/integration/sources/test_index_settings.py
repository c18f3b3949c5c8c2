"""pip's and uv's settings decide which index is asked. `public` stands for the default one."""

import base64
import os
import sys

import pytest
from support import CACHE
from support.archives import script
from support.server import Server

UV_INDEX = '[[index]]\nname = "company"\nurl = "{private}"\n'


def gizmo(server, version):
    server.wheel("gizmo", version, {f"gizmo-{version}.data/scripts/gizmo": script(version)})


def python_program(server, name, version, metadata="", **options):
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": f"VERSION = '{version}'\ndef main(): print(VERSION)",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
    }
    server.wheel(name, version, files, **options)


def asked_for(server, name):
    return any(name in path for _, path, _ in server.requests)


@pytest.fixture
def private():
    with Server() as running:
        gizmo(running, "1")
        yield running


@pytest.fixture
def public(server, project, monkeypatch):
    gizmo(server, "99")
    project.configure('platforms = ["linux-x86_64"]\n[tools.gizmo]\npypi = "gizmo"')
    for name in list(os.environ):
        if name.startswith(("PIP_", "UV_", "NOX_NATIVE_PYPI")):
            monkeypatch.delenv(name)
    pip_conf = project.write("../pip.conf", f"[global]\nindex-url = {server.url}/simple")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(pip_conf))
    return server


def version_under(project, private, files, env):
    address = f"{private.url}/simple"
    for name, text in files.items():
        project.write(name, text.replace("{private}", address))
    env = {name: value.replace("{private}", address) for name, value in env.items()}
    folder = project.write("deep/er/file", "").parent
    return project.cli("exec", "gizmo", cwd=folder, env=env).stdout.strip()


@pytest.mark.parametrize(
    ("files", "env"),
    [
        ({}, {"UV_INDEX": "{private}"}),
        ({}, {"UV_INDEX": "company={private}"}),
        ({}, {"UV_EXTRA_INDEX_URL": "{private}"}),
        ({}, {"UV_DEFAULT_INDEX": "company={private}"}),
        ({"uv.toml": UV_INDEX}, {}),
        ({"uv.toml": UV_INDEX + "explicit = true"}, {"UV_INDEX": "company"}),
        ({"uv.toml": 'index-url = "{private}"'}, {}),
        ({"uv.toml": '[pip]\nextra-index-url = ["{private}"]'}, {}),
        ({"pyproject.toml": '[[tool.uv.index]]\nurl = "{private}"\ndefault = true'}, {}),
        (
            {
                "pyproject.toml": UV_INDEX.replace("index", "tool.uv.index")
                + 'explicit = true\n[tool.uv.sources]\nGizmo = { index = "company" }'
            },
            {},
        ),
    ],
)
def test_a_private_name_never_reaches_the_public_index(project, public, private, files, env):
    assert version_under(project, private, files, env) == "1"
    assert not asked_for(public, "gizmo")


@pytest.mark.parametrize(
    ("files", "env"),
    [
        ({"uv.toml": UV_INDEX + "explicit = true"}, {}),
        ({"uv.toml": UV_INDEX}, {"UV_NO_CONFIG": "1"}),
        ({"uv.toml": UV_INDEX}, {"UV_INDEX_STRATEGY": "unsafe-best-match"}),
        ({}, {"PIP_EXTRA_INDEX_URL": "{private}"}),
    ],
)
def test_the_public_index_serves_where_uv_or_pip_would_let_it(project, public, private, files, env):
    assert version_under(project, private, files, env) == "99"


def test_a_refusal_stops_the_search_unless_it_is_to_be_ignored(project, public, private):
    private.authorization = "Basic " + base64.b64encode(b"me:hunter@2").decode()
    uv_toml = UV_INDEX.replace("{private}", f"{private.url}/simple")
    project.write("uv.toml", uv_toml)
    assert "401" in project.cli("lock", code=1).stderr and not asked_for(public, "gizmo")

    login = {"UV_INDEX_COMPANY_USERNAME": "me", "UV_INDEX_COMPANY_PASSWORD": "hunter@2"}
    assert project.cli("exec", "gizmo", env=login).stdout == "1\n"
    project.write("uv.toml", uv_toml + "ignore-error-codes = [401]")
    assert "+ gizmo 99" in project.cli("lock", "gizmo").stderr


def test_a_broken_uv_file_is_not_taken_for_an_empty_one(project, public):
    project.write("uv.toml", "[[index]\n")
    assert "uv.toml is not valid TOML" in project.cli("lock", code=2).stderr
    assert not asked_for(public, "gizmo")


@pytest.mark.parametrize(
    ("files", "env", "setting"),
    [
        ({}, {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "../../wheels"}, "pip's `no-index`"),
        ({"uv.toml": 'no-index = true\nfind-links = ["wheels"]'}, {}, "`no-index` in"),
    ],
)
def test_no_index_leaves_only_the_folder(project, public, private, files, env, setting):
    for name, text in files.items():
        project.write(name, text)
    assert setting in project.cli("setup", env=env, code=1).stderr
    wheel = "gizmo-1-py3-none-any.whl"
    project.write(f"wheels/{wheel}", private.files[f"/files/{wheel}"])
    assert version_under(project, private, files, env) == "1"
    assert not asked_for(public, "gizmo")


@pytest.mark.slow
@pytest.mark.parametrize("flat", [False, True])
def test_dependencies_come_from_the_same_indexes(project, real_tools, request, private, flat):
    project.configure("[tools]\nuv = { always = true }")
    uv = project.cli("exec", "sh", "-c", "command -v uv").stdout.strip()
    assert uv.startswith(str(CACHE))
    public = request.getfixturevalue("public")
    python_program(private, "tool", "1", "Requires-Dist: part\n")
    python_program(private, "part", "1", "Requires-Dist: common\n")
    python_program(public, "part", "99")
    python_program(public, "common", "2")
    project.configure(
        f'platforms = ["linux-x86_64"]\n[tools]\ntool = {{ pypi = "tool" }}\nuv = {{ path = "{uv}" }}'
    )
    private.authorization = "Basic " + base64.b64encode(b"me:secret").decode()
    address = private.url.replace("://", "://me:secret@") + "/simple"
    if flat:
        for path, content in private.files.items():
            project.write(f"wheels/{path.rpartition('/')[2] or 'other'}", content)
    uv_toml = UV_INDEX.replace("{private}", "wheels" if flat else address)
    project.write("uv.toml", uv_toml + ('format = "flat"' if flat else ""))
    project.cli("lock")
    lock = (project.root / "nox-native.lock").read_text()
    assert "part-1-" in lock and "common-2-" in lock
    assert not asked_for(public, "part") and not asked_for(public, "tool")


@pytest.mark.parametrize("stated_by_index", [True, False])
def test_a_python_program_must_suit_the_python(project, server, stated_by_index):
    for version, python in (("1", ">=3.8"), ("2", "<3"), ("3", ">=3.99")):
        attributes = f'data-requires-python="{python}"' if stated_by_index else ""
        python_program(server, "tool", version, f"Requires-Python: {python}", attributes=attributes)
    project.configure('[tools.tool]\npypi = "tool"')
    assert project.cli("exec", "tool").stdout == "1\n"

    project.configure('[tools.tool]\npypi = "tool"\nversion = "3"')
    said = project.cli("exec", "tool", code=1).stderr
    assert f"requires Python >=3.99, and this is Python 3.{sys.version_info.minor}" in said


def test_a_wheel_that_only_carries_a_program_suits_any_python(project, server):
    files = {"gizmo-1.data/scripts/gizmo": script("1")}
    server.wheel("gizmo", "1", files, attributes='data-requires-python="&gt;=3.99"')
    project.configure('[tools.gizmo]\npypi = "gizmo"')
    assert project.cli("exec", "gizmo").stdout == "1\n"
