from pathlib import Path

import pytest

from nox_native.base.errors import UsageError
from nox_native.host.platforms import LINUX
from nox_native.model import lockfile
from nox_native.plan import matching as needs
from nox_native.plan import pinning as locking
from nox_native.project import config
from nox_native.store import folders as store
from nox_native.wheels import dependencies as requirements


def locked(name):
    defaults = config.parse()
    want = locking.wants_on(LINUX, needs.requested(defaults, name, "a test"), defaults)[0]
    return store.locate(Path("home"), want, lockfile.tested_pin(want))


def test_the_libraries_are_required_and_the_python_bindings_are_not():
    tool = locked("tensorrt-rtx")
    assert requirements.of(tool) == [f"tensorrt-rtx-cu13-libs=={tool.version}"]


def test_the_gpu_build_brings_nvidias_wheels():
    first, *others = requirements.of(locked("onnxruntime-gpu"))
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
        requirements.check(locked(tool), [written], Path("pyproject.toml"))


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
    assert requirements.check(locked(tool), [written], Path("pyproject.toml")) is None


def test_text_that_is_no_requirement():
    with pytest.raises(UsageError, match="is not a requirement"):
        requirements.check(locked("onnxruntime"), ["=="], Path("pyproject.toml"))
