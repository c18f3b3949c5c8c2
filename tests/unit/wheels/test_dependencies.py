from pathlib import Path

import pytest

from nox_native.base.errors import UsageError
from nox_native.base.records import replace
from nox_native.host.platforms import LINUX
from nox_native.model.rules import Reason
from nox_native.plan.resolve import builds_to_lock
from nox_native.project import config
from nox_native.store import locations
from nox_native.wheels import dependencies

FILE = Path("pyproject.toml")


def locked(name, **reason):
    defaults = config.parse()
    need = replace(defaults.need(name, "", LINUX), reasons=(Reason("a crate", **reason),))
    build = builds_to_lock(need, defaults)[0]
    return locations.locate(build, build.tested_pin())


def added(tool, *declared):
    return [str(dependency) for dependency in dependencies.to_add(tool, declared, FILE)]


def test_the_libraries_are_required_and_the_python_bindings_are_not():
    tool = locked("tensorrt-rtx")
    assert added(tool) == [f"tensorrt-rtx-cu13-libs=={tool.version}"]


def test_the_gpu_build_brings_nvidias_wheels_at_any_minor_version():
    first, *others = added(locked("onnxruntime-gpu"))
    assert first == "onnxruntime-gpu==1.29.0" and "nvidia-cudnn-cu13==9.*" in others


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ([], ["onnxruntime>=1.23"]),
        (["onnxruntime>=1.23"], []),
        (["ONNXRuntime >= 1.24, < 1.28"], []),
        (["onnxruntime==1.32.0"], []),
        (["onnxruntime~=1.25"], []),
        (["onnxruntime"], ["onnxruntime>=1.23"]),
        (["onnxruntime>=1.20"], ["onnxruntime>=1.23"]),
        (["onnxruntime>=1.24; python_version > '3'"], ["onnxruntime>=1.23"]),
        (["onnxruntime<1; python_version < '3'"], ["onnxruntime>=1.23"]),
        (["onnxruntime-extensions<1"], ["onnxruntime>=1.23"]),
    ],
)
def test_a_range_that_the_crates_can_use_is_kept(declared, expected):
    assert added(locked("onnxruntime", versions=">=1.23"), *declared) == expected


def test_a_linked_runtime_is_pinned():
    tool = locked("onnxruntime", links="lib/onnxruntime.dll")
    assert added(tool, "onnxruntime>=1.23") == ["onnxruntime==1.29.0"]


@pytest.mark.parametrize(
    ("tool", "written"),
    [
        ("onnxruntime", "onnxruntime==1.19.0"),
        ("onnxruntime", "onnxruntime-gpu"),
        ("onnxruntime", "onnxruntime @ https://example.com/a.whl"),
        ("onnxruntime", "onnxruntime<1; python_version > '3'"),
        ("onnxruntime-gpu", "onnxruntime"),
        ("onnxruntime-gpu", "ONNXRuntime_GPU [x] >= 1.30"),
        ("tensorrt-rtx", "tensorrt_rtx_cu12_libs"),
        ("tensorrt-rtx", "tensorrt-rtx<1.4"),
    ],
)
def test_contradictions(tool, written):
    with pytest.raises(UsageError, match="but the wheel needs"):
        added(locked(tool), written)


@pytest.mark.parametrize("written", ["tensorrt-rtx-cu13-bindings", "tensorrt-rtx>=1.4"])
def test_another_part_of_the_same_build_agrees(written):
    tool = locked("tensorrt-rtx")
    assert added(tool, written) == added(tool)


def test_text_that_is_no_requirement():
    with pytest.raises(UsageError, match="is not a requirement"):
        added(locked("onnxruntime"), "==")
