"""What a released nox-native stored, used by this one."""

from pathlib import Path

import pytest
from support import releases
from support.archives import widget

CONFIG = """
[[engine]]
model = "net.onnx"
sm = [89]

[[engine-cache]]
dirs = ["{user-cache}/app"]
watch = ["src/**/*.rs"]

[tools]
protoc = { always = true }
"""


@pytest.fixture(params=["8e38137", "0dba88b"])
def released(request):
    return releases.variables_for(request.param)


@pytest.fixture
def app(project, network, tmp_path):
    """A workspace like rustnn's, with tools from a wheel, from conda and from an archive."""
    project.crate("trtx", "[features]\nv_1_6 = []\n", folder="trtx", main=None, version="0.8.1")
    project.crate("rustnn", '[dependencies]\ntrtx = { path = "trtx", features = ["v_1_6"] }\n')
    project.write("src/converters/conv.rs", "")
    network(project.root / "net.onnx")
    project.write("widget.tar.gz", widget())
    project.configure(CONFIG + 'widget = { path = "widget.tar.gz", bin = "bin" }\n')
    return project


def identities(*roots):
    """What changes if any file is written again, even with the same content."""
    files = [path for root in roots for path in (root, *root.rglob("*")) if path.is_file()]
    # The remembered hashes are no stored format: they may be dropped at any time.
    stored = [path for path in files if path.suffix != ".digests"]
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in stored}


@pytest.mark.slow
def test_everything_that_the_release_stored_is_used_as_it_is(app, released, driver, home):
    driver()
    app.cli("cargo-config", env=released)
    app.nox("engines", env=released)
    app.cli("exec", "true", env=released)
    variables = app.env(env=released)
    tools = app.tools(env=released)
    assert {"protoc", "tensorrt-rtx", "widget"} <= set(tools)
    user_cache = Path.home() / ".cache"
    for cache in ("app", "rustnn/trtx", "rustnn/trtx-jit"):
        (user_cache / cache).mkdir(parents=True, exist_ok=True)
        (user_cache / cache / "engine").write_text("slow to build")
    assert len(list(user_cache.glob("nox-native/engines/*.fingerprint"))) == 3
    before = identities(app.root, home / "tools", user_cache)

    sealed = {"NOX_NATIVE_LOCKED": "1", "NOX_NATIVE_OFFLINE": "1"}
    used = app.cli("exec", "sh", "-c", "protoc --version && widget", env=sealed)
    assert (used.stdout, used.stderr) == ("libprotoc 33.5\nwidget 1.0\n", "")
    assert "net.engine is up to date" in app.nox("engines", env=sealed).stdout
    assert app.cli("setup", env=sealed).stderr.startswith("ready: ")
    app.cli("lock", env=sealed)
    for name, tool in app.tools(env=sealed).items():
        assert tool.items() >= tools.pop(name).items()  # it may gain fields, and loses none
    assert not tools
    overrides = {"CARGO_ENV_PROTOC": "", "CARGO_ENV_PROTOC_INCLUDE": ""}
    assert app.env(env=sealed) == {**variables, **overrides, "CARGO_NET_OFFLINE": "true"}
    assert identities(app.root, home / "tools", user_cache) == before

    # The records are really being read: a change still empties the caches that watch it.
    app.write("src/converters/conv.rs", "// changed")
    assert app.cli("exec", "true", env=sealed).stderr.count("conv.rs changed") == 3
