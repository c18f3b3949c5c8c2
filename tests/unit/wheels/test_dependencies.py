from pathlib import Path

import pytest

from nox_native.base.errors import UsageError
from nox_native.host.platforms import LINUX
from nox_native.plan import matching
from nox_native.project import config
from nox_native.store import folders
from nox_native.wheels import dependencies


def locked(name):
    defaults = config.parse()
    build = matching.every_build_on(LINUX, defaults.require(name, "a test"), defaults)[0]
    return folders.locate(build, build.tested_pin())


def test_the_libraries_are_required_and_the_python_bindings_are_not():
    tool = locked("tensorrt-rtx")
    assert dependencies.pins_of(tool) == [f"tensorrt-rtx-cu13-libs=={tool.version}"]


def test_the_gpu_build_brings_nvidias_wheels():
    first, *others = dependencies.pins_of(locked("onnxruntime-gpu"))
    assert first == "onnxruntime-gpu==1.29.0"
    assert any(each.startswith("nvidia-cudnn") for each in others)


@pytest.mark.parametrize(
    ("tool", "written"),
    [
        ("onnxruntime", "onnxruntime==1.22.0"),
        ("onnxruntime", "ONNXRuntime [x] >= 1.30"),
        ("onnxruntime", "onnxruntime-gpu"),
        ("onnxruntime", "onnxruntime @ https://example.com/a.whl"),
        ("onnxruntime", "onnxruntime<1; python_version > '3'"),
        ("onnxruntime-gpu", "onnxruntime"),
        ("tensorrt-rtx", "tensorrt_rtx_cu12_libs"),
        ("tensorrt-rtx", "tensorrt-rtx<1.4"),
    ],
)
def test_contradictions(tool, written):
    with pytest.raises(UsageError, match="but the lock has"):
        dependencies.check_declared(locked(tool), [written], Path("pyproject.toml"))


@pytest.mark.parametrize(
    ("tool", "written"),
    [
        ("onnxruntime", "onnxruntime>=1.20"),
        ("onnxruntime", "onnxruntime-extensions<1"),
        ("onnxruntime", "onnxruntime<1; python_version < '3'"),
        ("tensorrt-rtx", "tensorrt-rtx-cu13-bindings"),
        ("tensorrt-rtx", "tensorrt-rtx>=1.4"),
    ],
)
def test_agreements(tool, written):
    assert dependencies.check_declared(locked(tool), [written], Path("pyproject.toml")) is None


def test_text_that_is_no_requirement():
    with pytest.raises(UsageError, match="is not a requirement"):
        dependencies.check_declared(locked("onnxruntime"), ["=="], Path("pyproject.toml"))
