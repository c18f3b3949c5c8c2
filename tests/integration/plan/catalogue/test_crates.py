"""Real crates and real packages, in a container that has only Python and g++."""

import json
import zipfile

import pytest
from support.catalogue import CASES, proven_by, write_case

from nox_native.model import catalogue_files

ENTRIES = catalogue_files.entries()
BUILD_AND_RUN = """
python3 -m nox -s build
nn list --json >/app/listed.json
env -i /target/debug/app
"""


def lanes(name):
    return pytest.param(name, marks=pytest.mark.docker if CASES[name].get("sample") else ())


@pytest.mark.catalogue
@pytest.mark.parametrize("name", [lanes(name) for name in CASES])
def test_a_crate_builds_with_no_configuration_and_runs_with_no_variables(
    name, project, in_bare_container
):
    write_case(project, name)
    done = in_bare_container(project, BUILD_AND_RUN, timeout=3000)
    assert done.stdout.splitlines()[-1] == "called"
    listed = json.loads((project.root / "listed.json").read_text())
    assert listed["missing"] == []
    supplied = {
        (tool["name"], asker.split()[0]) for tool in listed["tools"] for asker in tool["needed_by"]
    }
    assert supplied >= proven_by(name)


@pytest.mark.catalogue
@pytest.mark.parametrize("name", ["alsa", "libpq", "geos", "jemalloc", "openssl-src", "icu"])
def test_a_crate_builds_with_our_compiler(name, project, in_bare_container):
    write_case(project, name)
    done = in_bare_container(project, BUILD_AND_RUN, image="bare", timeout=3000)
    assert done.stdout.splitlines()[-1] == "called"


@pytest.mark.docker
@pytest.mark.catalogue
def test_the_systems_copy_of_a_library_runs_where_there_is_one(project, in_bare_container):
    write_case(project, "alsa")
    script = """
    loaded() { realpath "$(ldd /target/debug/app | awk '/libasound/ { print $3 }')"; }
    nn exec -- cargo build -q && loaded
    (apt-get update && apt-get install -y --no-install-recommends libasound2) >/dev/null
    nn exec -- cargo build -q && loaded
    env -i /target/debug/app
    """
    without, with_one, called = in_bare_container(project, script).stdout.splitlines()
    assert without.startswith("/tools/") and with_one.startswith("/usr/lib/")
    assert called == "called"


@pytest.mark.catalogue
def test_a_users_real_library_leaves_the_hosts_programs_alone(project, in_bare_container):
    project.configure('[tools.pq]\nconda = "libpq"')
    write_case(project, "libpq")
    script = """
    (apt-get update && apt-get install -y --no-install-recommends libpq5 openssh-client) >/dev/null
    nn exec -- cargo build -q
    nn exec -- ssh -V
    ldd /target/debug/app | grep libpq
    """
    assert "/tools/tools/pq-" in in_bare_container(project, script).stdout


@pytest.mark.catalogue
def test_a_wheel_with_real_libraries_runs_without_them(project, in_bare_container):
    write_case(project, "libpq")
    script = """
    python3 -m nox -s wheel -- --profile=dev
    python3 -m venv /fresh && /fresh/bin/pip install -q dist/*.whl
    env -i /fresh/bin/app
    """
    assert in_bare_container(project, script).stdout.splitlines()[-1] == "called"
    with zipfile.ZipFile(next(project.root.glob("dist/*.whl"))) as wheel:
        names = wheel.namelist()
        assert [name for name in names if b"/tools/tools/libraries" in wheel.read(name)] == []
    assert {"libpq", "openssl", "krb5"} <= {
        name.split("/")[2] for name in names if "/licenses/" in name
    }


@pytest.mark.docker
def test_clang_and_mold_from_cargos_config_work_on_our_gcc(project, in_bare_container):
    call = 'extern "C" { fn sides() -> i32; } fn main() { print!("{}", unsafe { sides() }); }'
    project.crate(more='[build-dependencies]\ncc = "1"', main=call)
    project.write("build.rs", 'fn main() { cc::Build::new().cpp(true).file("a.cc").compile("a"); }')
    project.write(
        "a.cc",
        '#include <string>\nextern "C" int sides() { return std::string("four").size() * __clang__; }',
    )
    flags = 'rustflags = ["-Clink-arg=-fuse-ld=mold"]'
    config = f'[target.x86_64-unknown-linux-gnu]\nlinker = "clang"\n{flags}\n[env]\nCXX = "clang++"'
    project.write(".cargo/config.toml", config)
    script = """
    nn exec -- sh -c '! c++ -stdlib=libc++ --version' # as with any other GCC
    nn build
    grep -q 'mold 2' /target/debug/app
    env -i /target/debug/app
    """
    assert in_bare_container(project, script, image="bare").stdout == "4"


@pytest.mark.catalogue
@pytest.mark.parametrize(
    "name", [name for name, entry in ENTRIES.items() if entry.conda_names and not entry.rules]
)
def test_an_entry_with_no_crate_links_or_starts(name, project, in_bare_container):
    signs = ENTRIES[name].signs
    project.configure(
        f'platforms = ["linux-x86_64"]\n[tools]\n{name} = "default"\npkg-config = "default"'
    )
    flags = [f"$(pkg-config --cflags --libs {module})" for module in signs.modules]
    checks = [
        f"cc /tmp/a.c -Wl,--no-as-needed,--allow-shlib-undefined {one} -o /tmp/a; /tmp/a"
        for one in (*flags, *([f"-l{signs.link}"] if signs.link else ()))
    ]
    checks += [f"pkg-config --print-errors --exists {module}" for module in signs.modules]
    checks += [f"{names.partition('|')[0]} --version" for names in signs.programs]
    project.write(
        "check.sh",
        "\n".join(["echo 'int main() {}' >/tmp/a.c", *checks, "echo works"]),
    )
    assert (
        in_bare_container(project, "nn exec -- sh -e check.sh").stdout.splitlines()[-1] == "works"
    )
