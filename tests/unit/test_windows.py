from pathlib import Path

import pytest

from nox_native.base import batch_files
from nox_native.base.errors import UsageError
from nox_native.base.records import replace
from nox_native.host.hardware import Driver, Gpu
from nox_native.plan import target_folder
from nox_native.windows import beside, locked_files, verdicts
from nox_native.windows.machine import Machine

MSVC = (
    r"C:\Program Files\Microsoft Visual Studio\2022\Community\VC\Tools\MSVC\14.44\bin\Hostx64\x64"
)
GIT_LINK = r"C:\Program Files\Git\usr\bin\link.exe"
SHORT_TARGETS = r"C:\Users\Zoë Doe\AppData\Local\nox-native\t"
HEALTHY = Machine(
    visual_studio=MSVC.partition(r"\VC")[0],
    msvc_bin=MSVC,
    sdk="10.0.26100.0",
    rustup=True,
    rust_host="x86_64-pc-windows-msvc",
    rust_version="1.95.0",
    driver=Driver("581.15", 13, (Gpu("RTX 4070", 89),)),
)


def fixes(target=None, **changes):
    checks = verdicts.judge(replace(HEALTHY, **changes), cuda=13, target=target)
    return {check.findings[0].code: check.fix for check in checks if check.state == "needs you"}


@pytest.mark.parametrize(
    "changes", [{}, {"first_link": GIT_LINK}, {"msvc_bin": "", "first_link": MSVC + r"\link.exe"}]
)
def test_a_healthy_machine_needs_nothing(changes):
    assert fixes(**changes) == {}


@pytest.mark.parametrize(
    ("changes", "code", "fix"),
    [
        (
            {"msvc_bin": "", "visual_studio": ""},
            "linker-missing",
            "--id Microsoft.VisualStudio.2022.BuildTools",
        ),
        (
            {"msvc_bin": "", "visual_studio": r"C:\VS\2022\BuildTools"},
            "linker-missing",
            r"modify --installPath \"C:\VS\2022\BuildTools\" --passive",
        ),
        ({"sdk": ""}, "linker-missing", "--id Microsoft.WindowsSDK"),
        (
            {"first_link": GIT_LINK, "developer_prompt": True},
            "linker-shadowed",
            f"cygpath '{MSVC}'",
        ),
        ({"first_link": GIT_LINK, "msvc_bin": ""}, "linker-shadowed", "winget install"),
        ({"rust_host": "", "rustup": False}, "tool-missing", "--id Rustlang.Rustup"),
        (
            {"rust_host": "", "pinned_channel": "1.90.0"},
            "tool-missing",
            "rustup toolchain install 1.90.0",
        ),
        (
            {"rust_host": "i686-pc-windows-msvc"},
            "libclang-wrong-arch",
            "stable-x86_64-pc-windows-msvc",
        ),
        ({"driver": None}, "driver-missing", "winget install"),
        ({"driver": Driver("552.44", 12, ())}, "driver-too-old", "winget install"),
        ({"cargo_home": "C:\\" + "x" * 100}, "path-too-long", "setx CARGO_HOME"),
    ],
)
def test_each_fault_gets_its_command(changes, code, fix):
    assert fix in fixes(**changes)[code]


@pytest.mark.parametrize("new_layout", [False, True])
def test_a_deep_checkout_builds_in_a_short_directory(new_layout):
    below = target_folder.longest_below_target({"autocxx-engine"}, new_layout=new_layout)
    shallow, deep = r"C:\src\app\target", "C:\\" + "folder\\" * 20 + "target"
    assert target_folder.choose(shallow, below, SHORT_TARGETS, users_choice=False).short == ""
    moved = target_folder.choose(deep, below, SHORT_TARGETS, users_choice=False)
    assert moved.short.startswith(SHORT_TARGETS) and moved.excess < 0 and fixes(moved) == {}
    own = target_folder.choose(deep, below, SHORT_TARGETS, users_choice=True)
    assert own.path == deep and "CARGO_TARGET_DIR" in fixes(own)["path-too-long"]


@pytest.mark.parametrize(("build_folder", "tests"), [("", "/u"), ("/b", "/b")])
def test_dlls_follow_the_profile_and_target_directory(build_folder, tests):
    command = ["cargo", "run", "--profile", "p", "--target-dir=/u"]
    target, folders = beside.program_folders(([], "/t", build_folder, ["triple"]), command, "/")
    assert Path(target) == Path("/u")
    expected = ["/u/triple/p", f"{tests}/triple/debug/deps", "/u/triple/release/examples"]
    assert set(map(Path, expected)) <= set(map(Path, folders))


def test_a_dll_that_changed_is_placed_again(tmp_path):
    for version in ("1.29", "1.32.0"):
        (tmp_path / version).mkdir()
        (tmp_path / version / "a.dll").write_text(version)
        placement = ([str(tmp_path / version / "a.dll")], str(tmp_path / "target"), "", [""])
        beside.place(placement, [], str(tmp_path))
    assert (tmp_path / "target/debug/deps/a.dll").read_text() == "1.32.0"
    assert (tmp_path / "1.29/a.dll").read_text() == "1.29"


@pytest.mark.parametrize(
    "line",
    [
        "\x1b[1merror\x1b[0m: failed to remove file `C:\\a b\\x.exe`",
        "LINK : fatal error LNK1104: Datei 'C:\\a b\\x.exe' kann nicht geöffnet werden",
        "LINK : fatal error LNK1168: cannot open C:\\a b\\x.exe for writing",
    ],
)
def test_the_refused_file_is_read_from_the_output(line):
    assert locked_files.named_in(f"Compiling `other`\n{line}\n") == ["C:\\a b\\x.exe"]


def test_a_batch_file_gets_its_arguments_as_text():
    assert batch_files.command_line(["x.exe", "a&b"]) == ["x.exe", "a&b"]
    assert batch_files.command_line(["npm.cmd", "a&b", "c"]).endswith(' /c "npm.cmd "a&b" c"')
    with pytest.raises(UsageError, match="batch file"):
        batch_files.command_line(["npm.cmd", "%PATH%"])
