"""What a project says beside its crate graph: cargo's settings, build scripts, and its layout."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.planning import configured, crate, host_in, needs_of

from nox_native.model.crates import Crate
from nox_native.model.targets import Side, Target
from nox_native.plan import cues, unknown_crates
from nox_native.project import build_scripts, workspaces
from nox_native.project.cargo_settings import CargoSettings
from nox_native.project.discovery import Project
from nox_native.project.native_crates import Manifests

LINUX = Target("x86_64-unknown-linux-gnu")
PKG_CONFIG = '[build-dependencies]\npkg-config = "0.3"\n'
SOURCE = {f"vendor/{name}.c": "" for name in "abc"}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")


@pytest.fixture
def named(tmp_path, monkeypatch):
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    for name in ("RUSTFLAGS", "RUSTC_WRAPPER", "CC", "CXX"):
        monkeypatch.delenv(name, raising=False)

    def read(config):
        folder, settings = tmp_path / "app", configured()
        write(folder, {".cargo/config.toml": config})
        project = Project(folder, folder, None, settings, settings)
        found = cues.programs_in_settings(project, host_in(folder, settings), LINUX)
        return {program.name: program.is_shared for program in found}

    return read


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (f'[target.{LINUX}]\nlinker = "clang"', ["clang"]),
        (f'[target.{LINUX}]\nlinker = "/usr/bin/clang"', []),
        ('[target.aarch64-apple-darwin]\nlinker = "clang"', []),
        ('[build]\nrustflags = ["-C", "link-arg=-fuse-ld=mold"]', ["ld.mold"]),
        ('[build]\nrustflags = "-Clinker=clang -Clink-args=-fuse-ld=lld"', ["ld.lld", "clang"]),
        ('[build]\nrustflags = ["-Clink-arg=--ld-path=mold"]', ["mold"]),
        ('[build]\nrustflags = ["-Clink-arg=-fuse-ld=/opt/mold"]', []),
        (f'[target.{LINUX}]\nrunner = ["valgrind", "--quiet"]', ["valgrind"]),
        ('[build]\nrustc-wrapper = "sccache.exe"', ["sccache"]),
        ('[env]\nCC = "ccache clang"', ["ccache", "clang"]),
        ('[env]\nCC = "clang -O2"', ["clang"]),
        ("[build]\nrustflags = 3\nrustc-wrapper = []", []),
    ],
)
def test_the_programs_that_cargos_config_names(named, config, expected):
    assert named(config) == dict.fromkeys(expected, True)


def test_this_machines_settings_win_as_in_cargo_and_are_not_shared(named, tmp_path, monkeypatch):
    write(tmp_path, {"cargo/config.toml": '[build]\nrustc-wrapper = "sccache"'})
    monkeypatch.setenv("RUSTFLAGS", "-Clink-arg=-fuse-ld=lld")
    found = named('[build]\nrustflags = ["-Clink-arg=-fuse-ld=mold"]')
    assert found == {"sccache": False, "ld.lld": False}


def needs(folder, manifest, script, more=(), name="x-sys", is_local=False):
    """What a crate with no rule gets, and what we say of it."""
    home = folder / "vendor" / name
    write(home, {"Cargo.toml": f"[package]\n{manifest}", "build.rs": script, **dict(more)})
    write(folder, {".cargo/config.toml": '[source.here]\ndirectory = "vendor"'})
    graph = (Crate(name, "1.0.0", frozenset(), str(home) if is_local else ""),)
    unknown = unknown_crates.among(graph, configured(), Manifests(CargoSettings(folder)))
    return [need.name for need in needs_of(folder, [graph], configured())], [
        one.why for one in unknown
    ]


@pytest.mark.parametrize(
    ("manifest", "script", "more", "expected"),
    [
        (PKG_CONFIG, 'pkg_config::probe_library("liblz4")', {}, (["lz4"], [])),
        (PKG_CONFIG, 'pkg_config::Config::new()\n.probe(\n"epoxy",\n)', {}, (["epoxy"], [])),
        (PKG_CONFIG, 'pkg_config::probe_library("shapes")', {}, ([], ["asks pkg-config for shapes"])),
        (PKG_CONFIG, '// pkg_config::probe_library("liblz4")', {}, ([], ["runs pkg-config"])),
        (f'{PKG_CONFIG}cc = "1"', 'pkg_config::probe_library("liblz4")', SOURCE, ([], [])),
        (PKG_CONFIG, 'pkg_config::probe_library("liblz4")', SOURCE, (["lz4"], [])),
        (PKG_CONFIG, 'pkg_config::probe_library("liblz4"); hint("cups")', {}, (["lz4"], [])),
        ('links = "icuuc"', 'fn spec() -> &str { "icu-uc" }', {}, (["icu"], [])),
        ("", 'println!("cargo:rustc-link-lib=dylib=mpv");', {}, (["mpv"], [])),
        ("", 'println!("cargo:rustc-link-lib=static=mpv");', {}, ([], [])),
        ('links = "shapes"', "", {}, ([], ["links shapes"])),
        ('links = "lz4"\n[build-dependencies]\nlz4-src = "1"', "", {}, ([], [])),
        ('[build-dependencies]\npkg-config = { optional = true }', 'pkg_config::find_library("lz4")', {}, ([], [])),
        ("", 'Command::new("bison").arg("gtk4")', {}, (["bison"], [])),
        ("", 'Command::new("clang")', {}, ([], [])),
        ('build = "build/main.rs"', "", {"build/lexer.rs": 'Command::new("flex")'}, (["flex"], [])),
    ],
)  # fmt: skip
def test_a_build_script_is_read_where_no_rule_is(tmp_path, manifest, script, more, expected):
    assert needs(tmp_path, manifest, script, more) == expected


def test_the_projects_own_script_is_taken_at_its_word(tmp_path):
    script = 'pkg_config::probe_library("liblz4"); Command::new("clang")'
    found, _ = needs(tmp_path, PKG_CONFIG, script, SOURCE, is_local=True)
    assert sorted(found) == ["clang", "lz4"]


def test_a_helper_for_build_scripts_is_read_for_what_it_asks_pkg_config(tmp_path):
    source = 'pkg_config::get_variable("wayland-protocols", "pkgdatadir"); Command::new("flex")'
    write(
        tmp_path, {"Cargo.toml": '[dependencies.pkg-config]\nversion = "0.3"', "src/lib.rs": source}
    )
    helper = Crate("scanner", "1.0.0", frozenset(), str(tmp_path), side=Side.BUILD)
    assert [need.name for need in needs_of(tmp_path, [(helper,)], configured())] == [
        "wayland-protocols"
    ]


def test_links_alone_is_no_sign_of_a_library(tmp_path):
    assert needs(tmp_path, 'links = "x_1_2"', "fn main() {}", name="x") == ([], [])


@given(st.binary() | st.text('"(). Command::new_probe/\n').map(str.encode))
def test_any_build_script_can_be_read(tmp_path, content):
    (tmp_path / "build.rs").write_bytes(content)
    script = build_scripts.read([tmp_path / "build.rs"])
    assert all(name in script.words for name in (*script.modules, *script.programs))


@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        ({}, {}),
        ({"trunk": "default"}, {"trunk": "", "binaryen": "", "wasm-bindgen": "==0.2.100.*"}),
    ],
)
def test_wasm_bindgen_has_the_crates_release_and_comes_only_with_its_users(
    tmp_path, tools, expected
):
    found = needs_of(tmp_path, [(crate("wasm-bindgen", "0.2.100"),)], configured(**tools))
    assert {need.name: need.constraint for need in found} == expected


def test_the_nearest_workspaces_below_a_folder_are_found(tmp_path):
    others = ("node_modules/a", "examples/b", ".cache/c", "apps/desktop/src-tauri/plugin")
    for folder in ("apps/desktop/src-tauri", "apps/mobile/src-tauri", *others):
        write(tmp_path, {f"{folder}/Cargo.toml": ""})
    assert workspaces.workspaces_below(tmp_path) == [
        "apps/desktop/src-tauri",
        "apps/mobile/src-tauri",
    ]


@pytest.mark.parametrize(
    ("root", "expected"),
    [
        ('[package]\nrust-version = "1.70"\n[workspace]\nmembers = ["crates/*"]', "1.70"),
        ('[workspace]\nmembers = ["crates/*"]\npackage.rust-version = "1.100"', "1.100"),
        ('[workspace]\nmembers = ["crates/*"]\npackage.rust-version = "1.80"', "1.90"),
        ('[workspace]\nmembers = ["crates/*"]\ndefault-members = ["crates/b"]', ""),
        ('[package]\nrust-version = "latest"', ""),
    ],
)
def test_rust_version_is_the_highest_of_a_plain_build(tmp_path, root, expected):
    files = {
        "Cargo.toml": root,
        "crates/a/Cargo.toml": '[package]\nrust-version = "1.90"',
        "crates/b/Cargo.toml": "[package]\nrust-version.workspace = true",
    }
    write(tmp_path, files)
    assert workspaces.rust_version(tmp_path / "Cargo.toml") == expected


@pytest.mark.parametrize(
    ("folder", "expected"), [("/usr/lib", ["mpv"]), ("/srv/mpv", []), ("{}", [])]
)
def test_the_projects_script_that_names_a_folder_has_its_own_copy(tmp_path, folder, expected):
    script = f'"cargo:rustc-link-search=native={folder}"; "cargo:rustc-link-lib=mpv"'
    assert needs(tmp_path, "", script, is_local=True) == (expected, [])


@pytest.mark.parametrize(
    ("variable", "expected"), [("MPV_LIB_DIR", "your MPV_LIB_DIR"), ("OUT_DIR", "")]
)
def test_a_scripts_variable_names_the_users_copy(tmp_path, monkeypatch, variable, expected):
    monkeypatch.setenv(variable, "/srv/mpv")
    script = f'env::var("{variable}"); "cargo:rustc-link-lib=mpv"'
    write(tmp_path, {"x/Cargo.toml": "[package]", "x/build.rs": script})
    graph = (Crate("x-sys", "1.0.0", frozenset(), str(tmp_path / "x")),)
    (need,) = needs_of(tmp_path, [graph], configured())
    assert host_in(tmp_path, configured()).users_choice(need) == expected
