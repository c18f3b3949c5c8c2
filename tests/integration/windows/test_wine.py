"""Windows' own CPython, Rust and DLLs under Wine. docs/windows.md says where Wine differs from Windows."""

import json
import random
import re
import shutil
import sys
import zipfile

import pytest
from support import NEW_LAYOUT, REPOSITORY, Project, run
from support.archives import tar
from support.wine import windows_path

pytestmark = pytest.mark.wine

# The variables that choose each, and the folder that a test's program is then in.
LAYOUTS = {
    "old": (dict.fromkeys(NEW_LAYOUT), r"target\\debug\\deps"),
    "new": (NEW_LAYOUT, r"target\\debug\\build\\probe\\\w+\\\w+"),
    "moved": (
        {**NEW_LAYOUT, "CARGO_BUILD_BUILD_DIR": "moved"},
        r"moved\\debug\\build\\probe\\\w+\\\w+",
    ),
}
PROLOGUE = """
import ctypes, json, os, pathlib, shutil, subprocess, sys
def ours(*arguments, module="nox_native"):
    done = subprocess.run([sys.executable, "-m", module, *arguments], capture_output=True, stdin=subprocess.DEVNULL)
    return (done.stdout + done.stderr).decode("cp1252", "replace")
def our_variables(*flags):
    return json.loads(subprocess.check_output([sys.executable, "-m", "nox_native", "env", "--json", *flags]))["env"]
"""


def python(wine, folder, script, **options):
    """One Wine session for several steps. The script leaves its findings in `seen`."""
    (folder / "driver.py").write_text(f"{PROLOGUE}\n{script}\nprint(json.dumps(seen))")
    return json.loads(wine.run("python", "driver.py", cwd=folder, **options).stdout)


@pytest.fixture(scope="module")
def probe(wine, tmp_path_factory):
    """A project in a folder with a space and an accent, set up, with stale DLLs in System32."""
    scratch = tmp_path_factory.mktemp("w")
    project = Project(shutil.copytree(REPOSITORY / "tests/projects/windows", scratch / "Zoë Doe"))
    old = [
        "onnxruntime==1.20.1",
        "--platform=win_amd64",
        "--python-version=3.12",
        "--no-deps",
        "-d",
        scratch,
    ]
    run([sys.executable, "-m", "pip", "download", "-q", *old])
    with zipfile.ZipFile(next(scratch.glob("*.whl"))) as wheel:
        (wine.system32 / "onnxruntime.dll").write_bytes(
            wheel.read("onnxruntime/capi/onnxruntime.dll")
        )
    shutil.copy(wine.prefix / "drive_c/Python/vcruntime140.dll", wine.system32 / "DirectML.dll")
    project.checklist = wine.nox("setup-windows", cwd=project.root).stdout
    yield project
    wine.cli("setup-windows", "--undo", cwd=project.root)
    (wine.system32 / "onnxruntime.dll").unlink()
    (wine.system32 / "DirectML.dll").unlink()


def test_settings_are_changed_recorded_and_undone_with_no_project(wine, tmp_path):
    script = r"""
import winreg
KEY = r"SYSTEM\CurrentControlSet\Control\FileSystem"
def step(*flags):
    said = ours("setup-windows", *flags)
    try:
        value = winreg.QueryValueEx(winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, KEY), "LongPathsEnabled")[0]
    except OSError:
        value = None
    line = next(line for line in said.splitlines() if "LongPathsEnabled" in line)
    return line[:12].strip(), value, os.path.exists(os.environ["NOX_NATIVE_HOME"] + r"\undo.json")
seen = [step("--dry-run"), step(), step(), step("--undo")]

def permit(rights):
    descriptor = ctypes.c_void_p()
    api = ctypes.windll.advapi32
    parse = api.ConvertStringSecurityDescriptorToSecurityDescriptorW
    parse(f"D:P(A;;{rights};;;WD)", 1, ctypes.byref(descriptor), None)
    assert api.RegSetKeySecurity(ctypes.c_void_p(key.handle), 4, descriptor) == 0
key = winreg.CreateKeyEx(winreg.HKEY_LOCAL_MACHINE, KEY, 0, winreg.KEY_ALL_ACCESS)
permit("KR")
seen.append(step())
permit("KA")
"""
    assert python(
        wine, tmp_path, script, env={"NOX_NATIVE_HOME": windows_path(tmp_path / "home")}
    ) == [
        ["would do", None, False],
        ["done", 1, True],
        ["already fine", 1, True],
        ["done", None, False],
        ["needs you", None, False],
    ]


