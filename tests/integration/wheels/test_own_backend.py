"""A project that setuptools-rust builds is built by that."""

import pytest
from support import run

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_tools")]

PYPROJECT = """
[project]
name = "shapes"
version = "0.1.0"
[build-system]
requires = ["setuptools", "setuptools-rust"]
build-backend = "setuptools.build_meta"
[tool.setuptools]
packages = ["shapes"]
[[tool.setuptools-rust.ext-modules]]
target = "shapes._native"
binding = "NoBinding"
features = ["square"]
"""
LOADS = """
import ctypes, pathlib
native = ctypes.CDLL(str(next(pathlib.Path(__file__).parent.glob("_native*"))))
"""
SIDES = "import shapes; print(shapes.native.sides())"
LIBRARY = """
#[cfg(feature = "square")]
#[no_mangle]
pub extern "C" fn sides() -> i32 { 4 }
"""


@pytest.fixture
def shapes(project, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    project.crate("shapes", '[lib]\ncrate-type = ["cdylib"]\n[features]\nsquare = []', main=None)
    project.write("src/lib.rs", LIBRARY)
    project.write("shapes/__init__.py", LOADS)
    project.write("pyproject.toml", PYPROJECT)
    return project


def test_develop_and_wheel_use_it(shapes, install):
    shapes.cli("develop")
    assert run([shapes.root / ".venv/bin/python", "-c", SIDES], cwd="/").stdout == "4\n"
    shapes.cli("wheel")
    (wheel,) = shapes.root.glob("dist/*manylinux*.whl")
    assert install(wheel).run("python", "-c", SIDES).stdout == "4\n"


def test_what_it_cannot_be_given_is_refused(shapes):
    assert "cannot be given --features" in shapes.cli("wheel", "-F", "square", code=2).stderr
    assert "python -m build" in shapes.cli("sdist", code=2).stderr
    shapes.write("pyproject.toml", PYPROJECT.partition("[[")[0])
    assert "[tool.maturin]" in shapes.cli("wheel", code=2).stderr
