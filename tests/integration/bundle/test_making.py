"""Bundles of small libraries from the test's own channel. The host's compiler links them, for speed."""

import json
import os
import platform
import re
import shutil
import tarfile

import pytest
from support import run
from support.bundles import made, read_sbom, snapshot
from support.catalogue import publish

TRIPLE = "x86_64-unknown-linux-gnu"
CONFIG = f'platforms = ["linux-x86_64"]\nglibc = "{platform.libc_ver()[1]}"\n[tools]\ngcc = false\n'


@pytest.fixture
def plain(project):
    project.crate(main='fn main() { print!("plain"); }')
    project.configure(CONFIG)
    return project


def test_it_runs_from_anywhere_without_the_toolchain(app, tmp_path):
    app.configure(CONFIG + '[bundle]\ninclude = ["READ ME", "models", "nox-*.toml"]')
    app.write("nox-native.local.toml", '[env]\nTOKEN = "secret"')
    app.write("READ ME", "hello")
    app.write("models/deep/a.onnx", "model")
    done = app.nox("bundle")
    assert set(re.findall(r"(?m)^(\w+) > ", done.stderr)) == {"nox"}  # no library's log
    folder, archive = made(done)
    assert (folder, archive.name) == (
        app.root / f"dist/app-0.1.0-{TRIPLE}",
        f"{folder.name}.tar.gz",
    )
    assert sorted(snapshot(folder)) == [
        "READ ME",
        "SYSTEM-REQUIREMENTS.txt",
        "bin/app",
        "lib/libdav1d.so.1",
        "licenses/MISSING.txt",
        "licenses/dav1d/COPYING",
        "models/deep/a.onnx",
        "nox-native.toml",
        "sbom.cdx.json",
    ]
    assert "dav1d-sys 1.0.0" in (folder / "licenses/MISSING.txt").read_text()

    components, edges = read_sbom((folder / "sbom.cdx.json").read_text())
    assert edges == {"app": ["dav1d", "dav1d-sys"], "dav1d": [], "dav1d-sys": []}
    assert components["dav1d"]["purl"].startswith("pkg:conda/dav1d@1.5?")
    assert components["dav1d"]["hashes"][0]["content"] in (app.root / "nox-native.lock").read_text()
    assert read_sbom(app.cli("sbom").stdout) == (components, edges)

    store = os.environ["NOX_NATIVE_HOME"]
    assert [
        name for name in snapshot(folder) if store.encode() in (folder / name).read_bytes()
    ] == []
    shutil.rmtree(store)
    run(["tar", "-xf", archive, "-C", tmp_path])
    moved = (tmp_path / folder.name).rename(tmp_path / "a $place")
    assert snapshot(moved) == snapshot(folder)
    (tmp_path / "link").symlink_to(moved / "bin/app")
    assert run(["env", "-i", tmp_path / "link"], cwd="/").stdout == "1.5"


def test_an_ordinary_build_and_a_bundle_leave_each_other_alone(app):
    app.configure(CONFIG.replace("glibc", "#"))
    app.cli("cargo-config")
    app.nox("build", "--release")
    before = (app.root / "target/release/app").read_bytes(), snapshot(app.root / ".cargo")
    app.configure(CONFIG)
    first = snapshot(made(app.cli("bundle"))[0])
    assert ((app.root / "target/release/app").read_bytes(), snapshot(app.root / ".cargo")) == before
    assert snapshot(made(app.cli("bundle"))[0]) == first


def test_a_library_that_is_only_opened_is_carried_and_a_build_script_still_runs(app):
    app.configure(CONFIG + 'dav1d = "default"')
    opening = """
extern "C" { fn dlopen(name: *const u8, flags: i32) -> usize; }
fn main() { print!("{}", unsafe { dlopen(b"libdav1d.so.1\\0".as_ptr(), 2) } != 0); }"""
    app.crate(more=app.dependencies.replace("[dep", "[build-dep"), main=opening)
    app.write("build.rs", 'fn main() { assert_eq!(dav1d_sys::version(), "1.5"); }')
    folder, _ = made(app.cli("bundle"))
    assert run(["env", "-i", folder / "bin/app"]).stdout == "true"
    assert "dav1d-sys" not in read_sbom((folder / "sbom.cdx.json").read_text())[0]


@pytest.mark.parametrize("name", ["libown.so.1", "libz.so.1"])
def test_a_projects_own_library_is_carried_without_its_folder(plain, library, name):
    files = library("own", "7", soname=name, flags=["-Wl,-rpath,/somewhere/else"])
    folder = plain.write(f"vendor/{name}", files[f"lib/{name}"]).parent
    (folder / "libown.so").symlink_to(name)
    lines = ["link-lib=own", f"link-search={folder}", f"link-arg=-Wl,-rpath,{folder}"]
    printing = "".join(f'println!("cargo:rustc-{line}");' for line in lines)
    plain.write("build.rs", f"fn main() {{ {printing} }}")
    calling = """extern "C" { fn own_version() -> &'static u8; }
    fn main() { print!("{}", unsafe { *own_version() } as char); }"""
    plain.write("src/main.rs", calling)
    bundle, _ = made(plain.cli("bundle"))
    shutil.rmtree(folder)
    assert run([bundle / "bin/app"]).stdout == "7"
    shown = run(["readelf", "-d", bundle / "bin/app", bundle / "lib" / name]).stdout
    assert "vendor" not in shown and "somewhere" not in shown
    components, _ = read_sbom((bundle / "sbom.cdx.json").read_text())
    assert components[name]["description"] == "A copy of unknown origin"