def test_the_checklist_covers_the_manual_steps(probe):
    for tool in (
        "llvm",
        "protoc",
        "onnxruntime",
        "tensorrt-rtx",
        "msvc-runtime",
        "LongPathsEnabled",
    ):
        assert re.search(rf"(?m)^(done|already fine) +{tool} ", probe.checklist), probe.checklist
    assert re.search(r"already fine +C\+\+ compiler +zig-clang", probe.checklist)
    assert "fix: winget install -e --id Git.Git" in probe.checklist


def test_generators_run_and_a_linked_ort_beats_system32(wine, probe):
    stale = {"LIBCLANG_PATH": '"C:\\Program Files\\LLVM\\bin"', "PROTOC": "C:\\gone.exe"}
    said = wine.nox("run", "-F", "generates,links-ort", cwd=probe.root, env=stale).stdout
    assert "point has 16 bytes" in said and "Option<::prost_types::Timestamp>" in said
    assert 'linked ONNX Runtime "1.29.0"' in said


@pytest.mark.parametrize("form", ["opens", pytest.param("links", marks=pytest.mark.long)])
def test_our_ort_and_directml_beat_system32s(wine, probe, form):
    """An opened ort panics on a runtime older than its `api-29`."""
    said = wine.nox("run", "-F", f"{form}-ort,directml", cwd=probe.root).stdout
    assert "lists DirectML: true" in said and (form == "links" or "opened ORT Build Info" in said)
    assert re.search(r"loads .*target\\debug\\DirectML.dll", said)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_tests_get_our_dlls_in_each_of_cargos_layouts(wine, probe, layout):
    variables, folder = LAYOUTS[layout]
    arguments = ["-F", "links-ort,directml", "--", "--nocapture"]
    said = wine.nox("test", *arguments, cwd=probe.root, env=variables).stdout
    assert 'linked ONNX Runtime "1.30' in said and "lists DirectML: true" in said
    assert re.search(rf"loads .*{folder}\\DirectML.dll", said)


def test_plain_cargo_gets_them_too(wine, probe):
    """This cargo is too old for the `include` that `cargo-config` writes, so it is handed the file."""
    script = r"""
from nox_native.cli import here
from nox_native.plan.plans import Request
from nox_native.project.selection import Selection
from nox_native.run import pipeline
pipeline.refresh_plain_cargo(pipeline.preview(Request(here.project(), Selection(("--features=links-ort",)))))
cargo = next(pathlib.Path(os.environ["NOX_NATIVE_HOME"]).glob("tools/rust-*/bin/cargo.exe"))
os.environ["PATH"] += f";{cargo.parent}"
test = [cargo, "--config=.cargo/nox-native.toml", "test", "-F", "links-ort", "--", "--nocapture"]
done = subprocess.run(test, capture_output=True)
seen = (done.stdout + done.stderr).decode(errors="replace")
shutil.rmtree(".cargo")
"""
    assert 'linked ONNX Runtime "1.29.0"' in python(wine, probe.root, script, env=NEW_LAYOUT)


def test_clangs_stand_in_prints_no_trailing_space(wine, probe):
    """clang-sys would read one as an include folder with no name, which means the current one."""
    script = r"""
env = {**os.environ, **our_variables("-F", "generates")}
lines = subprocess.run([env["CLANG_PATH"]], env=env, capture_output=True, text=True).stderr.splitlines()
seen = [lines, os.path.isfile(lines[1] + r"\stddef.h"), env["BINDGEN_EXTRA_CLANG_ARGS"]]
"""
    lines, has_headers, flags = python(wine, probe.root, script)
    assert lines[::2] == ["#include <...> search starts here:", "End of search list."]
    assert has_headers and "-D_ALLOW_COMPILER_AND_STL_VERSION_MISMATCH" in flags


def test_the_stores_python_gets_a_folder_that_other_programs_see(wine, tmp_path):
    """Wine has no Store, so only the path of that Python is imitated."""
    script = r"""
from nox_native.base import settings
os.environ["USERPROFILE"], usual = os.getcwd(), os.path.abspath("AppData")
ordinary = sys.base_prefix
store = r"C:\Program Files\WindowsApps\PythonSoftwareFoundation.Python.3.12_3.12.2800.0_x64__qbz5n2kfra8p0"
seen = []
for made in (r"AppData\engines", ".nox-native", r"AppData\tools"):
    os.makedirs(made)
    for sys.base_prefix in (ordinary, store):
        seen.append(os.path.basename(settings.default_home(usual)))
"""
    outside = ".nox-native"
    assert python(wine, tmp_path, script) == ["AppData", *[outside] * 3, "AppData", "AppData"]


