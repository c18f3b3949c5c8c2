"""nox-native itself, installed in the ways that users install it."""

import re
import shutil
import sys

import pytest
from support import CACHE, REPOSITORY, copy_example, program, run
from support.docker import run_in

INFERENCE = "ONNX Runtime: [303.0, 348.0, 483.0, 528.0]"


@pytest.fixture
def source(tmp_path):
    """The working tree as a clone of it would be."""
    listed = run(
        [program("git"), "ls-files", "-z", "--cached", "--others", "--exclude-standard"],
        cwd=REPOSITORY,
    ).stdout
    for name in filter(lambda name: (REPOSITORY / name).is_file(), listed.split("\0")):
        (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(REPOSITORY / name, tmp_path / "source" / name)
    return tmp_path / "source"


def readme_commands():
    """The first block of the README: one command runs the example, and one the tests."""
    block = re.search(r"```sh\n(.*?)```", (REPOSITORY / "README.md").read_text(), re.DOTALL)[1]
    return block.splitlines()


@pytest.mark.parametrize("way", ["wheel", pytest.param("git", marks=pytest.mark.long)])
@pytest.mark.slow
def test_it_works_outside_the_checkout(way, source, tmp_path, real_tools):
    if way == "git":
        identity = "-c user.name=test -c user.email=test@example.com"
        run(["sh", "-c", f"git init -q && git add -A && git {identity} commit -qm all"], cwd=source)
        requirement = f"git+{source.as_uri()}"
    else:
        run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, source])
        requirement = next(tmp_path.glob("*.whl"))
    run([sys.executable, "-m", "venv", tmp_path / "venv"])
    run([tmp_path / "venv/bin/pip", "install", "-q", "--no-compile", requirement])
    shutil.rmtree(source)
    nox = [tmp_path / "venv/bin/nox", "-s"]
    options = {
        "cwd": copy_example(tmp_path / "app").root,
        "env": {"CARGO_TARGET_DIR": CACHE / "target"},
    }
    said = run([*nox, "run", "--", "--features", "onnx-runtime,trtx-runtime"], **options).stdout
    assert INFERENCE in said and "1.6.1.120" in said
    assert "test result: ok" in run([*nox, "mock"], **options).stdout


@pytest.mark.docker
def test_the_readme_runs_the_example_with_only_python(source):
    script = "\n".join(
        ["if command -v cargo cc clang protoc; then exit 1; fi", readme_commands()[0]]
    )
    assert (
        INFERENCE
        in run_in("bare", script, mounts={source: "/checkout"}, workdir="/checkout").stdout
    )


@pytest.mark.large
def test_the_readme_passes_the_tests_with_only_python(source):
    _, test = readme_commands()
    said = run_in(
        "bare", test, mounts={source: "/checkout"}, workdir="/checkout", timeout=5400
    ).stdout
    print(said[-3000:])
    assert " passed" in said.splitlines()[-1]
