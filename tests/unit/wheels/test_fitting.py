"""What goes into a wheel, on wheels whose "libraries" are a few bytes."""

import ast
import base64
import csv
import hashlib
import sys
import zipfile
from pathlib import Path

import pytest

from nox_native.wheels import inspection, portable
from nox_native.wheels.portable import contents, fitting, wheel_file

ORT = {
    "label": "ort",
    "bundled": False,
    "requirements": ["ort==1"],
    "folders": [],
    "libraries": [],
    "variables": {},
}
ORT |= {"files": {}, "licenses": {}}
HOOK = b'__import__("_my_app_native").load()\n'
MODULE = b"\x7fELF PyInit_core"


def fitted(tmp_path, files, runtimes=(ORT,)):
    wheel = tmp_path / "My_App-1-py3-none-linux_x86_64.whl"
    with zipfile.ZipFile(wheel, "w") as made:
        info = {
            "My_App-1.dist-info/METADATA": b"Name: x\nVersion: 1\n",
            "My_App-1.dist-info/RECORD": b"",
        }
        for name, data in {**files, **info}.items():
            made.writestr(zipfile.ZipInfo(name, (2001, 2, 3, 4, 5, 6)), data)
    fitting.before_repair(wheel, list(runtimes))
    with zipfile.ZipFile(wheel) as made:
        assert {each.date_time for each in made.infolist()} == {(2001, 2, 3, 4, 5, 6)}
        return {name: made.read(name) for name in made.namelist()}


def test_the_record_covers_every_file(tmp_path):
    files = fitted(tmp_path, {"a/__init__.py": b"", "a/core.so": MODULE, 'a/odd, "name".txt': b"x"})
    *rows, last = csv.reader(files["My_App-1.dist-info/RECORD"].decode().splitlines())
    assert [row[0] for row in (*rows, last)] == list(files)
    for name, digest, size in rows:
        assert (
            base64.urlsafe_b64decode(digest.removeprefix("sha256=") + "=")
            == hashlib.sha256(files[name]).digest()
        )
        assert int(size) == len(files[name])


def test_the_outermost_package_loads_and_a_namespace_stays_one(tmp_path):
    files = fitted(
        tmp_path,
        {"ns/a/__init__.py": b"", "ns/a/b/__init__.py": b"", "ns/a/b/core.abi3.so": MODULE},
    )
    assert (files["ns/a/__init__.py"], files["ns/a/b/__init__.py"]) == (HOOK, b"")
    assert "ns/__init__.py" not in files


def test_a_wheel_with_no_run_time_library_gets_nothing(tmp_path):
    files = fitted(tmp_path, {"a/__init__.py": b"", "a/core.so": MODULE}, runtimes=())
    assert len(files) == 4
    assert files["a/__init__.py"] == b""


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"core.so": MODULE}, "is in no package"),
        ({"a/core.so": MODULE, "a/__init__.py": b"def"}, "is not valid"),
    ],
)
def test_a_module_that_cannot_be_hooked(tmp_path, files, message):
    with pytest.raises(wheel_file.WheelError, match=message):
        fitted(tmp_path, files)


def test_windows_programs_always_get_the_launcher(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    files = fitted(
        tmp_path,
        {"My_App-1.data/scripts/a-b.exe": b"MZ", "My_App-1.data/scripts/own": b"#!python"},
        (),
    )
    assert files["_my_app_native/lib/a-b.exe"] == b"MZ"
    assert b"a-b=_my_app_native.programs:run_0" in files["My_App-1.dist-info/entry_points.txt"]
    assert "My_App-1.data/scripts/own" in files


def test_a_library_that_python_does_not_reach_is_no_module(tmp_path):
    for name, data in {
        "a/core.so": MODULE,
        "a/data/plain.so": b"\x7fELF",
        "a.libs/core.so": MODULE,
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    assert list(contents.extensions(tmp_path, "_a_native")) == ["a.core"]


@pytest.mark.parametrize(
    ("name", "refused"),
    [
        *(
            (each, True)
            for each in ("cudart64_13-0a1b.dll", "libcublasLt-0a1b.so.13", "tensorrt_rtx_1_6.dll")
        ),
        *(
            (each, True)
            for each in ("libcudnn_ops.so.9", "libnvinfer_plugin.so.10", "nvJitLink_130_0.dll")
        ),
        *(
            (each, False)
            for each in (
                "onnxruntime_providers_cuda.dll",
                "libcudarc.so",
                "cuda.abi3.so",
                "cuda_app.so",
            )
        ),
    ],
)
def test_nvidias_libraries_are_known_by_name(tmp_path, name, refused):
    (tmp_path / name).write_bytes(
        b"MZ" if refused or name.startswith(("lib", "onnx")) else b"MZ PyInit_" + name.encode()
    )
    try:
        inspection.check_files(tmp_path, "_a_native")
    except wheel_file.WheelError:
        assert refused
    else:
        assert not refused


def test_what_runs_in_a_container_needs_only_python_3_9():
    for path in Path(portable.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes(), feature_version=(3, 9))):
            if isinstance(node, ast.Import):
                assert {each.name for each in node.names} <= sys.stdlib_module_names
            elif isinstance(node, ast.ImportFrom) and not node.level:
                assert node.module.partition(".")[0] in sys.stdlib_module_names
