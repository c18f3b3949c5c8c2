"""conda-forge's own DLLs, under Wine."""

import json
import shutil

import pytest
from support import CACHE, REPOSITORY, Project
from support.catalogue import CASES, write_case
from support.wine import OUR_RUST, TRIPLE

pytestmark = pytest.mark.wine

# Each with its library, a header, and C that must be true. On Windows no crate calls for the first five.
BY_NAME = {
    "zlib": ("zlib", "zlib.h", "compressBound(9) > 9"),
    "xcb": ("xcb", "xcb/xcbext.h", "xcb_popcount(7) == 3"),
    "fontconfig": ("fontconfig", "fontconfig/fontconfig.h", "FcConfigFilename(0) != 0"),
    "libffi": ("ffi", "ffi.h", "ffi_get_closure_size() > 0"),
    "kerberos": ("krb5_64", "krb5.h", "krb5_c_valid_enctype(ENCTYPE_AES256_CTS_HMAC_SHA1_96)"),
    "icu": ("icuuc", "unicode/uchar.h", "u_toupper(0xEB) == 0xCB"),
    "cairo": ("cairo", "cairo/cairo.h", "!cairo_status(cairo_create(cairo_image_surface_create(0, 9, 9)))"),
    "poppler": ("poppler-glib", "stddef.h", "({ char *poppler_get_version(); *poppler_get_version() > 0; })"),
}  # fmt: skip
HASHES = 'print!("{:02x?}", &openssl::sha::sha256(b"abc")[..2])'


def test_on_windows_a_crate_links_our_library_and_its_program_starts_by_itself(project, wine):
    write_case(project, "sqlite")
    wine.nox("build", cwd=project.root)
    assert 'name = "sqlite"' in (project.root / "nox-native.lock").read_text()
    assert wine.run("target/debug/app.exe", cwd=project.root).stdout.strip() == "called"


@pytest.mark.long
def test_on_windows_openssl_needs_no_vcpkg_and_bindgen_sees_a_library(tmp_path, wine):
    project = Project(shutil.copytree(REPOSITORY / "tests/projects/libraries", tmp_path / "p"))
    wine.nox("build", cwd=project.root)
    said = wine.run("target/debug/libraries.exe", cwd=project.root).stdout
    assert said.strip() == "openssl: [ba, 78], sqlite: 3"


@pytest.mark.long
def test_from_linux_openssl_is_the_targets(project, wine):
    project.configure(OUR_RUST)
    project.crate(more='[dependencies]\nopenssl = "0.10"', main=f"fn main() {{ {HASHES} }}")
    assert wine.cross("run", cwd=project.root).stdout == "[ba, 78]"


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if case.get("sample") else pytest.mark.long)
        for name, case in CASES.items()
        if case.get("wine")
    ],
)
def test_from_linux_a_crate_links_the_targets_library(name, project, wine):
    project.configure(OUR_RUST)
    write_case(project, name)
    assert wine.cross("run", cwd=project.root).stdout.strip() == "called"
    program = CACHE / "windows-target" / TRIPLE / "debug/app.exe"
    assert wine.run(program).stdout.strip() == "called"


@pytest.mark.long
@pytest.mark.parametrize("name", BY_NAME)
def test_from_linux_c_uses_a_library_that_is_asked_for_by_name(name, project, wine):
    library, header, call = BY_NAME[name]
    project.configure(
        f'{OUR_RUST}{name} = {{ version = "default", platforms = ["windows-x86_64"] }}'
    )
    main = 'extern "C" { fn call() -> i32; }\nfn main() { print!("{}", unsafe { call() }) }'
    project.crate(more='[build-dependencies]\ncc = "1"', main=main)
    project.write("call.c", f"#include <{header}>\nint call(void) {{ return {call}; }}")
    link = f'println!("cargo:rustc-link-lib={library}")'
    project.write(
        "build.rs", f'fn main() {{ cc::Build::new().file("call.c").compile("call"); {link} }}'
    )
    assert wine.cross("run", cwd=project.root).stdout == "1"


def test_on_windows_a_library_hides_no_headers_and_brings_no_older_runtime(project, wine):
    write_case(project, "sqlite")
    env = json.loads(wine.cli("env", "--json", cwd=project.root).stdout)["env"]
    assert "INCLUDE" not in env and env["C_INCLUDE_PATH"].endswith(r"Library\include")
    assert env["_CL_"].startswith('"/I') and env["_CL_"].endswith('/Library/include"')

    ours = next(wine.tools.glob("packages/vc14_runtime-*/Library/bin/vcruntime140.dll"))
    systems, beside = wine.system32 / ours.name, project.root / "target/debug" / ours.name
    wines = systems.read_bytes()
    try:
        for content, is_copied in ((wines, True), (ours.read_bytes(), False)):
            systems.write_bytes(content)
            wine.cli("exec", "--", "cargo", "--version", cwd=project.root)
            assert beside.exists() is is_copied
    finally:
        systems.write_bytes(wines)
