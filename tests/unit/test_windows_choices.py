"""Whose compiler and libraries a build on Windows gets, on machines that are only described."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.planning import configured, crate, host_in, needs_of

from nox_native.env.clang_front import in_clangs_words, in_linkers_words
from nox_native.host.visual_studio import VisualStudio
from nox_native.model.crates import TargetGraph
from nox_native.model.provisions import HostsCopy, LeftOut, Missing, Ours
from nox_native.model.targets import Target
from nox_native.plan import host as host_module
from nox_native.plan.compilers import CompilerPlanner
from nox_native.plan.provide import Policy, provide
from nox_native.plan.resolve import builds_to_lock
from nox_native.project.discovery import Project

WINDOWS = "windows-x86_64"
TARGET = Target("x86_64-pc-windows-msvc")
WORKING = VisualStudio("C:/VS", "18.1", "C:/VS/MSVC/bin", "10.0.26100.0")


@pytest.fixture(autouse=True)
def _bare_machine(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in ("LIB", "RUSTFLAGS", "VCPKG_ROOT", "CARGO_HOME"):
        monkeypatch.delenv(name, raising=False)


def compilers_on(folder, visual_studio, crates=(), **tools):
    settings = configured(**tools)
    host = host_in(folder, settings, WINDOWS)
    host.visual_studio = visual_studio
    project = Project(folder, folder, folder / "Cargo.toml", settings, settings)
    return CompilerPlanner(project, host, Policy(settings)).plan([TargetGraph(TARGET, crates)])


def provision_of(folder, asker, platform=WINDOWS):
    settings = configured()
    (need,) = needs_of(folder, [(asker,)], settings, platform)
    return provide(need, host_in(folder, settings, platform), Policy(settings))


def test_a_working_visual_studio_is_the_default(tmp_path):
    compilers = compilers_on(tmp_path, WORKING, (crate("bindgen_cuda"),))
    assert [type(one) for one in compilers.provisions] == [HostsCopy]
    assert (compilers.visual_studio, compilers.cl) == ("18.1", WORKING.msvc_bin)
    assert compilers.notes == compilers.findings == []


@pytest.mark.parametrize(
    ("found", "lack"),
    [
        (VisualStudio(), "no Visual Studio with C++"),
        (VisualStudio("C:/VS", "17.4", sdk="10"), "no Visual Studio with C++"),
        (VisualStudio("C:/VS", "17.4", "C:/VS/MSVC/bin"), "no Windows SDK"),
    ],
)
def test_ours_stands_in_and_says_why(tmp_path, found, lack):
    compilers = compilers_on(tmp_path, found)
    assert [type(one) for one in compilers.provisions] == [Ours]
    assert [note.endswith(lack) for note in compilers.notes] == [True]


@pytest.mark.parametrize(
    ("setting", "found", "kind"),
    [({"always": True}, WORKING, Ours), (False, VisualStudio(), LeftOut)],
)
def test_it_can_be_chosen_or_refused(tmp_path, setting, found, kind):
    compilers = compilers_on(tmp_path, found, **{"zig-clang": setting})
    assert [type(one) for one in compilers.provisions] == [kind]


def test_a_users_own_linker_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER", "lld-link")
    assert compilers_on(tmp_path, VisualStudio()).provisions == []


@pytest.mark.parametrize(
    ("asker", "triplet", "variables", "kind"),
    [
        (crate("pq-sys"), "x64-windows-static-md", {}, HostsCopy),
        (crate("pq-sys"), "x64-windows", {}, Ours),
        (crate("pq-sys"), "x64-windows", {"VCPKGRS_DYNAMIC": "1"}, HostsCopy),
        (crate("pq-sys"), "x64-windows-static-md", {"RUSTFLAGS": "-Ctarget-feature=+crt-static"}, Ours),
        (crate("pq-sys"), "x64-windows-static", {"RUSTFLAGS": "-Ctarget-feature=+crt-static"}, HostsCopy),
        (crate("geos-sys"), "x64-windows-static-md", {}, Ours),
    ],
)  # fmt: skip
def test_vcpkg_counts_only_where_the_crate_will_look(
    tmp_path, monkeypatch, asker, triplet, variables, kind
):
    for name, value in {"VCPKG_ROOT": str(tmp_path), **variables}.items():
        monkeypatch.setenv(name, value)
    for port in ("libpq", "geos"):
        (tmp_path / "installed" / triplet / "share" / port).mkdir(parents=True)
    assert type(provision_of(tmp_path, asker)) is kind


@pytest.mark.parametrize(("name", "kind"), [("hdf5-metno-sys", HostsCopy), ("pq-sys", Ours)])
def test_homebrew_counts_only_if_the_crate_asks_it(tmp_path, monkeypatch, name, kind):
    monkeypatch.setattr(host_module, "_HOMEBREW", tmp_path)
    for formula in ("hdf5", "libpq"):
        (tmp_path / formula).mkdir()
    assert type(provision_of(tmp_path, crate(name), "macos-arm64")) is kind


def test_nothing_is_fetched_for_a_crate_that_takes_only_vcpkgs_copy(tmp_path):
    provision = provision_of(tmp_path, crate("compress-tools"))
    assert isinstance(provision, Missing)
    assert "on Windows the crate takes only vcpkg's copy" in provision.finding.message
    assert builds_to_lock(provision.need, configured()) == []


def test_nvcc_and_libtorch_have_windows_own_packages():
    packages = configured().packages
    specs = {
        name: " ".join(spec for one in packages[name].sources if WINDOWS in one.platforms for spec in one.specs)
        for name in ("nvcc", "libtorch")
    }  # fmt: skip
    assert "cuda-nvcc-tools" in specs["nvcc"] and "cuda-driver-dev" not in specs["nvcc"]
    assert specs["libtorch"] == "libtorch * cpu_mkl*"


def test_options_of_other_compilers_and_linkers_are_translated():
    of_cl = ["/std:c++17", "/EHsc", "/wd4996", "/DA=b c", "/O2", "-c", "a.cpp"]
    assert in_clangs_words(of_cl) == ["-std=c++17", "-DA=b c", "-O2", "-c", "a.cpp"]
    of_ld = ["a.obj", "--out-implib", "a.lib", "--major-image-version", "0"]
    assert in_linkers_words(of_ld) == ["a.obj", "/implib:a.lib"]


@given(st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"])))
def test_a_users_text_in_an_option_stays_text(text):
    words = [f"-DA={text}", f"-I{text}", f"a{text}"]
    assert in_clangs_words([*words, f"/DB={text}"]) == [*words, f"-DB={text}"]
