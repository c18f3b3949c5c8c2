"""Windows files, built with mingw-w64 and scanned from Linux. test_wine.py holds the same rules against a loader."""

import shutil
import subprocess

import pefile
import pytest
import support

from nox_native.base.errors import UsageError
from nox_native.cli.commands.doctor import main as doctor

DEP = "int dep(void) { return 0; }"
MAIN = "int dep(void); int main(void) { return dep(); }"


@pytest.fixture
def app(cc):
    return cc("bin/app.exe", MAIN, cc("good/dep.dll", DEP))


@pytest.fixture
def version(tmp_path):
    """An object file that holds a version resource."""

    def build(text):
        output = tmp_path / f"{text}.o"
        script = f"1 VERSIONINFO\nFILEVERSION {text.replace('.', ',')},0,0\nBEGIN\nEND\n"
        subprocess.run(
            [support.program("x86_64-w64-mingw32-windres"), "-o", output],
            input=script.encode(),
            check=True,
        )
        return output

    return build


def test_only_the_real_dependency_is_missing(app, diagnose):
    (found,) = diagnose("--library", app).findings
    assert found["code"] == "library-missing"
    assert "dep.dll" in found["message"]


def test_names_ignore_case(app, diagnose, tmp_path):
    shutil.copy(tmp_path / "good/dep.dll", app.with_name("DEP.DLL"))
    assert diagnose("--library", app).findings == []


def test_the_tree_shows_what_is_missing_further_down(cc, capsys):
    program = cc(
        "app.exe",
        MAIN,
        cc("dep.dll", "int far(); int dep() { return far(); }", cc("x/far.dll", "int far() {}")),
    )
    assert doctor(["--library", str(program)]) == 1
    assert (
        f"`-- dep.dll => {program.parent}/dep.dll [beside]\n    `-- far.dll NOT FOUND"
        in capsys.readouterr().out
    )


def test_api_sets_and_known_dlls_are_never_files(cc, diagnose):
    program = cc("app.exe", MAIN, cc("x/api-ms-win-core-new-l1-1-0.dll", DEP))
    program.with_name("kernel32.dll").write_text("ignored by Windows")
    assert diagnose("--library", program).findings == []


def test_a_copy_beside_the_program_wins_and_lacks_a_symbol(app, cc, diagnose, tmp_path):
    cc("bin/dep.dll", "int other(void) {}")
    report = diagnose("--library", app, "--search", tmp_path / "good")
    assert report.codes() == ["library-shadowed", "symbol-missing"]
    assert "needs dep from dep.dll" in report.text("symbol-missing")


def test_system32_beats_the_path(cc, version, diagnose, tmp_path):
    new = cc("sdk/onnxruntime.dll", DEP, version("1.29"))
    cc("c/windows/system32/onnxruntime.dll", DEP, version("1.17"))
    report = diagnose(
        "--library", cc("bin/app.exe", MAIN, new), "--search", new.parent, "--root", tmp_path / "c"
    )
    assert report.codes() == ["library-shadowed"]
    assert all(
        each in report.text("library-shadowed")
        for each in ("(1.17)", "(1.29)", "never beats System32")
    )


def test_a_32_bit_library(app, cc, lld, diagnose):
    cc("dep.obj", DEP, "-m32")
    lld("dep.obj", "/export:dep", "/safeseh:no", "/out:bin/dep.dll")
    assert diagnose("--library", app).codes() == ["library-wrong-arch"]


def test_a_missing_delay_load_is_a_warning(cc, lld, diagnose, tmp_path):
    cc("dep.obj", DEP)
    cc("top.obj", "int dep(); void __delayLoadHelper2() {} int top() { return dep(); }")
    lld("dep.obj", "/export:dep", "/out:dep.dll")
    lld("top.obj", "dep.lib", "/export:top", "/delayload:dep.dll", "/out:top.dll")
    assert diagnose("--library", tmp_path / "top.dll").findings == []
    (tmp_path / "dep.dll").unlink()
    report = diagnose("--library", tmp_path / "top.dll")
    assert report.codes() == []
    assert "delay-loads dep.dll" in report.text("library-missing")


def test_the_visual_cpp_runtime(cc, version, diagnose, tmp_path):
    lock = "int _Mtx_lock(void) { return 0; }"
    program = cc(
        "bin/app.exe",
        "int main(void) { return _Mtx_lock(); }",
        cc("new/msvcp140.dll", lock, version("14.44")),
    )
    with pefile.PE(program) as pe:  # as Microsoft's linker would have stamped it
        pe.OPTIONAL_HEADER.MajorLinkerVersion, pe.OPTIONAL_HEADER.MinorLinkerVersion = 14, 44
        stamped = pe.write()
    program.write_bytes(stamped)
    assert diagnose("--library", program).codes("info") == ["cxx-runtime-needed"]
    assert diagnose("--library", program, "--search", tmp_path / "new").findings == []
    (tmp_path / "bare/Windows").mkdir(parents=True)
    assert "Redistributable" in diagnose("--library", program, "--root", tmp_path / "bare").text(
        "library-missing"
    )
    cc("bin/msvcp140.dll", lock, version("14.29"))
    assert diagnose("--library", program).codes() == ["cxx-runtime-too-old"]


def test_parts_of_two_cudnn_releases(cc, version, diagnose):
    cc("cudnn_ops_infer64_8.dll", DEP, version("8.9"))
    cc("cudnn_cnn_infer64_8.dll", DEP, version("8.2"))
    program = cc("app.exe", MAIN, cc("cudnn64_8.dll", DEP, version("8.9")))
    assert diagnose("--library", program).codes() == ["cudnn-mismatch"]


def test_a_foreign_file_is_not_run(app, diagnose):
    with pytest.raises(UsageError, match="cannot be run here"):
        diagnose("--library", app, "--load")
