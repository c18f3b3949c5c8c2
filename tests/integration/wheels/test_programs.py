"""Small real crates, one for each thing that can go wrong."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from support import NEW_LAYOUT, run

pytestmark = pytest.mark.usefixtures("real_tools")

BUILD_SYSTEM = '[build-system]\nrequires = ["maturin"]\nbuild-backend = "maturin"\n'
PLAIN = "plain"  # pip cannot install auditwheel's own launcher under a path with a space
ASKS = 'extern "C" { fn answer() -> i32; }\nfn main() { println!("{}", unsafe { answer() }); }\n'


def wheel(project, *arguments, **options):
    return project.nox("wheel", "--profile=dev", *arguments, **options)


def dist(project):
    return {path: path.read_bytes() for path in project.root.glob("dist/*")}


def link(project, folder, name="answer", rpath=False):
    """A crate that links a C library in a folder that no loader knows."""
    folder.mkdir()
    library = folder / f"lib{name}.so"
    run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library],
        input="int answer(void) { return 42; }",
    )
    lines = [
        f"rustc-link-lib={name}",
        f"rustc-link-arg=-L{folder}",
        *[f"rustc-link-arg=-Wl,-rpath,{folder}"] * rpath,
    ]
    project.crate(main=ASKS)
    project.write(
        "build.rs", "fn main() {" + "".join(f'println!("cargo:{line}");' for line in lines) + "}"
    )
    return library


def test_a_plain_program_is_installed_as_it_is(project, install, members):
    project.crate("hello-there", main='fn main() { println!("{}", cfg!(debug_assertions)); }')
    shown = project.nox("wheel").stdout
    (path,) = dist(project)
    assert shown.strip() == str(path)
    assert members(path)["hello_there-0.1.0.data/scripts/hello-there"].startswith(b"\x7fELF")
    assert install(path).run("hello-there").stdout == "false\n"
    assert not (project.root / "pyproject.toml").exists()


@pytest.mark.slow
def test_the_wheels_own_tools_may_be_the_users_or_the_machines(project, tmp_path):
    venv = tmp_path / "mine"
    run([sys.executable, "-m", "venv", "--without-pip", venv])
    names = ("maturin", "auditwheel", "patchelf", "uv")
    run([sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "-q", *names])
    project.crate()
    empty_home = {"NOX_NATIVE_HOME": tmp_path / "home"}

    project.configure("[tools]\n" + "".join(f"{name} = {{ path = '{venv}' }}\n" for name in names))
    assert wheel(project, env=empty_home).stdout.strip().endswith(".whl")
    project.configure("[tools]\n" + "".join(f"{name} = false\n" for name in names))
    on_path = {"PATH": f"{venv / 'bin'}:{os.environ['PATH']}"}
    assert wheel(project, env=empty_home | on_path).stdout.strip().endswith(".whl")
    assert not (tmp_path / "home/tools").exists()
    without = {"PATH": Path(shutil.which("cargo")).parent}
    assert "remove `maturin = false`" in wheel(project, env=empty_home | without, code=1).stderr


@pytest.mark.slow
def test_a_linked_library_is_copied_in_and_its_folder_forgotten(
    project, tmp_path, install, members
):
    library = link(project, tmp_path / "sdk", rpath=True)
    wheel(project)
    library.unlink()
    (path,) = dist(project)
    assert install(path, name=PLAIN).run("app").stdout == "42\n"
    program = project.write("unpacked", members(path)["app.scripts/app"])
    assert str(library.parent) not in run(["readelf", "--dynamic", program]).stdout


@pytest.mark.slow
def test_an_unused_rpath_is_dropped(project, members):
    project.crate()
    project.write(
        "build.rs",
        'fn main() { println!("cargo:rustc-link-arg=-Wl,-rpath,/builder/lib:$ORIGIN/kept"); }',
    )
    wheel(project)
    program = project.write("unpacked", members(*dist(project))["app-0.1.0.data/scripts/app"])
    assert "[$ORIGIN/kept]" in run(["readelf", "--dynamic", program]).stdout


@pytest.mark.slow
@pytest.mark.parametrize("layout", [{}, NEW_LAYOUT], ids=["old", "new"])
def test_a_library_that_a_build_script_made_is_found(project, install, layout):
    project.crate(main=ASKS)
    project.write("answer.c", "int answer(void) { return 7; }")
    project.write(
        "build.rs",
        """fn main() {
            let out = std::env::var("OUT_DIR").unwrap();
            let arguments = ["-shared", "-fPIC", "answer.c", "-o", &format!("{out}/libanswer.so")];
            std::process::Command::new("cc").args(arguments).status().unwrap();
            println!("cargo:rustc-link-search=native={out}\\ncargo:rustc-link-lib=answer");
        }""",
    )
    wheel(project, env=layout and {**layout, "CARGO_BUILD_BUILD_DIR": project.root / "moved"})
    assert install(*dist(project), name=PLAIN).run("app").stdout == "7\n"


@pytest.mark.slow
def test_each_failure_is_named_and_the_earlier_wheel_stays(project, tmp_path):
    project.crate()
    wheel(project)
    before = dist(project)

    def failure(*arguments):
        said = wheel(project, *arguments, code=1).stderr
        assert dist(project) == before
        return said[said.rindex("\nerror: ") :]

    project.crate(main="fn main() { not rust }")
    assert "maturin could not build" in failure()
    project.crate(main='fn main() { std::env::var("CARGO_HOME").expect("only under cargo"); }')
    assert "only under cargo" in failure()
    project.crate(main="fn main() { std::process::exit(3) }")
    assert "`app two words` ended with status 3" in failure("--try-with", "'two words'")
    link(project, tmp_path / "sdk")
    assert 'required library "libanswer.so" could not be located' in failure()
    link(project, tmp_path / "cuda", "cudart", rpath=True)
    assert "NVIDIA's libraries are never bundled" in failure()


@pytest.mark.slow
def test_a_tag_that_would_be_false_fails_the_repair(project):
    project.crate(main="fn main() { std::thread::spawn(|| ()).join().unwrap(); }")
    project.write(
        "pyproject.toml", BUILD_SYSTEM + '[tool.maturin]\ncompatibility = "manylinux_2_5"\n'
    )
    said = wheel(project, code=1).stderr
    assert "auditwheel cannot repair" in said
    assert "too-recent versioned symbols" in said
    assert not dist(project)


@pytest.mark.slow
def test_a_program_may_refuse_help(project):
    project.crate(main='fn main() { eprintln!("usage: app FILE"); std::process::exit(2) }')
    assert "does not take --help" in wheel(project).stderr
    assert len(dist(project)) == 1


@pytest.mark.slow
def test_a_workspace_with_several_candidates(project):
    project.write("Cargo.toml", '[workspace]\nresolver = "2"\nmembers = ["one", "two", "common"]\n')
    project.crate("one", folder="one")
    project.crate("two", folder="two")
    project.crate("common", folder="common", main=None)
    assert (
        "several crates could become a wheel: one, two\n  fix: name one"
        in wheel(project, code=1).stderr
    )
    assert "no program or extension in common" in wheel(project, "-p", "common", code=1).stderr
    assert "did you mean `two`" in wheel(project, "-p", "twoo", code=1).stderr
    wheel(project, "-p", "two")
    assert [path.name.partition("-")[0] for path in dist(project)] == ["two"]


@pytest.mark.slow
def test_a_pyproject_names_its_crate_from_afar(project):
    project.configure('manifest = "deep/down/Cargo.toml"')
    project.crate(folder="deep/down")
    table = '[project]\nname = "renamed"\nversion = "2"\n[tool.maturin]\nmanifest-path = "deep/down/Cargo.toml"\n'
    project.write("pyproject.toml", BUILD_SYSTEM + table)
    wheel(project)
    assert [path.name.partition("-py3")[0] for path in dist(project)] == ["renamed-2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "x86_64-pc-windows-msvc"], "cannot be verified on linux-x86_64"),
        (["--skip-auditwheel"], "does not take --skip-auditwheel"),
        (["--workspace"], "built from one crate"),
        (["-i", "python0"], "no Python called python0"),
        (["--out", "Cargo.toml"], "is not a folder"),
    ],
)
def test_wrong_usage(project, arguments, message):
    project.crate()
    assert message in wheel(project, *arguments, code=1).stderr


def test_a_pyproject_that_maturin_would_refuse(project):
    project.crate()
    project.write("pyproject.toml", "[tool.nox-native]\n")
    assert "add [build-system]" in wheel(project, code=1).stderr


def test_offline_with_no_maturin(project, tmp_path):
    project.crate()
    said = wheel(
        project, env={"NOX_NATIVE_OFFLINE": "1", "NOX_NATIVE_HOME": tmp_path / "empty"}, code=1
    ).stderr
    assert "maturin 1.16.0" in said
    assert "NOX_NATIVE_OFFLINE is set" in said
