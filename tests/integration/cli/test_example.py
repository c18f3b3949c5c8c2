"""The real example with the real tools."""

import sys
import tomllib

import pytest
from support import CACHE, REPOSITORY, copy_example, run
from support.archives import script

from nox_native.plan import target_folder

NUMBERS = "[303.0, 348.0, 483.0, 528.0]"


@pytest.mark.slow
def test_it_loads_the_real_tensorrt_rtx(example):
    example.nox("build", "--features", "trtx-runtime")
    assert "1.6.1.120" in example.nox("run", "--features", "trtx-runtime").stdout


@pytest.mark.slow
def test_the_mock_passes_without_the_sdk(example):
    done = example.nox("mock")
    assert "test result: ok" in done.stdout and "--features=trtx-runtime-mock" in done.stderr
    assert "tensorrt-rtx" not in example.tools("-F", "trtx-runtime-mock")
    # The estimate for Windows must not fall short of what a real build with autocxx makes.
    profile = CACHE / "target" / "debug"
    linked = [
        path
        for pattern in ("*.o", "*.cc", "*.cxx", "*.rlib")
        for path in profile.glob(f"build/**/{pattern}")
    ]
    cargo_lock = tomllib.loads((REPOSITORY / "examples/inference/Cargo.lock").read_text())
    crates = {package["name"] for package in cargo_lock["package"]}
    assert max(
        len(str(path.relative_to(profile))) for path in linked
    ) < target_folder.longest_below_target(crates)


def test_the_committed_lock_is_current(example):
    example.nox("lock")


@pytest.mark.slow
@pytest.mark.long
def test_stale_tools_change_nothing_and_no_way_of_building_rebuilds(tmp_path, real_tools):
    checkout = copy_example(tmp_path / "it's é")
    header = checkout.root / "native/reference.h"
    header.write_text(
        header.read_text()
        + "#ifdef __clang__\n#include <immintrin.h>\ntypedef MINE mine;\n#endif\n"
    )
    for name in ("clang", "protoc", "llvm-config"):
        checkout.write(f"stale/{name}", script(f"used > {tmp_path}/used")).chmod(0o755)
    checkout.write(".cargo/config.toml", '[env]\nBINDGEN_EXTRA_CLANG_ARGS = "-DMINE=int"\n')
    stale = {
        **dict.fromkeys(("LIBCLANG_PATH", "PROTOC", "PROTOC_INCLUDE", "ORT_DYLIB_PATH"), "/stale"),
        "CLANG_PATH": checkout.root / "stale/clang",
        "PATH": f"{checkout.root}/stale:" + run(["sh", "-c", "echo $PATH"]).stdout.strip(),
        "CARGO_TARGET_DIR": CACHE / "target-switching",
    }
    assert NUMBERS in checkout.nox("run", "-F", "onnx-runtime", env=stale).stdout
    activated = (
        'eval "$("$0" -m nox_native env --shell bash -F onnx-runtime)"; cargo run -F onnx-runtime'
    )
    assert (
        "Compiling"
        not in run(["bash", "-c", activated, sys.executable], cwd=checkout.root, env=stale).stderr
    )
    checkout.cli("cargo-config", "-F", "onnx-runtime")
    header.touch()
    plain = run(["cargo", "run", "-F", "onnx-runtime"], cwd=checkout.root, env=stale)
    assert f"ONNX Runtime: {NUMBERS}" in plain.stdout and plain.stderr.count("Compiling") == 1
    assert "Compiling" not in checkout.nox("build", "-F", "onnx-runtime", env=stale).stderr
    assert not (tmp_path / "used").exists()


@pytest.mark.slow
@pytest.mark.long
def test_an_old_bindgen_gets_an_llvm_that_it_works_with(project, real_tools):
    bindgen = '[build-dependencies]\nbindgen = { version = "0.59", default-features = false, features = ["runtime"] }'
    main = (
        'include!(concat!(env!("OUT_DIR"), "/a.rs"));\nfn main() { print!("{}", size_of::<A>()) }'
    )
    project.crate(more=bindgen, main=main)
    project.write("a.h", "#include <stddef.h>\nstruct A { union { size_t wide; char narrow; }; };")
    generate = 'bindgen::builder().header("a.h").generate().unwrap()'
    project.write(
        "build.rs",
        f'fn main() {{ {generate}.write_to_file(std::env::var("OUT_DIR").unwrap() + "/a.rs").unwrap() }}',
    )
    project.configure('platforms = ["linux-x86_64"]')
    assert project.nox("run", env={"CARGO_TARGET_DIR": CACHE / "target"}).stdout == "8"
    assert project.tools()["llvm"]["version"] == "15.0.7"


@pytest.mark.parametrize(
    ("tool", "command", "says"),
    [
        ('flatc = "default"', "flatc --version", "25.12.19"),
        ('node = "default"', "npm exec --offline -c 'node --version'", "v22."),
        ('cmake = "4"', "cmake --version", "4.5.1"),
        (
            'protoc = "default"',
            "protoc -o/dev/null google/protobuf/timestamp.proto && protoc --version",
            "33.5",
        ),
        (
            'onnxruntime = "1.32"',
            'grep -c 1.32.0 "$ORT_DYLIB_PATH" >/dev/null && echo found',
            "found",
        ),
    ],
)
def test_each_pinned_tool_runs(project, real_tools, tool, command, says):
    project.configure(f"[tools]\n{tool}")
    assert says in project.cli("exec", "sh", "-c", command).stdout