def test_what_must_be_the_systems_is_left_out_and_listed(plain, server, library, host):
    publish(server, "alsa-lib", "1.2", library("asound", "1.2", "alsa", "libasound.so.2"))
    plain.configure(CONFIG + 'alsa = "1.2"')
    calling = """#[link(name = "asound")] extern "C" { fn asound_version() -> usize; }
    fn main() { unsafe { asound_version() }; }"""
    plain.write("src/main.rs", calling)
    done = plain.cli("bundle")
    folder, _ = made(done)
    assert not (folder / "lib").exists()
    assert "- ALSA: libasound.so.2\n" in (folder / "SYSTEM-REQUIREMENTS.txt").read_text()
    assert "- ALSA: libasound.so.2\n" in done.stderr


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        (
            "src/main.rs",
            "fn main() { std::process::abort() }",
            "`bin/app --help` ended with status",
        ),
        ("src/main.rs", "fn main() { not Rust }", "cargo could not build the bundle"),
        (
            "nox-native.toml",
            CONFIG.replace(platform.libc_ver()[1], "2.17"),
            "but the bundle is for 2.17",
        ),
        ("nox-native.toml", CONFIG + '[bundle]\ninclude = "*.onnx"', "matches no file"),
        ("nox-native.toml", CONFIG + '[bundle]\ninclude = "outside"', "leads out of the project"),
        ("nox-native.toml", CONFIG + '[bundle]\ninclude = "sbom.*"', "the bundle has already"),
    ],
)
def test_a_failure_leaves_dist_as_it_was(plain, tmp_path, file, text, said):
    (tmp_path / "secret").write_text("secret")
    (plain.root / "outside").symlink_to(tmp_path / "secret")
    plain.write("sbom.cdx.json", "{}")
    plain.write(f"dist/app-0.1.0-{TRIPLE}/sbom.cdx.json", "of an earlier bundle")
    before = snapshot(plain.root / "dist")
    plain.write(file, text)
    refusal = plain.cli("bundle", code=None)
    assert refusal.returncode and said in refusal.stderr
    assert snapshot(plain.root / "dist") == before and len(os.listdir(plain.root / "dist")) == 1


def test_a_folder_that_is_no_bundle_is_not_replaced(plain):
    work = plain.write(f"dist/app-0.1.0-{TRIPLE}/thesis.txt", "work")
    assert "is not an earlier bundle" in plain.cli("bundle", code=2).stderr
    assert work.read_text() == "work"


def test_a_trial_gets_its_arguments_and_leaves_nothing_in_the_bundle(plain):
    writing = """fn main() {
        assert_eq!(std::env::args().nth(1).unwrap(), "a b");
        std::fs::write(std::env::current_exe().unwrap().with_file_name("log"), "").unwrap();
    }"""
    plain.write("src/main.rs", writing)
    assert "ended with status 101" in plain.cli("bundle", code=1).stderr
    assert made(plain.cli("bundle", "--no-run"))[0].is_dir()
    folder, archive = made(plain.cli("bundle", "--try-with", "'a b'", "--out", "else where"))
    assert folder.parent.name == "else where" and os.listdir(folder / "bin") == ["app"]
    with tarfile.open(archive) as packed:
        assert f"{folder.name}/bin/log" not in packed.getnames()


def test_a_plug_in_that_cannot_load_is_refused(plain):
    plain.crate(more='[lib]\ncrate-type = ["cdylib"]', main=None)
    plain.write("src/lib.rs", 'extern "C" { fn absent(); } #[no_mangle] unsafe fn f() { absent() }')
    said = plain.cli("bundle", code=1).stderr
    assert "loading lib/libapp.so from another folder" in said and "absent" in said


def test_a_workspace_is_bundled_whole_or_by_member(project):
    project.write("Cargo.toml", '[workspace]\nmembers = ["one", "two", "part"]\nresolver = "2"')
    project.crate("one", folder="one", version="2.0.0")
    project.crate("two", folder="two")
    project.crate("part", folder="part", main=None)
    project.configure(CONFIG)
    folder, _ = made(project.cli("bundle"))
    assert folder.name == f"project-2.0.0-{TRIPLE}" and sorted(os.listdir(folder / "bin")) == [
        "one",
        "two",
    ]
    folder, _ = made(project.cli("bundle", "--bin", "two", "--profile", "dev"))
    assert folder.name == f"two-0.1.0-{TRIPLE}" and os.listdir(folder / "bin") == ["two"]
    assert "no program and no cdylib" in project.cli("bundle", "-p", "part", code=2).stderr
    assert "nothing to bundle" in project.cli("bundle", "--target=wasm32-wasip1", code=2).stderr


def test_outdated_shows_what_an_update_takes_and_changes_nothing(app, server, library):
    app.configure(CONFIG)
    assert "run `nox -s lock`" in app.cli("outdated", code=2).stderr
    app.cli("lock")
    assert json.loads(app.cli("outdated", "--json").stdout) == {"version": 1, "outdated": []}

    publish(server, "dav1d", "1.6", library("dav1d", "1.6"))
    before = snapshot(app.root)
    shown = app.cli("outdated", env={"NOX_NATIVE_LOCKED": 1}).stdout
    assert shown == "dav1d 1.5 -> 1.6 (linux-x86_64)\n"
    (change,) = json.loads(app.cli("outdated", "--json").stdout)["outdated"]
    assert (change["name"], change["locked"], change["latest"]) == ("dav1d", "1.5", "1.6")
    assert snapshot(app.root) == before
    assert "+ dav1d 1.6" in app.cli("lock", "--update").stderr
