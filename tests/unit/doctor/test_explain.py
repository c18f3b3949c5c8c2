import codecs
import io
import json
import re
import textwrap
import tomllib
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nox_native.base.errors import UsageError
from nox_native.cli.commands.explain import main as explain
from nox_native.diagnose.explain import logs, rules
from nox_native.diagnose.explain.logs import explain_file, explain_lines
from nox_native.host import platforms

CASES = tomllib.loads(Path(__file__).with_name("messages.toml").read_text(encoding="utf-8"))
FAULTS = sorted(name for name, case in CASES.items() if case["codes"])
PROTOC = "Could not find `protoc`. If `protoc` is installed, try setting the `PROTOC` environment variable"
NOISE = "   Compiling serde v1.0.219\n"


@pytest.fixture(scope="module", autouse=True)
def _read_on_linux():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(platforms, "system", lambda: "linux")
        yield


def codes(data):
    return {
        each.code
        for each in explain_file(io.BytesIO(data.encode() if isinstance(data, str) else data))
    }


@pytest.mark.parametrize("name", CASES)
def test_message(name):
    case = CASES[name]
    findings = explain_lines(case["log"].splitlines())
    assert sorted(each.code for each in findings) == sorted(case["codes"])
    assert case.get("mentions", "") in " ".join(
        each.message.split("\nlog: ")[0] for each in findings
    )
    assert all(each.fix and "\nlog: " in each.message for each in findings)
    fixes = " ".join(each.fix for each in findings)
    assert case.get("advises", "") in fixes
    assert "never" not in case or case["never"] not in fixes


@pytest.mark.parametrize("system", ["linux", "macos", "windows"])
def test_our_own_session_is_never_told_to_use_nox(system, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(platforms, "system", lambda: system)
    for name in FAULTS:
        for found in explain_lines(CASES[name]["log"].splitlines(), in_session=True):
            assert not re.search(r"through `nox|nox-native exec", found.fix), name


def test_a_session_with_our_rust_and_compiler_gets_only_advice_that_works_there(monkeypatch):
    monkeypatch.setenv("PATH", "")
    for name in FAULTS:
        lines = CASES[name]["log"].splitlines()
        for found in explain_lines(lines, in_session=True, our_tools=["rust", "gcc"]):
            if not re.search("rustup|toolchain", CASES[name]["log"] + found.message):
                assert "`rustup" not in found.fix, name
            if found.code in ("dev-package-missing", "header-missing", "library-missing"):
                assert not re.search(r"apt install (?!build-essential)lib|apt-file", found.fix), (
                    name
                )


@pytest.mark.parametrize("symbol", ["open64", "__memset_chk", "__isoc23_strtol"])
@pytest.mark.parametrize(("libc", "is_mismatch"), [("musl", True), ("gnu", False)])
def test_c_for_glibc_in_a_musl_program_is_told_by_the_whole_link_command(symbol, libc, is_mismatch):
    inputs = " ".join(f'"/tmp/rustcAb12/libpart{number}.rlib"' for number in range(300))
    log = (
        "error: linking with `cc` failed: exit status: 1\n  |\n"
        f'  = note: "cc" "<sysroot>/lib/rustlib/x86_64-unknown-linux-{libc}/lib/self-contained/rcrt1.o" {inputs}\n'
        f"  = note: /usr/bin/ld: sqlite3.c:(.text+0x2d): undefined reference to `{symbol}'\n"
    )
    assert (codes(log) == {"libc-mismatch"}) == is_mismatch
    assert len(codes(log)) == 1


def test_threads_that_each_loaded_the_rules_do_not_mix_them(monkeypatch):
    monkeypatch.setattr(logs, "rules", rules.rules.__wrapped__)  # every call loads them anew
    assert codes(PROTOC) == {"protoc-missing"}


def test_a_log_that_names_no_system_gets_this_machines_advice(monkeypatch):
    monkeypatch.setattr(platforms, "system", lambda: "macos")
    (found,) = explain_lines(["is `cmake` not installed?"])
    assert "brew install cmake" in found.fix
    assert "apt" not in found.fix


@pytest.mark.parametrize("name", ["two-crates-fail", "ort-rc10", "last-words"])
def test_a_failure_in_the_middle_of_a_huge_log_is_found(name):
    noise = NOISE * 60_000
    assert codes(noise + CASES[name]["log"] + "\n" + noise) == set(CASES[name]["codes"])


def test_a_build_scripts_last_words_count_however_much_it_printed_first():
    heading = "error: failed to run custom build command for `shapes-sys v0.3.0`\n"
    output = "  cargo:rerun-if-env-changed=SHAPES_NO_PKG_CONFIG\n" * 200
    last_words = "  Error: unable to locate cmake\n"
    assert codes(heading + output + last_words) == {"tool-missing"}
    assert codes(heading + "warning: build failed, waiting\n" + output + last_words) == set()


@pytest.mark.parametrize("width", [60, 80, 100, 120])
@pytest.mark.parametrize("wrap", ["anywhere", "at words"])
def test_every_message_survives_wrapping(width, wrap):
    def wrapped(line):
        if wrap == "at words":
            return textwrap.wrap(line, width, break_on_hyphens=False)
        return [line[at : at + width] for at in range(0, len(line), width)]

    logs = {
        name: "\n".join(part for line in CASES[name]["log"].splitlines() for part in wrapped(line))
        for name in FAULTS
    }
    assert [name for name, log in logs.items() if codes(log) != set(CASES[name]["codes"])] == []


@settings(max_examples=200)
@given(
    name=st.sampled_from(sorted(CASES)),
    stamp=st.sampled_from(
        [
            "",
            "2026-03-01T10:00:00.1234567Z ",
            "[10:00:00] ",
            "#12 3.456 ",
            "a\tb\t2026-03-01T10:00:00Z ",
        ]
    ),
    colour=st.booleans(),
    newline=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]),
)
def test_the_dress_of_a_log_changes_nothing(name, stamp, colour, newline, encoding):
    lines = (NOISE * 3 + CASES[name]["log"]).splitlines()
    if encoding.endswith("e"):  # with no byte order mark, only ASCII comes through
        lines = [line.encode("ascii", "replace").decode() for line in lines]
    if colour:
        lines = [line.replace(" ", "\x1b[0m \x1b[1;31m") for line in lines]
    assert codes("".join(stamp + line + newline for line in lines).encode(encoding)) == set(
        CASES[name]["codes"]
    )


