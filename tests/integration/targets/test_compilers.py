"""Real builds for other targets, with our compilers."""

import re
import struct
import sys
from pathlib import Path

import pytest
import wasmtime
from support import CACHE, program, run
from support.rust_server import MUSL, OUR_VERSION, musl_from_debian, standard_library

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_tools")]

DARWIN = "aarch64-apple-darwin"
WASM = "wasm32-unknown-unknown"
WASI = "wasm32-wasip1"
HERMETIC = 'platforms = ["linux-x86_64"]\nhermetic = true\n'
WITH_EVERY_STD = '[tools]\nrust = "1.93.1"\n'
EVERY_ROUTE = ["C: 7.0", "C++: 42, caught in a thread", "CMake: found strdup", "bindgen: true"]
FIRMWARE = """\
#![no_std]
#![no_main]
extern "C" { fn scale(number: f32) -> f32; fn in_cxx() -> i32; }
#[no_mangle]
extern "C" fn _start() -> i32 { unsafe { scale(2.0) as i32 + in_cxx() } }
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
"""
FREESTANDING_BUILD = """fn main() {
    cc::Build::new().file("scale.c").compile("scale");
    cc::Build::new().cpp(true).file("in_cxx.cpp").compile("in_cxx");
}"""


def serve(rust_server, triple, archive):
    rust_server.release(OUR_VERSION, "2026-04-16", OUR_VERSION, {("rust-std", triple): archive})


def write_freestanding(project, more=""):
    project.crate(more=f'[build-dependencies]\ncc = "1"\n{more}', main=None if more else FIRMWARE)
    project.write("build.rs", FREESTANDING_BUILD)
    project.write(
        "scale.c",
        '#include <stdint.h>\n#include <string.h>\nchar *name = "abc";\n'
        "float scale(float number) { return number * (uint32_t)strlen(name); }",
    )
    project.write(
        "in_cxx.cpp",
        'template <int N> int twice() { return 2 * N; }\nextern "C" int in_cxx() { return twice<4>(); }',
    )


def readelf(path, *flags):
    return run([program("readelf"), "--wide", *flags, path]).stdout


def test_a_static_musl_program_with_c_runs(sample, rust_server):
    serve(rust_server, MUSL, standard_library(MUSL, "std,panic_abort", musl_from_debian))
    sample.configure(HERMETIC)
    assert sample.nox("run", "--target", MUSL).stdout == "C: 7.0\n"
    dynamic = readelf(sample.root / f"target/{MUSL}/debug/targets", "--dynamic", "--segments")
    assert "NEEDED" not in dynamic and "INTERP" not in dynamic
    assert sample.tools("--target", MUSL)["rust"]["version"] == OUR_VERSION


@pytest.mark.long
def test_every_route_works_for_musl(sample, rust_server):
    serve(rust_server, MUSL, standard_library(MUSL, "std,panic_abort", musl_from_debian))
    sample.configure(HERMETIC)
    assert sample.nox("run", "--target", MUSL, "--all-features").stdout.splitlines() == EVERY_ROUTE
    script = f'"$CXX_{MUSL.replace("-", "_")}" native/in_cxx.cpp main.cpp -o alone && ./alone'
    sample.write(
        "main.cpp", '#include <cstdio>\nextern "C" char *in_cxx();\nint main() { puts(in_cxx()); }'
    )
    assert (
        sample.cli("exec", "--target", MUSL, "--", "sh", "-c", script).stdout
        == f"{EVERY_ROUTE[1]}\n"
    )


@pytest.mark.parametrize(
    ("triple", "processor", "features"),
    [
        (DARWIN, 0x0100000C, "cxx"),
        pytest.param(
            "x86_64-apple-darwin", 0x01000007, "cxx,cmake,bindgen", marks=pytest.mark.long
        ),
    ],
)
def test_a_mach_o_with_cxx_links_without_apples_sdk(sample, triple, processor, features):
    sample.configure(HERMETIC + WITH_EVERY_STD)
    built = sample.nox("build", "--target", triple, "--features", features)
    assert "warning" not in built.stderr
    content = (sample.root / f"target/{triple}/debug/targets").read_bytes()
    assert struct.unpack_from("<II", content) == (0xFEEDFACF, processor)
    assert b", caught in a thread" in content and b"libc++.1.dylib" not in content


