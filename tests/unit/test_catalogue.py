import runpy

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet
from support import REPOSITORY
from support.planning import configured, needs_of

from nox_native.host.platforms import PLATFORMS
from nox_native.model import catalogue_files, recipe_files
from nox_native.model.crates import Crate
from nox_native.model.targets import Target
from nox_native.plan import unknown_crates
from nox_native.project import config
from nox_native.project.cargo_settings import CargoSettings
from nox_native.project.native_crates import Manifests

ENTRIES = catalogue_files.entries()


def declared(folder, table, *features):
    (folder / "Cargo.toml").write_text(
        tomlkit.dumps({"package": {"metadata": {"system-deps": table}}})
    )
    crate = Crate("x-sys", "1.0.0", frozenset(features), str(folder))
    manifests = Manifests(CargoSettings(folder, lambda _: ["unix", 'target_os="linux"']))
    libraries = manifests.declared_by(crate, Target("x86_64-unknown-linux-gnu"))
    return [(one.module, one.versions) for one in libraries]


def test_the_table_of_crates_is_current():
    page = runpy.run_path(str(REPOSITORY / "ci/crates_page.py"))["page"]()
    assert (REPOSITORY / "docs/crates.md").read_text("utf-8") == page


def test_no_entry_has_a_recipes_name_and_each_can_be_found_and_installed_on_some_host():
    assert not ENTRIES.keys() & recipe_files.shipped().keys()
    for entry in ENTRIES.values():
        signs = entry.signs
        by_rule = any(rule.embeds_python for rule in entry.rules)
        assert signs.modules or signs.link or signs.programs or signs.files or by_rule, entry.name
        assert signs.host_packages or entry.conda_names, entry.name


@pytest.mark.parametrize(
    ("crate", "version", "features", "system", "expected"),
    [
        ("alsa-sys", "0.3.1", (), "linux", {"alsa": ""}),
        ("alsa-sys", "0.3.1", (), "windows", {}),
        ("libsqlite3-sys", "0.30.1", ("bundled",), "linux", {}),
        ("libsqlite3-sys", "0.30.1", ("bundled-windows",), "linux", {"sqlite": ""}),
        ("libsqlite3-sys", "0.30.1", ("bundled-windows",), "windows", {}),
        ("ffmpeg-sys-next", "7.1.3", (), "linux", {"ffmpeg": "==7.1.*"}),
        ("llvm-sys", "181.2.0", (), "linux", {"llvm-libraries": "==18.*"}),
        ("gdal-sys", "0.11.0", (), "linux", {"gdal": "<3.11"}),
        ("gdal-sys", "0.11.0", ("bindgen",), "linux", {"gdal": ""}),
        ("gdal-sys", "0.11.0", ("bindgen", "bundled"), "linux", {}),
        ("hdf5-sys", "0.8.1", (), "macos", {"hdf5": "<1.13"}),
        ("cudarc", "0.19.0", ("cublas", "dynamic-loading"), "linux", {}),
        ("cudarc", "0.19.0", ("cublas", "dynamic-linking"), "linux", {"cublas": ""}),
    ],
)
def test_needs_follow_the_crates_version_features_and_system(
    crate, version, features, system, expected, tmp_path
):
    graph = (Crate(crate, version, frozenset(features)),)
    platform = next(name for name in PLATFORMS if name.startswith(system))
    found = needs_of(tmp_path, [graph], configured(), platform)
    assert {need.name: need.constraint for need in found if need.package.catalogued} == expected


def test_declared_libraries_follow_features_and_conditions(tmp_path):
    table = {
        "plain": "1.2",
        "key": {
            "name": "a-1.0",
            "version": "1",
            "v9": {"version": "1.9"},
            "v10": {"version": "1.10"},
        },
        "ranged": ">= 1.2, < 2.0",
        "gated": {"version": "1", "feature": "gate"},
        "optional": {"version": "1", "optional": True},
        'cfg(target_os = "linux")': {"here": "1"},
        "cfg(not(windows))": {"unix": "1"},
        'cfg(target_os = "haiku")': {"elsewhere": "1"},
    }
    assert sorted(declared(tmp_path, table, "v9", "v10")) == [
        ("a-1.0", ">=1.10"),
        ("here", ">=1"),
        ("plain", ">=1.2"),
        ("ranged", ">=1.2,<2.0"),
        ("unix", ">=1"),
    ]


_KEYS = st.sampled_from(["name", "version", "feature", "optional", "v1", "cfg(unix)", "cfg("])
_VALUES = st.recursive(
    st.text("0123456789.,<>= a", max_size=12) | st.booleans() | st.integers(0, 9),
    lambda inner: st.dictionaries(_KEYS, inner, max_size=3),
)


@given(st.dictionaries(_KEYS, _VALUES, min_size=1, max_size=3))
def test_any_declaration_gives_valid_constraints(tmp_path, table):
    for module, constraint in declared(tmp_path, table, "v1"):
        assert isinstance(module, str) and SpecifierSet(constraint) is not None


def test_manifests_are_found_in_a_vendor_folder_and_a_git_checkout(tmp_path, monkeypatch):
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    files = {
        ".cargo/config.toml": '[source.vendored]\ndirectory = "vendor"',
        "vendor/a-sys/Cargo.toml": '[package]\nname = "a-sys"\nlinks = "a"',
        "cargo/git/checkouts/b-0123/abcdef1/sys/Cargo.toml": '[package]\nname = "b-sys"\nlinks = "b"',
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    manifests = Manifests(CargoSettings(tmp_path))
    absent = Crate("c-sys", "1.0.0", frozenset())
    assert manifests.native(Crate("a-sys", "1.0.0", frozenset())).links == "a"
    assert manifests.native(Crate("b-sys", "1.0.0", frozenset(), commit="abcdef12")).links == "b"
    assert manifests.native(absent) is None and manifests.unread == {absent}


@pytest.mark.parametrize(
    ("name", "version", "is_unknown"),
    [("torch-sys", "0.26.0", False), ("torch-sys", "0.1.0", True), ("zmq-sys", "0.12.0", False)],
)
def test_a_release_that_no_rule_covers_is_unknown(name, version, is_unknown, tmp_path):
    (tmp_path / "Cargo.toml").write_text('[package]\nlinks = "x"')
    graph = (Crate(name, version, frozenset(), str(tmp_path)),)
    unknown = unknown_crates.among(graph, config.parse(), Manifests(CargoSettings(tmp_path)))
    assert bool(unknown) == is_unknown