def test_a_name_that_the_console_broke_is_mended():
    line = (
        "x" * 70 + " libcudnn_graph.so.9: cannot open shared object file: No such file or directory"
    )
    (found,) = explain_lines([line[:80], line[80:]])
    assert found.message.startswith("libcudnn_graph.so.9 (cuDNN 9)")


def test_a_code_page_log_is_read_by_its_numbers():
    assert codes("Не найден указанный модуль. (os error 126)".encode("cp866")) == {
        "library-missing"
    }


@pytest.mark.parametrize("offset", [*range(-60, 20, 16), -2048 - 8, -8192, -8192 + 2040, 4096 - 8])
def test_a_message_across_two_blocks_is_found_once(offset):
    before = (NOISE * 40_000)[: (1 << 20) + offset]
    lines = [before, PROTOC, NOISE * 1000]
    assert (
        len(explain_lines(lines)) == len(explain_file(io.BytesIO("\n".join(lines).encode()))) == 1
    )


@pytest.mark.parametrize("filler", [NOISE, "no line end ", PROTOC + "\n"])
def test_memory_does_not_grow_with_the_log(filler, tmp_path):
    log = tmp_path / "log"
    log.write_text(filler * ((20 << 20) // len(filler)) + PROTOC)
    tracemalloc.start()
    try:
        with log.open("rb") as file:
            assert [each.code for each in explain_file(file)] == ["protoc-missing"]
        assert tracemalloc.get_traced_memory()[1] < 18 << 20
    finally:
        tracemalloc.stop()


def test_endless_different_faults_give_a_short_report():
    lines = (f"libx{number}.so: cannot open shared object file" for number in range(5000))
    assert len(explain_lines(lines)) == 8


@given(st.binary(max_size=300), st.sampled_from([b"", codecs.BOM_UTF16_LE]))
def test_random_bytes_give_nothing(data, mark):
    assert codes(mark + data) == set()


def test_evidence_holds_no_secret(monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "sesame-open-now")
    secrets = "https://me:hunter2@example.com sesame-open-now password=abc123 hostname=payroll"
    log = f'LoadLibrary failed with error 126 "{secrets}" when trying to load "a.dll"'
    (found,) = explain_lines([log])
    assert "a.dll" in found.message
    assert not any(secret in found.message for secret in ("hunter2", "sesame", "abc123", "payroll"))


def test_the_command_prints_the_promised_json(tmp_path, capsys):
    (tmp_path / "log").write_text(PROTOC, encoding="utf-16")
    assert explain([str(tmp_path / "log"), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["version"] == 1
    assert [sorted(each) for each in report["findings"]] == [["code", "fix", "message", "severity"]]


def test_the_command_reads_standard_input(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"")))
    assert explain([]) == 0
    assert capsys.readouterr().out == ""
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(PROTOC.encode())))
    assert explain(["-"]) == 0
    assert "error[protoc-missing]" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["absent", ""])
def test_a_log_that_cannot_be_read(tmp_path, name):
    with pytest.raises(UsageError, match="cannot read"):
        explain([str(tmp_path / name)])


def test_cxx_and_cxx_gen_of_different_releases_are_named():
    line = "  = note: rust-lld: error: undefined symbol: cxxbridge1$206$nvinfer1_IHostMemory_data_autocxx_wrapper_0x24"
    (found,) = explain_lines([line])
    assert "cxx 1.0.206" in found.message and "cargo update cxx --precise" in found.fix