def test_tensorrt_rtx_loads_by_name(wine, probe):
    load = "import ctypes; print(ctypes.CDLL('tensorrt_rtx_1_6.dll', winmode=0).getInferLibMinorVersion())"
    assert (
        wine.cli(
            "exec", "-F", "trtx-runtime", "--", "python", "-c", load, cwd=probe.root
        ).stdout.strip()
        == "6"
    )


@pytest.mark.long
def test_each_other_pinned_tool_runs(wine, project):
    project.configure(
        '[tools]\ncmake = "default"\nflatc = "default"\nninja = "default"\nnode = "default"'
    )
    script = 'ours("setup")\nseen = [ours("exec", name, "--version") for name in ("cmake", "flatc", "ninja", "node")]'
    for said, version in zip(
        python(wine, project.root, script), ("3.31.6", "25.12.19", "1.13.2", "v22."), strict=True
    ):
        assert version in said and "error" not in said


def test_a_locked_program_is_named_and_left_running(wine, probe):
    script = r"""
ours("-s", "build", module="nox")
running = subprocess.Popen([r"target\debug\probe.exe", "--wait"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
running.stdout.readline()
os.utime(r"src\main.rs")
seen = [ours("-s", "build", module="nox"), running.pid, running.poll()]
running.communicate(b"\n")
"""
    said, process, ended = python(wine, probe.root, script)
    assert f"is held by probe.exe (process {process})" in said and ended is None


def test_a_deep_checkout_builds_in_a_short_directory(wine, probe, tmp_path):
    deep = Project(tmp_path / ("deep-folder-" * 10))
    deep.crate(main='fn main() { println!("{}", std::env::current_exe().unwrap().display()) }')
    assert wine.nox("run", cwd=deep.root).stdout.startswith(windows_path(wine.tools / "t"))
    assert not (deep.root / "target").exists()


def test_a_loaded_dll_outlasts_prune_and_a_brief_lock_is_waited_out(wine, project, server):
    dll = (wine.prefix / "drive_c/Python/vcruntime140.dll").read_bytes()
    project.configure(
        server.tool(
            tar({"lib/widget.dll": dll, "share/a": "a"}), more='env = { WIDGET = "{root}" }'
        )
    )
    script = r"""
import threading
from nox_native.base import files
root = our_variables()["WIDGET"]
library = ctypes.CDLL(root + r"\lib\widget.dll")
os.remove(root + r"\share\a")
seen = [ours("setup"), os.path.exists(root + r"\share\a"), ours("prune", "--older-than", "0")]
ctypes.windll.kernel32.FreeLibrary(ctypes.c_void_p(library._handle))
scanned = open(root + r"\share\a")
threading.Timer(0.5, scanned.close).start()
files.write_atomically(pathlib.Path(root, "share", "a"), "b")
seen += [ours("prune", "--older-than", "0"), os.path.exists(root)]
"""
    env = {"NOX_NATIVE_HOME": windows_path(project.root / "Zoë's 日本")}
    repaired, restored, kept, removed, remains = python(wine, project.root, script, env=env)
    assert "repairing" in repaired and restored
    assert re.search(r"kept widget-\w+: process \d+ has loaded it", kept)
    assert "removed widget" in removed and not remains


def test_cmd_gets_every_value_as_text(wine, project, server):
    generator, pieces = random.Random(3), [*"'\"`$\\!%^&|<>()=;, é", "%PATH%", "a"]
    values = {
        f"V{index}": "a" + "".join(generator.choices(pieces, k=6)) + "z" for index in range(60)
    }
    variables = "".join(f"{name} = {json.dumps(value)}\n" for name, value in values.items())
    project.configure(
        server.tool(tar({"bin/a": ""}), more=f"[tools.widget.env]\nSTALE = false\n{variables}")
    )
    project.write("dump.py", "import json, os; print(json.dumps(dict(os.environ)))")
    project.write(
        "go.cmd",
        "@python -m nox_native env --shell cmd > on.cmd\r\n@call on.cmd\r\n@python dump.py\r\n",
    )
    home = windows_path(project.root / "Zoë & co")
    said = wine.run(
        "cmd", "/c", "go.cmd", cwd=project.root, env={"STALE": "1", "NOX_NATIVE_HOME": home}
    ).stdout
    seen = json.loads(said.splitlines()[-1])
    assert {name: seen.get(name) for name in values} == values and "STALE" not in seen
    assert seen["PATH"].startswith(home)
