"""Set up and use three projects, with nox-native and with pixi."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Row, Side, disk, wipe
from benchmarks.mirror import Mirror
from nox_native.model import lockfile

PACKAGE = '[package]\nname = "bench"\nversion = "0.1.0"\nedition = "2021"\n'
_PIXI_WORKSPACE = '[workspace]\nchannels = ["conda-forge"]\nplatforms = ["linux-64"]\n'
_EVERY_PROJECT = {
    "src/main.rs": "fn main() {}",
    "noxfile.py": "import nox_native\nnox_native.register()",
    "empty.py": "import nox\n@nox.session(python=False)\ndef empty(session): pass",
}
TOOLS = {
    **_EVERY_PROJECT,
    "Cargo.toml": f"""{PACKAGE}
        [dependencies.ort]
        version = "=2.0.0-rc.11"
        default-features = false
        features = ["std", "load-dynamic"]
        [build-dependencies]
        bindgen = "0.72"
        prost-build = "0.14"
    """,
    "nox-native.toml": """
        platforms = ["linux-x86_64"]
        tools = { llvm = "20.1.8", protoc = "33.5", onnxruntime = "1.24.2" }
    """,
    "pixi.toml": f"""{_PIXI_WORKSPACE}
        [dependencies]
        libclang = {{ version = "==20.1.8", build = "default_*" }}
        clang-20 = {{ version = "==20.1.8", build = "default_*" }}
        libprotobuf = "==6.33.5"
        onnxruntime-cpp = {{ version = "==1.24.2", build = "*_cpu" }}
    """,
}
FIRST_RUN = {
    **_EVERY_PROJECT,
    "Cargo.toml": f'{PACKAGE}[dependencies]\npq-sys = "0.6"',
    "nox-native.toml": 'platforms = ["linux-x86_64"]\nhermetic = true\ntools = { rust = "1.95" }',
    "pixi.toml": f"""{_PIXI_WORKSPACE}
        [dependencies]
        rust = "1.95.*"
        gxx = "14.*"
        sysroot_linux-64 = "2.28.*"
        make = "*"
        pkgconf = "*"
        libpq = "*"
    """,
}
TEN_CRATES = (
    'alsa-sys = "0.3"',
    'libxml = "=0.3.3"',
    'libarchive3-sys = "0.1"',
    'libdbus-sys = "0.2"',
    'libsqlite3-sys = "0.30"',
    'libudev-sys = "0.1"',
    'pq-sys = "0.6"',
    'rdkafka-sys = { version = "4", default-features = false, features = ["dynamic-linking"] }',
    'yeslogic-fontconfig-sys = "6"',
    'zmq-sys = "0.11"',
)
LIBRARIES = {
    **_EVERY_PROJECT,
    "Cargo.toml": "\n".join([PACKAGE, "[dependencies]", *TEN_CRATES]),
    # Our compiler does not see the host's libraries, so all ten are ours too.
    "nox-native.toml": 'platforms = ["linux-x86_64"]\n[tools]\ngcc = { always = true }',
}


def first_run(bench: Bench) -> Iterator[Row]:
    project = _locked_by_both(bench, "first-run", FIRST_RUN)
    yield _cold(bench, project, "First run: Rust, GCC and libpq", {})
    yield _disk(bench, project, "First run: disk")
    yield _new_checkout(bench, project, "First run: new checkout")


def tools(bench: Bench) -> Iterator[Row]:
    project = _locked_by_both(bench, "tools", TOOLS)
    yield _cold(bench, project, "Cold set-up from a lock", {})
    yield _disk(bench, project, "Disk used, caches included")

    with Mirror(megabits_a_second=100) as mirror:
        variables = mirror.variables(bench.scratch)
        for side in _cold_sides(bench, project, variables):
            bench.run(side.command, side.prepare(), variables)
        yield _cold(bench, project, "The same through a 100 Mbit/s mirror", variables)
        mirror.shutdown()

    yield _new_checkout(bench, project, "New checkout")
    yield _after_an_edit(bench, project)
    yield from _nothing_changed(bench, project, "Nothing changed")


def libraries(bench: Bench) -> Iterator[Row]:
    project = bench.write("libraries", LIBRARIES)
    bench.run(["cargo", "generate-lockfile"], project)
    bench.run([bench.ours, "lock"], project)
    (project / "pixi.toml").write_text(_same_packages_for_pixi(bench, project))
    bench.run([bench.pixi, "lock"], project)
    label = "Ten libraries and the compiler"
    yield _cold(bench, project, f"{label}: cold set-up", {})
    yield _disk(bench, project, f"{label}: disk")
    yield _new_checkout(bench, project, f"{label}: new checkout")
    yield from _nothing_changed(bench, project, f"{label}, nothing changed")
    wipe(bench.home)
    _, peak = bench.own_cost(project, "setup")
    yield Row(f"{label}: peak memory, and the limit", "MB", peak, 200)


def _locked_by_both(bench: Bench, name: str, files: dict[str, str]) -> Path:
    project = bench.write(name, files)
    bench.run(["cargo", "fetch"], project)
    bench.run([bench.ours, "lock"], project)
    bench.run([bench.pixi, "lock"], project)
    return project


def _same_packages_for_pixi(bench: Bench, project: Path) -> str:
    """Ask for each package that our set-up installs, at the same version."""
    rows = bench.run([bench.ours, "list"], project).splitlines()
    names = {row.split()[0] for row in rows if " nox-native " in row}
    versions: dict[str, str] = {}
    for tool in lockfile.read(project / "nox-native.lock") or ():
        if tool.name in names:
            versions |= {archive.package: archive.version for archive in tool.archives}
    lines = [f'"{name}" = "=={version}"' for name, version in versions.items()]
    return "\n".join([_PIXI_WORKSPACE, "[dependencies]", *lines])


def _cold_sides(bench: Bench, project: Path, variables: dict[str, str]) -> tuple[Side, Side]:
    def without(*folders: Path) -> Path:
        wipe(*folders)
        return project

    return (
        Side([bench.ours, "setup"], lambda: without(bench.home), variables),
        Side(
            [bench.pixi, "install", "--locked"],
            lambda: without(bench.pixi_cache, project / ".pixi"),
            variables,
            # Where some name cannot be looked up, pixi waits seconds for that before it exits.
            last_words="has been installed",
        ),
    )


def _cold(bench: Bench, project: Path, label: str, variables: dict[str, str]) -> Row:
    return bench.race(label, *_cold_sides(bench, project, variables))


def _disk(bench: Bench, project: Path, label: str) -> Row:
    return Row(label, "MB", disk(bench.home), disk(bench.pixi_cache, project / ".pixi"))


def _new_checkout(bench: Bench, project: Path, label: str) -> Row:
    ours = Side([bench.ours, "setup"], lambda: bench.new_checkout(project))
    pixi = Side([bench.pixi, "install", "--locked"], lambda: bench.new_checkout(project))
    return bench.race(label, ours, pixi, repeat=3)


def _after_an_edit(bench: Bench, project: Path) -> Row:
    def edited() -> Path:
        with (project / "Cargo.toml").open("a") as manifest:
            manifest.write("# edited\n")
        return project

    ours = Side([bench.ours, "exec", "--", "true"], edited)
    pixi = Side([bench.pixi, "run", "true"], edited)
    return bench.race("After an edit to Cargo.toml: `exec`, and `pixi run`", ours, pixi, repeat=10)


def _nothing_changed(bench: Bench, project: Path, label: str) -> Iterator[Row]:
    def here(*command: str) -> Side:
        bench.run(list(command), project)
        return Side(list(command), lambda: project)

    command, pixi = here(bench.ours, "exec", "--", "true"), here(bench.pixi, "run", "true")
    yield bench.race(f"{label}: `exec`, and `pixi run`", command, pixi, repeat=20)
    session = here(bench.nox, "-s", "exec", "--", "true")
    empty = here(bench.nox, "-f", "empty.py", "-s", "empty")
    yield bench.race(f"{label}: the session, and an empty one", session, empty, repeat=20)
