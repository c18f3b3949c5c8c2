"""The build backend, `develop` and `sdist`, on real crates and with real front ends."""

import email
import shutil
import sys
import tarfile
import zipfile

import pytest
from support import CACHE, REPOSITORY, Project, copy_example, run
from support.docker import run_in

NUMBERS = "[303.0, 348.0, 483.0, 528.0]"
CONVOLVE = "import inference; print(inference.convolve(list(range(16))))"
BACKEND = '[build-system]\nrequires = []\nbuild-backend = "nox_native.backend"\n'
SHARED_TARGET = {"CARGO_TARGET_DIR": CACHE / "target", "VIRTUAL_ENV": None}
ORT = 'ort = { version = "=2.0.0-rc.15", default-features = false, features = ["std", "load-dynamic", "api-23"] }'


def use_our_backend(project, requirement="nox-native"):
    text = (project.root / "pyproject.toml").read_text()
    text = text.replace('["maturin>=1.9.4,<2"]', f'["{requirement}"]')
    project.write("pyproject.toml", text.replace('"maturin"', '"nox_native.backend"'))


def call_hook(folder, name, out, **options):
    out.mkdir(exist_ok=True)
    code = f"import sys, nox_native.backend as b; print(b.{name}(sys.argv[1], {{'build-args': '--profile dev'}}))"
    done = run([sys.executable, "-c", code, out], cwd=folder, env=SHARED_TARGET, **options)
    return out / done.stdout.splitlines()[-1] if done.returncode == 0 else done.stderr


@pytest.fixture
def greeter(tmp_path, real_tools):
    """An extension inside a Python package, which opens ONNX Runtime."""
    project = Project(shutil.copytree(REPOSITORY / "tests/projects/greeter", tmp_path / "my app"))
    manifest = (project.root / "Cargo.toml").read_text()
    project.write("Cargo.toml", manifest.replace("[dependencies]", f"[dependencies]\n{ORT}"))
    source = (project.root / "src/lib.rs").read_text()
    project.write("src/lib.rs", source.replace("crate::greeting()", "ort::info()"))
    project.configure('platforms = ["linux-x86_64"]')
    use_our_backend(project)
    return project


def greet(venv):
    return run(["env", "-i", venv / "bin/python", "-c", "import greeter; print(greeter.greet())"])


@pytest.mark.slow
def test_develop_needs_no_variable_and_leaves_the_source_alone(greeter):
    init = greeter.root / "python/greeter/__init__.py"
    before = init.read_bytes()
    said = greeter.nox("develop", env=SHARED_TARGET).stderr
    assert "adding the dependency onnxruntime>=1.23" in said and init.read_bytes() == before
    venv = greeter.root / ".venv"
    assert "ORT Build Info" in greet(venv).stdout

    shutil.rmtree(next(venv.glob("lib/*/site-packages/onnxruntime")))  # as after `uv sync`
    assert "ORT Build Info" in greet(venv).stdout
    assert '"editable": true' in next(venv.glob("lib/*/*/greeter-*/direct_url.json")).read_text()


@pytest.mark.slow
def test_the_hooks_agree_and_the_wheel_takes_any_release_in_its_range(greeter, tmp_path):
    text = (greeter.root / "pyproject.toml").read_text()
    declared = 'dependencies = ["onnxruntime>=1.20"]\n[tool.maturin]'
    greeter.write("pyproject.toml", text.replace("[tool.maturin]", declared))
    info = call_hook(greeter.root, "prepare_metadata_for_build_wheel", tmp_path / "metadata")
    wheel = call_hook(greeter.root, "build_wheel", tmp_path / "wheel")
    assert not (greeter.root / "nox-native.lock").exists()
    with zipfile.ZipFile(wheel) as archive:
        metadata = archive.read(f"{info.name}/METADATA")
    assert metadata == (info / "METADATA").read_bytes()
    requirements = email.message_from_bytes(metadata).get_all("Requires-Dist")
    assert sorted(requirements) == ["onnxruntime>=1.20", "onnxruntime>=1.23"]

    run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"])
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "venv/bin/python", "install"]
    builds = set()
    for version in ("1.23.2", "1.29.0"):
        run([*pip, "--no-deps", wheel, f"onnxruntime=={version}"])
        builds.add(greet(tmp_path / "venv").stdout)
    assert len(builds) == 2


def test_the_sdist_of_a_workspace_member_holds_the_lock_and_the_config(project, real_tools):
    project.write("Cargo.toml", '[workspace]\nmembers = ["cli", "core"]\nresolver = "2"')
    project.crate("shared", folder="core", main=None)
    project.crate("tool", folder="cli", more='[dependencies]\nshared = { path = "../core" }')
    project.write("cli/src/main.rs", 'fn main() { print!(env!("GREETING")) }')
    project.write("cli/pyproject.toml", BACKEND + '[project]\nname = "tool"\nversion = "1"')
    project.configure('platforms = ["linux-x86_64"]\n[env]\nGREETING = "hello"')
    project.nox("sdist", "--profile", "dev")

    with tarfile.open(project.root / "dist/tool-1.tar.gz") as archive:
        lock = archive.extractfile("tool-1/nox-native.lock").read()
        assert b"Dynamic: Requires-Dist" in archive.extractfile("tool-1/PKG-INFO").read()
    assert lock == (project.root / "nox-native.lock").read_bytes()

    project.write("cli/src/main.rs", 'fn main() { print!(include_str!("../../outside.txt")) }')
    project.write("outside.txt", "not shipped")
    shutil.rmtree(project.root / "dist")
    assert "failed verification" in project.nox("sdist", "--profile", "dev", code=1).stderr
    assert not (project.root / "dist").exists()


