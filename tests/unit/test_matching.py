from pathlib import Path

import pytest
from support.planning import configured, crate, needs_of

from nox_native.base.errors import UsageError
from nox_native.host.platforms import PLATFORMS
from nox_native.model import lockfile, recipe_files
from nox_native.model.targets import Side
from nox_native.plan.resolve import builds_to_lock
from nox_native.project import config


def chosen(*graph, platform="linux-x86_64", **tools):
    settings = configured(**tools)
    builds = []
    for need in needs_of(Path("/"), [graph], settings, platform):
        need.check_satisfiable()
        builds += builds_to_lock(need, settings)
    return {build.name: build.tested_pin().version for build in builds}


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        ([crate("serde", "1.0.0")], {}),
        ([crate("trtx", "0.8.0+rtx1.5", "v_1_5", "v_1_6")], {"tensorrt-rtx": "1.6.1.120"}),
        ([crate("trtx", "0.9.1+rtx1.7", "v_1_6", "v_1_7")], {"tensorrt-rtx": "1.7.1.116"}),
        ([crate("trtx", "0.9.1", "v_1_4")], {"tensorrt-rtx": "1.4.0.76"}),
        ([crate("trtx", "0.8.0", "v_1_6", "mock", "mock_runtime")], {}),
        ([crate("trtx", "0.8.0", "v_1_6", "mock_runtime")], {"tensorrt-rtx": "1.6.1.120"}),
        ([crate("ort", "2.0.0-rc.10")], {"onnxruntime": "1.29.0"}),
        ([crate("ort", "2.0.0-rc.15", "api-29", "api-31")], {"onnxruntime": "1.32.0"}),
        ([crate("ort", "2.0.0-rc.15", "alternative-backend")], {}),
        (
            [crate("bindgen", "0.72.1"), crate("prost-build", "0.14.1")],
            {"llvm": "20.1.8", "protoc": "33.5"},
        ),
        ([crate("bindgen", "0.59.2"), crate("bindgen", "0.72.1")], {"llvm": "15.0.7"}),
    ],
)
def test_versions_follow_the_crates(graph, expected):
    assert chosen(*graph) == expected


def test_windows_tools_bring_the_runtime_that_they_import():
    assert set(chosen(crate("bindgen", "0.72.1"), platform="windows-x86_64")) == {
        "llvm",
        "msvc-runtime",
    }


def test_a_version_constrains_a_tool_without_calling_for_it():
    assert chosen(llvm="20") == {}
    assert chosen(llvm={"always": True}, ninja="default") == {"llvm": "20.1.8", "ninja": "1.13.2"}
    assert chosen(node={"platforms": ["macos-arm64"]}) == {}


@pytest.mark.parametrize(
    ("graph", "tools", "reason"),
    [
        (crate("autocxx-engine", "0.30.0"), {"llvm": "22"}, "Clang 22 breaks autocxx"),
        (crate("bindgen", "0.71.1"), {"llvm": "22.1"}, "wrong structs"),
        (crate("ort", "2.0.0-rc.15", "api-29"), {"onnxruntime": "1.24.2"}, "api-29"),
        (crate("trtx", "0.8.0", "v_1_6"), {"tensorrt-rtx": "1.7"}, "tensorrt_rtx_1_6.dll"),
    ],
)
def test_a_version_that_cannot_work_is_refused_with_the_reason(graph, tools, reason):
    with pytest.raises(UsageError, match=reason):
        chosen(graph, **tools)


# The one exception has the release of a project's crate.
@pytest.mark.parametrize("name", sorted(recipe_files.shipped().keys() - {"wasm-bindgen"}))
def test_every_source_has_a_tested_pin(name):
    settings = config.parse()
    for platform in PLATFORMS.values():
        for build in builds_to_lock(settings.need(name, "test", platform), settings):
            assert all(archive.is_described for archive in build.tested_pin().archives), build
    assert "://" not in lockfile.pins_path(name).read_text()


def test_a_library_goes_with_its_crates_side_and_a_program_stays_here(tmp_path):
    arm, here = "aarch64-unknown-linux-gnu", "x86_64-unknown-linux-gnu"
    graph = (
        *(crate("pq-sys"), crate("pq-sys", side=Side.BUILD)),
        *(crate("ort", "2.0.0-rc.10", side=Side.BUILD), crate("alsa-sys"), crate("capnpc")),
    )
    needs = needs_of(tmp_path, [graph], configured(), target=arm)
    assert sorted((need.name, need.target.triple) for need in needs) == [
        *(("alsa", arm), ("capnp", here), ("libpq", arm), ("libpq", here), ("onnxruntime", here)),
    ]
    assert [need.name for need in needs_of(tmp_path, [graph], configured())].count("libpq") == 1
