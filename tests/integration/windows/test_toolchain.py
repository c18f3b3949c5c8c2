"""Our toolchain for Windows: on Windows under Wine, where there is no Visual Studio, and from Linux."""

import shutil

import pytest
from support import REPOSITORY, Project, copy_example
from support.wine import OUR_RUST, TRIPLE, windows_path

pytestmark = pytest.mark.wine

CHECKS = 21
OF_CRATES = [
    "ring: [ba, 78, 16, bf]",
    "zstd: 9999",
    "sqlite: 7.50",
    "blake3: 6437b3ac",
    "cxx: no thanks",
    "cmake and bindgen: 42",
]
NETWORK = """
fn main() {
    let logger = trtx::Logger::stderr().unwrap();
    let mut builder = trtx::Builder::new(&logger).unwrap();
    let mut network = builder.create_network(0).unwrap();
    network.add_input("image", trtx::DataType::kFLOAT, &[1, 3]).unwrap();
    println!("inputs: {}", network.nb_inputs());
}
"""
EXTENSION = """
extern "C" { fn twice(number: i32) -> i32; }

#[pyo3::pymodule]
mod doubler {
    #[pyo3::pyfunction]
    fn twice(number: i32) -> i32 { unsafe { super::twice(number) } }
}
"""


def sample(name, folder):
    return Project(shutil.copytree(REPOSITORY / "tests/projects" / name, folder))


def assert_conforms(output):
    assert [line.split()[1] for line in output.splitlines()] == ["ok"] * CHECKS, output


@pytest.fixture(scope="module")
def conformance(wine, tmp_path_factory):
    """Built on Windows, in a folder with a space and an accent."""
    project = sample("conformance", tmp_path_factory.mktemp("w") / "Zoë Doe")
    project.said = wine.nox("build", cwd=project.root).stderr
    return project


def test_on_windows_c_and_cxx_conform_and_one_line_names_the_compiler(wine, conformance):
    assert conformance.said.count("which has no Visual Studio with C++") == 1
    assert_conforms(wine.run("target/debug/conformance.exe", cwd=conformance.root).stdout)


@pytest.mark.long
def test_on_windows_they_conform_when_optimised(wine, conformance):
    assert_conforms(wine.nox("run", "--release", cwd=conformance.root).stdout)


@pytest.mark.long
@pytest.mark.parametrize("profile", ["debug", "release"])
def test_they_conform_on_microsofts_own_runtime(wine, conformance, tmp_path, profile):
    wine.nox("build", *(["--release"] if profile == "release" else []), cwd=conformance.root)
    shutil.copy(conformance.root / "target" / profile / "conformance.exe", tmp_path)
    shutil.copy(wine.prefix / "drive_c/Python/ucrtbase.dll", tmp_path)
    env = {"TEST_OVERRIDES": "ucrtbase=n", "TEST_DEBUG": "+loaddll"}
    done = wine.run("conformance.exe", cwd=tmp_path, env=env)
    assert any(
        "ucrtbase.dll" in line and line.endswith("native") for line in done.stderr.splitlines()
    )
    assert_conforms(done.stdout)


@pytest.mark.long
def test_it_can_be_refused(wine, project):
    project.crate()
    project.configure("[tools]\nzig-clang = false")
    assert "link.exe" in wine.nox("build", cwd=project.root, code=1).stderr


def test_what_needs_microsofts_compiler_is_named_before_the_build(wine, project):
    project.crate("v8", folder="v8", main=None)
    project.crate(more='[dependencies]\nv8 = { path = "v8" }')
    said = wine.nox("build", cwd=project.root).stderr
    before_the_build = said.partition("Compiling")[0]
    assert "v8 0.1.0 cannot be built with zig-clang" in before_the_build
    assert "winget install -e --id Microsoft.VisualStudio.2022.BuildTools" in before_the_build


@pytest.mark.parametrize("flags", [[], pytest.param(["--release"], marks=pytest.mark.long)])
def test_from_linux_they_conform(wine, tmp_path, flags):
    project = sample("conformance", tmp_path / "Zoë Doe")
    project.configure(OUR_RUST)
    assert_conforms(wine.cross("run", *flags, cwd=project.root).stdout)