def test_a_program_is_developed_and_built_from_among_others(project, real_tools, tmp_path):
    project.crate("other", folder="other")
    workspace = '[workspace]\ndefault-members = [".", "other"]\nmembers = ["other"]'
    project.crate("tool", more=workspace, main='fn main() { print!("ran") }')
    project.nox("develop", "-p", "tool", env=SHARED_TARGET)
    assert run([project.root / ".venv/bin/tool"]).stdout == "ran"

    project.write("pyproject.toml", BACKEND + '[project]\nname = "tool"\nversion = "1"')
    info = call_hook(project.root, "prepare_metadata_for_build_wheel", tmp_path / "metadata")
    assert b"Name: tool" in (info / "METADATA").read_bytes()


def test_a_hooks_error_is_a_message(project, tmp_path):
    project.crate()
    project.write("pyproject.toml", "[tool.nox-native]\nfeatuers = []")
    assert "did you mean `features`" in call_hook(project.root, "build_wheel", tmp_path, code=2)


def test_a_folder_that_a_hook_cannot_write_to_is_a_message(project, real_tools, tmp_path):
    project.crate("tool")
    project.write("pyproject.toml", BACKEND + '[project]\nname = "tool"\nversion = "1"')
    (tmp_path / "out").mkdir()
    (tmp_path / "out/tool-1.dist-info").write_text("a file is in the way")
    said = call_hook(project.root, "prepare_metadata_for_build_wheel", tmp_path / "out", code=1)
    assert "fix: check that path" in said
    assert "Traceback" not in said


ROUTES = {
    "pip": "env/bin/pip install .",
    "editable": "env/bin/pip install -e .",
    "uv": "/front/bin/uv sync && ln -s .venv env",
    "build": "/front/bin/python -m build && env/bin/pip install dist/*.whl",
    "sdist": "/front/bin/nox -s sdist -- --profile dev && env/bin/pip install dist/*.tar.gz",
    "develop": ". env/bin/activate && /front/bin/nox -s develop",
}


@pytest.fixture(scope="module")
def our_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ours")
    run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, REPOSITORY])
    return next(folder.glob("*.whl"))


@pytest.mark.docker
@pytest.mark.long
@pytest.mark.parametrize("route", ROUTES)
def test_the_example_installs_with_only_python(route, tmp_path, our_wheel):
    checkout = copy_example(tmp_path / "app")
    use_our_backend(checkout, f"nox-native @ file:///ours/{our_wheel.name}")
    text = (checkout.root / "pyproject.toml").read_text()
    checkout.write("pyproject.toml", text.replace('["python"]', '["python", "onnx-runtime"]'))
    checkout.write(".gitignore", "env\ndist\n")
    script = f"""
    if command -v cargo cc clang protoc maturin; then exit 1; fi
    python3 -m venv /front && /front/bin/pip install -q build uv /ours/*.whl
    {"" if route == "uv" else "python3 -m venv env"}
    {ROUTES[route]}
    cd / && env -i /app/env/bin/python -c '{CONVOLVE}'
    """
    kept = CACHE / "backend"  # only to save time
    mounts = {checkout.root: "/app", our_wheel.parent: "/ours:ro", kept: "/kept"}
    env = {
        "NOX_NATIVE_HOME": "/kept/home",
        "CARGO_HOME": "/kept/cargo",
        "CARGO_TARGET_DIR": "/kept/target",
    }
    said = run_in("bare", script, mounts=mounts, env=env, workdir="/app").stdout
    assert said.splitlines()[-1] == NUMBERS
    assert (checkout.root / "nox-native.lock").exists() == (route in ("sdist", "develop"))


@pytest.mark.slow
def test_an_sdist_holds_no_earlier_distribution(project, real_tools, tmp_path):
    project.crate("my-app")
    project.write("pyproject.toml", BACKEND + '[project]\nname = "my-app"\nversion = "0.1.0"')
    earlier = ["dist/my_app-0.1.0.tar.gz", "dist/other-1-py3-none-any.whl"]
    earlier.append("wheelhouse/my_app-0.0.9-py3-none-linux_x86_64.whl")
    data = ["tests/sample-1-py3-none-any.whl", "web/dist/index.js", "data/my_app-words.tar.gz"]
    for name in (*earlier, *data):
        project.write(name, "")
    with tarfile.open(call_hook(project.root, "build_sdist", tmp_path / "out")) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert names.isdisjoint(earlier) and names.issuperset(data)
