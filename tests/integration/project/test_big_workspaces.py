"""cargo is asked few questions, and those show all that asking every one would.

The crates are empty stand-ins at paths, under the names that the recipes know.
"""

import os
import random

import pytest
from support import program

from nox_native.project import features
from nox_native.project.cargo import Cargo
from nox_native.project.selection import Selection

VERBOSE = {"NOX_NATIVE_VERBOSE": "1"}
SDK_FEATURES = ("default", "mock", "old", "new")
TABLES = (
    *["dependencies"] * 4,
    *("build-dependencies", "dev-dependencies", "target.'cfg(windows)'.dependencies"),
)


def write_random_workspace(project, generator):
    """Members reach `sdk` directly, through `wrapper` and through each other, in every way."""
    sdk = "".join(f"{name} = []\n" for name in SDK_FEATURES)
    project.crate("sdk", f"[features]\n{sdk}", "../sdk", None)
    wrapper = '[dependencies]\nsdk = { path = "../sdk", optional = true }\n'
    wrapper += '[features]\nreal = ["dep:sdk"]\nfake = ["sdk?/mock"]'
    project.crate("wrapper", wrapper, "../wrapper", None)
    project.crate("unrelated", "[features]\nfast = []", "../unrelated", None)
    offered = {"sdk": SDK_FEATURES[1:], "wrapper": ("real", "fake"), "unrelated": ("fast",)}

    for member in ("m0", "m1", "m2", "m3"):
        text, items = "", []
        for name in generator.sample(sorted(offered), 3):
            table = generator.choice(TABLES)
            key = generator.choice([name, f"my-{name}"])
            is_optional = table != "dev-dependencies" and generator.random() < 0.5
            text += f"""
                [{table}.{key}]
                package = "{name}"
                path = "{"../" if name.startswith("m") else "../../"}{name}"
                optional = {str(is_optional).lower()}
                default-features = {generator.choice(["true", "false"])}
                features = {generator.sample(offered[name], generator.randrange(2))}
            """
            for feature in offered[name]:
                items += [f"{key}/{feature}", *([f"{key}?/{feature}"] if is_optional else [])]
            items += [f"dep:{key}"] if is_optional else []
        text += "[features]\n"
        for feature in ("a", "b", "c", "default"):
            text += f"{feature} = {generator.sample(items, generator.randrange(3))}\n"
            items.append(feature)
        project.crate(member, text, member, None)
        offered[member] = ("a", "b", "c")
    project.write("Cargo.toml", '[workspace]\nmembers = ["m*"]\nresolver = "2"')


@pytest.mark.parametrize(
    "seed",
    [1, *(pytest.param(seed, marks=[pytest.mark.slow, pytest.mark.long]) for seed in range(2, 60))],
)
def test_the_builds_that_are_asked_about_show_what_all_would(project, seed):
    write_random_workspace(project, random.Random(seed))
    cargo = Cargo(program("cargo"), project.root / "Cargo.toml", project.root, dict(os.environ))
    base = Selection(["--target=all"])
    whole = base.plus("--workspace", "--all-features")

    def uses_of_sdk(selections):
        graphs = cargo.graphs(selections)
        return {crate.features for graph in graphs for crate in graph if crate.name == "sdk"}

    every_build = [whole]
    cargo.graph(whole)
    for member in cargo.metadata["packages"]:
        alone = [["--no-default-features", f"--features={name}"] for name in member["features"]]
        for flags in ([], ["--no-default-features"], *alone):
            flags = base.plus(f"--package={member['name']}", *flags).flags
            every_build += [Selection(flags, dev=False), Selection(flags, dev=True)]
    chosen = features.each_feature_alone(cargo, {"sdk"}, base)
    assert uses_of_sdk([whole, *chosen]) == uses_of_sdk(every_build)
    assert len(chosen) < len(every_build)


@pytest.fixture
def trtx(project):
    """The line that makes a stand-in for trtx an optional dependency."""
    table = '[features]\ndefault = ["v_1_6"]\nv_1_6 = []\nmock = []'
    project.crate("trtx", table, "../trtx", None, version="0.8.0")
    return f'trtx = {{ path = "{project.root.parent}/trtx", optional = true }}'


def test_many_members_and_features_take_few_questions(project, trtx):
    project.write("Cargo.toml", '[workspace]\nmembers = ["m*"]\nresolver = "2"')
    more = "".join(f'f{number} = ["real"]\n' for number in range(30))
    text = f'[dependencies]\n{trtx}\n[features]\nreal = ["dep:trtx"]\nfake = ["trtx/mock"]\n{more}'
    for number in range(30):
        project.crate(f"m{number}", text, f"m{number}", None)
    listed = project.cli("list", env=VERBOSE)
    assert "tensorrt-rtx" in listed.stdout and listed.stderr.count("cargo tree") <= 4


def test_mock_finds_its_feature_among_many_in_few_questions(project, trtx):
    project.crate("other", "[features]\nfast = []", "../other", None)
    more = "".join(f'f{n} = ["other/fast"]\ng{n} = ["dep:trtx"]\n' for n in range(30))
    dependencies = f'[dependencies]\n{trtx}\nother = {{ path = "../other" }}'
    project.crate(more=f'{dependencies}\n[features]\nfake = ["trtx/mock"]\n{more}')
    project.configure("[tools]\nllvm = false")
    said = project.cli("mock", env=VERBOSE).stderr
    assert "cargo test --features=fake" in said and said.count("cargo tree") <= 8


def test_a_vendored_feature_does_not_hide_a_library_from_the_lock(project):
    project.crate("openssl-sys", "[features]\nvendored = []", "../sys", None, version="0.9.100")
    dependencies = '[dependencies]\nopenssl-sys = { path = "../sys" }'
    project.crate(more=f'{dependencies}\n[features]\nstatic = ["openssl-sys/vendored"]')
    project.cli("exec", "--features=static", "true")
    assert 'name = "openssl"' in (project.root / "nox-native.lock").read_text()