@pytest.mark.long
def test_from_linux_they_conform_in_a_dll_that_is_loaded_and_unloaded(wine, tmp_path):
    project = sample("conformance", tmp_path / "p")
    project.configure(OUR_RUST)
    main = project.root / "src/main.rs"
    project.write("src/lib.rs", main.read_text() + '#[no_mangle] extern "C" fn run() { main() }')
    main.unlink()
    with (project.root / "Cargo.toml").open("a") as manifest:
        manifest.write('[lib]\ncrate-type = ["cdylib"]\n[profile.release]\nlto = true\n')
    flags = {"RUSTFLAGS": "-Ctarget-feature=+crt-static", "CARGO_TARGET_DIR": None}
    wine.cross("build", "--release", cwd=project.root, env=flags)
    code = "import ctypes, _ctypes; dll = ctypes.CDLL('./conformance.dll'); dll.run(); _ctypes.FreeLibrary(dll._handle)"
    built = project.root / "target" / TRIPLE / "release"
    assert_conforms(wine.run("python", "-c", code, cwd=built).stdout)


@pytest.mark.long
def test_from_linux_a_hermetic_build_conforms(wine, tmp_path):
    project = sample("conformance", tmp_path / "p")
    project.configure(f"hermetic = true\n{OUR_RUST}")
    assert_conforms(wine.cross("run", "--release", cwd=project.root).stdout)


@pytest.mark.long
def test_on_windows_real_crates_run(wine, tmp_path):
    project = sample("c-crates", tmp_path / "p")
    assert wine.nox("run", cwd=project.root).stdout.splitlines() == OF_CRATES


@pytest.mark.long
def test_from_linux_real_crates_run(wine, tmp_path):
    project = sample("c-crates", tmp_path / "p")
    project.configure(OUR_RUST)
    assert wine.cross("run", cwd=project.root).stdout.splitlines() == OF_CRATES


@pytest.mark.long
def test_from_linux_the_example_infers_on_the_targets_onnx_runtime(wine, tmp_path):
    project = copy_example(tmp_path / "p")
    project.configure(OUR_RUST)
    said = wine.cross("run", "--features=onnx-runtime", cwd=project.root).stdout
    assert "ONNX Runtime: [303.0, 348.0, 483.0, 528.0]" in said
    assert (
        "test result: ok" in wine.cross("test", "--features=onnx-runtime", cwd=project.root).stdout
    )


@pytest.mark.long
def test_on_windows_the_example_runs_and_trtx_makes_a_network(wine, tmp_path):
    project = copy_example(tmp_path / "p")
    project.write("examples/network.rs", NETWORK)
    options = {
        "cwd": project.root,
        "env": {"CARGO_TARGET_DIR": windows_path(wine.folder / "target")},
    }
    features = "--features=trtx-runtime,onnx-runtime"
    said = wine.nox("run", features, **options).stdout
    assert "ONNX Runtime: [303.0, 348.0, 483.0, 528.0]" in said and "TensorRT-RTX: 1.6" in said
    assert "inputs: 1" in wine.nox("run", features, "--example=network", **options).stdout


@pytest.mark.long
def test_on_windows_a_wheel_with_c_imports(wine, project, tmp_path):
    more = '[lib]\ncrate-type = ["cdylib"]\n[dependencies]\npyo3 = "0.30"\n[build-dependencies]\ncc = "1"'
    project.crate("doubler", more, main=None)
    project.write("src/lib.rs", EXTENSION)
    project.write("twice.c", "int twice(int number) { return 2 * number; }")
    project.write("build.rs", 'fn main() { cc::Build::new().file("twice.c").compile("twice") }')
    wine.nox("wheel", "--profile=dev", cwd=project.root)
    (wheel,) = project.root.glob("dist/doubler-*-win_amd64.whl")
    shutil.unpack_archive(wheel, tmp_path / "site", "zip")
    code = "import doubler; print(doubler.twice(21))"
    assert wine.run("python", "-c", code, cwd=tmp_path / "site").stdout.strip() == "42"
