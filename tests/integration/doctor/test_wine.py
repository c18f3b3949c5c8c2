"""The doctor on Windows, under Wine, held against what Wine's loader really does."""

import json
import shutil

import pytest
from support import copy_example
from support.wine import windows_path

from nox_native.diagnose.explain.logs import explain_lines

pytestmark = pytest.mark.wine
MAIN = "int dep(void); int main(void) { return dep(); }"
LOADER = """#include <windows.h>
int main(int n, char **names) { if (!LoadLibraryA(names[1])) printf("%s: (os error %d)", names[1], GetLastError()); }"""


def returning(number):
    return f"int dep(void) {{ return {number}; }}"


@pytest.fixture
def doctor(wine):
    def run(*arguments, **options):
        done = wine.cli("doctor", "--json", *arguments, code=None, **options)
        return {
            each["code"]: each["message"]
            for each in json.loads(done.stdout)["findings"]
            if each["severity"] == "error"
        }

    return run


def test_system32_beats_path(wine, cc, doctor):
    good = cc("sdk/shadowed.dll", returning(0))
    program, path = windows_path(cc("bin/app.exe", MAIN, good)), windows_path(good.parent)
    wine.run(program, path=path, code=0)
    assert doctor("--library", program, path=path) == {}
    shutil.copy(cc("old/shadowed.dll", "int other(void) {}"), wine.system32)
    assert wine.run(program, path=path, code=None).returncode != 0
    report = doctor("--library", program, path=path)
    assert sorted(report) == ["library-shadowed", "symbol-missing"]
    assert "system32" in report["library-shadowed"].lower()


def test_a_32_bit_library_earlier_on_path_is_passed_over(wine, cc, lld, doctor, tmp_path):
    good = cc("64/dep.dll", returning(7))
    cc("32/dep.obj", returning(0), "-m32")
    lld("32/dep.obj", "/export:dep", "/safeseh:no", "/out:32/dep.dll")
    program = windows_path(cc("bin/app.exe", MAIN, good))
    narrow, wide = windows_path(tmp_path / "32"), windows_path(tmp_path / "64")
    wine.run(program, path=f"{narrow};{wide}", code=7)
    assert doctor("--library", program, path=f"{narrow};{wide}") == {}
    assert list(doctor("--library", program, path=narrow)) == ["library-wrong-arch"]


@pytest.mark.parametrize(
    ("fault", "code"), [(126, "library-missing"), (1114, "library-init-failed")]
)
def test_load_errors_by_number(fault, code, wine, cc, doctor):
    if fault == 126:
        library = cc(
            "top.dll", "int dep(); int top() { return dep(); }", cc("gone/dep.dll", returning(0))
        )
    else:
        library = cc("top.dll", "int DllMain() { return 0; }")
    output = wine.run(windows_path(cc("load.exe", LOADER)), windows_path(library), code=None).stdout
    assert f"(os error {fault})" in output
    assert [each.code for each in explain_lines([output])] == [code]
    assert list(doctor("--library", windows_path(library), "--load")) == [code]


def test_onnx_runtime_computes_on_windows(wheel, doctor):
    library = windows_path(
        wheel("onnxruntime==1.29.0", "windows") / "onnxruntime/capi/onnxruntime.dll"
    )
    assert doctor("--library", library, "--provider", "cpu") == {}
    lacking = doctor("--library", library, "--provider", "directml")
    assert list(lacking) == ["provider-missing", "cpu-fallback"]


@pytest.mark.long
def test_the_example_on_windows(wine, doctor, tmp_path):
    root = copy_example(tmp_path / "example").root
    wine.cli("setup", cwd=root)
    report = wine.cli("doctor", cwd=root, code=None).stdout
    for evidence in (
        "linked a Rust program",
        "well-known type",
        "ran a convolution",
        "tensorrt_rtx_1_6.dll => ",
    ):
        assert evidence in report
    (root / "target/debug").mkdir(parents=True)
    (root / "target/debug/tensorrt_rtx_1_6.dll").write_text("a stale copy")
    target = {"CARGO_TARGET_DIR": "target"}  # however deep the temporary folder is
    assert "library-shadowed" in doctor(cwd=root, env=target)


@pytest.mark.large
def test_the_cuda_provider_fails_a_direct_load_and_is_not_blamed(wine, cuda_stack, cc, doctor):
    stack = cuda_stack("1.23.2", "windows")
    provider = stack / "onnxruntime/capi/onnxruntime_providers_cuda.dll"
    path = ";".join(map(windows_path, [provider.parent, *stack.glob("nvidia/*/bin")]))
    output = wine.run(
        windows_path(cc("load.exe", LOADER)), windows_path(provider), path=path, code=None
    ).stdout
    (explained,) = explain_lines([output])
    assert "healthy install" in explained.message
    assert doctor("--library", windows_path(provider), "--load", path=path) == {}
    assert sorted(doctor("--library", windows_path(provider), "--provider=cuda", path=path)) == [
        "cpu-fallback",
        "driver-missing",
    ]