@pytest.mark.long
def test_for_macos_a_library_is_ours_and_a_framework_comes_from_sdkroot(project, tmp_path):
    crates = '[dependencies]\nlibsqlite3-sys = "0.35"\ncore-foundation-sys = "0.8"'
    calls = "libsqlite3_sys::sqlite3_libversion(); core_foundation_sys::date::CFAbsoluteTimeGetCurrent();"
    project.crate(more=crates, main=f"fn main() {{ unsafe {{ {calls} }} }}")
    project.configure(HERMETIC + WITH_EVERY_STD + 'sqlite = "default"')
    said = project.nox("build", "--target", DARWIN, code=1).stderr
    assert (
        said.index("it links Apple's frameworks") < said.index("cargo build") and "SDKROOT" in said
    )

    # A stand-in for Apple's SDK: ours, and one framework's list of symbols.
    (tmp_path / "an SDK").mkdir()
    sdk = tmp_path / "an SDK/MacOSX.sdk"
    run(
        [
            "cp",
            "-a",
            Path(project.tools("--target", DARWIN)["zig-clang"]["path"], "MacOSX.sdk"),
            sdk,
        ]
    )
    name = "/System/Library/Frameworks/CoreFoundation.framework/CoreFoundation"
    stub = (sdk / "usr/lib/libiconv.tbd").read_text().replace("/usr/lib/libiconv.2.dylib", name)
    Path(f"{sdk}{name}").parent.mkdir(parents=True)
    Path(f"{sdk}{name}.tbd").write_text(stub.replace("_iconv_close", "_CFAbsoluteTimeGetCurrent"))
    assert "warning" not in project.nox("build", "--target", DARWIN, env={"SDKROOT": sdk}).stderr
    content = (project.root / f"target/{DARWIN}/debug/app").read_bytes()
    assert name.encode() in content and b"@rpath/libsqlite3" in content


@pytest.mark.parametrize(
    ("triple", "machine"),
    [
        ("thumbv7em-none-eabihf", "hard-float ABI"),
        pytest.param("riscv32imac-unknown-none-elf", "RISC-V", marks=pytest.mark.long),
        pytest.param("aarch64-unknown-none", "AArch64", marks=pytest.mark.long),
    ],
)
def test_firmware_with_c_and_cxx_links(project, rust_server, triple, machine):
    serve(rust_server, triple, standard_library(triple, "core"))
    write_freestanding(project)
    project.configure(HERMETIC)
    project.nox("build", "--target", triple)
    said = readelf(project.root / f"target/{triple}/debug/app", "--file-header", "--symbols")
    assert machine in said and re.search(r"FUNC .* \d+ scale\n", said)


def test_a_listed_target_is_ready_for_a_program_that_starts_cargo(project):
    write_freestanding(project, '[lib]\ncrate-type = ["cdylib"]')
    exported = FIRMWARE.replace("#![no_std]\n#![no_main]\n", "").partition("#[panic")[0]
    project.write("src/lib.rs", exported)
    project.configure(HERMETIC + f'targets = ["{WASM}"]\n' + WITH_EVERY_STD)
    project.cli("setup")
    offline = {"NOX_NATIVE_OFFLINE": 1, "NOX_NATIVE_LOCKED": 1}
    project.cli("exec", "--", "sh", "-c", "cargo fetch")
    project.cli("exec", "--", "sh", "-c", f"cargo build --target {WASM}", env=offline)

    store = wasmtime.Store()
    module = wasmtime.Module.from_file(
        store.engine, str(project.root / f"target/{WASM}/debug/app.wasm")
    )
    assert wasmtime.Instance(store, module, []).exports(store)["_start"](store) == 14


@pytest.mark.long
def test_c_and_cxx_run_on_wasi(sample, rust_server, tmp_path):
    def wasi_libc():
        """Zig builds it. Rust's own is one archive."""
        zig, cache = CACHE / "ziglang/ziglang/zig", tmp_path / "zig-cache"
        if not zig.exists():
            run(
                [
                    sys.executable,
                    "-m",
                    "pip",
                    "install",
                    "-q",
                    "--target",
                    zig.parents[1],
                    "ziglang==0.14.1",
                ]
            )
        (tmp_path / "empty.c").write_text("int main() {}")
        env = {"ZIG_GLOBAL_CACHE_DIR": cache, "ZIG_LOCAL_CACHE_DIR": cache}
        run([zig, "cc", "-O2", "-target", "wasm32-wasi", "empty.c"], cwd=tmp_path, env=env)
        return {name: next(cache.glob(f"o/*/{name}")) for name in ("libc.a", "crt1-command.o")}

    serve(rust_server, WASI, standard_library(WASI, "std,panic_abort", wasi_libc))
    sample.configure(HERMETIC)
    sample.nox("build", "--target", WASI, "--features", "cxx")

    store, config = wasmtime.Store(), wasmtime.WasiConfig()
    config.stdout_file = str(tmp_path / "said")
    store.set_wasi(config)
    linker = wasmtime.Linker(store.engine)
    linker.define_wasi()
    module = wasmtime.Module.from_file(
        store.engine, str(sample.root / f"target/{WASI}/debug/targets.wasm")
    )
    linker.instantiate(store, module).exports(store)["_start"](store)
    assert (tmp_path / "said").read_text() == "C: 7.0\nC++: 42\n"
