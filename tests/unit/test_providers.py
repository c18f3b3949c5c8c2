"""Which runtime each of ort's provider features gets, on each platform."""

import pytest
from support.planning import configured, host_in, needs_of

from nox_native.base.errors import NoxNativeError
from nox_native.host import hardware
from nox_native.host.platforms import PLATFORMS
from nox_native.model import recipe_files
from nox_native.model.crates import Crate
from nox_native.model.provisions import LeftOut, Ours
from nox_native.plan import crate_pairs, providers
from nox_native.plan.provide import Policy

# What is installed, after "onnxruntime". "-" is the plain build, since the provider cannot exist
# there. "ort" is the crate's own download. "lacks" is the plain build, with a warning.
TABLE = """
feature   linux-x86_64  linux-aarch64  windows-x86_64  macos-arm64
cuda      gpu           gpu            gpu             -
tensorrt  tensorrt      tensorrt       tensorrt        -
nvrtx     +nvrtx        +nvrtx         +nvrtx          -
directml  -             -              directml        -
coreml    -             -              -               -
webgpu    webgpu        lacks          webgpu          webgpu
openvino  openvino      -              openvino        -
migraphx  ort           -              -               -
rocm      lacks         -              -               -
"""
HEADINGS, *ROWS = [line.split() for line in TABLE.strip().splitlines()]
CELLS = [(row[0], *cell) for row in ROWS for cell in zip(HEADINGS[1:], row[1:], strict=True)]


@pytest.fixture(autouse=True)
def _no_driver(monkeypatch):
    monkeypatch.setattr(hardware, "detect", lambda: None)


def ort(*features, version="2.0.0-rc.15", api="api-24"):
    return (Crate("ort", version, frozenset([api, "download-binaries", *features])),)


def choose(tmp_path, platform, *graphs, every_feature=False, **tools):
    """Return the tools that are installed, with the codes of the warnings."""
    settings = configured(**tools)
    policy = Policy(settings, every_feature=every_feature, is_essential=lambda _: False)
    needs = needs_of(tmp_path, graphs, settings, platform)
    provisions = providers.provide_all(needs, host_in(tmp_path, settings, platform), policy)
    assert all(one.need.tested_pin() for one in provisions if isinstance(one, Ours))
    names, findings = set(), []
    for provision in provisions:
        findings += providers.findings_on(provision)
        if not isinstance(provision, LeftOut):
            names.add(provision.need.name)
        elif provision.finding:
            findings.append(provision.finding)
    return names, [found.code for found in findings]


@pytest.mark.parametrize(("feature", "platform", "cell"), CELLS)
def test_each_provider_on_each_platform(tmp_path, feature, platform, cell):
    expected = {
        "-": ({"onnxruntime"}, []),
        "lacks": ({"onnxruntime"}, ["provider-missing"]),
        "ort": (set(), ["tool-left-to-host"]),
        "+nvrtx": ({"onnxruntime", "onnxruntime-nvrtx"}, ["plugin-not-registered"]),
    }.get(cell, ({f"onnxruntime-{cell}"}, []))
    assert choose(tmp_path, platform, ort(feature)) == expected


@pytest.mark.parametrize("platform", PLATFORMS)
def test_no_provider_is_ever_lost_in_silence(tmp_path, platform):
    recipes = recipe_files.shipped()
    for feature, platforms in recipes["onnxruntime"].provider_features.platforms.items():
        names, warnings = choose(tmp_path, platform, ort(feature))
        has_it = any(feature in recipes[name].providers_on(PLATFORMS[platform]) for name in names)
        assert (has_it or bool(warnings)) == (platform in platforms), feature


@pytest.mark.parametrize(("feature", "platform", "cell"), CELLS)
def test_the_lock_covers_what_each_platform_gets(tmp_path, feature, platform, cell):
    everything = ort(*(row[0] for row in ROWS))
    locked = needs_of(tmp_path, [everything], configured(), platform, for_lock=True)
    assert choose(tmp_path, platform, ort(feature))[0] <= {one.name for one in locked}


@pytest.mark.parametrize(
    ("platform", "more", "expected"),
    [
        ("linux-x86_64", [], ({"onnxruntime-gpu"}, [])),
        ("macos-arm64", [], ({"onnxruntime"}, [])),
        ("windows-x86_64", ["lax-feature-matching"], (set(), ["tool-left-to-host"])),
        ("windows-x86_64", ["load-dynamic"], ({"onnxruntime-gpu"}, ["provider-missing"])),
    ],
)
def test_one_feature_set_for_all_platforms(tmp_path, platform, more, expected):
    assert choose(tmp_path, platform, ort("cuda", "directml", "coreml", *more)) == expected


def test_a_runtime_that_is_too_old_for_the_api_is_not_used(tmp_path):
    graph = ort("directml", api="api-31")
    assert choose(tmp_path, "windows-x86_64", graph) == (set(), ["tool-left-to-host"])


def test_the_users_own_runtime_is_kept_where_ours_lacks_the_provider(tmp_path, monkeypatch):
    monkeypatch.setenv("ORT_DYLIB_PATH", "/opt/rocm/libort.so")
    assert choose(tmp_path, "linux-x86_64", ort("rocm", "load-dynamic"))[0] == set()


def test_offline_a_download_by_the_crate_is_refused_with_the_reason(tmp_path, monkeypatch):
    monkeypatch.setenv("NOX_NATIVE_OFFLINE", "1")
    with pytest.raises(NoxNativeError, match=r"no maker's wheel for linux-x86_64 has migraphx"):
        choose(tmp_path, "linux-x86_64", ort("migraphx"))


@pytest.mark.parametrize("feature", ["cuda", "directml", "nvrtx", "webgpu"])
def test_false_and_path_cover_every_build_of_the_runtime(tmp_path, feature):
    graph = ort(feature)
    assert choose(tmp_path, "windows-x86_64", graph, onnxruntime=False) == (set(), [])
    own = {"path": "C:/ort"}
    assert choose(tmp_path, "windows-x86_64", graph, onnxruntime=own) == ({"onnxruntime"}, [])


def test_preparing_for_every_feature_does_not_ask_for_all_providers_at_once(tmp_path):
    graphs = [ort("directml"), ort("openvino"), ort("directml", "openvino")]
    assert choose(tmp_path, "windows-x86_64", *graphs, every_feature=True) == (
        {"onnxruntime-directml", "onnxruntime-openvino"},
        [],
    )


def test_an_old_bindgen_on_windows_is_left_to_the_hosts_llvm(tmp_path):
    graph = (Crate("bindgen", "0.59.2", frozenset()),)
    assert choose(tmp_path, "windows-x86_64", graph) == (set(), ["tool-left-to-host"])
    assert choose(tmp_path, "windows-x86_64", graph, llvm=False) == (set(), [])


@pytest.mark.parametrize(
    ("cxx", "generator", "fix"),
    [
        ("1.0.206", "0.7.205", "cargo update cxx --precise 1.0.205"),
        ("1.0.200", "0.7.205", "cargo update cxx-gen --precise 0.7.200"),
        ("1.0.205", "0.7.205", None),
        ("1.0.150", "0.7.140", None),  # their symbols had no number yet
    ],
)
def test_cxx_and_its_generator_must_match(cxx, generator, fix):
    graph = (Crate("cxx", cxx, frozenset()), Crate("cxx-gen", generator, frozenset()))
    found = [(one.code, one.fix) for one in crate_pairs.mismatches(graph)]
    assert found == ([("crate-mismatch", f"run `{fix}`")] if fix else [])
