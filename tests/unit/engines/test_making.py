"""Around the builder. Its child process is scripted here, since the assertion occurs only on a real GPU."""

import json
from pathlib import Path

import pytest
from onnx import helper
from support import symlink

from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.base.records import replace
from nox_native.cli.commands import engines
from nox_native.engines import builder, making
from nox_native.engines.builder import Builder
from nox_native.engines.targets import Engine
from nox_native.host import hardware
from nox_native.host.isolated import Outcome
from nox_native.project.engine_config import parse_sm

ASSERTION = "[E] Error Code 1: Myelin (MyelinCheckException: target_sm '110' does not have arch kind assigned.)"
FAILURES = [
    Outcome({"problem": "build", "detail": ""}, "", False, ASSERTION),
    Outcome(None, "crashed (signal 6)", False, ASSERTION),
]


class Child:
    def __init__(self):
        self.portable_build = None

    def __call__(self, _script, request, **_):
        failure = None if request["this_gpu"] else self.portable_build
        Path(request["engine"]).write_text(
            "" if failure else "local" if request["this_gpu"] else "portable"
        )
        return failure or Outcome({}, "", False, "")


@pytest.fixture
def child(monkeypatch):
    monkeypatch.setattr(builder, "run_isolated", Child())
    return builder.run_isolated


@pytest.fixture
def engine(tmp_path):
    (tmp_path / "net.onnx").write_bytes(
        helper.make_model(helper.make_graph([], "g", [], [])).SerializeToString()
    )
    return Engine(tmp_path / "net.onnx", tmp_path / "net.engine", (), {})


def make(engine, library="1.6", **options):
    return making.make(engine, library, lambda: Builder("tensorrt-rtx", Path(), {}, 1), **options)


def with_gpu(monkeypatch, name, sm):
    monkeypatch.setattr(
        hardware, "detect", lambda: hardware.Driver("580", 13, (hardware.Gpu(name, sm),))
    )


@pytest.mark.parametrize("failure", FAILURES)
def test_the_assertion_falls_back_to_the_local_gpu_for_as_long_as_it_is_there(
    child, engine, monkeypatch, capsys, failure
):
    child.portable_build = failure
    with_gpu(monkeypatch, "RTX 2070", 75)
    for built in (True, False):
        assert make(engine) == built
        assert (
            "is not portable: it was built for this machine's GPU alone (RTX 2070"
            in capsys.readouterr().err
        )
    assert engine.path.read_text() == "local"
    assert json.loads(engine.path.with_suffix(".engine.json").read_text())["portable"] is False
    with_gpu(monkeypatch, "RTX 4070", 89)
    assert make(engine)


@pytest.mark.parametrize("failure", FAILURES)
def test_with_no_gpu_the_assertion_is_explained_and_the_good_engine_stays(child, engine, failure):
    make(engine)
    child.portable_build = failure
    with pytest.raises(
        NoxNativeError, match=r"target_sm '110' does not have arch kind.*this machine has none"
    ):
        make(engine, force=True)
    assert engine.path.read_text() == "portable"
    assert sorted(path.name for path in engine.path.parent.iterdir()) == [
        "net.engine",
        "net.engine.json",
        "net.onnx",
    ]


def test_each_input_and_each_damaged_output_causes_one_rebuild(child, engine):
    def rebuilt(engine, library="1.6"):
        return (make(engine, library), make(engine, library)) == (True, False)

    assert rebuilt(engine)
    for change in ({"sm": (75,)}, {"shapes": {"x": ((1,), (1,), (2,))}}):
        engine = replace(engine, **change)
        assert rebuilt(engine)
    engine.model.write_bytes(engine.model.read_bytes() + b"\x28\x02")
    assert rebuilt(engine)
    engine.path.write_text("portablE")
    assert rebuilt(engine)
    for damage in ("{", "[]", '{"version": 2}'):
        engine.path.with_suffix(".engine.json").write_text(damage)
        assert rebuilt(engine)
    assert rebuilt(engine, "1.7")


def test_someone_elses_json_is_not_taken_for_a_manifest(child, engine):
    engine.path.parent.mkdir(exist_ok=True)
    theirs = engine.path.with_suffix(".engine.json")
    theirs.write_text('{"inputs": ["image"]}')
    with pytest.raises(NoxNativeError, match="did not write it"):
        make(engine)
    assert theirs.read_text() == '{"inputs": ["image"]}'


def test_a_link_in_place_of_the_manifest_is_not_followed(child, engine, tmp_path):
    engine.path.parent.mkdir(exist_ok=True)
    (tmp_path / "notes").write_text("mine")
    symlink(engine.path.with_suffix(".engine.json"), tmp_path / "notes")
    make(engine)
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_gpu_that_has_no_target_is_named(child, engine, monkeypatch, capsys):
    with_gpu(monkeypatch, "H100", 90)
    make(engine)
    assert "H100 (sm 90): TensorRT-RTX has no target for it" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ([], "no model was named"),
        (["missing.onnx"], "there is no model file"),
        (["net.onnx", "net.ort"], "would both be"),
        (["net.engine"], "would replace"),
        (["net.onnx", "--sm=current"], "this machine has none"),
        (["net.onnx", "--sm=current", "--sm=86"], "no other target"),
    ],
)
def test_wrong_arguments_are_refused_before_anything_is_installed(
    tmp_path, monkeypatch, home, arguments, says
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hardware, "detect", lambda: None)
    for name in ("nox-native.toml", "net.onnx", "net.ort", "net.engine"):
        Path(name).touch()
    with pytest.raises(UsageError, match=says):
        engines.main(arguments)
    assert not home.exists()


def test_current_builds_for_the_local_gpu_with_no_warning(child, engine, monkeypatch, capsys):
    child.portable_build = FAILURES[0]
    engine = replace(engine, sm=parse_sm("current"))
    with_gpu(monkeypatch, "RTX 2070", 75)
    assert (make(engine), make(engine)) == (True, False)
    assert engine.path.read_text() == "local"
    assert "warning" not in capsys.readouterr().err
    with_gpu(monkeypatch, "RTX 4070", 89)
    assert make(engine)
